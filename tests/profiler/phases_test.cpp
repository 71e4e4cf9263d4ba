// Every nanosecond of a step has a node: data, callbacks, compiling, and what is left.
#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

#include "profiler/profiles.hpp"
#include "support/data.hpp"
#include "support/json.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/testing.hpp"

namespace tinyml::profiler_test {
namespace {

using namespace testing;
using namespace std::chrono_literals;

/// The least share over some tries, since the system may interrupt a thread anywhere.
template <typename Work>
double untracked_share(Work work) {
  double least = 1;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const ProfileTree tree = profiler_test::profile_of(std::ref(work));
    check_adds_up(tree);
    least = std::min(least,
                     std::chrono::duration<double>(tree.at("_untracked").self.exec_time) / tree.root.total.exec_time);
  }
  return least;
}

Dataset slow_examples(std::int64_t count) {
  const auto make = [](std::int64_t) {
    std::this_thread::sleep_for(1ms);
    return Example{.inputs = {ones({256})}, .targets = {ones({4})}};
  };
  return Dataset::from_function(count, make, "slow");
}

TEST_CASE("a first call shows its tracing, planning and packing, and a second call does not", "[profiler]") {
  const Model model = small_network();
  const Tensor x = ones({16, 256});
  const ProfileTree first = profiler_test::profile_of([&] { return model.predict(x); });
  for (const char* name : {"_compile/trace", "_compile/plan", "_compile/pack", "_dispatch", "_untracked"}) {
    CHECK(first.at(name).kind == NodeKind::phase);
    CHECK(first.at(name).self.exec_time > 1ns);
  }
  CHECK(first.at("_compile/trace").input_shapes == std::vector<Shape>{{16, 256}});
  const ProfileTree second = profiler_test::profile_of([&] { return model.predict(x); });
  CHECK(second.find("_compile") == nullptr);
  CHECK(second.root.total.run_count == first.root.total.run_count);
  CHECK_THAT(second, TracesNothing());
  CHECK_THAT(first, !TracesNothing());
  const ProfileTree bound = profiler_test::profile_of([&] { return model.predict(ones({7, 256})); });
  CHECK(bound.at("_compile/bind").kind == NodeKind::phase);
  CHECK_THAT(bound, TracesNothing());

  const auto call = function([&](const Tensor& input) { return model(input); });
  static_cast<void>(call(x));
  Profiler profiler;
  record_step(profiler, [&] { return call(ones({5, 256})); });
  CHECK_THAT(profiler.profile(View::scope, {.account_type_regexes = {"MatMul", "_dispatch"}}), !TracesNothing());
  const ProfileTree other = profiler_test::profile_of([&] { return call(ones({3, 256})); });
  CHECK_THAT(traces_nothing(other).message, Contains("_compile/retrace") && Contains("3x256"));
}

TEST_CASE("the library's calls leave almost nothing untracked", "[profiler]") {
  const Tensor x = ones({512, 256});
  const Tensor y = ones({512, 4});
  std::vector<Model> fresh(5);
  std::ranges::generate(fresh, small_network);
  CHECK(untracked_share([&, next = fresh.begin()]() mutable { return (next++)->predict(x); }) < 0.02);
  const Model model = small_network();
  model.set_run_eagerly(GENERATE(false, true));
  CHECK(untracked_share([&] { return model.predict(x); }) < 0.02);
  CHECK(untracked_share([&] { return model.train_on_batch(x, y); }) < 0.02);
  CHECK(untracked_share([&] { return model.fit(x, y, {.verbose = 0}); }) < 0.02);
  CHECK(untracked_share([&] { return model.evaluate(x, y, {.verbose = 0}); }) < 0.02);
}

TEST_CASE("the host's own time is untracked, and phases can be left out", "[profiler]") {
  Profiler profiler;
  record_step(profiler, [] {
    std::this_thread::sleep_for(2ms);
    return negative(ones({4}), "only");
  });
  CHECK(profiler.profile().at("_untracked").self.exec_time >= 2ms);
  CHECK(profiler.profile().root.children.back().name == "_untracked");
  CHECK(profiler.coverage() == 1);
  for (const View view : {View::scope, View::graph, View::op, View::code}) {
    check_adds_up(profiler.profile(view));
    CHECK(profiler.profile(view, {.phases = false}).root.total.exec_time <
          profiler.profile(view).root.total.exec_time - 2ms + 1ns);
  }
  CHECK_THAT(profiler_test::profile_of([] { return 0; }),
             !StaysWithin({.bytes = 1}) && !StaysWithin({.time = 1s}) && !TracesNothing());
}

TEST_CASE("a step of fit holds the wait for its batch, under the stage that caused it", "[profiler]") {
  const bool prefetches = GENERATE(false, true);
  const Dataset batches =
      slow_examples(24).map([](const Example& one) { return Example{{one.input() * 2}, one.targets}; }).batch(4);
  callbacks::ProfileSteps profiled({.steps = {3, 4, 5, 6, 12}});
  small_network().fit(prefetches ? batches.prefetch(1) : batches, {.epochs = 2, .verbose = 0, .callbacks = {profiled}});
  CHECK(profiled.profiler().steps() == Numbers{3, 4, 5, 6});

  const ProfileTree tree = profiled.profiler().profile();
  check_adds_up(tree);
  const std::string stage = prefetches ? "_data/prefetch/batch/map" : "_data/batch/map";
  const ProfileValues& slow = tree.at(stage + "/slow").self;
  CHECK(slow.run_count == 4);
  CHECK(slow.exec_time + slow.background_time >= 4ms);
  CHECK((prefetches || slow.background_time == 0ns));
  CHECK(tree.at(stage + "/Mul").self.run_count == 4);
  CHECK(tree.at("hidden/MatMul").self.run_count == 1);
  const RecordedRun run = profiled.profiler().trace(4);
  const auto made = std::ranges::find(run.phases, stage + "/slow", [](const auto& phase) { return phase.node->name; });
  REQUIRE(made != run.phases.end());
  CHECK((made->thread != run.phases.front().thread) == prefetches);
  CHECK(made->node->frames.back().file == __FILE__);
}

/// Holds a region from the start of each batch to its end.
struct Bracket final : Callback {
  void on_train_batch_begin(std::int64_t /*batch*/) override { region = std::make_shared<ProfileRegion>("batch"); }
  void on_train_batch_end(std::int64_t /*batch*/, const Logs& /*logs*/) override {
    region = nullptr;
    std::this_thread::sleep_for(1ms);
  }
  std::shared_ptr<ProfileRegion> region;
};

TEST_CASE("callbacks have nodes, and a region may reach from one hook to another", "[profiler]") {
  callbacks::ProfileSteps profiled({.steps = {1}});
  small_network().fit(ones({8, 256}), ones({8, 4}),
                      {.batch_size = 4, .verbose = 0, .callbacks = {profiled, Bracket()}});
  const ProfileTree tree = profiled.profiler().profile();
  check_adds_up(tree);
  CHECK(tree.at("_callbacks/Bracket").self.exec_time >= 1ms);
  CHECK_THAT(tree, RanOnce("batch/hidden/MatMul"));
}

TEST_CASE("a region has the processor time of its thread beside its wall time", "[profiler]") {
  const ProfileTree tree = profiler_test::profile_of([] {
    const ProfileRegion outer("outer");
    {
      const ProfileRegion sleeping("sleep");
      std::this_thread::sleep_for(50ms);
    }
    const ProfileRegion working("work");
    for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 20;) {
    }
    return 0;
  });
  CHECK(tree.at("outer/sleep").total.cpu_time < 25ms);
  CHECK(tree.at("outer/sleep").total.exec_time >= 50ms);
  CHECK(tree.at("outer/work").total.cpu_time > 10ms);
  CHECK(tree.at("outer").self.cpu_time < tree.at("outer/work").total.cpu_time);
}

