// A profiler that is left on folds its oldest steps into sums, and loses nothing from its means.
#include <thread>

#include "profiler/profiles.hpp"
#include "support/data.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/testing.hpp"

namespace tinyml::profiler_test {
namespace {

using namespace testing;
using namespace std::chrono_literals;

TEST_CASE("folded steps count as whole ones do", "[profiler]") {
  const Model model = small_network();
  model.set_run_eagerly(GENERATE(false, true));
  const bool numbered = GENERATE(false, true);
  const Tensor y = ones({4, 4});
  Profiler whole;
  Profiler bounded({.max_bytes = 300'000});
  for (std::int64_t step = 0; step < 150; ++step) {
    const Tensor x = ones({4, 256});
    const Profiler::Step outer = whole.record();
    const Profiler::Step inner = numbered ? bounded.record(step) : bounded.record();
    const ProfileRegion region("request");
    step % 3 == 0 ? static_cast<void>(model.train_on_batch(x, y)) : static_cast<void>(model.predict(x));
  }
  const ProfileTree all = whole.profile();
  const ProfileTree folded = bounded.profile();
  check_adds_up(folded);
  CHECK(all.folded_steps == 0);
  CHECK(folded.step_time.steps == 150);
  CHECK(folded.folded_steps == 150 - std::ssize(bounded.steps()));
  CHECK(folded.folded_steps > 100);
  CHECK(bounded.steps().back() == 149);
  CHECK(folded.memory_peak.bytes == all.memory_peak.bytes);
  for (const ProfileNode* node : all.find_all("request/[^_].*")) {
    CAPTURE(node->name);
    const ProfileNode& other = folded.at(node->name);
    CHECK(other.time_statistics.steps == node->time_statistics.steps);
    CHECK(other.total.run_count == node->total.run_count);
    CHECK(other.total.float_ops == node->total.float_ops);
    CHECK(other.total.requested_bytes == node->total.requested_bytes);
    CHECK(other.kernel == node->kernel);
    CHECK(other.high_water_bytes == node->high_water_bytes);
  }
  CHECK(folded.at("request").total_time_statistics.steps == 150);
  CHECK(folded.at("request").total.cpu_time > 0ns);
  for (const char* name : {"request/hidden", "request/hidden/MatMul"}) {
    const auto median = [&](const ProfileTree& tree) {
      return static_cast<double>(tree.at(name).total_time_statistics.median.count());
    };
    CHECK(median(folded) == Approx(median(all)).epsilon(0.05).margin(100));
  }
  CHECK_THAT(to_string(folded), Contains(fmt::format("Of the 150 steps, {} are folded", folded.folded_steps)));
  CHECK_ERROR(bounded.trace(0), ValueError, "no step 0", "kept only as sums");
  CHECK(Profiler::deserialize(bounded.serialize()).profile() == folded);
}

TEST_CASE("by default the steps that are kept whole have a bound", "[profiler]") {
  Profiler profiler;
  const Tensor x = ones({4});
  const auto kept_after = [&](int steps) {
    for (int step = 0; step < steps; ++step) record_step(profiler, [&] { return x * x + x; });
    return profiler.steps().size();
  };
  const std::size_t kept = kept_after(60'000);
  CHECK(kept < 60'000);
  CHECK(kept > 10'000);
  CHECK(profiler.profile().at("Mul").time_statistics.steps == 60'000);
  CHECK_ERROR(Profiler({.max_bytes = -1}), ValueError, "max_bytes");
}

TEST_CASE("no step is lost while threads record, fold and ask", "[profiler]") {
  Profiler profiler({.max_bytes = 100'000});
  const Tensor x = ones({4});
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&] {
        for (int step = 0; step < 2000; ++step) record_step(profiler, [&] { return negative(x, "flip"); });
      });
    }
    for (int query = 0; query < 20; ++query) static_cast<void>(profiler.profile());
  }
  CHECK(profiler.profile().at("flip").time_statistics.steps == 8000);
}

TEST_CASE("percentiles are by nearest rank, for nodes and for scopes", "[profiler]") {
  Profiler profiler({.max_bytes = GENERATE(0, 64'000'000)});
  const Info first = op_info("layer/first");
  const Info second = op_info("layer/second");
  for (int step = 1; step <= 2000; ++step) {
    profiler.add_step(step, {.executions = {{.node = first, .duration = microseconds(step)},
                                            {.node = second, .duration = microseconds(2001 - step)}}});
  }
  const ProfileTree tree = profiler.profile();
  const auto near = [&](double micros) { return Approx(1000 * micros).epsilon(tree.folded_steps > 0 ? 0.02 : 0); };
  const TimeStatistics& time = tree.at("layer/first").time_statistics;
  CHECK(time.p999.count() == near(1998));
  CHECK(time.percentile(10).count() == near(200));
  CHECK(time.percentile(0) == 1us);
  CHECK(time.percentile(100) == 2000us);
  CHECK(tree.at("layer").total_time_statistics.p999 == 2001us);
  CHECK_ERROR(time.percentile(101), ValueError, "0 to 100");

  CHECK_THAT(tree, StaysWithin("layer/first", {.time = 1030us}) && !StaysWithin("layer/first", {.time = 970us}));
  CHECK_THAT(tree, !StaysWithin("layer/first", {.time = 1900us, .percentile = 99}));
  CHECK_THAT(tree, StaysWithin("layer/first", {.time_share = 0.51, .share_of = "layer"}));
  CHECK_THAT(tree, !StaysWithin("layer/first", {.time_share = 0.49}) &&
                       !StaysWithin("layer", {.time_share = 1, .share_of = "none"}));
}

TEST_CASE("the oldest steps are folded first, whether a query has read them or not", "[profiler]") {
  Profiler profiler({.max_bytes = 300'000, .values = RecordedValues::summaries});
  for (int step = 0; step < 600; ++step) {
    record_step(profiler, [&] {
      return sqrt(full({2}, step == 3 ? -1 : 1), "culprit") + sqrt(full({2}, step >= 20 ? -1 : 1), "later");
    });
    if (step == 5) CHECK(profiler.steps().size() == 6);
  }
  const Numbers whole = profiler.steps();
  CHECK(whole.front() == 600 - std::ssize(whole));
  const BadValue bad = profiler.profile().first_bad.value_or(BadValue());
  CHECK(bad.node == "culprit");
  CHECK(bad.step == 3);
}

TEST_CASE("the plans and shapes that steps keep alive count towards the bound", "[profiler]") {
  const Model model = small_network();
  model.set_run_eagerly(GENERATE(false, true));
  const auto whole_steps = [&](std::int64_t first, std::int64_t shapes) {
    Profiler profiler({.max_bytes = 600'000});
    for (std::int64_t step = 0; step < 120; ++step)
      record_step(profiler, [&] { return model.predict_on_batch(ones({first + step % shapes, 256})); });
    return profiler.steps().size();
  };
  CHECK(2 * whole_steps(300, 120) < whole_steps(2, 1));
}

TEST_CASE("nothing is added to a step that was folded", "[profiler]") {
  Profiler profiler = Profiler::aggregate();
  const Trace trace{.executions = {{.node = op_info("op"), .duration = 1us}}};
  for (const std::int64_t step : {0, 2, 1, 7, 9, 9}) profiler.add_step(step, trace);
  profiler = Profiler::deserialize(profiler.serialize());
  for (const std::int64_t step : {0, 1, 2, 7}) {
    CHECK_ERROR(profiler.add_step(step, trace), ValueError, "is folded");
    CHECK_ERROR(profiler.record(step), ValueError, "is folded");
  }
  profiler.add_step(3, trace);
  CHECK(profiler.profile().step_time.steps == 6);
}

TEST_CASE("reference code is not forgotten when the node later runs a tuned kernel", "[profiler]") {
  Profiler profiler({.max_bytes = GENERATE(0, 64'000'000)});
  for (int step = 0; step < 50; ++step) {
    const Tensor x = ones({8, 8}, step < 5 ? DType::int64 : DType::float32);
    record_step(profiler, [&] { return matmul(x, x, "product"); });
  }
  const ProfileTree tree = Profiler::deserialize(profiler.serialize()).profile();
  CHECK(tree.at("product").kernel != "reference");
  CHECK(tree.at("product").self.reference_time < tree.at("product").self.exec_time);
  CHECK_THAT(tree, !RunsNoReference());
  CHECK(profiler.advise().at("ReferenceCodeChecker").size() == 1);
}

}  // namespace
}  // namespace tinyml::profiler_test
