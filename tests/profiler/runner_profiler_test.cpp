// Profiles of Runners.
#include <atomic>
#include <thread>

#include "embedding/models.hpp"
#include "profiler/profiles.hpp"
#include "support/data.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/testing.hpp"

namespace tinyml::profiler_test {
namespace {

using namespace testing;
using namespace std::chrono_literals;

TEST_CASE("a Runner's profile has the nodes and the counts of a prediction", "[profiler]") {
  std::vector<SampleModel> samples = sample_models();
  samples.push_back({"tiled", sample_tiled_model(), sample_tiled_input});
  for (const SampleModel& sample : samples) {
    CAPTURE(sample.name);
    Runner runner(sample.model, sample.input);
    const Tensor x = ones(sample.input, runner.input_specs().front().dtype);
    const InputBuffer input(x.view().pointer, static_cast<std::size_t>(x.size()), x.dtype());
    std::vector<float> y(static_cast<std::size_t>(runner.output_specs().front().size()));
    const ProfileTree predicted = testing::profile_of([&] { return sample.model.predict_on_batch(x); });
    const ProfileTree in_step = testing::profile_of([&] { return runner.run(input, y); });
    check_adds_up(in_step);

    const RunnerProfiler profiler(runner);
    CHECK(profiler.profile().step_time.steps == 0);
    for (int run = 0; run < 5; ++run) REQUIRE(runner.run(input, y) == RunStatus::ok);
    CHECK_THAT(tensor(y, runner.output_specs().front().shape),
               IsCloseTo(sample.model.predict_on_batch(x), {1e-4, 1e-4}));
    const ProfileTree tree = profiler.profile();
    const ProfileTree worst = profiler.worst_run();
    check_adds_up(tree);
    check_adds_up(worst);
    CHECK(tree.step_time.steps == 5);
    CHECK(worst.step_time.max == tree.step_time.max);
    for (const ProfileTree* each : {&in_step, &tree, &worst}) {
      CHECK(each->root.total.float_ops == predicted.root.total.float_ops);
      CHECK(each->root.total.parameters == predicted.root.total.parameters);
      CHECK_THAT(*each, RunsNoReference());
    }
    for (const ProfileNode* node : in_step.find_all("[^_].*")) {
      CAPTURE(node->name);
      if (!node->kernel.empty()) CHECK(tree.at(node->name).self.run_count == node->self.run_count);
      if (node->kernel.empty() || node->kernel == "view") continue;
      CHECK(tree.at(node->name).kernel == node->kernel);
      CHECK(tree.at(node->name).time_statistics.steps == 5);
    }
    CHECK(Profiler::deserialize(profiler.snapshot().serialize()).profile() == tree);
  }
}

/// Sleeps for as many milliseconds as its first element says.
struct Nap {
  static constexpr std::string_view name = "Nap";
  static TensorSpec infer(SpecSpan inputs) { return inputs.front(); }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static void run(const KernelCall& call) {
    const float millis = *call.input().data<float>();
    if (millis < 0) throw ValueError("a negative nap");
    std::this_thread::sleep_for(std::chrono::duration<float, std::milli>(millis));
    *call.output().data<float>() = millis;
  }
  static void reference(const KernelCall& call) { run(call); }
};

TEST_CASE("a Runner's profile counts the missed deadlines, and keeps the worst run", "[profiler]") {
  const Tensor x = Input({.shape = {1}});
  Runner runner(Model(x, tinyml::apply(Nap{}, x, "nap")), {1, 1});
  auto profiler = std::make_unique<RunnerProfiler>(runner, RunnerProfilerOptions{.deadline = 100ms});
  CHECK_ERROR(profiler->worst_run(), StateError, "not run yet");
  std::array<float, 1> y{};
  const auto start = std::chrono::steady_clock::now();
  for (const float millis : {0.0f, 110.0f, 0.0f, 250.0f, -1.0f, 0.0f, 0.0f})
    CHECK((runner.run(std::array{millis}, y) == RunStatus::ok) == (millis >= 0));
  const auto wall = std::chrono::steady_clock::now() - start;

  const ProfileTree tree = profiler->profile();
  CHECK(tree.step_time.steps == 6);
  CHECK(tree.deadline_misses == 2);
  CHECK(tree.root.total.exec_time * 6 >= 0.999 * 360ms);
  CHECK(tree.root.total.exec_time * 6 <= 1.001 * wall);
  const TimeStatistics& nap = tree.find_all(".*nap.*").back()->total_time_statistics;
  CHECK(nap.median < 100ms);
  CHECK(nap.p999 == nap.max);
  CHECK(profiler->snapshot().steps() == Numbers{3});
  CHECK(profiler->worst_run().find_all(".*nap.*").back()->total.exec_time == nap.max);
  CHECK_THAT(to_string(tree), Contains("missed the deadline of 100.00ms: 2 of 6") && Contains("99.9%"));

  Runner copy = runner.clone();
  REQUIRE(copy.run(std::array{0.0f}, y) == RunStatus::ok);
  CHECK(profiler->profile().step_time.steps == 6);
  profiler = nullptr;
  CHECK(testing::profile_of([&] { return runner.run(std::array{0.0f}, y); }).unseen_runs == 0);
  CHECK_ERROR(RunnerProfiler(runner, {.deadline = -1ns}), ValueError, "deadline");
}

TEST_CASE("another thread reads whole runs while the Runner never pauses", "[profiler]") {
  Runner runner(Sequential(Input({.shape = {4}}), layers::Dense({.units = 4, .name = "dense"})), {1, 4});
  const RunnerProfiler profiler(runner);
  const std::jthread audio([&](const std::stop_token& stop) {
    std::array<float, 4> samples{};
    while (!stop.stop_requested() && runner.run(samples, samples) == RunStatus::ok) {
    }
  });
  for (std::int64_t reads = 0, latest = 0; reads < 100; reads += latest > 0 ? 1 : 0) {
    const ProfileTree tree = profiler.profile();
    REQUIRE(tree.step_time.steps >= latest);
    latest = tree.step_time.steps;
    REQUIRE(tree.at("dense/MatMul").time_statistics.steps == latest);
    REQUIRE(tree.at("dense/MatMul").self.run_count == (latest > 0 ? 1 : 0));
  }
}

}  // namespace
}  // namespace tinyml::profiler_test
