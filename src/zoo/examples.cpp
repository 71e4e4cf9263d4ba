// The small models of the benchmark suites. docs/zoo.md describes them.
#include "tinyml/core/creation.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"
#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

constexpr std::int64_t imdb_words = 20000;
constexpr std::int64_t imdb_length = 200;

layers::Dense dense_layer(std::int64_t units, Activation activation = Activation::linear) {
  return layers::Dense({.units = units, .activation = activation});
}
LayerHandle dropout_layer(double rate) { return layers::Dropout({.rate = rate}); }
LayerHandle activation_layer(Activation activation) { return layers::Activation({.activation = activation}); }
LayerHandle relu_conv_layer(std::int64_t filters) {
  return layers::Conv2D({.filters = filters, .kernel_size = 3, .activation = Activation::relu});
}
LayerHandle imdb_embedding(std::int64_t width) {
  return layers::Embedding({.input_dim = imdb_words, .output_dim = width});
}
Tensor token_input(std::int64_t length) { return Input({.shape = {length}, .dtype = DType::int32}); }

Model stacked(const char* name, const Tensor& input, std::vector<LayerHandle> stack) {
  return Sequential(SequentialOptions{.layers = std::move(stack), .input = input, .name = name});
}

/// Keeps the negative part of the centred input beside the positive one, and mixes the two.
class Antirectifier final : public Layer {
 public:
  Antirectifier() : Layer("antirectifier") {}

 private:
  void build(const Shape& input) override {
    const std::int64_t width = require_axis(input, -1);
    kernel_ = add_weight("kernel", {2 * width, width}, initializers::HeNormal{});
  }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const Tensor centred = x - mean(x, -1, {.keepdims = true});
    return matmul(concatenate({relu(centred), relu(-centred)}, -1), kernel_);
  }

  Variable kernel_;
};

class TokenAndPositionEmbedding final : public Layer {
 public:
  TokenAndPositionEmbedding() : Layer("token_and_position_embedding") {}

 private:
  Tensor call(const Tensor& ids, const CallContext& /*context*/) const override {
    return tokens_(ids) + positions_(arange(ids.dim(-1)));
  }

  LayerHandle tokens_ = track("token_emb", imdb_embedding(32));
  LayerHandle positions_ = track("pos_emb", layers::Embedding({.input_dim = imdb_length, .output_dim = 32}));
};

class TransformerBlock final : public Layer {
 public:
  TransformerBlock() : Layer("transformer_block") {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const auto heads = [&](const LayerHandle& projection) { return unflatten(projection(x), -1, {2, 16}); };
    const Tensor attended = combine_(flatten(dot_product_attention(heads(query_), heads(key_), heads(value_)), -2));
    const Tensor y = first_norm_(x + first_dropout_(attended));
    return second_norm_(y + second_dropout_(output_(hidden_(y))));
  }

  LayerHandle query_ = track("query_dense", dense_layer(32));
  LayerHandle key_ = track("key_dense", dense_layer(32));
  LayerHandle value_ = track("value_dense", dense_layer(32));
  LayerHandle combine_ = track("combine_heads", dense_layer(32));
  LayerHandle hidden_ = track("hidden", dense_layer(32, Activation::relu));
  LayerHandle output_ = track("projection", dense_layer(32));
  LayerHandle first_norm_ = track("layernorm1", layers::LayerNormalization({.epsilon = 1e-6}));
  LayerHandle second_norm_ = track("layernorm2", layers::LayerNormalization({.epsilon = 1e-6}));
  LayerHandle first_dropout_ = track("dropout1", dropout_layer(0.1));
  LayerHandle second_dropout_ = track("dropout2", dropout_layer(0.1));
};

template <typename L>
void register_unless_known(std::string_view name) {
  if (!is_layer_registered(name)) register_layer<L>(name);
}

Model antirectifier() {
  parts::register_example_layers();
  return stacked("antirectifier", Input({.shape = {784}}),
                 {dense_layer(256), tinyml::make<Antirectifier>(), dense_layer(256), tinyml::make<Antirectifier>(),
                  dropout_layer(0.5), dense_layer(10)});
}

Model bidirectional_lstm() {
  return stacked(
      "bidirectional_lstm", token_input(open_dim),
      {imdb_embedding(128), layers::Bidirectional({.layer = layers::LSTM({.units = 64, .return_sequences = true})}),
       layers::Bidirectional({.layer = layers::LSTM({.units = 64})}), dense_layer(1, Activation::sigmoid)});
}

Model cifar10_cnn() {
  std::vector<LayerHandle> stack;
  for (const std::int64_t filters : {32, 64}) {
    stack.insert(stack.end(),
                 {layers::Conv2D({.filters = filters, .kernel_size = 3, .padding = Padding::same}),
                  activation_layer(Activation::relu), layers::Conv2D({.filters = filters, .kernel_size = 3}),
                  activation_layer(Activation::relu), layers::MaxPooling2D(), dropout_layer(0.25)});
  }
  stack.insert(stack.end(), {layers::Flatten(), dense_layer(512), activation_layer(Activation::relu),
                             dropout_layer(0.5), dense_layer(10), activation_layer(Activation::softmax)});
  return stacked("cifar10_cnn", Input({.shape = {32, 32, 3}}), std::move(stack));
}

Model mnist_conv() {
  return stacked("mnist_conv", Input({.shape = {28, 28, 1}}),
                 {relu_conv_layer(32), layers::MaxPooling2D(), relu_conv_layer(64), layers::MaxPooling2D(),
                  layers::Flatten(), dropout_layer(0.5), dense_layer(10, Activation::softmax)});
}

