// Steps of the user's own inside fit and evaluate.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/checkpoints.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/profiler.hpp"
#include "tinyml/train/callbacks.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::own_step_test {

using testing::AllClose;
using testing::normal_data;

Tensor like_the_built_in(TrainingStep& step) {
  GradientTape tape;
  const Tensors predicted = step.model().call_all(step.inputs(), step);
  Tensor loss = step.compute_loss(predicted);
  step.minimize(tape, loss);
  step.update_metrics(predicted);
  return loss;
}

Model perceptron(std::int64_t inputs, std::int64_t outputs) {
  return Sequential(Input({.shape = {inputs}}), layers::Dense({.units = 8, .activation = Activation::tanh}),
                    layers::Dense({.units = outputs}));
}

void check_same_weights(const Model& actual, const Model& expected, double tolerance) {
  for (std::size_t i = 0; i < expected.weights().size(); ++i)
    CHECK_THAT(actual.weights()[i].value(), AllClose(expected.weights()[i], tolerance));
}

TEST_CASE("a step that does what the built-in one does has its logs and its weights", "[own_step]") {
  const bool eagerly = GENERATE(false, true);
  const bool own_test = GENERATE(false, true);
  const Tensor input = Input({.shape = {3}});
  const Tensor hidden = layers::Dense({.units = 4,
                                       .kernel_regularizer = regularizers::L2{0.1},
                                       .activity_regularizer = regularizers::L1{0.05},
                                       .kernel_constraint = constraints::NonNeg{}})(input);
  const Model built_in(
      input, {layers::Dense({.units = 2, .name = "a"})(hidden), layers::Dense({.units = 1, .name = "b"})(hidden)});
  const Model own = built_in.clone();
  const Tensor x = normal_data({10, 3});
  const Tensors y{normal_data({10, 2}, 2), normal_data({10, 1}, 3)};
  const auto train = [&](const Model& model, const StepFunction& step) {
    model.compile({.optimizer = optimizers::Adam({.learning_rate = 0.05, .use_ema = true, .ema_momentum = 0.5}),
                   .loss = {"mse", "mae"},
                   .loss_weights = {1, 3},
                   .weighted_metrics = {"mae"},
                   .run_eagerly = eagerly,
                   .train_step = step,
                   .test_step = own_test ? step : nullptr});
    return model.fit(x, y,
                     {.batch_size = 3,
                      .epochs = 2,
                      .verbose = 0,
                      .validation_split = 0.2,
                      .shuffle = false,
                      .sample_weight = abs(normal_data({10}, 4))});
  };
  const History expected = train(built_in, nullptr);
  const History actual = train(own, like_the_built_in);
  CHECK(std::ranges::equal(actual, expected, {}, &History::Entry::name, &History::Entry::name));
  for (const auto& [name, values] : expected) CHECK_THAT(tensor(actual.at(name)), AllClose({2}, values));
  check_same_weights(own, built_in, 1e-5);
}

TEST_CASE("a step is traced once, and logs means over the samples", "[own_step]") {
  const Model model = perceptron(1, 1);
  const metrics::Mean tracker({.name = "tracked"});
  int traces = 0;
  const auto step = [&](TrainingStep& own) {
    ++traces;
    tracker.add(2 * own.input());
    own.log(own.training() ? "seen" : "tested", own.input());
    return sum(own.input());
  };
  model.compile({.metrics = {"mae"}, .train_step = step, .test_step = step, .trackers = {tracker}});
  const Tensor x = tensor({1.0f, 2.0f, 6.0f}, {3, 1});
  std::vector<double> running;
  const callbacks::LambdaCallback watch(
      {.on_train_batch_end = [&](std::int64_t, const Logs& logs) { running.push_back(logs.at("seen")); }});
  const History history = model.fit(x, {},
                                    {.batch_size = 2,
                                     .epochs = 2,
                                     .verbose = 0,
                                     .callbacks = {callbacks::LambdaCallback(watch)},
                                     .validation_data = {ones({2, 1}), {}},
                                     .shuffle = false});
  CHECK(traces == 3);  // Two sizes of batch, and the validation.
  CHECK(running == std::vector<double>{1.5, 3, 1.5, 3});
  CHECK(history.at("loss") == std::vector<double>{4, 4});
  CHECK(history.at("tracked") == std::vector<double>{6, 6});
  CHECK(history.at("val_tracked") == std::vector<double>{2, 2});
  CHECK(history.at("val_tested") == std::vector<double>{1, 1});
  CHECK_FALSE(history.contains("val_seen"));
  CHECK_FALSE(history.contains("mae"));
  CHECK(model.train_on_batch(x, {}).at("seen") == 3);
  CHECK(to_string(model.test_on_batch(x, {}).logs()).find("seen") == std::string::npos);
}

/// The generator is the model, and the batches are real samples.
struct Gan {
  Gan() {
    const auto step = [critic = discriminator](TrainingStep& own) {
      const Tensor noise = random::normal({own.input().dim(0), 2}, {.seed = own.seed()});
      GradientTape tape;
      const Tensor on_fake = critic(own.model()(noise, own), own);
      const Tensor critic_loss = mean(softplus(on_fake)) + mean(softplus(-critic(own.input(), own)));
      Tensor generator_loss = mean(softplus(-on_fake));
      own.minimize(tape, critic_loss, critic);
      own.minimize(tape, generator_loss);
      own.log("critic_loss", critic_loss);
      return generator_loss;
    };
    generator.compile({.optimizer = optimizers::Adam({.learning_rate = 0.01, .beta_1 = 0.5, .use_ema = true}),
                       .train_step = step,
                       .layer_optimizers = {{discriminator, critic_optimizer}}});
  }