TEST_CASE("a step that throws still adds up", "[profiler]") {
  const auto look_up =
      function([](const Tensor& ids) { return take(ones({4, 2}) * sum(cast(ids, DType::float32)), ids, 0); });
  const ProfileTree tree = profiler_test::profile_of([&] {
    const ProfileRegion region("tries");
    CHECK_THROWS(look_up(tensor({9})));
    CHECK_THROWS(take(ones({4}), tensor({9}), 0));
    return look_up(tensor({1}));
  });
  check_adds_up(tree);
  CHECK(tree.at("tries").self.run_count == 1);
}

TEST_CASE("a training step is split into its stages, and state is no parameter", "[profiler]") {
  const Model model = small_network();
  model.set_run_eagerly(GENERATE(false, true));
  Profiler profiler;
  record_step(profiler, [&] { return model.train_on_batch(ones({8, 256}), ones({8, 4})); });
  const ProfileTree tree = profiler.profile();
  CHECK(tree.root.total.parameters == model.count_params());
  CHECK(tree.root.total.state_elements >= 2 * model.count_params());
  const auto& [forward, backward, optimizer] = tree.stages;
  CHECK(forward.float_ops + backward.float_ops + optimizer.float_ops == tree.root.total.float_ops);
  CHECK(backward.float_ops == tree.at("gradients").total.float_ops);
  CHECK(optimizer.float_ops == tree.at("adam").total.float_ops);
  CHECK(profiler.profile(View::scope, {.account_type_regexes = {"_optimizer"}}).root.total.float_ops ==
        optimizer.float_ops);
  CHECK_THAT(to_string(tree), Contains("forward") && Contains("backward") && Contains("optimizer"));
  for (const ProfileNode& start :
       profiler.profile(View::code, {.account_type_regexes = {"_forward|_backward|_optimizer"}, .phases = false})
           .root.children) {
    if (start.total.float_ops > 0) CHECK_THAT(start.name, Catch::StartsWith("profiles.hpp"));
  }
}

