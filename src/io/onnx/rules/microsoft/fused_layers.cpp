// The activations, normalizations and products that ONNX Runtime's optimizer fuses. They come apart here, and the
// graph's own passes fuse them again.
#include <algorithm>

#include "io/onnx/rules/rules.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

Values lower_biased_gelu(const NodeCall& call) {
  const bool approximate = call.node.type.ends_with("FastGelu");
  if (!call.has(1)) return call.value().like(gelu(call.value().stored(), approximate));
  return gelu(call.tensor() + call.tensor(1), approximate);
}

Values lower_quick_gelu(const NodeCall& call) {
  const Tensor& x = call.value().stored();
  const double alpha = call.real("alpha", 1.702);
  return call.value().like(alpha == 1 ? silu(x) : x * sigmoid(x * alpha));
}

Tensor inverse_root_mean_square(const Tensor& x, const Axes& axes, double epsilon) {
  return rsqrt(mean(square(x), axes, {.keepdims = true}) + epsilon);
}

Values lower_simplified_layer_normalization(const NodeCall& call) {
  const Tensor x = call.tensor();
  const int first = normalize_axis(call.node.type, call.integer("axis", -1), x.rank());
  const Axes axes = axis_range(first, x.rank());
  const double epsilon = call.real("epsilon", 1e-5);
  const Tensor scale = call.tensor(1);
  Values results = scale.shape() == x.shape().slice(first) ? rms_norm(x, scale, {axes, epsilon})
                                                           : rms_norm(x, Tensor(), {axes, epsilon}) * scale;
  if (call.wants(1)) results.emplace_back(inverse_root_mean_square(x, axes, epsilon));
  return results;
}

/// The outputs are the result, the mean, the inverse deviation, and the sum that was normalized.
Values lower_skip_normalization(const NodeCall& call) {
  const bool centres = !call.node.type.ends_with("SimplifiedLayerNormalization");
  const std::size_t bias = centres ? 4 : 3;
  const double epsilon = call.real("epsilon", 1e-12);
  Tensor x = call.tensor() + call.tensor(1);
  if (call.has(bias)) x += call.tensor(bias);
  const Tensor y = centres ? layer_norm(x, call.tensor(2), call.optional(3), {-1, epsilon})
                           : rms_norm(x, call.tensor(2), {-1, epsilon});
  if (!call.wants(1) && !call.wants(2)) return {y, Value(), Value(), x};
  const Tensor centre =
      centres ? mean(x, -1, {.keepdims = true}) : sized_broadcast(zeros({}, x.dtype()), x.shape().with(-1, 1));
  return {y, centre, inverse_root_mean_square(x - centre, -1, epsilon), x};
}

/// The outputs are the result, the number of tokens that the mask keeps, and the sum of the embeddings.
Values lower_embed_layer_normalization(const NodeCall& call) {
  const Tensor ids = call.tensor();
  if (ids.rank() != 2) throw ShapeError("expected ids [batch, steps], got {}", ids.shape());
  if (call.has(1) != call.has(4)) throw ValueError("segment_ids and segment_embedding must be given together");
  Tensor x = embedding(call.tensor(2), ids) +
             embedding(call.tensor(3), call.has(8) ? call.tensor(8) : sized_range(ids.dim(1)));
  if (call.has(1)) x += embedding(call.tensor(4), call.tensor(1));
  const Tensor y = layer_norm(x, call.tensor(5), call.tensor(6), {-1, call.real("epsilon", 1e-12)});
  return {Value(y), call.has(7) ? sum(call.tensor(7) == 1, 1) : sized_broadcast(zeros({}, DType::int32), {ids.dim(0)}),
          x};
}

Values lower_fused_matmul(const NodeCall& call) {
  const auto operand = [&](std::size_t input, std::string_view moves_rows, std::string_view transposes) {
    const int rank = call.value(input).rank();
    Axes order = all_axes(rank);
    if (rank > 2 && call.flag(moves_rows)) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (rank > 1 && call.flag(transposes)) std::swap(order[rank - 2], order[rank - 1]);
    return call.value(input).transposed(order).tensor();
  };
  const Tensor product = matmul(operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB"));
  return call.real("alpha", 1) == 1 ? product : product * call.real("alpha");
}

Tensor fused_activation(const NodeCall& call, const Tensor& x, const std::vector<double>& numbers) {
  if (!call.has("activation")) return x;
  const std::string kind = call.choice("activation", {"Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid"});
  if (kind == "Relu") return relu(x);
  if (kind == "Tanh") return tanh(x);
  if (kind == "Sigmoid") return sigmoid(x);
  if (kind == "LeakyRelu") return leaky_relu(x, numbers.at(0));
  if (kind == "HardSigmoid") return clip(x * numbers.at(0) + numbers.at(1), 0, 1);
  return numbers == std::vector<double>{0, 6} ? relu6(x) : clip(x, numbers.at(0), numbers.at(1));
}

Values lower_fused_conv(const NodeCall& call) {
  Value y = find_rule("Conv")->lower(call).front();
  if (call.has(3)) y = broadcasting(Values{y, call.value(3)}, [](const Tensors& x) { return x[0] + x[1]; });
  return y.like(fused_activation(call, y.stored(), call.reals("activation_params")));
}

Values lower_fused_gemm(const NodeCall& call) {
  const Value y = find_rule("Gemm")->lower(call).front();
  const bool is_hard = call.has("activation") && call.node.attributes.at("activation") == "HardSigmoid";
  const std::vector<double> numbers{call.real("activation_alpha", is_hard ? 0.2 : 0.01),
                                    call.real("activation_beta", 0.5)};
  return y.like(fused_activation(call, y.stored(), numbers));
}

}  // namespace

OpRules microsoft_layer_rules() {
  const OpRules rules{
      {"SimplifiedLayerNormalization", lower_simplified_layer_normalization, "axis epsilon stash_type"},
      {"com.microsoft.BiasGelu", lower_biased_gelu},
      {"com.microsoft.EmbedLayerNormalization", lower_embed_layer_normalization, "epsilon mask_index_type"},
      {"com.microsoft.FastGelu", lower_biased_gelu},
      {"com.microsoft.FusedConv", lower_fused_conv,
       "activation activation_params auto_pad dilations group kernel_shape pads strides"},
      {"com.microsoft.FusedGemm", lower_fused_gemm,
       "activation activation_alpha activation_beta alpha beta transA transB"},
      {"com.microsoft.FusedMatMul", lower_fused_matmul, "alpha transA transB transBatchA transBatchB"},
      {"com.microsoft.Gelu", lower_biased_gelu},
      {"com.microsoft.QuickGelu", lower_quick_gelu, "alpha"},
      {"com.microsoft.SkipLayerNormalization", lower_skip_normalization, "epsilon"},
      {"com.microsoft.SkipSimplifiedLayerNormalization", lower_skip_normalization, "epsilon"},
  };
  return keeping_sizes_open(rules);
}

}  // namespace tinyml::detail::onnx
