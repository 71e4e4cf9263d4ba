// TensorFlow's products, convolutions, pools, normalization and resizing, with the fused forms.
#include <algorithm>

#include "io/tfjs/graph/graph_rules.hpp"
#include "layers/corner_sampling.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

constexpr std::string_view tf_window_attributes =
    "strides dilations ksize padding explicit_paddings data_format fused_ops epsilon leakyrelu_alpha";

bool has_channels_first(const NodeCall& call) { return call.text("data_format", "NHWC").starts_with("NC"); }

Tensor images_of(const NodeCall& call, std::size_t input = 0) {
  return has_channels_first(call) ? call.value(input).channels_last() : call.tensor(input);
}

Value in_format_of(const NodeCall& call, const Tensor& images) {
  return has_channels_first(call) ? Value::from_channels_last(images) : Value(images);
}

// A list with an entry for every axis, without those of the batch and the channels.
Sizes spatial_part(const NodeCall& call, const Integers& sizes) {
  if (sizes.empty()) return 1;
  const Shape all = to_shape(sizes);
  return Sizes(has_channels_first(call) ? all.slice(2) : all.slice(1, -1));
}

Sizes spatial_attribute(const NodeCall& call, std::string_view name) { return spatial_part(call, call.integers(name)); }

// It pads `x` itself if the amounts are explicit.
Padding tf_padding(const NodeCall& call, Tensor& x) {
  const std::string padding = call.choice("padding", {"VALID", "SAME", "EXPLICIT"});
  if (padding != "EXPLICIT") return padding == "SAME" ? Padding::same : Padding::valid;
  const Integers amounts = call.integers("explicit_paddings");
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  for (std::size_t axis = 1, from = has_channels_first(call) ? 4 : 2; axis + 1 < widths.size(); ++axis, from += 2) {
    widths[axis] = {amounts.at(from), amounts.at(from + 1)};
  }
  x = pad(x, widths);
  return Padding::valid;
}

Tensor tf_prelu(const Tensor& x, const Tensor& slope) { return where(x > 0, x, x * slope); }

// What a fused op does after its product. The operands follow the first two inputs.
Tensor with_fused_ops(const NodeCall& call, Tensor y) {
  if (!call.has("fused_ops")) return y;
  std::size_t next = 2;
  for (const Config& each : call.node.attributes.at("fused_ops").as_list()) {
    const std::string& op = each.as_string();
    if (op == "BiasAdd" || op == "Add") {
      y += call.tensor(next++);
    } else if (op == "Prelu") {
      y = tf_prelu(y, call.tensor(next++));
    } else if (op == "Relu" || op == "Relu6") {
      y = op == "Relu" ? relu(y) : relu6(y);
    } else if (op == "Elu" || op == "LeakyRelu") {
      y = op == "Elu" ? elu(y) : leaky_relu(y, call.real("leakyrelu_alpha", 0.2));
    } else if (op == "Sigmoid" || op == "Tanh") {
      y = op == "Tanh" ? tanh(y) : sigmoid(y);
    } else if (op == "GeluExact" || op == "GeluApproximate") {
      y = gelu(y, op == "GeluApproximate");
    } else if (op != "NoOp") {
      throw ValueError("the fused op {} is not supported", op);
    }
  }
  return y;
}

Values tf_conv(const NodeCall& call) {
  Tensor x = images_of(call);
  const Tensor filter = call.tensor(1);
  const Padding padding = tf_padding(call, x);
  const Sizes strides = spatial_attribute(call, "strides");
  const Sizes dilations = spatial_attribute(call, "dilations");
  const std::int64_t groups = std::max<std::int64_t>(x.dim(-1) / std::max<std::int64_t>(filter.dim(-2), 1), 1);
  const bool depthwise = call.node.type.find("Depthwise") != std::string::npos;
  const Tensor y = depthwise ? depthwise_conv(x, filter, {strides, padding, dilations})
                             : conv(x, filter, {strides, padding, dilations, groups});
  return in_format_of(call, with_fused_ops(call, y));
}

// Several sizes of input give one size of output, so the wanted one is cut from the whole transposed convolution.
Values tf_conv_transpose(const NodeCall& call) {
  const Sizes wanted = spatial_part(call, call.integers(0));
  const bool same = call.choice("padding", {"VALID", "SAME"}) == "SAME";
  Tensor y = conv_transpose(images_of(call, 2), call.tensor(1),
                            {.strides = spatial_attribute(call, "strides"),
                             .output_padding = 0,
                             .dilation_rate = spatial_attribute(call, "dilations")});
  for (int axis = 1; axis + 1 < y.rank(); ++axis) {
    const std::int64_t size = wanted.at(axis - 1);
    const std::int64_t excess = y.dim(axis) - size;
    if (excess > 0) y = slice(y, axis, {same ? excess / 2 : 0, (same ? excess / 2 : 0) + size});
    if (excess >= 0) continue;
    std::vector<PadWidth> widths(static_cast<std::size_t>(y.rank()));
    widths[static_cast<std::size_t>(axis)].after = -excess;
    y = pad(y, widths);
  }
  return in_format_of(call, y);
}

