// Memory is charged to whoever holds it, and a check fails whenever its number was not measured.
#include <map>
#include <thread>

#include "profiler/profiles.hpp"
#include "support/check_op.hpp"
#include "tinyml/testing.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::profiler_test {
namespace {

using namespace testing;

std::string why_not(const CheckResult& result) {
  REQUIRE_FALSE(result);
  return result.message;
}

Model projection() { return Sequential(Input({.shape = {32}}), layers::Dense({.units = 64, .name = "project"})); }

/// Makes a tensor of its own on the way.
struct CopyByDetour {
  static constexpr std::string_view name = "CopyByDetour";

  [[nodiscard]] static TensorSpec infer(SpecSpan inputs) { return inputs.front(); }
  static void reference(const KernelCall& call) {
    const Tensor detour = negative(ones({25'000}));
    std::copy_n(call.input().data<float>(), call.output().size(), call.output().data<float>());
  }
};

TEST_CASE("no check passes on the work of a Runner that has a profiler of its own", "[profiler]") {
  const Model model = projection();
  Runner runner(model, {8, 32});
  const RunnerProfiler own(runner);
  std::vector<float> in(256);
  std::vector<float> out(512);
  const auto serve = [&] { return runner.run(in, out); };
  const ProfileTree alone = testing::profile_of(serve);
  const ProfileTree mixed = testing::profile_of([&] {
    const Tensor before = negative(ones({4}), "before");
    const ProfileRegion region("serve");
    static_cast<void>(negative(before));
    return serve();
  });
  CHECK(mixed.unseen_runs == 1);
  constexpr std::int64_t plenty = 1'000'000'000;
  for (const Budget& budget : {Budget{.bytes = plenty}, Budget{.peak_bytes = plenty}, Budget{.output_bytes = plenty},
                               Budget{.float_ops = plenty}, Budget{.parameters = plenty}}) {
    CHECK_THAT(why_not(stays_within(alone, whole_profile, budget)), Contains("Runner"));
    CHECK_THAT(why_not(stays_within(mixed, whole_profile, budget)), Contains("Runner"));
    CHECK_THAT(why_not(stays_within(mixed, "serve", budget)), Contains("Runner"));
    CHECK_THAT(mixed, StaysWithin("before", budget));
  }
  CHECK_THAT(alone, !Ran("_ProfRoot", 0) && !DiffersAtMost(alone) && !AllocatesNothing());
  CHECK_THAT(mixed, !DiffersAtMost(mixed) && AllocatesNothing("serve") && RanOnce("serve"));
}

TEST_CASE("no budget passes on work of other threads, or on an empty tree", "[profiler]") {
  const Model model = projection();
  const Tensor x = ones({8, 32});
  const ProfileTree elsewhere = testing::profile_of([&] {
    const ProfileRegion region("wait");
    std::thread([&] { static_cast<void>(model.predict(x)); }).join();
    return 0;
  });
  CHECK_THAT(elsewhere, !StaysWithin({.float_ops = 1}) && !StaysWithin("wait", {.parameters = 1}));

  model.set_strategy({"mirrored", 2});
  const ProfileTree mirrored = testing::profile_of([&] { return model.predict(x); });
  CHECK_THAT(why_not(stays_within(mirrored, whole_profile, {.float_ops = 20'000})), Contains("replicas"));
  CHECK_THAT(why_not(stays_within(mirrored, "project", {.float_ops = 20'000})), Contains("replicas"));
  CHECK_THAT(mirrored, RanOnce("project") && StaysWithin("project", {.parameters = 33 * 64}));

  for (const ProfileTree& empty :
       {Profiler().profile(), sample_profiler().profile(View::scope, {.account_type_regexes = {"Absent"}}),
        sample_profiler().profile(View::op, {.show_name_regexes = {"Absent"}, .account_displayed_op_only = true})}) {
    CHECK_THAT(empty,
               !StaysWithin({.float_ops = 1}) && !StaysWithin({.parameters = 1}) && !StaysWithin({.peak_bytes = 9999}));
    CHECK_THAT(empty, !Ran("_ProfRoot", 0) && !DiffersAtMost(empty));
  }
}

TEST_CASE("a number that no run gave, or that a filter hides, is unknown", "[profiler]") {
  Profiler profiler(std::vector{op_info("idle", 5), op_info("layer/known", 5), op_info("layer/custom", std::nullopt)});
  const ProfileTree fixed = Profiler(std::vector{op_info("idle", 5)}).profile();
  CHECK_THAT(fixed, DiffersAtMost(fixed) && !DiffersAtMost(fixed, {.time = 1}) && !DiffersAtMost(fixed, {.bytes = 1}));
  CHECK_THAT(fixed, !Ran("idle", 0));
  for (const ProfileOptions& options : {ProfileOptions{.max_depth = 2}, ProfileOptions::float_operation()}) {
    CHECK_THAT(why_not(stays_within(profiler.profile(View::scope, options), whole_profile, {.float_ops = 99})),
               Contains("'layer/custom' has no rule"));
  }
  profiler.add_step(0, {.executions = {{.node = op_info("layer/known", 5)}}});
  CHECK_THAT(profiler.profile(), Ran("idle", 0) && !StaysWithin("idle", {.float_ops = 1}));
}

TEST_CASE("a mean over steps hides nothing from a check", "[profiler]") {
  Profiler profiler;
  const detail::Execution run{.node = op_info("uneven")};
  profiler.add_step(0, {.executions = {run}});
  profiler.add_step(1, {.executions = {run, run, {.node = op_info("rare/op", 100)}}});
  const ProfileTree tree = profiler.profile();
  CHECK_THAT(why_not(ran(tree, "uneven", 1)), Contains("ran 2 times in one step"));
  CHECK_THAT(tree, StaysWithin("rare", {.float_ops = 100}) && !StaysWithin("rare", {.float_ops = 99}));
}

TEST_CASE("a region is charged the variables that its ops read", "[profiler]") {
  const Model model = projection();
  model.set_run_eagerly(GENERATE(false, true));
  const ProfileTree tree = testing::profile_of([&] {
    const ProfileRegion region("infer");
    return model.predict_on_batch(ones({8, 32}));
  });
  for (const char* name : {"infer", "infer/project", "project", "_ProfRoot"}) {
    CHECK_THAT(tree, StaysWithin(name, {.parameters = 33 * 64}) && !StaysWithin(name, {.parameters = 33 * 64 - 1}));
    CHECK_THAT(tree,
               !StaysWithin(name, {.bytes = 4 * 33 * 64 - 1}) && !StaysWithin(name, {.peak_bytes = 4 * 33 * 64 - 1}));
  }
}

TEST_CASE("a fused op is charged the memory of its kernel", "[profiler]") {
  const Model model = projection();
  const ProfileTree tree = testing::profile_of([&] { return model.predict_on_batch(ones({8, 32})); });
  REQUIRE(tree.at("project/Add").fused_into == "project/MatMul");
  CHECK_THAT(why_not(stays_within(tree, "project/Add", {.bytes = 4 * 64})), Contains("'project/MatMul'"));
  CHECK_THAT(tree, StaysWithin("project/Add", {.bytes = 1'000'000, .float_ops = 8 * 64}));
}

TEST_CASE("a budget's peak bytes are the high-water mark of the work", "[profiler]") {
  const Tensor unrelated = ones({2'000'000});
  const Tensor start = ones({1000});
  Profiler profiler = GENERATE(Profiler(), Profiler::aggregate());
  for (const std::int64_t copies : {1, 10, 1}) {
    record_step(profiler, [&] {
      Tensor h = tile(start, {copies});
      const NameScope scope("chain");
      for (int i = 0; i < 20; ++i) h = exp(negative(h));
      return h;
    });
  }
  // An input, its negative and their result are alive at once.
  const auto check = [](const ProfileTree& tree, const char* name, std::int64_t bytes) {
    CHECK_THAT(tree, StaysWithin(name, {.peak_bytes = bytes}) && !StaysWithin(name, {.peak_bytes = bytes - 1}));
  };
  check(profiler.profile(), "_ProfRoot", 120'000);
  check(profiler.profile(View::graph), "_ProfRoot", 120'000);
  check(profiler.profile(), "chain", 120'000);
  check(profiler.profile(View::op), "Exp", 80'000);
  check(Profiler::deserialize(profiler.serialize()).profile(), "chain/Neg_3", 40'000);
  CHECK_THAT(why_not(stays_within(profiler.profile(View::graph), "chain/Exp_19", {.peak_bytes = 1'000'000})),
             Contains("scope and op views"));
}

TEST_CASE("no op is charged more of the high-water mark than it asked for", "[profiler]") {
  const Sequential model(
      Input({.shape = {28, 28, 1}}),
      layers::Conv2D({.filters = 32, .kernel_size = {3, 3}, .activation = Activation::relu, .name = "conv"}),
      layers::MaxPooling2D({.pool_size = {2, 2}}), layers::Flatten(), layers::Dropout({.rate = 0.5}),
      layers::Dense({.units = 10}));
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor x = ones({64, 28, 28, 1});
  const Tensor y = ones({64, 10});
  const ProfileTree tree = testing::profile_of([&] { return model.train_on_batch(x, y); });
  std::map<std::string, std::int64_t> held;
  for (const MemoryPeak::Holder& tensor : tree.memory_peak.tensors) held[tensor.creator] += tensor.bytes;
  CHECK(held.erase("(shared scratch)") == 1);
  for (const char* no_node : {"", "(constants)", "(input)"}) held.erase(no_node);
  for (const auto& [name, bytes] : held) {
    CAPTURE(name);
    CHECK(bytes <= tree.at(name).self.requested_bytes);
  }
  // What an op uses of the shared memory is in its own mark.
  CHECK(tree.at("conv/Conv2D").high_water_bytes >= tree.at("conv/Conv2D").self.peak_bytes);
}

TEST_CASE("the ops of a loop ask for the same memory on any number of threads", "[profiler]") {
  const auto requested_on = [](int threads) {
    const RuntimeGuard guard;
    set_num_threads(threads);
    const auto compiled = function([](Tensor x) {
      for ([[maybe_unused]] const Tensor& turn : loop(32, x)) x = x + softmax(x);
      return x;
    });
    return testing::profile_of([&] { return compiled(ones({64, 256})); }).at("Softmax").self.requested_bytes;
  };
  CHECK(requested_on(1) == 32 * 64 * 256 * 4);
  CHECK(requested_on(2) == 32 * 64 * 256 * 4);
}

TEST_CASE("what an op allocates inside a graph is its own", "[profiler]") {
  const auto compiled = function([](const Tensor& x) { return apply(CopyByDetour{}, x); });
  const ProfileTree tree = testing::profile_of([&] { return compiled(ones({4})); });
  const ProfileValues own = tree.at("CopyByDetour").self;
  CHECK(Numbers{own.requested_bytes, own.peak_bytes, own.residual_bytes} == Numbers{200'016, 200'016, 16});
  CHECK(tree.memory_peak.tensors.at(0) == MemoryPeak::Holder{"CopyByDetour", 100'000});
  CHECK(tree.find("Neg") == nullptr);
}

}  // namespace
}  // namespace tinyml::profiler_test
