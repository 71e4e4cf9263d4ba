// compile, fit, evaluate and predict.
#include <atomic>
#include <thread>

#include "support/data.hpp"
#include "support/heap_counter.hpp"
#include "support/matchers.hpp"
#include "tinyml/layers/convolution.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/dropout.hpp"
#include "tinyml/layers/flatten.hpp"
#include "tinyml/layers/pooling.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::training_test {

using testing::AllClose;

Tensor column(const std::vector<float>& values) {
  return tensor(values, {static_cast<std::int64_t>(values.size()), 1});
}
OptimizerHandle sgd(double rate) { return optimizers::SGD({.learning_rate = rate}); }

/// y = w x, from w = 1.
layers::Dense line(layers::DenseOptions options = {}) {
  options.units = 1;
  options.use_bias = false;
  options.kernel_initializer = initializers::Ones{};
  return layers::Dense(options);
}

Sequential line_model(double rate, const layers::DenseOptions& options = {}) {
  Sequential model(Input({.shape = {1}}), line(options));
  model.compile({.optimizer = sgd(rate), .loss = "mse"});
  return model;
}

double slope(const Model& model) { return model.weights().front().value().item<double>(); }

/// Writes down the hooks as they come, and the loss of each training batch.
struct Journal final : Callback {
  void on_train_begin() override { text += "train "; }
  void on_train_end(const Logs& /*logs*/) override { text += "end"; }
  void on_epoch_begin(std::int64_t epoch) override { text += fmt::format("e{}( ", epoch); }
  void on_epoch_end(std::int64_t /*epoch*/, Logs& logs) override {
    text += ") ";
    logs.set("mine", 7);
  }
  void on_train_batch_end(std::int64_t batch, const Logs& logs) override {
    text += fmt::format("b{} ", batch);
    losses.push_back(logs.at("loss"));
    if (losses.size() == stop_after) stop_training();
  }
  void on_test_batch_end(std::int64_t batch, const Logs& /*logs*/) override { text += fmt::format("v{} ", batch); }
  void on_predict_batch_end(std::int64_t batch, TensorSpan /*outputs*/) override { text += fmt::format("p{} ", batch); }

  std::string text;
  std::vector<double> losses;
  std::size_t stop_after = 0;
};

/// Minimizes (x w - 1)^2 through a penalty alone.
class Unsupervised final : public Network {
 public:
  Unsupervised() : Network("unsupervised") {}

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    const Tensor error = inner_(x) - 1;
    context.add_loss(error * error);
    return error;
  }

  layers::Dense inner_ = track("inner", line());
};

TEST_CASE("a training step reports the loss before its update, and descends the gradient", "[model]") {
  const Sequential model(Input({.shape = {1}}), line());
  model.compile({.optimizer = sgd(0.1), .loss = "mse", .metrics = {"mae"}, .run_eagerly = GENERATE(false, true)});
  const Tensor x = column({1, 2});
  const BatchLogs first = model.train_on_batch(x, column({0, 0}));
  CHECK(first.loss == Approx(2.5));
  CHECK(first.at("mae") == Approx(1.5));
  CHECK(slope(model) == Approx(0.5));
  CHECK(model.test_on_batch(x, column({0, 0})).logs().at("mae") == Approx(0.75));
  CHECK(slope(model) == Approx(0.5));
  CHECK(model.optimizer().iterations().value().item<std::int64_t>() == 1);
  CHECK_ERROR(first.at("accuracy"), ValueError, "'accuracy'", "loss, mae");
}

TEST_CASE("several outputs have weighted losses and metrics of their own", "[model]") {
  const Tensor x = Input({.shape = {1}});
  const Model model(x, {line({.name = "a"})(x), line({.name = "b"})(x), line({.name = "c"})(x)});
  const Tensor data = column({1, 3});
  const Tensor zero = column({0, 0});
  model.compile({.optimizer = sgd(0.01),
                 .loss = {"mse", {}, "mae"},
                 .loss_weights = {2, 1, 10},
                 .output_metrics = {{"mae"}, {}, {"mae"}}});
  CHECK(to_string(model.evaluate(data, {zero, data * 2})) ==
        to_string(model.test_on_batch(data, {zero, Tensor(), data * 2}).logs()));
  const BatchLogs logs = model.train_on_batch(data, {zero, data * 4});
  CHECK(logs.loss == Approx((2 * 5) + (10 * 6)));
  CHECK(logs.at("a_loss") == Approx(5));
  CHECK(logs.at("c_loss") == Approx(6));
  CHECK(logs.at("a_mae") == Approx(2));
  CHECK(logs.at("c_mae") == Approx(6));
  CHECK_THAT(concatenate(model.get_weights()), AllClose({3, 1}, {0.8, 1, 1.2}));

  CHECK_ERROR(model.train_on_batch(data, zero), ValueError, "a target", "(a, c), got 1");
  CHECK_ERROR(model.compile({.loss = {"mse", "mae"}}), ValueError, "3 outputs", "a, b, c", "got 2");
  CHECK(model.compile_options().loss_weights.size() == 3);
}

