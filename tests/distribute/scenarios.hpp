// What must hold under any strategy. Each check compares with one process on the same global batches.
#pragma once
#include <functional>

#include "support/matchers.hpp"
#include "tinyml/distribute.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::scenarios {

using testing::AllClose;

/// Multiplies by a gain, and adds up how far the gain of each replica ever is from that of the last.
class Witness final : public Layer {
 public:
  Witness() : Layer("witness", "witness") {}
  [[nodiscard]] double drift() const { return drift_.value().item<double>(); }

 private:
  void build(const Shape& input) override {
    gain_ = add_weight("gain", {input.back()}, initializers::Ones{});
    drift_ = add_weight("drift", {}, initializers::Zeros{}, {.trainable = false});
  }
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (context.training && is_distributed()) {
      const distribute::ReplicaInfo own = distribute::replica();
      const Tensor gain = stop_gradient(gain_);
      drift_.assign(drift_ + sum(abs(gain - distribute::all_reduce(gain * (own.index == own.count - 1 ? 1 : 0)))));
    }
    return x * gain_;
  }
  static bool is_distributed() {
    try {
      return distribute::replica().count > 1;
    } catch (const StateError&) {
      return false;
    }
  }

  Variable gain_;
  Variable drift_;
};

struct Problem {
  std::function<Model(const Strategy&)> make;
  Example data;
};

/// 41 samples: at a batch size of 10, an epoch is five steps, and its last batch leaves all replicas but one empty.
inline Problem classification() {
  const auto make = [](const Strategy& strategy) -> Model {
    const Sequential model(Input({.shape = {6}}),
                           layers::Dense({.units = 8, .use_bias = false, .kernel_regularizer = regularizers::L2{0.01}}),
                           layers::BatchNormalization({.momentum = 0.8, .epsilon = 0.1, .synchronized = true}),
                           layers::Dense({.units = 7, .activation = Activation::tanh}), tinyml::make<Witness>(),
                           layers::Dense({.units = 3, .activation = Activation::softmax}));
    model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.1, .momentum = 0.9, .global_clipnorm = 0.5}),
                   .loss = "sparse_categorical_crossentropy",
                   .metrics = {"accuracy"},
                   .weighted_metrics = {"accuracy"},
                   .strategy = strategy});
    return model;
  };
  return {make,
          {{random::normal({41, 6}, {.seed = 1})},
           {random::integers({41}, 0, 3, {.seed = 2})},
           {random::uniform({41}, {.seed = 3})}}};
}

/// Losses that are no plain mean over the rows: one over the steps that a mask leaves, a sum, and a weighted mean.
inline Problem sequences() {
  const auto make = [](const Strategy& strategy) {
    const Tensor ids = Input({.shape = {5}, .dtype = DType::int32});
    const Tensor embedded = layers::Embedding({.input_dim = 4, .output_dim = 3, .mask_zero = true})(ids);
    const Tensor normalized = layers::BatchNormalization({.epsilon = 0.1, .synchronized = true})(embedded);
    const Tensor flat = layers::Flatten()(embedded);
    const Model model({ids}, {layers::Dense({.units = 2, .name = "steps"})(normalized),
                              layers::Dense({.units = 1, .name = "total"})(flat),
                              layers::Dense({.units = 1, .name = "weighted"})(flat)});
    model.compile({.optimizer = optimizers::Adam({.learning_rate = 0.01}),
                   .loss = {"mse", losses::MeanSquaredError({.reduction = Reduction::sum}),
                            losses::MeanSquaredError({.reduction = Reduction::mean_with_sample_weight})},
                   .metrics = {"mae"},
                   .strategy = strategy});
    return model;
  };
  return {make,
          {{random::integers({43, 5}, 0, 4, {.seed = 4})},
           {random::normal({43, 5, 2}, {.seed = 5}), random::normal({43, 1}, {.seed = 6}),
            random::normal({43, 1}, {.seed = 7})},
           {random::uniform({43}, {.seed = 8})}}};
}

/// Rank 0 starts as a single process would, and every other rank somewhere else.
inline Model seeded(const Problem& problem, const Strategy& strategy) {
  set_seed(5 + strategy.rank());
  return problem.make(strategy);
}

inline void check_same_weights(const Model& actual, const Model& expected) {
  for (std::size_t i = 0; i < expected.weights().size(); ++i) {
    INFO(expected.weights()[i].name());
    CHECK_THAT(actual.weights()[i].value(), AllClose(expected.weights()[i].value(), 1e-5));
  }
}

inline void check_same_logs(const Logs& actual, const Logs& expected) {
  CHECK(actual.size() == expected.size());
  for (const auto& [name, value] : expected) CHECK(actual.at(name) == Approx(value).epsilon(1e-5).margin(1e-6));
}

inline void check_ranks_have_same_bits(const Strategy& strategy, const Variables& variables) {
  Variables chiefs;
  for (const Variable& each : variables) chiefs.emplace_back(each.value());
  strategy.broadcast(chiefs);
  for (std::size_t i = 0; i < variables.size(); ++i) CHECK_THAT(variables[i].value(), AllClose(chiefs[i].value(), 0));
}

