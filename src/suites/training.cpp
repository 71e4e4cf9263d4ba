// Suites `examples`, `cpu` and `optimizers`: whole fits on synthetic data of the real sets' sizes.
#include <functional>

#include "suites/suites.hpp"
#include "tinyml/bench/performance.hpp"
#include "tinyml/distribute.hpp"
#include "tinyml/tinyml.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::cli {
namespace {

using bench::PerformanceOptions;

struct TrainingData {
  std::int64_t rows;
  std::function<Tensor(std::int64_t rows)> inputs;
  std::function<Tensor(std::int64_t rows)> targets;
};

auto uniform_rows(const Shape& shape) {
  return [=](std::int64_t rows) { return random::uniform(concatenate({rows}, shape)); };
}

auto class_labels(std::int64_t classes) {
  return [=](std::int64_t rows) { return random::integers({rows}, 0, classes); };
}

auto one_hot_labels(std::int64_t classes) {
  return [=](std::int64_t rows) { return one_hot(class_labels(classes)(rows), classes); };
}

/// Reviews of 20 to 200 words, padded on the left.
Tensor imdb_reviews(std::int64_t rows) {
  return where(arange(200) >= random::integers({rows, 1}, 0, 181), random::integers({rows, 200}, 1, 20000), 0);
}

TrainingData imdb_sentiments() {
  return {25000, imdb_reviews,
          [](std::int64_t rows) { return random::bernoulli({rows, 1}, {.dtype = DType::float32}); }};
}

/// Adam's arithmetic in elementary ops.
class NonFusedAdam final : public Optimizer {
 public:
  NonFusedAdam() : Optimizer({.name = "non_fused_adam"}) { add_slots({"momentum", "velocity"}); }

 private:
  Tensors begin_step(const Tensor& rate, const Tensor& step) const override {
    return {rate * sqrt(1 - power(0.999, step)) / (1 - power(0.9, step))};
  }

  void update(const Update& u) const override {
    const Tensor momentum = 0.9 * u.slots[0] + 0.1 * u.gradient;
    const Tensor velocity = 0.999 * u.slots[1] + 0.001 * square(u.gradient);
    u.slots[0].assign(momentum);
    u.slots[1].assign(velocity);
    u.weight.assign(u.weight - u.coefficients[0] * momentum / (sqrt(velocity) + 1e-7));
  }
};

std::function<OptimizerHandle()> optimizer_named(const char* name) {
  return [=] { return OptimizerHandle(name); };
}

std::function<OptimizerHandle()> rmsprop_with(double rate, double decay = 0) {
  return [=] { return optimizers::RMSprop({.learning_rate = rate, .decay = decay}); };
}

Example generated(const TrainingData& data, const bench::State& state, std::int64_t batch_size) {
  set_seed(0);
  const std::int64_t rows = state.quick() ? batch_size : data.rows;
  return {{data.inputs(rows)}, {data.targets(rows)}};
}

void time_fits(bench::State& state, const std::string& model, const TrainingData& data, PerformanceOptions options) {
  const Example all = generated(data, state, options.batch_size);
  if (state.quick()) options.epochs = options.run_iters = 1;
  bench::measure_performance(state, [&] { return zoo::make(model); }, all.inputs, all.targets, options);
}

void describe_run(bench::State& state, std::string_view model_name, std::string_view implementation,
                  std::string_view parameters) {
  state.set_extra("model_name", model_name);
  state.set_extra("implementation", implementation);
  state.set_extra("parameters", parameters);
}

struct TrainingExample {
  std::string model;
  const char* tag;
  TrainingData data;
  std::int64_t least_batch_size;  // The others are twice and four times that.
  PerformanceOptions options;
};

std::vector<TrainingExample> training_examples() {
  const auto adam = optimizer_named("adam");
  const auto rmsprop = optimizer_named("rmsprop");
  const char* const cce = "categorical_crossentropy";
  const auto reuters_words = [](std::int64_t rows) {
    return random::bernoulli({rows, 1000}, {.probability = 0.05, .dtype = DType::float32});
  };
  const TrainingData mnist{60000, uniform_rows({28, 28, 1}), one_hot_labels(10)};
  return {
      {"antirectifier",
       "antirectifier",
       {60000, uniform_rows({784}), class_labels(10)},
       128,
       {rmsprop, losses::SparseCategoricalCrossentropy({.from_logits = true}), {"sparse_categorical_accuracy"}}},
      {"bidirectional_lstm", "bidirectional_lstm", imdb_sentiments(), 128, {adam, "binary_crossentropy", {"accuracy"}}},
      {"cifar10_cnn",
       "cnn",
       {50000, uniform_rows({32, 32, 3}), one_hot_labels(10)},
       256,
       {rmsprop_with(1e-4, 1e-6), cce, {"accuracy"}, 5}},
      {"mnist_conv", "conv", mnist, 128, {adam, cce, {"accuracy"}, 15}},
      {"mnist_hierarchical_rnn", "hierarchical_rnn", mnist, 256, {rmsprop, cce, {"accuracy"}}},
      {"mnist_irnn",
       "irnn",
       {60000, uniform_rows({784, 1}), one_hot_labels(10)},
       256,
       {rmsprop_with(1e-6), cce, {"accuracy"}}},
      {"reuters_mlp", "mlp", {8982, reuters_words, one_hot_labels(46)}, 128, {adam, cce, {"accuracy"}, 5}},
      {"text_classification_transformer",
       "transformer",
       {25000, imdb_reviews, class_labels(2)},
       128,
       {adam, "sparse_categorical_crossentropy", {"accuracy"}}}};
}

void time_custom_training(bench::State& state, std::int64_t batch_size, const Strategy& strategy) {
  const Example all = generated({60000, uniform_rows({28, 28, 1}), one_hot_labels(10)}, state, batch_size);
  const Dataset batches = Dataset::from_tensor_slices(all.inputs, all.targets).shuffle(1024).batch(batch_size);
  const Model model = zoo::make("mnist_conv");
  const Variables weights = model.trainable_weights();
  const optimizers::Adam optimizer;
  const losses::CategoricalCrossentropy summed_loss({.reduction = Reduction::sum});
  const distribute::Step step(strategy, [&](TensorSpan batch) -> Tensors {
    GradientTape tape;
    const Tensor loss = summed_loss(batch[1], model(batch[0], {.training = true})) / batch_size;
    optimizer.apply(distribute::reduce_gradients(tape.gradient(loss, weights)), weights);
    return {distribute::all_reduce(loss)};
  });

  bench::Seconds in_steps{};
  double steps = 0;
  const auto run_epoch = [&](bool measured) {
    for (const Example& batch : batches) {
      const bench::Stopwatch watch;
      bench::do_not_optimize(step({batch.input(), batch.target()}));
      if (!measured) continue;
      in_steps += watch.elapsed();
      ++steps;
    }
  };
  const int repetitions = state.quick() ? 1 : (strategy.num_replicas() > 1 ? 10 : 5);
  const int epochs = state.quick() ? 1 : 15;
  bench::Seconds warming{};
  bench::Seconds training{};
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    const bench::Stopwatch whole;
    run_epoch(false);
    const bench::Seconds warm = whole.elapsed();
    for (int epoch = 0; epoch < epochs; ++epoch) run_epoch(true);
    warming += warm;
    training += whole.elapsed() - warm;
    state.add_time(whole.elapsed(), whole.cpu_elapsed());
  }
  const double epoch_time = training.count() / repetitions / epochs;
  state.set_counter("avg_epoch_time", epoch_time);
  state.set_counter("exp_per_sec", static_cast<double>(all.input().dim(0)) / epoch_time);
  state.set_counter("warmup_time", warming.count() / repetitions);
  state.set_counter("train_step_time", in_steps.count() / steps);
  state.set_counter("epochs", epochs);
  state.set_extra("distribution_strategy", strategy.name());
  state.set_extra("num_gpus", 0);
  state.set_extra("num_replicas", strategy.num_replicas());
  describe_run(state, "keras_examples", "conv.keras.ctl_graph", fmt::format("bs_{}", batch_size));
  state.profile([&] { run_epoch(false); });
}

}  // namespace

