// Losses, metrics, schedules and optimizers against real Keras, whose numbers are in keras_training.json.
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/train/metrics.hpp"
#include "tinyml/train/optimizer.hpp"

namespace tinyml::testing {
namespace {

const Config& keras_training() {
  static const Config cases = detail::parse_json(read_file(TINYML_SOURCE_DIR "/tests/fixtures/keras_training.json"));
  return cases;
}

Tensor training_data(std::string_view name) {
  const Config& entry = keras_training().at("data").at(name);
  return tensor(OptionCodec<std::vector<float>>::read(entry.at("values")), entry.at("shape").as_shape());
}

AllClose keras_numbers(const Config& list) {
  const std::vector<double> values = OptionCodec<std::vector<double>>::read(list);
  return {{static_cast<std::int64_t>(values.size())}, values, 2e-5};
}

Tensor joined_values(const Variables& variables) {
  Tensors parts;
  for (const Variable& variable : variables) parts.push_back(flatten(cast(variable, DType::float32)));
  return concatenate(parts);
}

/// Keras can read what we write: each of our keys is one of its own, with its value.
void check_written_as_keras(const Config& ours, const Config& keras) {
  CHECK(ours.at("class_name") == keras.at("class_name"));
  CHECK(ours.at("module") == keras.at("module"));
  for (const auto& [key, value] : ours.at("config").as_object()) {
    if (key == "delta") continue;  // Keras 3 takes it, but does not write it.
    CAPTURE(key, to_string(value));
    const Config* expected = keras.at("config").find(key);
    REQUIRE(expected != nullptr);
    // Keras takes a plain list where it writes a tensor.
    CHECK(value == (expected->find("class_name") != nullptr && value.is_list() ? expected->at("config").at("value")
                                                                               : *expected));
  }
}

}  // namespace

TEST_CASE("losses give Keras's values and gradients", "[train]") {
  const Tensor weights = training_data("weights");
  for (const Config& each : keras_training().at("losses").as_list()) {
    CAPTURE(to_string(each.at("saved")));
    const LossHandle loss = losses::deserialize(each.at("saved"));
    check_written_as_keras(losses::serialize(*loss), each.at("saved"));
    const Tensor y_true = training_data(each.at("y_true").as_string());
    const Tensor y_pred = training_data(each.at("y_pred").as_string());
    CHECK_THAT(flatten(loss(y_true, y_pred)), keras_numbers(each.at("plain")));

    const auto weighted = [&](const Tensor& targets, const Tensor& predictions, const Tensor& sample_weight) {
      GradientTape tape;
      tape.watch(predictions);
      const Tensor value = loss(targets, predictions, sample_weight);
      return Tensors{value, tape.gradient(value, predictions)};
    };
    for (const Tensors& results : {weighted(y_true, y_pred, weights), function(weighted)(y_true, y_pred, weights)}) {
      CHECK_THAT(flatten(results[0]), keras_numbers(each.at("weighted")));
      CHECK_THAT(flatten(results[1]), keras_numbers(each.at("gradient")));
    }
  }
}

TEST_CASE("metrics give Keras's results over two batches, one of them weighted", "[train]") {
  const auto head = [](const Tensor& x) { return slice(x, 0, {0, 3}); };
  const auto tail = [](const Tensor& x) { return slice(x, 0, {3, 8}); };
  for (const Config& each : keras_training().at("metrics").as_list()) {
    CAPTURE(to_string(each.at("saved")));
    const MetricHandle metric = metrics::deserialize(each.at("saved"));
    check_written_as_keras(metrics::serialize(*metric), each.at("saved"));
    const Tensor y_true = training_data(each.at("y_true").as_string());
    const Tensor y_pred = training_data(each.at("y_pred").as_string());
    const auto update = function([&](const Tensor& targets, const Tensor& predictions, const Tensor& sample_weight) {
      metric->update_state(targets, predictions, sample_weight);
      return metric->result();
    });
    for (int round = 0; round < 2; ++round) {
      metric->update_state(head(y_true), head(y_pred));
      CHECK_THAT(flatten(update(tail(y_true), tail(y_pred), tail(training_data("weights")))),
                 keras_numbers(each.at("result")));
      CHECK_THAT(flatten(metric->result()), keras_numbers(each.at("result")));
      metric->reset_state();
    }
  }
}

TEST_CASE("schedules give Keras's rates", "[train]") {
  for (const Config& each : keras_training().at("schedules").as_list()) {
    CAPTURE(to_string(each.at("saved")));
    const LearningRate rate = schedules::deserialize(each.at("saved"));
    CHECK(schedules::serialize(rate) == each.at("saved"));
    const auto compiled = function([&](const Tensor& step) { return (*rate)(step); });
    std::vector<double> eager;
    std::vector<double> traced;
    for (std::int64_t step = 0; step < 14; ++step) {
      eager.push_back((*rate)(step));
      traced.push_back(compiled(scalar(step)).item<double>());
    }
    CHECK_THAT(tensor(eager), keras_numbers(each.at("rates")));
    CHECK_THAT(tensor(traced), keras_numbers(each.at("rates")));
  }
}

TEST_CASE("optimizers take Keras's steps, and hold their state in its order", "[train]") {
  const bool traced = GENERATE(false, true);
  for (const Config& each : keras_training().at("optimizers").as_list()) {
    CAPTURE(traced, to_string(each.at("saved")));
    OptimizerHandle optimizer = optimizers::deserialize(each.at("saved"));
    if (traced) optimizer = optimizers::deserialize(optimizers::serialize(*optimizer));
    const Tensors start = split(training_data("start"), {3});
    const Variables weights{Variable(start[0]), Variable(start[1])};
    const auto step = [&](const Tensors& gradients) { optimizer->apply(gradients, weights); };
    const auto compiled = function(step);
    for (const Tensor& gradient : unstack(training_data("gradients"))) {
      if (traced) {
        compiled(split(gradient, {3}));
      } else {
        step(split(gradient, {3}));
      }
    }
    CHECK_THAT(joined_values(weights), keras_numbers(each.at("weights")));
    if (const Config* state = each.find("state")) {
      CHECK_THAT(joined_values(optimizer->variables()), keras_numbers(*state));
      check_written_as_keras(optimizers::serialize(*optimizer), each.at("saved"));
    }
  }
}

TEST_CASE("the saved forms of older Keras versions are understood", "[train]") {
  const auto optimizer = [](std::string_view json) {
    return optimizers::deserialize(detail::parse_json(json))->config();
  };
  const Config old =
      optimizer(R"({"class_name": "RMSprop", "config": {"lr": 0.5, "decay": 0.0, "epsilon": null, "clipnorm": 2}})");
  CHECK(old.at("learning_rate") == 0.5);
  CHECK(old.at("epsilon_outside_root") == true);
  CHECK(old.at("global_clipnorm") == 2);
  CHECK(old.find("decay") == nullptr);
  const Config current =
      optimizer(R"({"class_name": "Custom>RMSprop", "config": {"jit_compile": true, "use_ema": false}})");
  CHECK(current.find("epsilon_outside_root") == nullptr);
  CHECK_ERROR(optimizer(R"({"class_name": "Adam", "config": {"use_ema": true, "gradient_accumulation_steps": 1}})"),
              ValueError, "gradient_accumulation_steps");
  CHECK_ERROR(optimizer(R"({"class_name": "mine>Adam", "config": {}})"), ValueError, "mine>Adam", "register_optimizer");

  const LossHandle huber = losses::deserialize(detail::parse_json(
      R"({"class_name": "Huber", "config": {"reduction": "auto", "name": "h", "delta": 0.5, "fn": "huber"}})"));
  CHECK(huber(zeros({1, 1}), full({1, 1}, 2)).item<float>() == 0.875f);

  const auto metric = [](std::string_view json) { return metrics::deserialize(detail::parse_json(json)); };
  const MetricHandle accuracy = metric(
      R"({"class_name": "MeanMetricWrapper", "config": {"name": "acc", "dtype": "float32", "fn": "categorical_accuracy"}})");
  CHECK(accuracy->class_name() == "CategoricalAccuracy");
  CHECK(accuracy->name() == "acc");
  const MetricHandle mape = metric(
      R"({"class_name": "MeanMetricWrapper", "config": {"name": "mape", "dtype": "float32", "fn": "mean_absolute_percentage_error"}})");
  mape->update_state(full({1, 1}, 4), full({1, 1}, 3));
  CHECK(mape->name() == "mape");
  CHECK(mape->result().item<double>() == 25);
}

}  // namespace tinyml::testing
