// One small model of each kind that a Runner must serve, for the tests and the programs of this folder.
#pragma once
#include <string>
#include <vector>

#include "tinyml/layers/convolution.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/depthwise_convolution.hpp"
#include "tinyml/layers/embedding.hpp"
#include "tinyml/layers/flatten.hpp"
#include "tinyml/layers/multi_head_attention.hpp"
#include "tinyml/layers/normalization.hpp"
#include "tinyml/layers/pooling.hpp"
#include "tinyml/layers/recurrent.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml::testing {

struct SampleModel {
  std::string name;
  Model model;
  Shape input;
  bool streams = false;
  int calls = 100'000;
};

inline Model sample_dense_model() {
  return Sequential(Input({.shape = {100}}), layers::Dense({.units = 200, .activation = Activation::relu}),
                    layers::Dense({.units = 1}));
}

/// Its batch is too large for the cache, so it runs in tiles, and its convolutions in a chain.
inline const Shape sample_tiled_input{6, 96, 96, 8};
inline Model sample_tiled_model() {
  return Sequential(Input({.shape = {96, 96, 8}}),
                    layers::Conv2D({.filters = 48, .kernel_size = 1, .activation = Activation::relu, .name = "expand"}),
                    layers::DepthwiseConv2D({.kernel_size = 3, .padding = Padding::same, .name = "filter"}),
                    layers::Conv2D({.filters = 16, .kernel_size = 1, .name = "project"}),
                    layers::MaxPooling2D({.name = "pool"}));
}

inline std::vector<SampleModel> sample_models() {
  const Sequential convolutional(
      Input({.shape = {12, 12, 3}}), layers::Conv2D({.filters = 8, .kernel_size = 3, .activation = Activation::relu}),
      layers::MaxPooling2D(), layers::Conv2D({.filters = 8, .kernel_size = 3, .padding = Padding::same}),
      layers::Flatten(), layers::Dense({.units = 10, .activation = Activation::softmax}));
  const Sequential recurrent(Input({.shape = {open_dim, 4}}),
                             layers::Conv1D({.filters = 8, .kernel_size = 3, .padding = Padding::causal}),
                             layers::LSTM({.units = 16, .return_sequences = true}), layers::Dense({.units = 1}));
  // No fused kernel has this activation, so the cell runs in a loop.
  const Sequential looped(Input({.shape = {open_dim, 4}}), layers::GRU({.units = 8, .activation = Activation::elu}));

  const Tensor ids = Input({.shape = {8}, .dtype = DType::int32});
  const Tensor tokens = layers::Embedding({.input_dim = 50, .output_dim = 16})(ids);
  const Tensor attended = layers::MultiHeadAttention({.num_heads = 2, .key_dim = 8})({tokens, tokens});
  const Model attention(ids, layers::Dense({.units = 4})(layers::LayerNormalization()(tokens + attended)));
  return {{"dense", sample_dense_model(), {1, 100}},
          {"convolutional", convolutional, {1, 12, 12, 3}},
          {"recurrent", recurrent, {1, 8, 4}, true},
          {"looped", looped, {1, 4, 4}, true},
          {"attention", attention, {1, 8}}};
}

}  // namespace tinyml::testing
