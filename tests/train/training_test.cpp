// What losses, metrics and optimizers do beyond their formulas, which tests/io/keras/keras_training_test.cpp checks.
#include <cmath>

#include "support/matchers.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/train/metrics.hpp"
#include "tinyml/train/optimizers.hpp"
#include "tinyml/train/schedules.hpp"

namespace tinyml::testing {
namespace {

class CubedError final : public Loss {
 public:
  CubedError() : Loss("cubed_error") {}
  [[nodiscard]] std::string_view class_name() const override { return "CubedError"; }

 private:
  [[nodiscard]] Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return mean(power(abs(y_pred - y_true), 3), -1);
  }
};

class LargestError final : public Metric {
 public:
  LargestError() : Metric("largest_error") {}
  [[nodiscard]] Tensor result() const override { return state("largest"); }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& /*sample_weight*/) const override {
    const Variable largest = state("largest");
    largest.assign(maximum(largest, max(abs(y_pred - y_true))));
  }
};

/// Steps by the gradient before this one.
class Lagging final : public Optimizer {
 public:
  Lagging() : Optimizer({.learning_rate = 0.5, .name = "lagging"}) { add_slots({"previous"}); }

 private:
  void update(const Update& u) const override {
    u.weight.assign(u.weight - u.learning_rate * u.slots[0]);
    u.slots[0].assign(u.gradient);
  }
};

double measured(const MetricHandle& metric, const Tensor& y_true, const Tensor& y_pred, const Tensor& weights = {}) {
  metric->update_state(y_true, y_pred, weights);
  return metric->result().item<double>();
}

}  // namespace

TEST_CASE("a loss lines up a vector of targets with a column of predictions", "[train]") {
  const Tensor column = tensor({1.0f, 4.0f}, {2, 1});
  CHECK(LossHandle("mse")(tensor({1, 2}), column).item<float>() == 2);
  CHECK(LossHandle("MAE")(column, tensor({1.0f, 2.0f})).item<float>() == 1);
  CHECK(LossHandle("mse")(tensor({1, 2}), column, tensor({5.0f, 3.0f}, {2, 1})).item<float>() == 6);
  CHECK(LossHandle("mse")(zeros({0, 2}), zeros({0, 2})).item<float>() == 0);
}

TEST_CASE("masked steps count in neither losses nor metrics", "[train]") {
  const Tensor mask = tensor({true, false, true, true}, {2, 2});
  const Tensor y_pred = detail::annotate(tensor({1.0f, 100.0f, 2.0f, 6.0f}, {2, 2, 1}), {.mask = mask});
  const Tensor y_true = zeros({2, 2, 1});
  const Tensor weights = tensor({4.0f, 1.0f});
  CHECK(losses::MeanAbsoluteError()(y_true, y_pred).item<float>() == 3);
  CHECK(losses::MeanAbsoluteError()(y_true, y_pred, weights).item<float>() == 4);
  CHECK(losses::MeanAbsoluteError({.reduction = Reduction::sum})(y_true, y_pred).item<float>() == 9);
  CHECK(measured("mae", y_true, y_pred) == 3);
  CHECK(measured("mae", y_true, y_pred, weights) == 2);
  CHECK(measured(metrics::FalsePositives(), y_true, y_pred) == 3);
}

TEST_CASE("cross-entropies use the logits behind a saturated activation, and otherwise clip", "[train]") {
  const Tensor logits = tensor({0.0f, 50.0f}, {1, 2});
  const Tensor annotated = softmax(logits);
  const Tensor bare = annotated * 1;  // Any op in between hides the logits.
  const Tensor first = tensor({1.0f, 0.0f}, {1, 2});
  CHECK(losses::CategoricalCrossentropy()(first, annotated).item<float>() == Approx(50));
  CHECK(losses::CategoricalCrossentropy()(first, bare).item<float>() == Approx(-std::log(1e-7)));
  CHECK(losses::SparseCategoricalCrossentropy()(zeros({1, 1}), annotated).item<float>() == Approx(50));
  CHECK(losses::SparseCategoricalCrossentropy({.from_logits = true, .axis = 0})(zeros({1}), transpose(logits))
            .item<float>() == Approx(50));

  const Tensor logit = full({1, 1}, 40);
  const Tensor certain = detail::annotate(sigmoid(logit), {.logits = logit, .squashing = detail::Squashing::sigmoid});
  CHECK(losses::BinaryCrossentropy()(tensor({0}), certain).item<float>() == Approx(40));
}