void add_examples_suite(bench::Suite& suite) {
  for (TrainingExample& example : training_examples()) {
    const auto add = [&](std::string_view suffix) {
      const std::string size = fmt::format("bs_{}", example.options.batch_size);
      suite.add(fmt::format("examples/{}/{}{}", example.model, size, suffix), [example, size](bench::State& state) {
        time_fits(state, example.model, example.data, example.options);
        describe_run(state, "keras_examples", fmt::format("{}.keras.cfit_graph", example.tag), size);
      });
    };
    for (const std::int64_t factor : {1, 2, 4}) {
      example.options.batch_size = factor * example.least_batch_size;
      add("");
    }
    example.options.distribution_strategy = "mirrored";
    example.options.num_devices = 2;
    add("_mirrored_2");
  }
  for (const std::int64_t batch_size : {128, 256, 512}) {
    suite.add(fmt::format("examples/mnist_conv_custom_training/bs_{}", batch_size),
              [=](bench::State& state) { time_custom_training(state, batch_size, {}); });
  }
  suite.add("examples/mnist_conv_custom_training/bs_512_mirrored_2",
            [](bench::State& state) { time_custom_training(state, 512, {"mirrored", 2}); });
}

void add_cpu_suite(bench::Suite& suite) {
  const auto words = [](std::int64_t rows) { return random::integers({rows, 100}, 0, 1999); };
  const std::vector<std::pair<std::string, TrainingData>> models{
      {"mnist_mlp", {5000, uniform_rows({784}), uniform_rows({10})}},
      {"mnist_convnet", {5000, uniform_rows({28, 28, 1}), uniform_rows({10})}},
      {"imdb_lstm", {2500, words, uniform_rows({1})}}};
  for (const auto& model : models) {
    std::int64_t batch_size = 32;
    for (const std::int64_t run_iters : {3, 2, 2, 1, 1}) {
      const PerformanceOptions options{.optimizer = optimizer_named("rmsprop"),
                                       .loss = "binary_crossentropy",
                                       .batch_size = batch_size,
                                       .run_iters = run_iters};
      suite.add(fmt::format("cpu/{}/bs_{}", model.first, batch_size),
                [=](bench::State& state) { time_fits(state, model.first, model.second, options); });
      batch_size *= 2;
    }
  }
}

void add_optimizers_suite(bench::Suite& suite) {
  const auto add = [&](const char* name, const std::function<OptimizerHandle()>& optimizer) {
    suite.add(fmt::format("optimizers/bidirectional_lstm/{}", name), [=](bench::State& state) {
      time_fits(state, "bidirectional_lstm", imdb_sentiments(),
                {.optimizer = optimizer, .loss = "binary_crossentropy", .metrics = {"accuracy"}, .batch_size = 512});
      describe_run(state, "optimizers", name, "lstm.512");
    });
  };
  add("Adam", optimizer_named("adam"));
  add("NonFusedAdam", [] { return NonFusedAdam(); });
}

}  // namespace tinyml::cli
