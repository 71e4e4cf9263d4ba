// Accumulated gradients, moving averages, and the options of Lamb, Adafactor, Ftrl and Muon.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/train/callbacks.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::optimizer_options_test {

using testing::AllClose;
using testing::normal_data;

/// y = w x, from w = 0. With the loss "mae" and targets far above, each step of SGD adds its rate to w.
Model rising_line(const OptimizerHandle& optimizer) {
  const Sequential model(Input({.shape = {1}}),
                         layers::Dense({.units = 1, .use_bias = false, .kernel_initializer = initializers::Zeros{}}));
  model.compile({.optimizer = optimizer, .loss = "mae"});
  return model;
}

double slope(const Model& model) { return model.weights().front().value().item<double>(); }

TEST_CASE("every optimizer steps on accumulated gradients as on their mean", "[optimizers]") {
  const std::string name = GENERATE("SGD", "RMSprop", "Adam", "AdamW", "Adagrad", "Adadelta", "Adamax", "Nadam", "Lion",
                                    "Lamb", "Adafactor", "Ftrl", "Muon");
  const DType dtype = GENERATE(DType::float32, DType::float64);
  INFO(name);
  const auto make = [&](const Config& steps) {
    const Config options = Config::object(
        {{"learning_rate", 0.1}, {"clipnorm", 1.0}, {"weight_decay", 0.2}, {"gradient_accumulation_steps", steps}});
    return optimizers::deserialize(Config::object({{"class_name", name}, {"config", options}}));
  };
  const OptimizerHandle plain = make({});
  const OptimizerHandle accumulating = make(3);
  const Variable expected(cast(normal_data({3, 4}), dtype));
  const Variable actual(expected.value());
  const auto step = function([&](const Tensor& gradient) { accumulating->apply(gradient, {actual}); });
  for (int update = 0; update < 2; ++update) {
    const Tensor gradients = cast(normal_data({3, 3, 4}, update + 5), dtype);
    step(gradients[0]);
    step(gradients[1]);
    CHECK_THAT(actual.value(), AllClose(expected));
    step(gradients[2]);
    plain->apply(mean(gradients, 0), {expected});
    CHECK_THAT(actual.value(), AllClose(expected, 1e-4));
  }
  CHECK(accumulating->updates() == 2);
  CHECK(accumulating->iterations().value().item<std::int64_t>() == 6);
  CHECK(optimizers::deserialize(optimizers::serialize(*accumulating))->config() == accumulating->config());
}

TEST_CASE("a weight with a gradient in only some steps loses none of it", "[optimizers]") {
  const optimizers::SGD sgd({.learning_rate = 1, .gradient_accumulation_steps = 3});
  const Variables weights{Variable(scalar(0.0f)), Variable(scalar(0.0f))};
  const auto first = function([&](const Tensor& gradient) { sgd.apply({gradient, Tensor()}, weights); });
  const auto second = function([&](const Tensor& gradient) { sgd.apply({Tensor(), gradient}, weights); });
  for (int turn = 0; turn < 3; ++turn) {
    first(scalar(3.0f));
    second(scalar(6.0f));
  }
  CHECK(weights[0].value().item<float>() == -3);
  CHECK(weights[1].value().item<float>() == -6);
}

TEST_CASE("what happens at every other step is refused for weights that take turns", "[optimizers]") {
  const bool accumulates = GENERATE(true, false);
  const optimizers::SGD sgd = accumulates ? optimizers::SGD({.gradient_accumulation_steps = 2})
                                          : optimizers::SGD({.use_ema = true, .ema_overwrite_frequency = 2});
  const Variable encoder(ones({1}), {.name = "encoder"});
  const Variable decoder(ones({1}));
  sgd.apply(ones({1}), {encoder});
  CHECK_ERROR(sgd.apply(ones({1}), {decoder}), StateError, "'encoder'",
              accumulates ? "gradient_accumulation_steps" : "ema_overwrite_frequency");
  encoder.set_trainable(false);
  sgd.apply(ones({1}), {decoder});
  CHECK(decoder.value().item<float>() < 1);
}

TEST_CASE("fit averages from weights that were set since the last fit", "[optimizers]") {
  const Model model = rising_line(optimizers::SGD({.learning_rate = 1, .use_ema = true, .ema_momentum = 0.5}));
  const Tensor x = ones({1, 1});
  const Tensor y = full({1, 1}, 100);
  model.fit(x, y, {.verbose = 0});
  model.set_weights({full({1, 1}, 50)});
  model.fit(x, y, {.verbose = 0});
  CHECK(slope(model) == 50.5);

  // Steps since then keep their average: 51 after this one, and the weight goes on to 52.5.
  model.train_on_batch(x, y);
  model.fit(x, y, {.verbose = 0});
  CHECK(slope(model) == 51.75);
}

TEST_CASE("Ftrl changes nothing at a rate of 0", "[optimizers]") {
  const optimizers::Ftrl ftrl({.learning_rate = 0.5});
  const optimizers::Ftrl paused({.learning_rate = 0});
  const Variable expected(ones({2}));
  const Variable actual(ones({2}));
  paused.apply(ones({2}), {actual});
  CHECK_THAT(actual.value(), AllClose(expected));
  paused.set_learning_rate(0.5);
  paused.apply(ones({2}), {actual});
  ftrl.apply(ones({2}), {expected});
  CHECK_THAT(actual.value(), AllClose(expected));
}