TEST_CASE("bad targets, weights and names are errors that name the cause", "[train]") {
  const Tensor scores = full({2, 3}, 1.0 / 3);
  const LossHandle sparse = "sparse_categorical_crossentropy";
  CHECK_ERROR(sparse(tensor({0, 3}), scores), IndexError, "label", "3");
  CHECK_ERROR(sparse(tensor({-1, 0}), scores), IndexError, "-1");
  CHECK_ERROR(sparse(scores, scores), ShapeError, "[2]", "one-hot");
  CHECK_ERROR(LossHandle("categorical_crossentropy")(tensor({0, 1}), scores), ShapeError, "[2, 3]", "sparse");
  CHECK_ERROR(LossHandle("mse")(zeros({2, 4}), scores), ShapeError, "mean_squared_error", "[2, 4]", "[2, 3]");
  CHECK_ERROR(LossHandle("mse")(scores, scores, ones({3})), ShapeError, "sample weights", "[3]");
  CHECK_ERROR(LossHandle("nmse"), ValueError, "nmse", "MeanSquaredError");
  CHECK_ERROR(MetricHandle("acuracy"), ValueError, "acuracy");
  CHECK_ERROR(OptimizerHandle("adan"), ValueError, "adan", "Adam");
  CHECK_ERROR(losses::Huber({.delta = 0}), ValueError, "delta");
  CHECK_ERROR(metrics::Precision({.thresholds = {2}}), ValueError, "threshold");
  CHECK_ERROR(measured(metrics::Recall({.class_id = 3}), scores, scores), IndexError, "class_id");
  CHECK_ERROR(optimizers::Adam({.beta_1 = 2}), ValueError, "beta_1");
  CHECK_ERROR(optimizers::SGD({.learning_rate = -1}), ValueError, "learning rate");
  CHECK_ERROR(optimizers::SGD({.clipnorm = 1, .clipvalue = 1}), ValueError, "only one");
  CHECK_ERROR(schedules::CosineDecay({.initial_learning_rate = 1}), ValueError, "decay_steps");
  CHECK_ERROR(schedules::PiecewiseConstantDecay({.boundaries = {1}, .values = {1}}), ValueError, "2 values");
}

TEST_CASE("\"accuracy\" is binary, sparse or categorical according to the shapes", "[train]") {
  const Tensor scores = tensor({0.1f, 0.9f, 0.8f, 0.2f, 0.3f, 0.7f, 0.6f, 0.4f}, {4, 2});
  const Tensor labels = tensor({1, 0, 0, 0});
  CHECK(measured("accuracy", labels, slice(scores, 1, {1, 2})) == 0.75);
  CHECK(measured("accuracy", labels, scores) == 0.75);
  CHECK(measured("acc", reshape(cast(labels, DType::uint8), {4, 1}), scores) == 0.75);
  CHECK(measured("accuracy", tensor({0, 1, 1, 0, 1, 0, 1, 0}, {4, 2}), scores) == 0.75);
  CHECK(measured(metrics::SparseTopKCategoricalAccuracy({.k = 2}), tensor({1, 0, 255, -1}), scores) == 0.5);
  CHECK(metrics::serialize(*MetricHandle("acc")) == "acc");
  CHECK(MetricHandle("mae")->name() == "mae");
}

TEST_CASE("a mean counts single samples after billions", "[train]") {
  const metrics::Mean mean;
  mean.add(scalar(0.0f), scalar(std::int64_t{1} << 32));
  mean.add(tensor({true, true, true}));
  CHECK(mean.value() == 3 / (4294967296.0 + 3));

  const metrics::TruePositives hits;
  hits.update_state(ones({1}), ones({1}), full({1}, 1 << 30));
  CHECK(measured(hits, ones({1}), ones({1})) == (1 << 30) + 1);
}

TEST_CASE("copies of a metric share its state, and a clone does not", "[train]") {
  const MetricHandle metric = LargestError();
  const auto update = function([&](const Tensor& y) { metric->update_state(zeros({2}), y); });
  update(tensor({1.0f, -5.0f}));
  update(tensor({2.0f, 3.0f}));
  CHECK(measured(metric.clone(), zeros({1}), ones({1})) == 1);
  Logs logs;
  metric->log(logs, "worst");
  CHECK(logs.at("worst") == 5);

  const metrics::Recall recall({.thresholds = {0.9, 0.1}});
  recall.update_state(ones({2}), tensor({0.5f, 1.0f}));
  recall.log(logs, "recall");
  CHECK(to_string(logs) == "worst: 5.0000 - recall_0: 0.5000 - recall_1: 1.0000");
  CHECK_ERROR(logs.at("loss"), ValueError, "loss", "worst, recall_0");
}