TEST_CASE("the memory at the peak is named", "[profiler]") {
  const Model model = small_network();
  const Tensor x = ones({16, 256});
  const MemoryPeak peak = testing::profile_of([&] { return model.predict(x); }).memory_peak;
  std::map<std::string, std::int64_t> held;
  for (const auto& [creator, bytes] : peak.tensors) held[creator] += bytes;
  CHECK(held["(packed weights)"] >= 256 * 512 * 4);
  CHECK(held["(input)"] == 16 * 256 * 4);
}

TEST_CASE("the steps of a server's threads lie on one clock, and nest on each thread", "[profiler]") {
  const Model model = small_network();
  const Tensor x = ones({64, 256});
  Profiler profiler;
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&] {
        for (int request = 0; request < 50; ++request) record_step(profiler, [&] { return model.predict(x); });
      });
    }
  }
  const ProfileTree tree = profiler.profile();
  check_adds_up(tree);
  CHECK(tree.at("_untracked").time_statistics.median < tree.step_time.median / 50);

  const TempDirectory folder;
  profiler.save_timeline(folder.file("server.json"));
  std::map<std::int64_t, std::vector<double>> open;
  std::map<std::int64_t, int> steps;
  const Config timeline = detail::parse_json(read_file(folder.file("server.json")));
  for (const Config& event : timeline.at("traceEvents").as_list()) {
    if (event.at("name").as_string() == "thread_name")
      CHECK_THAT(event.at("args").at("name").as_string(), !Contains("level"));
    if (event.at("ph").as_string() != "X") continue;
    const double start = event.at("ts").as_real();
    std::vector<double>& ends = open[event.at("tid").as_integer()];
    while (!ends.empty() && ends.back() <= start + 1e-4) ends.pop_back();
    if (!ends.empty()) CHECK(start + event.at("dur").as_real() <= ends.back() + 1e-4);
    if (event.at("cat").as_string() == "step") steps[event.at("tid").as_integer()] += ends.empty() ? 1 : 0;
    ends.push_back(start + event.at("dur").as_real());
  }
  CHECK(steps.size() == 4);
  for (const auto& [thread, count] : steps) CHECK(count == 50);
}

