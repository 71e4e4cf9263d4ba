// Strategies within one process.
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <thread>

#include "scenarios.hpp"
#include "support/sanitizers.hpp"

namespace tinyml::mirrored_test {

using testing::AllClose;

TEST_CASE("a strategy is chosen by name, and options that do not fit it are errors", "[distribute]") {
  CHECK(Strategy().name() == "off");
  CHECK(Strategy("One_Device", 1).name() == "one_device");
  CHECK(Strategy("MIRRORED").num_replicas() == 1);
  CHECK(Strategy("mirrored", 3).num_replicas() == 3);
  CHECK(Strategy("mirrored", 3).num_ranks() == 1);
  CHECK_ERROR(Strategy("tpu"), ValueError, "'tpu'", "multi_worker_mirrored");
  CHECK_ERROR(Strategy("off", 2), ValueError, "one device");
  CHECK_ERROR(Strategy("one_device", 2), ValueError, "one device");
  CHECK_ERROR(Strategy("mirrored", -1), ValueError, "-1");
  CHECK_ERROR(Strategy({.name = "mirrored", .all_reduce_alg = "hierarchical_copy"}), ValueError,
              "not supported on a CPU");
  CHECK_ERROR(Strategy({.name = "multi_worker_mirrored", .all_reduce_alg = "nccl"}), ValueError,
              "not supported on a CPU");
  CHECK_ERROR(Strategy({.name = "mirrored", .all_reduce_alg = "ring"}), ValueError, "'ring'");
  CHECK_ERROR(Strategy({.name = "mirrored", .num_packs = 0}), ValueError, "num_packs");
  CHECK_ERROR(distribute::replica(), StateError, "not inside");
}

TEST_CASE("replicas train, evaluate and predict as one process does", "[distribute]") {
  const int replicas = GENERATE(2, 3, 4);
  const Strategy strategy({.name = "mirrored", .num_devices = replicas, .num_packs = replicas - 1});
  scenarios::check_fit(scenarios::classification(), strategy);
  scenarios::check_fit(scenarios::sequences(), strategy);
  scenarios::check_custom_loop(strategy);
  scenarios::check_dropout_streams(strategy);
}

TEST_CASE("replicas do so with threads of their own, on the reference kernels, and eagerly", "[distribute]") {
  const Strategy strategy("mirrored", 2);
  scenarios::check_fit(scenarios::classification(), strategy, true);
  set_num_threads(4);
  scenarios::check_fit(scenarios::classification(), strategy);
  set_num_threads(0);
  set_kernels(Kernels::reference);
  scenarios::check_fit(scenarios::classification(), strategy);
  set_kernels(Kernels::tuned);
}

TEST_CASE("replicas whose steps are large enough to be tiled train as one process does", "[distribute]") {
  const auto train = [](const Strategy& strategy) {
    set_seed(2);
    const Sequential model(Input({.shape = {24, 24, 3}}),
                           layers::Conv2D({.filters = 32, .kernel_size = {3, 3}, .activation = Activation::tanh}),
                           layers::Conv2D({.filters = 16, .kernel_size = {3, 3}, .activation = Activation::tanh}),
                           layers::Flatten(), layers::Dense({.units = 10}));
    model.compile({.optimizer = "sgd", .loss = "mse", .strategy = strategy});
    const Tensor images = random::uniform({100, 24, 24, 3});
    model.fit(images, ones({100, 10}), {.batch_size = 48, .verbose = 0});
    return model;
  };
  scenarios::check_same_weights(train(Strategy({.name = "mirrored", .num_devices = 2, .num_packs = 3})), train({}));
}

TEST_CASE("batch normalization that is not synchronized averages the replicas' statistics", "[distribute]") {
  const layers::BatchNormalization norm({.momentum = 0});
  const Sequential model(Input({.shape = {1}}), norm);
  model.compile({.optimizer = "sgd", .loss = "mse", .strategy = {"mirrored", 2}});
  const Tensor x = tensor({0.0f, 2.0f, 10.0f, 13.0f, 16.0f}, {5, 1});
  model.train_on_batch(x, x);
  CHECK_THAT(norm->moving_mean().value(), AllClose({1}, {8.2}));
  CHECK_THAT(norm->moving_variance().value(), AllClose({1}, {(2 * 1 + 3 * 6) / 5.0}));
}

TEST_CASE("a bucket of gradients leaves before the backward pass ends", "[distribute]") {
  const Sequential model(Input({.shape = {4}}), layers::Dense({.units = 4, .name = "first"}),
                         layers::Dense({.units = 4}), layers::Dense({.units = 50}));
  model.compile({.optimizer = "sgd",
                 .loss = "mse",
                 .strategy = Strategy({.name = "mirrored", .num_devices = 2, .num_packs = 2})});
  TraceRecorder recorder;
  model.train_on_batch(ones({4, 4}), ones({4, 50}));
  std::string order;
  for (const detail::Execution& run : recorder.finish().executions) {
    if (run.node->op_type == "AllReduceStart") order += "start ";
    if (run.node->op_type == "AllReduceWait") order += "wait ";
    if (run.node->name.starts_with("gradients/first/") && run.node->op_type == "MatMul") order += "first ";
  }
  CHECK(order == "start first start wait wait ");
}

TEST_CASE("cancelling leaves the model as its last whole step did, and able to go on", "[distribute]") {
  scenarios::check_cancelling({});
  scenarios::check_cancelling({"mirrored", 2});
}

#ifndef TINYML_UNDER_THREAD_SANITIZER  // It ends a child that starts threads.
TEST_CASE("the child of a fork predicts on replicas of its own", "[distribute]") {
  const Sequential model(Input({.shape = {2}}), layers::Dense({.units = 2}));
  model.set_strategy({"mirrored", 2});
  const Tensor x = random::normal({5, 2});
  const Tensor expected = model.predict(x);
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);
    const bool same = testing::describe_mismatch(model.predict(x), expected, 0).empty();
    model.set_strategy({});
    _exit(same ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}
#endif

struct UsersError : std::runtime_error {
  UsersError() : runtime_error("the user's own"), thread(std::this_thread::get_id()) {}
  std::thread::id thread;
};

struct RefuseNegative {
  static constexpr std::string_view name = "RefuseNegative";
  static constexpr OpTraits traits{.checks_values = true};

  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static void reference(const KernelCall& call) {
    for (std::int64_t i = 0; i < call.input().size(); ++i) {
      if (call.input().data<float>()[i] < 0) throw UsersError();
      call.output().data<float>()[i] = call.input().data<float>()[i];
    }
  }
};

class Picky final : public Layer {
 public:
  Picky() : Layer("picky") {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return apply(RefuseNegative{}, x); }
};

TEST_CASE("an exception from a layer, a callback or a dataset reaches the caller from any replica", "[distribute]") {
  const auto make_model = [](const Strategy& strategy) {
    set_seed(1);
    const Sequential model(Input({.shape = {1}}), make<Picky>(), layers::Dense({.units = 2}));
    model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}, .strategy = strategy});
    return model;
  };
  const Model model = make_model({"mirrored", 3});
  const Tensor x = tensor({1.0f, 2.0f, 3.0f}, {3, 1});
  const Tensor y = ones({3, 2});
  model.train_on_batch(x, y);

  for (const int replica : {0, 1, 2}) {
    const Tensor bad = where(equal(x, replica + 1), -1.0f, x);
    try {
      model.fit(bad, y, {.verbose = 0, .shuffle = false});
      FAIL("it did not throw");
    } catch (const UsersError& error) {
      CHECK((error.thread == std::this_thread::get_id()) == (replica == 0));
    }
    CHECK_THROWS_AS(model.evaluate(bad, y, {.verbose = 0}), UsersError);
    CHECK_THROWS_AS(model.predict(bad), UsersError);
  }
  callbacks::LambdaCallback thrower({.on_train_batch_begin = [](std::int64_t /*batch*/) { throw UsersError(); }});
  CHECK_THROWS_AS(model.fit(x, y, {.verbose = 0, .callbacks = {thrower}}), UsersError);
  const Dataset broken = Dataset::from_function(2, [](std::int64_t /*index*/) -> Example { throw UsersError(); });
  CHECK_THROWS_AS(model.fit(broken, {.verbose = 0}), UsersError);
  CHECK_THROWS_AS(model.fit(broken.prefetch(), {.verbose = 0}), UsersError);

  // None of that has changed any replica.
  const Model alone = make_model({});
  for (int step = 0; step < 3; ++step) alone.train_on_batch(x, y);
  for (int step = 1; step < 3; ++step) model.train_on_batch(x, y);
  scenarios::check_same_weights(model, alone);
}