TEST_CASE("a user's loss is a class or a lambda, and a class can be saved", "[train]") {
  const LossHandle lambda = [](const Tensor& y_true, const Tensor& y_pred) { return sum(y_pred - y_true, -1); };
  CHECK(lambda(zeros({2, 3}), ones({2, 3})).item<float>() == 3);
  CHECK_ERROR(losses::serialize(*lambda), ValueError, "cannot be saved");
  CHECK(measured(CubedError(), zeros({2, 1}), tensor({1.0f, 3.0f}, {2, 1})) == Approx(14));

  register_loss("CubedError", [](const Config& /*options*/) { return CubedError(); });
  CHECK(losses::deserialize(losses::serialize(CubedError()))(zeros({1, 1}), full({1, 1}, 2)).item<float>() ==
        Approx(8));
}

TEST_CASE("a compiled step follows the learning rate without a new trace", "[train]") {
  const optimizers::SGD optimizer({.learning_rate = 0.5});
  const OptimizerHandle handle = optimizer;
  const Variable weight(scalar(8.0f));
  const auto step = function([&](const Tensor& gradient) { handle->apply(gradient, {weight}); });
  step(scalar(2.0f));
  optimizer.set_learning_rate(2);
  step(scalar(2.0f));
  CHECK(weight.value().item<float>() == 3);
  CHECK(step.trace_count() == 1);
  CHECK(optimizer.iterations().value().item<int>() == 2);
  CHECK(optimizer.config().at("learning_rate") == 2);

  const optimizers::SGD scheduled({.learning_rate = [](const Tensor& count) { return 1 / (1 + count); }});
  scheduled.apply(scalar(1.0f), {weight});
  CHECK(scheduled.learning_rate() == 0.5);
  CHECK(weight.value().item<float>() == 2);
  CHECK_ERROR(scheduled.set_learning_rate(1), StateError, "schedule");
}

TEST_CASE("an optimizer checks all gradients before it changes anything", "[train]") {
  const optimizers::Adam optimizer;
  const Variables weights{Variable(ones({2}), {.name = "dense/kernel"}), Variable(ones({3}), {.name = "dense/bias"})};
  CHECK_ERROR(optimizer.apply({ones({2})}, weights), ValueError, "2 variables");
  CHECK_ERROR(optimizer.apply({ones({2}), ones({2})}, weights), ShapeError, "dense/bias");
  CHECK_ERROR(optimizer.apply({ones({2}), ones({3}, DType::float64)}, weights), TypeError, "float64");
  CHECK_ERROR(optimizer.apply({Tensor(), Tensor()}, weights), ValueError, "has a gradient");
  CHECK_THAT(weights[0].value(), AllClose(ones({2}), 0));

  optimizer.apply({ones({2}), Tensor()}, weights);
  CHECK_THAT(weights[0].value(), AllClose(full({2}, 0.999)));
  CHECK_THAT(weights[1].value(), AllClose(ones({3}), 0));
  CHECK(optimizer.slot(weights[1], "velocity").name() == "adam/dense_bias_velocity");
  CHECK(optimizer.variables({weights[1]}).size() == 4);
}

TEST_CASE("weight decay spares the excluded variables, in either float type", "[train]") {
  const DType dtype = GENERATE(DType::float32, DType::float64);
  const optimizers::AdamW optimizer({.learning_rate = 0.5, .weight_decay = 1});
  const Variables weights{Variable(ones({}, dtype), {.name = "bias_net/kernel"}),
                          Variable(ones({}, dtype), {.name = "net/bias"}), Variable(ones({}, dtype))};
  optimizer.exclude_names_from_weight_decay({"bias"});
  optimizer.exclude_from_weight_decay({weights[2]});
  optimizer.apply(Tensors(3, zeros({}, dtype)), weights);
  CHECK_THAT(stack({weights[0], weights[1], weights[2]}), AllClose({3}, {0.5, 1, 1}));
}

TEST_CASE("a user's optimizer gets its slots, also when it is first used under tracing", "[train]") {
  const Lagging optimizer;
  const Variable weight(scalar(10.0f));
  const auto step = function([&](const Tensor& gradient) { optimizer.apply(gradient, {weight}); });
  for (const float gradient : {2.0f, 6.0f, 100.0f}) step(scalar(gradient));
  CHECK(weight.value().item<float>() == 6);
}

}  // namespace tinyml::testing