TEST_CASE("sample and class weights reach the loss and the weighted metrics only", "[model]") {
  const Sequential model(Input({.shape = {1}}), line());
  model.compile({.optimizer = sgd(0), .loss = "mae", .metrics = {"mae"}, .weighted_metrics = {"mae"}});
  const Tensor x = column({1, 4});
  const Tensor y = column({0, 1});
  const Logs logs = model.evaluate(x, y, {.sample_weight = tensor({1.0f, 3.0f})});
  CHECK(logs.at("loss") == Approx(5));
  CHECK(logs.at("mae") == Approx(2));
  CHECK(logs.at("weighted_mae") == Approx(2.5));
  CHECK(model.fit(x, y, {.verbose = 0, .class_weight = {{1, 3.0}}}).at("loss")[0] == Approx(5));
  const Dataset batches = Dataset::from_tensor_slices(x, y).batch(1);
  CHECK(model.fit(batches, {.verbose = 0, .class_weight = {{0, 5.0}}}).at("loss")[0] == Approx(4));
  CHECK_ERROR(model.fit(x, y, {.class_weight = {{0, 2.0}}, .sample_weight = ones({2})}), ValueError, "together");
}

TEST_CASE("penalties count in the loss as in Keras, and constraints follow the update", "[model]") {
  const Tensor x = column({1, 3});
  const Sequential model = line_model(0.1, {.kernel_regularizer = regularizers::L2{2},
                                            .activity_regularizer = regularizers::L1{3},
                                            .kernel_constraint = constraints::MinMaxNorm{0.25, 2}});
  CHECK(model.test_on_batch(x, x).loss == Approx(2 + (3 * 4 / 2.0)));
  const LayerHandle layer = model.get_layer(0);
  layer->set_trainable(false);
  CHECK(model.train_on_batch(x, x).loss == Approx(6));
  CHECK(slope(model) == 1);
  layer->set_trainable(true);
  model.train_on_batch(x * 0.9, x * 0.9);  // The gradient is 4 + 5.4, which takes the slope to 0.06.
  CHECK(slope(model) == Approx(0.25));

  const Sequential keras2 = line_model(0.1, {.kernel_regularizer = regularizers::L2{2}, .trainable = false});
  keras2.get_layer(0)->set_penalizes_frozen_weights(true);
  CHECK(keras2.test_on_batch(x, x).loss == Approx(2));
}

TEST_CASE("a compiled model notices that a weight is frozen", "[model]") {
  const Sequential model(Input({.shape = {1}}), line(), line());
  model.compile({.optimizer = sgd(0.25), .loss = "mse"});
  model.train_on_batch(column({1}), column({0}));
  model.weights()[0].set_trainable(false);
  model.train_on_batch(column({1}), column({0}));
  CHECK_THAT(concatenate(model.get_weights()), AllClose({2, 1}, {0.5, 0.4375}));
}

TEST_CASE("a model written as a class is built by fit, and can train without targets", "[model]") {
  const auto model = make<Unsupervised>();
  model.compile({.optimizer = sgd(0.0625)});
  CHECK(model.fit(column({2}), {}, {.verbose = 0}).at("loss")[0] == Approx(1));
  CHECK(slope(model) == Approx(0.75));
}

