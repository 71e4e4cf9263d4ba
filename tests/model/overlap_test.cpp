// Whatever reads a model while another thread trains it sees the weights of one moment between two steps.
#include <atomic>
#include <functional>
#include <thread>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/runner.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/train/callbacks.hpp"

namespace tinyml::overlap_test {

constexpr std::int64_t width = 32;

/// Adds 1 to each weight, so that all of them count the steps.
class Count final : public Optimizer {
 public:
  Count() : Optimizer({}) {}

 private:
  void update(const Update& step) const override { step.weight.assign(step.weight + 1); }
};

/// Several products of the input, side by side. The kernels are packed for inference, and the biases are not.
Model counting_model(CompileOptions options = {}) {
  const Tensor in = Input({.shape = {width}});
  Tensors parts;
  for (int i = 0; i < 4; ++i)
    parts.push_back(layers::Dense({.units = width, .kernel_initializer = initializers::Zeros{}})(in));
  const Model model(in, concatenate(parts, 1));
  options.optimizer = Count();
  options.loss = "mae";
  model.compile(options);
  return model;
}

/// Each row picks one row of each kernel, so each output is twice the number of steps.
Tensor rows(std::int64_t count) { return one_hot(zeros({count}, DType::int32), width); }
Tensor targets(std::int64_t count) { return zeros({count, 4 * width}); }

bool all_equal(const Tensor& x) { return max(x).item<double>() == min(x).item<double>(); }
bool all_equal(const Tensors& parts) {
  Tensors flat;
  for (const Tensor& part : parts) flat.push_back(reshape(part, {-1}));
  return all_equal(concatenate(flat));
}

/// Calls `is_whole` again and again while another thread calls `write`. Returns how often it was false.
int torn_reads(const std::function<void()>& write, const std::function<bool()>& is_whole) {
  std::atomic<int> writes = 0;
  const std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++writes) write();
  });
  int torn = 0;
  // A thread that trains stops updating in place while others read, and starts again after some hundred steps.
  for (int round = 0; round < 2; ++round) {
    for (const int until = writes + (round == 0 ? 2 : 270); writes < until;) std::this_thread::yield();
    for (int reads = 0, until = writes + 10; reads < 10 || writes < until; ++reads) torn += is_whole() ? 0 : 1;
  }
  return torn;
}

TEST_CASE("each way of reading a model sees whole training steps", "[model][threads]") {
  const Model model = counting_model({.metrics = {"mae"}});
  const Tensor x = rows(4);
  const Tensor y = targets(4);
  const auto train = [&] { model.train_on_batch(x, y); };

  SECTION("predict") {
    CHECK(torn_reads(train, [&] { return all_equal(model.predict(x)); }) == 0);
  }
  SECTION("predict in batches") {
    CHECK(torn_reads(train, [&] { return all_equal(model.predict(rows(9), {.batch_size = 2})); }) == 0);
  }
  SECTION("an eager call") {
    CHECK(torn_reads(train, [&] { return all_equal(model(x)); }) == 0);
  }
  SECTION("get_weights") {
    CHECK(torn_reads(train, [&] { return all_equal(model.get_weights()); }) == 0);
  }
  SECTION("clone") {
    CHECK(torn_reads(train, [&] { return all_equal(model.clone().get_weights()); }) == 0);
  }
  SECTION("a new Runner") {
    const auto run = [&] {
      std::vector<float> output(4 * width);
      return Runner(model, {1, width}).run(rows(1).to_vector<float>(), output) == RunStatus::ok &&
             all_equal(tensor(output));
    };
    CHECK(torn_reads(train, run) == 0);
  }
  SECTION("evaluate") {
    const auto evaluate = [&] {
      const Logs logs = model.evaluate(rows(8), targets(8), {.batch_size = 2, .verbose = 0});
      return std::fmod(logs.at("loss"), 2) == 0 && logs.at("mae") == logs.at("loss");
    };
    CHECK(torn_reads([&] { model.fit(x, y, {.verbose = 0}); }, evaluate) == 0);
  }
}

TEST_CASE("each way of changing the weights is seen whole", "[model][threads]") {
  const Tensor x = rows(4);
  const Tensor y = targets(4);
  const std::string way = GENERATE("eagerly", "replicas", "set_weights");
  CAPTURE(way);
  const Model model = counting_model({.strategy = way == "replicas" ? Strategy("mirrored", 2) : Strategy()});
  const Model server(model.inputs(), model.outputs());
  model.set_run_eagerly(way == "eagerly");
  const auto write = [&] {
    if (way != "set_weights") return static_cast<void>(model.train_on_batch(x, y));
    Tensors values = model.get_weights();
    for (Tensor& value : values) value += 1;
    model.set_weights(values);
  };
  const auto is_whole = [&] {
    return all_equal(server.predict(x)) && all_equal(model.predict(rows(8), {.batch_size = 4}));
  };
  CHECK(torn_reads(write, is_whole) == 0);
}

/// Takes a step on another thread after each batch.
class TrainMeanwhile final : public Callback {
 public:
  explicit TrainMeanwhile(Model model) : model_(std::move(model)) {}

  void on_predict_batch_end(std::int64_t /*batch*/, TensorSpan /*outputs*/) override {
    std::jthread([&] { model_.train_on_batch(rows(2), targets(2)); }).join();
  }

 private:
  Model model_;
};

TEST_CASE("all batches of a predict have the weights that it began with", "[model][threads]") {
  const Model model = counting_model({.strategy = {"mirrored", GENERATE(1, 2)}});
  model.train_on_batch(rows(2), targets(2));
  const Tensor during = model.predict(rows(6), {.batch_size = 2, .callbacks = {TrainMeanwhile(model)}});
  CHECK_THAT(during, testing::AllClose(full({6, 4 * width}, 2), 0));
  CHECK_THAT(model.predict(rows(2)), testing::AllClose(full({2, 4 * width}, 8), 0));
}

TEST_CASE("an evaluate on another thread leaves the metrics of a fit alone", "[model][threads]") {
  const Model model = counting_model({.metrics = {"mae"}});
  std::vector<double> evaluated;
  callbacks::LambdaCallback evaluate({.on_train_batch_end = [&](std::int64_t /*batch*/, const Logs& /*logs*/) {
    std::jthread([&] {
      evaluated.push_back(model.evaluate(rows(2), targets(2) - 100, {.verbose = 0}).at("mae"));
    }).join();
  }});
  const History history = model.fit(rows(6), targets(6), {.batch_size = 2, .verbose = 0, .callbacks = {evaluate}});
  CHECK(history.at("mae") == std::vector{(0 + 2 + 4) / 3.0});
  CHECK(evaluated == std::vector{102.0, 104.0, 106.0});
}

}  // namespace tinyml::overlap_test
