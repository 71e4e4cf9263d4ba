// Saving and loading a random model of layers changes nothing.
#include <random>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {
namespace {

/// Images, sequences or rows go through branches, shared layers, raw ops and nested models. No format refuses a layer.
class RandomModelMaker {
 public:
  explicit RandomModelMaker(unsigned seed) : generator_(seed) {}

  Model make(const Shape& shape, int steps) {
    const Tensor input = Input({.shape = shape});
    Tensors values{dense(input)};
    Tensors outputs(1);
    for (int step = 0; step < steps; ++step) {
      values.push_back(next_value(values));
      if (depth_ == 0 && step + 1 < steps && below(8) == 0) outputs.push_back(dense(values.back()));
    }
    outputs.front() = values.back();
    return {input, outputs};
  }

  bool has_recurrence = false;
  bool took_one_twice = false;
  /// Whether it has what a layers model of TensorFlow.js lacks.
  bool exceeds_tfjs = false;

 private:
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(generator_() % count); }
  bool coin() { return below(2) == 0; }
  Activation activation() {
    return std::array{Activation::linear, Activation::relu, Activation::tanh, Activation::elu}[below(4)];
  }

  Tensor dense(const Tensor& x) {
    return layers::Dense({.units = 2 + below(3), .activation = activation(), .use_bias = coin()})(x);
  }

  Tensor merged(const Tensor& x, const Tensors& values) {
    Tensors peers;
    std::ranges::copy_if(values, std::back_inserter(peers), [&](const Tensor& y) { return y.shape() == x.shape(); });
    const std::int64_t peer = below(std::ssize(peers));
    const Tensors both{x, peers[peer]};
    // TensorFlow.js frees a tensor too early if one layer takes it twice and another reads it later.
    took_one_twice = took_one_twice || peer + 1 == std::ssize(peers);
    switch (below(5)) {
      case 0: return layers::Add()(both);
      case 1: return layers::Multiply()(both);
      case 2: return layers::Average()(both);
      case 3: return layers::Concatenate()(both);
      default: return exceeds_tfjs = true, tanh(both[0] * 0.5 - flip(both[1], -1));
    }
  }

  Tensor on_images(const Tensor& x) {
    const Padding same = Padding::same;
    switch (below(6)) {
      case 0: return layers::SeparableConv2D({.filters = 3, .kernel_size = 3, .padding = same})(x);
      case 1: return layers::DepthwiseConv2D({.kernel_size = 2, .padding = same, .use_bias = coin()})(x);
      case 2: return layers::MaxPooling2D({.strides = 1 + below(2), .padding = same})(x);
      case 3: return coin() ? layers::GlobalAveragePooling2D()(x) : layers::Reshape({{-1, x.dim(-1)}})(x);
      default:
        return layers::Conv2D({.filters = 2 + below(3),
                               .kernel_size = {1 + below(3), 1 + below(3)},
                               .strides = 1 + below(2),
                               .padding = same,
                               .activation = activation()})(x);
    }
  }

  Tensor on_sequences(const Tensor& x) {
    const std::int64_t kind = below(6);
    if (kind == 0) return layers::Conv1D({.filters = 3, .kernel_size = 1 + below(3), .padding = Padding::same})(x);
    if (kind == 1) return exceeds_tfjs = true, layers::MultiHeadAttention({.num_heads = 2, .key_dim = 3})({x, x});
    if (kind == 2) return layers::Flatten()(x);
    has_recurrence = true;
    const bool whole = below(3) != 0;
    if (kind == 3) return layers::LSTM({.units = 3, .return_sequences = whole, .go_backwards = coin()})(x);
    if (kind == 4) return layers::GRU({.units = 2, .return_sequences = whole, .reset_after = false})(x);
    return layers::Bidirectional({.layer = layers::SimpleRNN({.units = 2, .return_sequences = whole})})(x);
  }