TEST_CASE("fit validates on the last samples, weighs batches by size, and calls its callbacks in order", "[model]") {
  const Sequential model = line_model(0);
  const Tensor x = column({1, 1, 4, 10});
  Journal journal;
  const History history = model.fit(x, x * 0,
                                    {.batch_size = 2,
                                     .epochs = 3,
                                     .verbose = 0,
                                     .callbacks = {journal},
                                     .validation_split = 0.25,
                                     .shuffle = false,
                                     .initial_epoch = 1,
                                     .validation_freq = 3});
  CHECK(journal.text == "train e1( b0 b1 ) e2( b0 b1 v0 ) end");
  CHECK(journal.losses == std::vector<double>{1, 6, 1, 6});
  CHECK(history.epochs() == std::vector<std::int64_t>{1, 2});
  CHECK(history.at("val_loss") == std::vector<double>{100});
  CHECK(history.at("mine") == std::vector<double>{7, 7});

  Journal stopping;
  stopping.stop_after = 1;
  model.fit(x, x,
            {.batch_size = 1,
             .epochs = 5,
             .verbose = 0,
             .callbacks = {stopping},
             .validation_data = {x, x},
             .validation_steps = 2});
  CHECK(stopping.text == "train e0( b0 v0 v1 ) end");
}

TEST_CASE("with steps_per_epoch, an epoch goes on where the last one ended", "[model]") {
  const Sequential model = line_model(0);
  const Tensor x = column({1, 2, 3});
  const Dataset known = Dataset::from_tensor_slices(x, x * 0).batch(1);
  const std::vector<Dataset> kinds{known, known.repeat(), known.filter([](const Example&) { return true; })};
  const Dataset& batches = kinds[GENERATE(0U, 1U, 2U)];
  CHECK(model.fit(batches, {.epochs = 3, .verbose = 0, .steps_per_epoch = 2}).at("loss") ==
        std::vector<double>{2.5, 5, 6.5});
  CHECK(model.fit(batches, {.epochs = 3, .verbose = 0, .initial_epoch = 2, .steps_per_epoch = 2}).at("loss") ==
        std::vector<double>{6.5});
}

TEST_CASE("training resumes from its state with the same bits, with shuffling and dropout", "[model]") {
  const Tensor x = testing::normal_data({20, 3});
  const Tensor y = testing::normal_data({20, 1}, 2);
  const auto make_model = [](std::int64_t seed) {
    set_seed(seed);
    Sequential model(Input({.shape = {3}}), layers::Dense({8}), layers::Dropout({0.5}), layers::Dense({1}));
    model.compile({.optimizer = "adam", .loss = "mse"});
    return model;
  };
  const Sequential unbroken = make_model(1);
  unbroken.fit(x, y, {.batch_size = 8, .epochs = 4, .verbose = 0});
  const Sequential killed = make_model(1);
  killed.fit(x, y, {.batch_size = 8, .epochs = 2, .verbose = 0});

  struct Restore final : Callback {
    void on_train_begin() override {
      const Variables state = model().training_state();
      for (std::size_t i = 0; i < state.size(); ++i) state[i].assign(saved.at(i));
      context().initial_epoch = 2;
    }
    Variables saved;
  } restore;
  restore.saved = killed.training_state();
  const Sequential resumed = make_model(2);
  resumed.fit(x, y, {.batch_size = 8, .epochs = 4, .verbose = 0, .callbacks = {restore}});
  for (std::size_t i = 0; i < 4; ++i) CHECK_THAT(resumed.get_weights()[i], AllClose(unbroken.get_weights()[i], 0));
}

TEST_CASE("each epoch and each new fit has an order of its own", "[model]") {
  set_seed(1);
  const Sequential model = line_model(0);
  const Tensor x = column({1, 2, 3, 4, 5, 6, 7, 8});
  Journal journal;
  model.fit(x, x * 0, {.batch_size = 1, .epochs = 2, .verbose = 0, .callbacks = {journal}});
  model.fit(x, x * 0, {.batch_size = 1, .verbose = 0, .callbacks = {journal}});
  const auto epoch = [&](std::ptrdiff_t n) {
    return std::vector<double>(journal.losses.begin() + (8 * n), journal.losses.begin() + (8 * n) + 8);
  };
  CHECK(epoch(0) != epoch(1));
  CHECK(epoch(0) != epoch(2));
  CHECK(epoch(1).back() == Approx(204.0 / 8));
}

TEST_CASE("predict joins its batches, from tensors or a dataset", "[model]") {
  const Sequential model(line());
  const Tensor x = column({1, 2, 3, 4, 5});
  Journal journal;
  CHECK_THAT(model.predict(x, {.batch_size = 2, .callbacks = {journal}}), AllClose(x));
  CHECK(journal.text == "p0 p1 p2 ");
  CHECK_THAT(model.predict(Dataset::from_tensor_slices(x).batch(2), {.steps = 1}), AllClose({2, 1}, {1, 2}));
}

