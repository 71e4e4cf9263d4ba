// Suite `peers`: the workloads on which other libraries are timed too. They must stay the same as those of
// tests/peers/keras_peers.py.
#include <functional>
#include <string>

#include "suites/suites.hpp"
#include "tinyml/tinyml.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::cli {
namespace {

using MakeModel = std::function<Model()>;

constexpr std::int64_t peers_batch_size = 128;

LayerHandle relu_dense(std::int64_t units) { return layers::Dense({.units = units, .activation = Activation::relu}); }
LayerHandle ten_classes() { return layers::Dense({.units = 10, .activation = Activation::softmax}); }
LayerHandle max_pool() { return layers::MaxPooling2D({.pool_size = {2, 2}}); }

LayerHandle relu_conv(std::int64_t filters) {
  return layers::Conv2D({.filters = filters, .kernel_size = {3, 3}, .activation = Activation::relu});
}

Model compiled(const Model& model, const char* optimizer, const char* loss) {
  model.compile({.optimizer = optimizer, .loss = loss});
  return model;
}

MakeModel one_layer(const Shape& input, const std::function<LayerHandle()>& make_layer) {
  return [=] { return Sequential(Input({.shape = input}), make_layer()); };
}

Model dense_tiny() {
  return compiled(Sequential(Input({.shape = {100}}), relu_dense(200), layers::Dense({.units = 1})), "sgd", "mse");
}

Model dense_large() {
  const Sequential model(Input({.shape = {100}}), relu_dense(4000), relu_dense(1000), relu_dense(500),
                         layers::Dense({.units = 1}));
  return compiled(model, "sgd", "mse");
}

Model convolutional(std::int64_t filters) {
  const Sequential model(Input({.shape = {28, 28, 1}}), relu_conv(filters), relu_conv(filters), max_pool(),
                         layers::Flatten(), relu_dense(128), ten_classes());
  return compiled(model, "sgd", "categorical_crossentropy");
}

class TokensAndPositions final : public Layer {
 public:
  TokensAndPositions() : Layer("tokens_and_positions") {}

 private:
  Tensor call(const Tensor& ids, const CallContext& /*context*/) const override {
    return tokens_(ids) + positions_(arange(ids.dim(1)));
  }

  layers::Embedding tokens_ = track("tokens", layers::Embedding({.input_dim = 20000, .output_dim = 32}));
  layers::Embedding positions_ = track("positions", layers::Embedding({.input_dim = 200, .output_dim = 32}));
};

Model transformer() {
  const auto dropped = [](const Tensor& x) { return layers::Dropout({.rate = 0.1})(x); };
  const auto normalized = [](const Tensor& x) { return layers::LayerNormalization({.epsilon = 1e-6})(x); };
  const Tensor ids = Input({.shape = {200}, .dtype = DType::int32});
  Tensor x = make<TokensAndPositions>()(ids);
  x = normalized(x + dropped(layers::MultiHeadAttention({.num_heads = 2, .key_dim = 16})({x, x})));
  x = normalized(x + dropped(layers::Dense({.units = 32})(relu_dense(32)(x))));
  x = dropped(relu_dense(20)(dropped(layers::GlobalAveragePooling1D()(x))));
  return compiled(Model(ids, layers::Dense({.units = 1, .activation = Activation::sigmoid})(x)), "adam",
                  "binary_crossentropy");
}

MakeModel mobilenet(double alpha) {
  return [alpha] { return zoo::MobileNetV2({.alpha = alpha}); };
}

Tensor uniform_batch(const TensorSpec& spec, std::int64_t batch_size) {
  constexpr std::int64_t vocabulary = 20000;
  if (is_integer(spec.dtype)) return random::integers(spec.shape.with(0, batch_size), 0, vocabulary);
  return random::uniform(spec.shape.with(0, batch_size));
}

void time_forward_pass(const ModelTiming& timing, const MakeModel& make, std::int64_t batch_size) {
  set_seed(0);
  const Model model = make();
  timing.forward_pass(model, {uniform_batch(model.input_specs()[0], batch_size)}, batch_size);
}

void time_training_step(const ModelTiming& timing, const MakeModel& make) {
  set_seed(0);
  const Model model = make();
  const Tensor x = uniform_batch(model.input_specs()[0], peers_batch_size);
  Tensor y = uniform_batch(model.output_specs()[0], peers_batch_size);
  if (y.dim(1) > 1) y = y / sum(y, 1, {.keepdims = true});
  timing.training_step(model, {x}, {y}, peers_batch_size);
}

}  // namespace