TEST_CASE("moving averages begin with the first update, or in Keras 2 before it", "[optimizers]") {
  const bool as_keras2 = GENERATE(false, true);
  const optimizers::SGD sgd({.learning_rate = 1, .use_ema = true, .ema_momentum = 0.5});
  if (as_keras2) sgd.include_start_in_ema();
  const Model model = rising_line(sgd);
  for (int step = 0; step < 3; ++step) model.train_on_batch(ones({1, 1}), full({1, 1}, 100));
  CHECK(slope(model) == 3);
  sgd.finalize_variable_values(model.weights());
  CHECK(slope(model) == (as_keras2 ? 2.125 : 2.25));
}

TEST_CASE("SwapEMAWeights puts the weights back after any run", "[optimizers]") {
  const Model model = rising_line(optimizers::SGD({.learning_rate = 1, .use_ema = true, .ema_momentum = 0.5}));
  const Tensor x = ones({1, 1});
  const Tensor y = full({1, 1}, 100);
  const std::vector<CallbackHandle> swap{callbacks::SwapEMAWeights()};
  CHECK(model.predict(x, {.callbacks = swap}).item<float>() == 0);
  for (int step = 0; step < 2; ++step) model.train_on_batch(x, y);

  CHECK(model.predict(x, {.callbacks = swap}).item<float>() == 1.5f);
  CHECK(model.evaluate(x, y, {.verbose = 0, .callbacks = swap}).at("loss") == 98.5);
  const std::stop_source stop;
  stop.request_stop();
  CHECK_THROWS_AS(model.evaluate(x, y, {.verbose = 0, .callbacks = swap, .stop = stop.get_token()}), CancelledError);
  CHECK_THROWS_AS(model.predict(x, {.callbacks = swap, .stop = stop.get_token()}), CancelledError);
  CHECK(slope(model) == 2);

  // It ends with the averages even if it stops while they are swapped in.
  model.fit(x, y,
            {.epochs = 5,
             .verbose = 0,
             .callbacks = {callbacks::SwapEMAWeights({.swap_on_epoch = true}),
                           callbacks::LambdaCallback({.stop_if = [](std::int64_t, const Logs&) { return true; }})}});
  CHECK(slope(model) == 2.25);
  CHECK_ERROR(rising_line("sgd").fit(x, y, {.verbose = 0, .callbacks = swap}), StateError, "SwapEMAWeights", "use_ema");
}

TEST_CASE("Adafactor leaves alone what has never had a gradient", "[optimizers]") {
  const Variable weight(ones({2, 2}));
  optimizers::Adafactor({.learning_rate = 0.5}).apply(tensor({2.0f, 0.0f, 0.0f, 0.0f}, {2, 2}), {weight});
  CHECK_THAT(weight.value(), AllClose({2, 2}, {0.5, 1, 1, 1}));
}

TEST_CASE("Muon has a velocity only for the weights that AdamW updates", "[optimizers]") {
  const auto matrix = [](const char* name) { return Variable(ones({2, 2}), {.name = name}); };
  const Variables weights{matrix("block_1/kernel"), matrix("block_12/kernel"), matrix("Embedding/table"),
                          Variable(ones({2}))};
  const optimizers::Muon muon({.exclude_layers = {R"(^block_\d\d/)"}});
  CHECK(muon.variables(weights).size() == 2 + 4 + 3);
  CHECK_ERROR(muon.slot(weights[0], "velocity"), ValueError, "velocity", "block_1/kernel");
  CHECK_ERROR(optimizers::Muon({.exclude_layers = {"(open"}}), ValueError, "exclude_layers", "(open");
  CHECK_ERROR(optimizers::Muon({.exclude_layers = {std::string(300, 'a')}}), ValueError, "256");

  // A search that backtracks would never end.
  const Variable long_named = matrix("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/kernel");
  CHECK(optimizers::Muon({.exclude_layers = {"(a+)+b"}}).variables({long_named}).size() == 3);
}

TEST_CASE("options out of range, and those that Keras 2 lacks, are refused by name", "[optimizers]") {
  CHECK_ERROR(optimizers::Adam({.gradient_accumulation_steps = 1}), ValueError, "gradient_accumulation_steps",
              "2 or more");
  CHECK_ERROR(optimizers::SGD({.use_ema = true, .ema_momentum = 1.5}), ValueError, "ema_momentum");
  CHECK_ERROR(optimizers::Lion({.use_ema = true, .ema_overwrite_frequency = 0}), ValueError, "ema_overwrite_frequency");
  CHECK_ERROR(optimizers::Ftrl({.learning_rate_power = 0.5}), ValueError, "learning_rate_power");
  CHECK_ERROR(optimizers::Adafactor({.clip_threshold = 0}), ValueError, "clip_threshold");
  CHECK_ERROR(optimizers::Muon({.ns_steps = 1'000'000}), ValueError, "ns_steps");

  const testing::TempDirectory folder;
  CHECK_ERROR(save_model(rising_line("lamb"), folder.file("a.h5")), ValueError, "Keras 2 has no Lamb");
  CHECK_ERROR(save_model(rising_line(optimizers::SGD({.gradient_accumulation_steps = 2})), folder.file("a.h5")),
              ValueError, "gradient_accumulation_steps");
}

}  // namespace tinyml::optimizer_options_test