inline void check_fit(const Problem& problem, const Strategy& strategy, bool eagerly = false) {
  const Example& data = problem.data;
  const FitOptions ten_steps{.batch_size = 10,
                             .epochs = 2,
                             .verbose = 0,
                             .validation_data = {data.inputs, data.targets},
                             .sample_weight = data.sample_weights};
  const Model alone = seeded(problem, {});
  const History expected = alone.fit(data.inputs, data.targets, ten_steps);
  const Model model = seeded(problem, strategy);
  model.set_run_eagerly(eagerly);
  const History history = model.fit(data.inputs, data.targets, ten_steps);

  CHECK(model.optimizer().iterations().value().item<int>() == 10);
  check_same_weights(model, alone);
  check_ranks_have_same_bits(strategy, model.training_state());
  for (const auto& [name, values] : expected) {
    INFO(name);
    CHECK_THAT(tensor(history.at(name)), AllClose(tensor(values), 1e-5));
  }
  for (const LayerHandle& layer : model.layers()) {
    if (layer.is<Handle<Witness>>()) CHECK(layer.as<Handle<Witness>>()->drift() == 0);
  }

  const EvaluateOptions quietly{.batch_size = 8, .verbose = 0};
  check_same_logs(model.evaluate(data.inputs, data.targets, quietly),
                  alone.evaluate(data.inputs, data.targets, quietly));
  CHECK_THAT(model.predict_all(data.inputs, {.batch_size = 8}).front(),
             AllClose(alone.predict_all(data.inputs).front()));
  check_same_logs(model.train_on_batch(data.inputs, data.targets).logs(),
                  alone.train_on_batch(data.inputs, data.targets).logs());
  check_same_weights(model, alone);
}

inline void check_custom_loop(const Strategy& strategy) {
  const Problem problem = classification();
  const auto train = [&](const Strategy& used, std::vector<float>& losses) {
    const Model model = seeded(problem, used);
    const Variables weights = model.trainable_weights();
    const optimizers::SGD optimizer({.learning_rate = 0.1, .momentum = 0.5});
    const losses::SparseCategoricalCrossentropy summed({.reduction = Reduction::sum});
    const distribute::Step step(used, [&](TensorSpan batch) -> Tensors {
      GradientTape tape;
      const Tensor loss =
          summed(batch[1], model(batch[0], {.training = true})) / distribute::replica().global_batch_size;
      optimizer.apply(distribute::reduce_gradients(tape.gradient(loss, weights)), weights);
      distribute::average_variables(model.non_trainable_weights());
      return {distribute::all_reduce(loss)};
    });
    used.broadcast(model.weights());
    const Dataset samples = Dataset::from_tensor_slices(problem.data.inputs, problem.data.targets);
    for (const Example& batch : samples.batch(10).repeat(2)) {
      losses.push_back(step({batch.input(), batch.target()}).front().item<float>());
      if (losses.size() == 3) weights[0].assign(weights[0] * 0.5);  // Every replica must get it.
    }
    return model;
  };
  std::vector<float> losses;
  std::vector<float> expected;
  const Model model = train(strategy, losses);
  check_same_weights(model, train({}, expected));
  check_ranks_have_same_bits(strategy, model.weights());
  CHECK_THAT(tensor(losses), AllClose(tensor(expected)));
}

inline void check_dropout_streams(const Strategy& strategy) {
  const int replicas = strategy.num_replicas();
  const layers::Dropout drop({.rate = 0.5, .seed = 1});
  const distribute::Step step(strategy, [&](TensorSpan batch) -> Tensors {
    return {distribute::all_reduce(drop(batch[0], {.training = true}))};
  });
  // With one mask for all, each element would be kept by every replica or by none.
  const Tensor keepers = step(ones({replicas, 4000})).front() / 2;
  const double unanimous = mean(cast(equal(keepers, 0) || equal(keepers, replicas), DType::float32)).item<double>();
  CHECK(unanimous == Approx(std::pow(0.5, replicas - 1)).margin(0.04));
  CHECK_FALSE(all(equal(step(ones({replicas, 4000})).front() / 2, keepers)).item<bool>());
  check_ranks_have_same_bits(strategy, drop->state_variables());
}

/// Only the last rank is cancelled, after its third step.
inline void check_cancelling(const Strategy& strategy) {
  const Problem problem = classification();
  const Example& data = problem.data;
  std::stop_source source;
  bool ended = false;
  callbacks::LambdaCallback canceller({.on_train_end = [&](const Logs& /*logs*/) { ended = true; },
                                       .on_train_batch_end =
                                           [&](std::int64_t batch, const Logs& /*logs*/) {
                                             if (batch == 2 && strategy.rank() == strategy.num_ranks() - 1)
                                               source.request_stop();
                                           }});
  const Model model = seeded(problem, strategy);
  const std::stop_token stop = source.get_token();
  CHECK_ERROR(
      model.fit(data.inputs, data.targets, {.batch_size = 10, .verbose = 0, .callbacks = {canceller}, .stop = stop}),
      CancelledError, "fit");
  CHECK_FALSE(ended);
  CHECK_ERROR(model.evaluate(data.inputs, data.targets, {.verbose = 0, .stop = stop}), CancelledError, "evaluate");
  CHECK_ERROR(model.predict(data.inputs, {.stop = stop}), CancelledError, "predict");
  CHECK_ERROR(model.predict(data.inputs, {.batch_size = 100, .stop = stop}), CancelledError, "predict");

  const Model alone = seeded(problem, {});
  alone.fit(data.inputs, data.targets, {.batch_size = 10, .verbose = 0, .steps_per_epoch = 3});
  check_same_weights(model, alone);
  for (const Model& each : {model, alone}) each.fit(data.inputs, data.targets, {.verbose = 0, .shuffle = false});
  check_same_weights(model, alone);
}

}  // namespace tinyml::scenarios