Model mnist_hierarchical_rnn() {
  return stacked("mnist_hierarchical_rnn", Input({.shape = {28, 28, 1}}),
                 {layers::TimeDistributed({.layer = layers::LSTM({.units = 128})}), layers::LSTM({.units = 128}),
                  dense_layer(10, Activation::softmax)});
}

Model mnist_irnn() {
  const layers::SimpleRNN recurrent({.units = 100,
                                     .activation = Activation::relu,
                                     .kernel_initializer = initializers::RandomNormal{.stddev = 0.001},
                                     .recurrent_initializer = initializers::Identity{}});
  return stacked("mnist_irnn", Input({.shape = {784, 1}}),
                 {recurrent, dense_layer(10), activation_layer(Activation::softmax)});
}

Model reuters_mlp() {
  return stacked("reuters_mlp", Input({.shape = {1000}}),
                 {dense_layer(512), activation_layer(Activation::relu), dropout_layer(0.5), dense_layer(46),
                  activation_layer(Activation::softmax)});
}

Model text_classification_transformer() {
  parts::register_example_layers();
  return stacked(
      "text_classification_transformer", token_input(imdb_length),
      {tinyml::make<TokenAndPositionEmbedding>(), tinyml::make<TransformerBlock>(), layers::GlobalAveragePooling1D(),
       dropout_layer(0.1), dense_layer(20, Activation::relu), dropout_layer(0.1), dense_layer(2, Activation::softmax)});
}

Model mnist_mlp() {
  return stacked("mnist_mlp", Input({.shape = {784}}),
                 {dense_layer(512, Activation::relu), dropout_layer(0.2), dense_layer(512, Activation::relu),
                  dropout_layer(0.2), dense_layer(10, Activation::softmax)});
}

Model mnist_convnet() {
  return stacked(
      "mnist_convnet", Input({.shape = {28, 28, 1}}),
      {relu_conv_layer(32), relu_conv_layer(64), layers::MaxPooling2D(), dropout_layer(0.25), layers::Flatten(),
       dense_layer(128, Activation::relu), dropout_layer(0.5), dense_layer(10, Activation::softmax)});
}

Model imdb_lstm() {
  return stacked("imdb_lstm", token_input(100),
                 {imdb_embedding(128), layers::LSTM({.units = 128, .dropout = 0.2, .recurrent_dropout = 0.2}),
                  dense_layer(1, Activation::sigmoid)});
}

Model attention_model() {
  constexpr std::int64_t length = 30;
  constexpr std::int64_t decoder_units = 64;
  using initializers::VarianceScaling;
  const VarianceScaling kernels{.mode = VarianceScaling::Mode::fan_avg,
                                .distribution = VarianceScaling::Distribution::uniform};
  const Tensors inputs{Input({.shape = {length, 38}, .name = "input_1"}),
                       Input({.shape = {decoder_units}, .name = "s0"}),
                       Input({.shape = {decoder_units}, .name = "c0"})};
  const layers::LSTM encoder({.units = 32,
                              .recurrent_activation = Activation::hard_sigmoid_keras2,
                              .kernel_initializer = kernels,
                              .return_sequences = true});
  const layers::LSTM decoder({.units = decoder_units,
                              .recurrent_activation = Activation::hard_sigmoid_keras2,
                              .kernel_initializer = kernels,
                              .return_state = true});
  const Tensor encoded = layers::Bidirectional({.layer = encoder})(inputs[0]);

  const layers::RepeatVector repeated({.n = length});
  const layers::Concatenate join;
  // The softmax is over an axis of size 1, as in the model that this one is timed against.
  const std::vector<LayerHandle> scorer{dense_layer(10, Activation::tanh), dense_layer(1, Activation::relu),
                                        activation_layer(Activation::softmax)};
  const layers::Dot weigh({.axes = 1});
  const LayerHandle classify = dense_layer(11, Activation::softmax);
  Tensors state{inputs[1], inputs[2]};
  Tensors outputs;
  for (int step = 0; step < 10; ++step) {
    Tensor weights = join({encoded, repeated(state[0])});
    for (const LayerHandle& layer : scorer) weights = layer(weights);
    const Tensors next = decoder.call_all(weigh({weights, encoded}), {.tensors = {{"initial_state", state}}});
    state = {next[0], next[2]};
    outputs.push_back(classify(state[0]));
  }
  return {inputs, outputs, {.name = "attention"}};
}

}  // namespace

void parts::register_example_layers() {
  register_unless_known<Antirectifier>("ZooAntirectifier");
  register_unless_known<TokenAndPositionEmbedding>("ZooTokenAndPositionEmbedding");
  register_unless_known<TransformerBlock>("ZooTransformerBlock");
}

std::vector<parts::Entry> parts::example_entries() {
  return {{"antirectifier", antirectifier},
          {"bidirectional_lstm", bidirectional_lstm},
          {"cifar10_cnn", cifar10_cnn},
          {"mnist_conv", mnist_conv},
          {"mnist_hierarchical_rnn", mnist_hierarchical_rnn},
          {"mnist_irnn", mnist_irnn},
          {"reuters_mlp", reuters_mlp},
          {"text_classification_transformer", text_classification_transformer},
          {"mnist_mlp", mnist_mlp},
          {"mnist_convnet", mnist_convnet},
          {"imdb_lstm", imdb_lstm},
          {"attention", attention_model}};
}

}  // namespace tinyml::zoo
