// Keras's numbers for these layers are in the conformance cases.
#include <catch2/catch.hpp>

#include "check_layer.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

using layers::AttentionCall;

TEST_CASE("attention layers pass the check of every layer", "[layers]") {
  const Shapes cross{{open_dim, 4, 5}, {open_dim, open_dim, 3}, {open_dim, open_dim, 5}};
  const Shapes refused{{2, 4, 6}, {2, 7, 3}, {2, 7, 5}};
  check_layer(
      layers::MultiHeadAttention({.num_heads = 2, .key_dim = 3, .value_dim = 4, .dropout = 0.3, .use_gate = true}),
      {cross, {open_dim, 4, 5}, refused});
  check_layer(
      layers::GroupQueryAttention({.head_dim = 3, .num_query_heads = 4, .num_key_value_heads = 2, .sliding_window = 2}),
      {cross, {open_dim, 4, 5}, refused});
  check_layer(layers::Attention({.use_scale = true, .dropout = 0.3}), {cross, {open_dim, 4, 3}, refused});
  check_layer(layers::Attention({.score_mode = layers::ScoreMode::concat, .causal = true}),
              {cross, {open_dim, 4, 3}, refused});
  check_layer(layers::AdditiveAttention({.dropout = 0.3}), {cross, {open_dim, 4, 3}, refused});
  const Shape image{open_dim, open_dim, 4, 5};
  check_layer(
      layers::MultiHeadAttention({.num_heads = 2, .key_dim = 3, .output_shape = Shape{2, 3}, .attention_axes = 1}),
      {{image, image}, {open_dim, open_dim, 4, 2, 3}});
}

TEST_CASE("attention layers ignore padding and, if causal, what comes later", "[layers]") {
  const Tensor x = uniform_data({2, 6, 4});
  const Tensor start = slice(x, 1, {0, 4});
  const Tensor padded = with_mask(x, broadcast_to(arange(6) < 4, {2, 6}));
  for (const LayerHandle& layer : std::vector<LayerHandle>{
           layers::MultiHeadAttention({.num_heads = 2, .key_dim = 3}),
           layers::GroupQueryAttention({.head_dim = 3, .num_query_heads = 2, .num_key_value_heads = 1}),
           layers::Attention(), layers::AdditiveAttention()}) {
    INFO(layer->class_name());
    const Tensor y = layer({padded, padded});
    CHECK_THAT(slice(y, 1, {0, 4}), AllClose(layer({start, start})));
    CHECK_THAT(mask_of(y), AllClose(mask_of(padded)));

    const AttentionCall causal{.use_causal_mask = true};
    CHECK_THAT(slice(layer({x, x}, causal), 1, {0, 4}), AllClose(layer({start, start}, causal)));
    const Tensors scored =
        layer.call_all({x, padded}, AttentionCall{.return_attention_scores = true, .use_causal_mask = true});
    CHECK_THAT(scored.at(0), AllClose(layer({x, padded}, causal)));
    CHECK_THAT(sum(tril(slice(scored.at(1), -1, {0, 4})), -1), AllClose(ones(scored[1].shape().slice(0, -1))));
  }
}

TEST_CASE("an attention mask reaches each axis that is attended over", "[layers]") {
  const layers::MultiHeadAttention layer({.num_heads = 2, .key_dim = 3, .use_bias = false});
  const Tensor x = uniform_data({1, 2, 3, 4});
  const Tensor itself = reshape(eye(6, 6), {1, 2, 3, 2, 3});
  const Tensor y = layer({x, x}, AttentionCall{.attention_mask = itself});
  CHECK_THAT(y, AllClose(layer->output_dense()(layer->value_dense()(x))));
}

TEST_CASE("attention layers name what is wrong", "[layers]") {
  const Tensor x = zeros({2, 3, 4});
  const layers::MultiHeadAttention layer({.num_heads = 2, .key_dim = 3, .name = "heads"});
  CHECK_ERROR(layer(x), ValueError, "heads", "{query, value}");
  CHECK_ERROR(layer({x, x, zeros({2, 5, 4})}), ShapeError, "heads", "[2, 5, 4]");
  CHECK_ERROR(layer({x, x}, AttentionCall{.attention_mask = ones({2, 3, 5})}), ShapeError, "heads", "mask");
  CHECK_ERROR(layers::MultiHeadAttention({.key_dim = 3}), ValueError, "num_heads");
  CHECK_ERROR(layers::GroupQueryAttention({.head_dim = 3, .num_query_heads = 3, .num_key_value_heads = 2}), ValueError,
              "divisor");
  CHECK_ERROR(layers::Attention()({x, x}, AttentionCall{.attention_mask = x}), ValueError, "attention_mask");
}

}  // namespace
}  // namespace tinyml::testing