TEST_CASE("a step keeps as many graphs as its options say", "[distribute]") {
  const Strategy strategy("mirrored", 2);
  int traces = 0;
  const auto body = [&](TensorSpan x) -> Tensors {
    ++traces;
    return {x[0] + 1};
  };
  const auto traces_with = [&](std::int64_t cache_size) {
    const distribute::Step step(strategy, body, {.cache_size = cache_size});
    traces = 0;
    for (const std::int64_t rows : {2, 4, 2}) static_cast<void>(step(ones({rows})));
    return traces / strategy.num_replicas();
  };
  CHECK(traces_with(2) == 2);
  CHECK(traces_with(1) == 3);
  CHECK_ERROR(traces_with(0), ValueError, "cache_size");
}

TEST_CASE("replicas that do not take the same sums fail instead of waiting", "[distribute]") {
  const Strategy strategy("mirrored", 2);
  const distribute::Step skipping(strategy, [](TensorSpan x) -> Tensors {
    return {distribute::replica().index == 0 ? distribute::all_reduce(x[0]) : x[0]};
  });
  CHECK_ERROR(skipping(ones({2})), DistributedError, "without a sum");
  const distribute::Step summing(strategy, [](TensorSpan x) -> Tensors { return {distribute::all_reduce(x[0])}; });
  CHECK_ERROR(summing(ones({3})), DistributedError, "different things");
  CHECK_ERROR(summing(ones({2}, DType::boolean)), TypeError, "bool");
  CHECK_ERROR(summing({ones({2}), ones({3})}), ShapeError, "[2]", "[3]");
  CHECK_THAT(summing(tensor({1, 2, 30, 40})).front(), AllClose({2}, {31, 42}));
}