  Tensor next_value(const Tensors& values) {
    const Tensor& x = values.back();
    const std::int64_t kind = below(12);
    if (kind < 2) return merged(x, values);
    if (kind == 2) return layers::BatchNormalization({.momentum = 0.5, .scale = coin(), .trainable = below(4) != 0})(x);
    if (kind == 3) return layers::LayerNormalization({.epsilon = 0.125})(x);
    if (kind == 4) return layers::Dropout({.rate = 0.25})(x);
    if (kind == 5) {
      const LayerHandle shared = layers::Dense({.units = x.dim(-1), .trainable = coin()});
      return shared(layers::LeakyReLU({.negative_slope = 0.25})(shared(x)));
    }
    if (kind == 6 && depth_ < 2) {
      ++depth_;
      const Model inner = make(x.shape().slice(1), 2);
      --depth_;
      return coin() ? inner(x) : layers::Add()({inner(x), inner(layers::ReLU()(x))});
    }
    return x.rank() == 4 ? on_images(x) : x.rank() == 3 ? on_sequences(x) : dense(x);
  }

  std::mt19937 generator_;
  int depth_ = 0;
};

void check_all_close(TensorSpan actual, TensorSpan expected, double tolerance) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i], tolerance));
}

void check_random_model(unsigned seed) {
  CAPTURE(seed);
  set_seed(seed);
  const Shape shape = std::array<Shape, 3>{Shape{5}, {4, 3}, {5, 4, 2}}[seed % 3];
  RandomModelMaker maker(seed);
  const Model model = maker.make(shape, 7);
  INFO(model.summary());
  const Tensor x = uniform_data(concatenate({6}, shape), seed);
  Tensors y;
  for (const TensorSpec& output : model.output_specs()) y.push_back(uniform_data(output.shape.with(0, 6)));
  model.compile({.optimizer = std::array{"adam", "rmsprop", "sgd", "nadam"}[seed % 4], .loss = "mse"});
  for (const Variable& weight : model.trainable_weights()) weight.assign(weight + uniform_data(weight.shape()) * 0.125);
  model.train_on_batch(x, y);
  const Tensors predicted = model.predict_all(x);

  const TempDirectory folder;
  std::vector<Model> resumed;
  for (const std::string name : {"model.keras", "model.h5", "model.json", "model.onnx", "graph.json"}) {
    if ((name == "model.json" && maker.exceeds_tfjs) || (name == "graph.json" && maker.has_recurrence)) continue;
    CAPTURE(name);
    const bool as_ops = name == "model.onnx" || name == "graph.json";
    // The second trip starts from what the reader makes, which the writer must take too.
    Model loaded = model;
    try {
      if (name == "model.json" && maker.took_one_twice) save_model(model, folder.file(name));
    } catch (const ValueError& error) {
      CHECK_THAT(error, Mentions({"takes twice"}));
      continue;
    }
    for (int trip = 0; trip < 2; ++trip) {
      CAPTURE(trip);
      save_model(loaded, folder.file(name), {.as_graph = name == "graph.json"});
      loaded = load_model(folder.file(name));
      // A graph of ops has its normalizations folded, and so rounds differently.
      check_all_close(loaded.predict_all(x), predicted, as_ops ? 1e-5 : 0);
    }
    if (!as_ops) check_all_close(loaded.get_weights(), model.get_weights(), 0);
    if (!name.ends_with(".json") && !as_ops) resumed.push_back(loaded);
  }

  // With the same state of the optimizer and of dropout, the next step is the same to the bit.
  model.train_on_batch(x, y);
  for (const Model& loaded : resumed) {
    loaded.train_on_batch(x, y);
    check_all_close(loaded.get_weights(), model.get_weights(), 0);
  }
}

}  // namespace

TEST_CASE("a random model is the same after trips through each format", "[io][property]") {
  check_random_model(GENERATE(range(0U, 12U)));
}

TEST_CASE("many more random models are the same after trips through each format", "[.][long]") {
  const unsigned first = 12 + 100 * Catch::rngSeed();
  check_random_model(GENERATE_COPY(range(first, first + 100)));
}

}  // namespace tinyml::testing