/// Runs each task on a new thread.
struct FreshThreads final : HostExecutor {
  FreshThreads() : before(num_threads()) {
    set_num_threads(2);
    set_executor(this);
  }
  FreshThreads(const FreshThreads&) = delete;
  FreshThreads& operator=(const FreshThreads&) = delete;
  ~FreshThreads() override {
    set_executor(nullptr);
    set_num_threads(before);
  }
  void run(int count, FunctionRef<void(int)> task) noexcept override {
    for (int each = 0; each < count; ++each) std::thread([&] { task(each); }).join();
  }
  int before;
};

struct SpanLog final : SpanListener {
  SpanLog() { set_span_listener(this); }
  SpanLog(const SpanLog&) = delete;
  SpanLog& operator=(const SpanLog&) = delete;
  ~SpanLog() override { set_span_listener(nullptr); }
  void begin(const NodeInfo& node) noexcept override { add(node.name + "("); }
  void end(const NodeInfo& /*node*/) noexcept override { add(")"); }
  void add(const std::string& text) {
    const std::scoped_lock lock(mutex);
    (std::this_thread::get_id() == main ? own : others) += text;
  }
  std::mutex mutex;
  std::thread::id main = std::this_thread::get_id();
  std::string own, others;
};

TEST_CASE("workers have spans, and a listener hears of each span as it happens", "[profiler]") {
  const FreshThreads executor;
  const Tensor x = ones({256, 256});
  const auto square = function([](const Tensor& a) { return matmul(a, a, "square"); });
  static_cast<void>(square(x));
  const SpanLog log;
  Profiler profiler;
  record_step(profiler, [&] {
    const ProfileRegion region("request");
    return negative(abs(square(x), "total"), "flip");
  });
  CHECK(log.own == "request(_dispatch(square())total()flip())");
  CHECK_THAT(log.others, Contains("square()square()"));
  const ProfileTree tree = profiler.profile();
  CHECK(tree.threads == 2);
  CHECK(tree.at("request/square").self.worker_time > 0ns);
  CHECK(tree.at("request/square").self.worker_time <= tree.at("request/square").self.exec_time);
  CHECK(profiler.trace(0).workers.front().node->name == "request/square");
  CHECK(Profiler::deserialize(profiler.serialize()).profile() == tree);
}

TEST_CASE("building a model, and making, copying and reading tensors have nodes", "[profiler]") {
  const Tensor large = ones({1024, 1024});
  CHECK(untracked_share([&] { return transpose(large).contiguous(); }) < 0.1);
  CHECK(untracked_share([&] { return full({1024, 1024}, 2); }) < 0.1);
  CHECK(profiler_test::profile_of([&] { return large.to_vector<float>(); }).find("_tensors/read") != nullptr);
  CHECK(profiler_test::profile_of(small_network).find("_build") != nullptr);
}

TEST_CASE("each part of a zip has a node, and so has a read ahead that finds nothing", "[profiler]") {
  const Dataset quick = Dataset::from_function(2, [](std::int64_t) { return Example{{ones({1})}}; }, "slow");
  const Dataset none = Dataset::zip(quick, slow_examples(2)).filter([](const Example&) { return false; }).prefetch();
  const ProfileTree tree = profiler_test::profile_of([&] { return none.begin() == Dataset::end(); });
  const ProfileValues& second = tree.at("_data/prefetch/filter/zip/slow_1").self;
  CHECK(second.exec_time + second.background_time >= 2ms);
}

TEST_CASE("a step of fit ends when its data throws", "[profiler]") {
  const Dataset broken = slow_examples(8).batch(2).map([](const Example&) -> Example { throw ValueError("no image"); });
  const Model model = small_network();
  callbacks::ProfileSteps profiled({.steps = {0}});
  CHECK_ERROR(model.fit(broken, {.verbose = 0, .callbacks = {profiled}}), ValueError, "no image");
  static_cast<void>(negative(ones({1}), "afterwards"));
  CHECK(profiled.profiler().profile().find("afterwards") == nullptr);
}

}  // namespace
}  // namespace tinyml::profiler_test