Model peers_bidirectional_lstm() {
  const Sequential model(Input({.shape = {200}, .dtype = DType::int32}),
                         layers::Embedding({.input_dim = 20000, .output_dim = 128}),
                         layers::Bidirectional({layers::LSTM({.units = 64, .return_sequences = true})}),
                         layers::Bidirectional({layers::LSTM({.units = 64})}),
                         layers::Dense({.units = 1, .activation = Activation::sigmoid}));
  return compiled(model, "adam", "binary_crossentropy");
}

Model peers_mnist_conv() {
  const Sequential model(Input({.shape = {28, 28, 1}}), relu_conv(32), max_pool(), relu_conv(64), max_pool(),
                         layers::Flatten(), layers::Dropout({.rate = 0.5}), ten_classes());
  return compiled(model, "adam", "categorical_crossentropy");
}

void add_peers_suite(bench::Suite& suite, const ModelMeasures& measures) {
  const auto forward_pass = [&measures](const MakeModel& make, std::int64_t batch_size) {
    return [&measures, make, batch_size](bench::State& state) {
      time_forward_pass(ModelTiming(state, measures), make, batch_size);
    };
  };
  const auto training_step = [&measures](const MakeModel& make) {
    return [&measures, make](bench::State& state) { time_training_step(ModelTiming(state, measures), make); };
  };
  const auto add_both = [&](const std::string& name, const MakeModel& make) {
    suite.add("peers/" + name + "/train", training_step(make));
    suite.add("peers/" + name + "/predict", forward_pass(make, peers_batch_size));
  };
  add_both("dense-tiny", dense_tiny);
  add_both("dense-large", dense_large);
  for (const std::int64_t filters : {1, 8, 26, 32}) {
    add_both(fmt::format("convolutional-{}filters", filters), [filters] { return convolutional(filters); });
  }
  const MakeModel lstm = one_layer({20, 20}, [] { return layers::LSTM({.units = 20}); });
  suite.add("peers/rnn-SimpleRNN/predict",
            forward_pass(one_layer({20, 20}, [] { return layers::SimpleRNN({.units = 20}); }), peers_batch_size));
  suite.add("peers/rnn-GRU/predict",
            forward_pass(one_layer({20, 20}, [] { return layers::GRU({.units = 20}); }), peers_batch_size));
  suite.add("peers/rnn-LSTM/predict", forward_pass(lstm, peers_batch_size));
  suite.add("peers/rnn-LSTM/latency", forward_pass(lstm, 1));
  const auto wide_rnn = [] { return layers::SimpleRNN({.units = 256, .return_sequences = true}); };
  suite.add("peers/sequence-rnn_32_64/predict", forward_pass(one_layer({64, 50}, wide_rnn), 32));
  suite.add("peers/sequence-rnn_128_128/predict", forward_pass(one_layer({128, 50}, wide_rnn), 128));
  suite.add("peers/bidirectional_lstm/train", training_step(peers_bidirectional_lstm));
  suite.add("peers/mobilenet_v2_025/predict", forward_pass(mobilenet(0.25), 8));
  suite.add("peers/mobilenet_v2_100/predict", forward_pass(mobilenet(1), 8));
  suite.add("peers/mnist_conv/train", training_step(peers_mnist_conv));
  suite.add("peers/transformer/train", training_step(transformer));
  suite.add("peers/dense-tiny/latency", forward_pass(dense_tiny, 1));
  suite.add("peers/mobilenet_v2_100/latency", forward_pass(mobilenet(1), 1));
}

}  // namespace tinyml::cli