Values tf_pool(const NodeCall& call) {
  const Padding padding = call.choice("padding", {"VALID", "SAME"}) == "SAME" ? Padding::same : Padding::valid;
  const PoolOptions options{spatial_attribute(call, "ksize"), spatial_attribute(call, "strides"), padding};
  const Tensor x = images_of(call);
  return in_format_of(call, call.node.type.starts_with("Max") ? max_pool(x, options) : average_pool(x, options));
}

Values tf_matmul(const NodeCall& call) {
  const auto side = [&](std::size_t input, std::string_view transposed, std::string_view adjoint) {
    return call.flag(transposed) || call.flag(adjoint) ? swapaxes(call.tensor(input), -1, -2) : call.tensor(input);
  };
  return with_fused_ops(call, matmul(side(0, "transpose_a", "adj_x"), side(1, "transpose_b", "adj_y")));
}

Values tf_einsum(const NodeCall& call) {
  const Tensors operands = call.tensors();
  return einsum(call.text("equation"), operands);
}

Values tf_batch_norm(const NodeCall& call) {
  const Tensor x = images_of(call);
  const BatchNormOptions options{.epsilon = call.real("epsilon", 1e-4)};
  // Instance normalization is written as training, with no moving statistics.
  if (call.value(3).stored().size() == 0)
    return in_format_of(call, batch_norm_training(x, call.tensor(1), call.tensor(2), options).output);
  return in_format_of(call, batch_norm(x, call.tensor(1), call.tensor(2), call.tensor(3), call.tensor(4), options));
}

Values tf_resize(const NodeCall& call) {
  const Shape size = to_shape(call.integers(1));
  const bool nearest = call.node.type == "ResizeNearestNeighbor";
  const Tensor x = cast(call.tensor(), DType::float32);
  if (call.flag("half_pixel_centers"))
    return resize(x, size, {nearest ? Interpolation::nearest : Interpolation::bilinear});
  return resize_from_corner(x, size, {call.flag("align_corners"), nearest, DType::float32});
}

Values tf_lrn(const NodeCall& call) {
  const Tensor x = call.tensor();
  const std::int64_t radius = call.integer("depth_radius", 5);
  const Tensor squares = reshape(square(x), {-1, x.dim(-1), 1});
  const Tensor sums = conv(squares, ones({2 * std::min(radius, x.dim(-1)) + 1, 1, 1}), {.padding = Padding::same});
  return x * power(reshape(sums, x.shape()) * call.real("alpha", 1) + call.real("bias", 1), -call.real("beta", 0.5));
}

}  // namespace

OpRules network_rules() {
  constexpr std::string_view product = "transpose_a transpose_b adj_x adj_y fused_ops leakyrelu_alpha";
  const OpRules rules{
      {"Conv2D", tf_conv, tf_window_attributes},
      {"Conv3D", tf_conv, tf_window_attributes},
      {"_FusedConv2D", tf_conv, tf_window_attributes},
      {"DepthwiseConv2dNative", tf_conv, tf_window_attributes},
      {"FusedDepthwiseConv2dNative", tf_conv, tf_window_attributes},
      {"Conv2DBackpropInput", tf_conv_transpose, tf_window_attributes, "v"},
      {"MaxPool", tf_pool, tf_window_attributes},
      {"AvgPool", tf_pool, tf_window_attributes},
      {"MaxPool3D", tf_pool, tf_window_attributes},
      {"AvgPool3D", tf_pool, tf_window_attributes},
      {"MatMul", tf_matmul, product},
      {"_FusedMatMul", tf_matmul, product},
      {"BatchMatMul", tf_matmul, product},
      {"BatchMatMulV2", tf_matmul, product},
      {"Einsum", tf_einsum, "equation"},
      {"BiasAdd", [](Call c) -> Values { return in_format_of(c, images_of(c) + c.tensor(1)); }, "data_format"},
      {"Prelu", [](Call c) -> Values { return tf_prelu(c.tensor(0), c.tensor(1)); }},
      {"FusedBatchNorm", tf_batch_norm, "epsilon data_format", "...ff"},
      {"FusedBatchNormV2", tf_batch_norm, "epsilon data_format", "...ff"},
      {"FusedBatchNormV3", tf_batch_norm, "epsilon data_format", "...ff"},
      {"LRN", tf_lrn, "depth_radius bias alpha beta"},
      {"ResizeBilinear", tf_resize, "align_corners half_pixel_centers", ".v"},
      {"ResizeNearestNeighbor", tf_resize, "align_corners half_pixel_centers", ".v"},
  };
  return keeping_sizes_open(rules, "Conv2DBackpropInput LRN ResizeBilinear ResizeNearestNeighbor");
}

}  // namespace tinyml::detail::tfjs