  Model generator = perceptron(2, 1);
  Model discriminator = perceptron(1, 1);
  optimizers::RMSprop critic_optimizer{{.learning_rate = 0.01}};
};

TEST_CASE("a GAN trains with two optimizers, and resumes exactly", "[own_step]") {
  const Tensor real = 3 + 0.5 * normal_data({256, 1});
  const testing::TempDirectory folder;
  const auto train = [&](std::int64_t seed, std::int64_t failing_epoch) {
    set_seed(seed);
    const Gan gan;
    const auto fail = [&](std::int64_t epoch) {
      if (epoch == failing_epoch) throw ValueError("killed");
    };
    gan.generator.fit(real, {},
                      {.epochs = 60,
                       .verbose = 0,
                       .callbacks = {callbacks::LambdaCallback({.on_epoch_begin = fail}),
                                     callbacks::BackupAndRestore({.backup_dir = folder.file("backup")})}});
    return gan;
  };
  const Gan unbroken = train(1, -1);
  CHECK(mean(unbroken.generator.predict(normal_data({500, 2}))).item<double>() == Approx(3).margin(0.5));
  CHECK(unbroken.critic_optimizer.variables().size() == 2 + 4);
  CHECK(unbroken.generator.optimizer().variables().size() == 2 + 3 * 4);

  CHECK_ERROR(train(1, 7), ValueError, "killed");
  const Gan resumed = train(2, -1);
  check_same_weights(resumed.generator, unbroken.generator, 0);
  check_same_weights(resumed.discriminator, unbroken.discriminator, 0);
}

TEST_CASE("the profiler sees the ops of a step", "[own_step]") {
  const Model model = perceptron(3, 1);
  model.compile({.optimizer = "adam", .loss = "mse", .train_step = [](TrainingStep& step) {
                   const NameScope scope("mine");
                   return like_the_built_in(step);
                 }});
  Profiler profiler;
  {
    const auto recording = profiler.record();
    model.fit(normal_data({4, 3}), normal_data({4, 1}), {.verbose = 0});
  }
  CHECK_THAT(to_string(profiler.profile(View::scope)), Catch::Contains("mine") && Catch::Contains("adam"));
}

TEST_CASE("a layer that a step would never train is refused until it is frozen", "[own_step]") {
  const Model model = perceptron(3, 2);
  const layers::Dense head({.units = 1, .name = "head"});
  const auto step = [&](TrainingStep& own) {
    GradientTape tape;
    Tensor loss = mean(square(head(own.model()(own.input(), own), own)));
    own.minimize(tape, loss);
    return loss;
  };
  model.compile({.optimizer = "sgd", .run_eagerly = GENERATE(false, true), .train_step = step});
  const Tensor x = normal_data({4, 3});
  const Model before = model.clone();
  CHECK_ERROR(model.train_on_batch(x, {}), StateError, "head/kernel", "layer_optimizers");
  check_same_weights(model, before, 0);
  head->set_trainable(false);
  const double first = model.train_on_batch(x, {}).at("loss");
  CHECK(model.train_on_batch(x, {}).at("loss") < first);
}

TEST_CASE("what a step cannot do right is refused", "[own_step]") {
  const Model model = perceptron(3, 1);
  const Tensor x = normal_data({4, 3});
  const Tensor y = normal_data({4, 1});
  const auto train_with = [&](const StepFunction& step) {
    model.compile({.loss = "mse", .train_step = step});
    model.fit(x, y, {.verbose = 0});
  };
  const optimizers::SGD unlisted({.name = "unlisted"});
  const auto apply_unlisted = [&](TrainingStep& step) {
    const Variable bias = step.model().weights().back();
    unlisted.apply(ones({1}), {bias});
    return scalar(0.0f);
  };
  CHECK_ERROR(train_with(apply_unlisted), StateError, "'unlisted'", "layer_optimizers");
  CHECK_ERROR(train_with([](TrainingStep&) { return Tensor(); }), ValueError, "train_step", "undefined");
  CHECK_ERROR(train_with([](TrainingStep& step) { return step.compute_loss({}); }), ValueError, "compute_loss",
              "1 outputs");
  CHECK_ERROR(train_with([](TrainingStep& step) {
                step.log("loss", step.input());
                return scalar(0.0f);
              }),
              ValueError, "'loss'");

  CHECK_ERROR(model.set_strategy(Strategy("mirrored", 2)), ValueError, "train_step", "distribute::Step");
  CHECK_ERROR(model.compile({.strategy = Strategy("mirrored", 2), .test_step = like_the_built_in}), ValueError,
              "test_step");
  CHECK_ERROR(model.compile({.layer_optimizers = {{model, "sgd"}}}), ValueError, "needs a train_step");
  model.compile({.train_step = like_the_built_in});
  CHECK_ERROR(model.fit(x, y, {.verbose = 0, .validation_split = 0.5}), StateError, "test_step");
  CHECK_ERROR(model.evaluate(x, y, {.verbose = 0}), StateError, "test_step");

  const testing::TempDirectory folder;
  std::string warning;
  save_model(model, folder.file("a.keras"), {.warn = [&](std::string_view text) { warning = text; }});
  CHECK_THAT(warning, Catch::Contains("train_step"));
  CHECK_FALSE(load_model(folder.file("a.keras")).compiled());
}

}  // namespace tinyml::own_step_test