TEST_CASE("merged profiles tell each rank's waiting from its transfers, and name the straggler", "[distribute]") {
  using std::chrono::microseconds;
  const auto work = std::make_shared<const NodeInfo>(NodeInfo{.name = "work", .op_type = "MatMul"});
  const auto total =
      std::make_shared<const NodeInfo>(NodeInfo{.name = "sum", .op_type = "AllReduce", .inputs = {"work"}});
  // Every rank's step ends after 1000 microseconds, on a clock of its own.
  const auto rank = [&](std::int64_t clock, std::int64_t busy) {
    Profiler profiler;
    profiler.add_step(
        7,
        {.executions = {{.node = work, .start = microseconds(clock), .duration = microseconds(busy)},
                        {.node = total, .start = microseconds(clock + busy), .duration = microseconds(1000 - busy)}}});
    return profiler;
  };
  const Profiler merged = merge_ranks(std::vector{rank(10, 600), rank(90000, 950), rank(500, 700)});
  const std::vector<RankTimes> times = rank_times(merged);
  REQUIRE(times.size() == 3);
  CHECK(times[0].compute == microseconds(600));
  CHECK(times[0].collectives == microseconds(50));
  CHECK(times[0].waiting == microseconds(350));
  CHECK(times[1].waiting == microseconds(0));
  CHECK(merged.profile().at("rank_2").total.exec_micros == 1000);
  for (const detail::Execution& run : merged.trace(7).executions) {
    CHECK(run.node->name.starts_with(fmt::format("rank_{}/", run.thread)));
    if (run.node->op_type == "MatMul") CHECK(run.start == microseconds(10));
  }
  CHECK_THAT(merged.advise().at("StragglerChecker").back(),
             Catch::StartsWith("rank 1 is a straggler") && Catch::Contains("30%"));
  CHECK(merge_ranks(std::vector{rank(0, 900), rank(0, 950)}).advise().at("StragglerChecker").size() == 2);
  CHECK(rank(0, 1).advise().at("StragglerChecker").empty());
}

}  // namespace tinyml::mirrored_test