TEST_CASE("training names the cause when it cannot go ahead", "[model]") {
  const Tensor x = column({1, 2});
  const Sequential model({.layers = {line()}, .name = "m"});
  CHECK_ERROR(model.fit(x, x), StateError, "fit", "'m' is not compiled");
  CHECK_ERROR(model.evaluate(x, x), StateError, "evaluate", "not compiled");
  CHECK_ERROR(model.train_on_batch(x, x), StateError, "not compiled");
  model.compile({});
  CHECK_ERROR(model.fit(x, x), StateError, "give `compile` a loss");
  model.compile({.loss = "mse"});
  CHECK_ERROR(model.fit(x, column({1, 2, 3})), ShapeError, "same number of samples", "[2, 1]", "targets [3, 1]");
  CHECK_ERROR(model.fit(ones({0, 1}), ones({0, 1})), ValueError, "empty");
  CHECK_ERROR(model.fit(x, {}), ValueError, "a target");
  CHECK_ERROR(model.fit(x, x, {.batch_size = 0}), ValueError, "batch_size");
  CHECK_ERROR(model.fit(x, x, {.validation_split = 0.9}), ValueError, "none of the 2 samples for training");
  CHECK_ERROR(model.fit(x, x, {.validation_data = {x, ones({1, 1})}}), ShapeError, "validation_data");
  const Dataset batches = Dataset::from_tensor_slices(x, x).batch(1);
  CHECK_ERROR(model.fit(batches.take(0)), ValueError, "empty");
  CHECK_ERROR(model.fit(batches.repeat()), ValueError, "never ends", "steps_per_epoch");
  CHECK_ERROR(model.fit(batches, {.validation_split = 0.5}), ValueError, "validation_split");
  CHECK(slope(model) == 1);
}

TEST_CASE("a label out of range stops the step before any weight changes", "[model]") {
  const Sequential model(Input({.shape = {2}}), layers::Dense({.units = 3, .activation = Activation::softmax}));
  model.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .run_eagerly = GENERATE(false, true)});
  const Tensor before = model.get_weights()[0];
  CHECK_ERROR(model.train_on_batch(ones({2, 2}), tensor({1, 3})), IndexError, "3");
  CHECK_THAT(model.get_weights()[0], AllClose(before, 0));
}

TEST_CASE("warm steps of a convolutional model take nothing from the heap", "[model]") {
  set_seed(1);
  const Sequential model(Input({.shape = {8, 8, 1}}),
                         layers::Conv2D({.filters = 4, .kernel_size = 3, .activation = Activation::relu}),
                         layers::MaxPooling2D(), layers::Dropout({0.25}), layers::Flatten(),
                         layers::Dense({.units = 3, .activation = Activation::softmax}));
  model.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
  const Tensor x = testing::normal_data({6, 8, 8, 1});
  const Tensor y = testing::integer_data({6}, 1, 0, 3);
  const auto train = [&] { model.train_on_batch(x, y); };
  const auto test = [&] { static_cast<void>(model.test_on_batch(x, y)); };
  const auto predict = [&] { static_cast<void>(model.predict(x)); };
  CHECK(testing::heap_allocations_in(train) > 0);
  for (int warm_up = 0; warm_up < 3; ++warm_up) {
    train();
    test();
    predict();
  }
  CHECK(testing::heap_allocations_in(train) == 0);
  CHECK(testing::heap_allocations_in(test) == 0);
  CHECK(testing::heap_allocations_in(predict) == 0);

  // `fit` allocates to set itself up, but no more for six times the batches.
  const auto fit_allocations = [&](std::int64_t steps) {
    const auto fit = [&] { model.fit(x, y, {.batch_size = 1, .verbose = 0, .steps_per_epoch = steps}); };
    fit();
    return testing::heap_allocations_in(fit);
  };
  const std::int64_t for_six = fit_allocations(6);
  CHECK(for_six == fit_allocations(1));
}

TEST_CASE("many threads predict with one model, also before it is built", "[model]") {
  const Sequential model(line(), line());
  model.set_run_eagerly(GENERATE(false, true));
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int call = 0; call < 20; ++call) {
        const Tensor x = full({1 + (call % 3), 1}, thread);
        right += testing::describe_mismatch(model.predict(x), x, 0).empty() ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 80);
}

}  // namespace tinyml::training_test
