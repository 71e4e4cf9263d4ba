#include "ops/products/convolution_op.hpp"

#include <algorithm>
#include <array>

#include "ops/axis_rules.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml::detail {
namespace {

/// The shape of a transposed convolution's result, by Keras's rule.
Shape transposed_shape(const Convolution& op, const Shape& x, const Shape& filter) {
  Shape shape = x.with(-1, filter.at(-2));
  for (int axis = 0; axis < op.strides.rank(); ++axis) {
    const std::int64_t stride = op.strides[axis];
    const std::int64_t span = (filter[axis] - 1) * op.dilation[axis] + 1;
    const bool valid = op.padding == Padding::valid;
    if (op.output_padding.empty()) {
      shape[axis + 1] = x[axis + 1] * stride + (valid ? std::max<std::int64_t>(span - stride, 0) : 0);
    } else {
      shape[axis + 1] = (x[axis + 1] - 1) * stride + (valid ? span : span % 2) + op.output_padding[axis];
    }
  }
  return shape;
}

Shape conv_output_shape(const ConvShape& shape, int spatial_axes) {
  Shape output{shape.batch};
  for (std::size_t axis = 3 - static_cast<std::size_t>(spatial_axes); axis < 3; ++axis)
    output.push_back(shape.axes[axis].output);
  output.push_back(shape.filters);
  return output;
}

}  // namespace

std::string_view Convolution::name() const {
  static constexpr std::array<std::array<std::string_view, 3>, 6> names{{
      {"Conv1D", "Conv1DBackpropInput", "Conv1DBackpropFilter"},
      {"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"},
      {"Conv3D", "Conv3DBackpropInput", "Conv3DBackpropFilter"},
      {"DepthwiseConv1D", "DepthwiseConv1DBackpropInput", "DepthwiseConv1DBackpropFilter"},
      {"DepthwiseConv2D", "DepthwiseConv2DBackpropInput", "DepthwiseConv2DBackpropFilter"},
      {"DepthwiseConv3D", "DepthwiseConv3DBackpropInput", "DepthwiseConv3DBackpropFilter"},
  }};
  return names[static_cast<std::size_t>(strides.rank()) + (depthwise ? 3 : 0) - 1][static_cast<std::size_t>(result)];
}

Config Convolution::attributes() const {
  Config config = Config::object({{"strides", strides}, {"padding", to_string(padding)}, {"dilation_rate", dilation}});
  if (!depthwise) config.set("groups", groups);
  if (!result_shape.empty()) config.set("result_shape", result_shape);
  if (!output_padding.empty()) config.set("output_padding", output_padding);
  if (!pad_before.empty()) config.set("pad_before", pad_before).set("pad_after", pad_after);
  return config;
}

ConvShape Convolution::geometry(const Shape& first, const Shape& second) const {
  const Shape& filter = result == Result::filter_gradient ? result_shape : second;
  const Shape x = result != Result::input_gradient ? first
                  : result_shape.empty()           ? transposed_shape(*this, first, filter)
                                                   : result_shape;
  const int spatial = strides.rank();
  ConvShape shape{.batch = first[0], .channels = x[spatial + 1], .filters = filter[spatial + 1], .groups = groups};
  if (depthwise) {
    shape.filters = filter[spatial];
    shape.groups = std::max<std::int64_t>(shape.filters, 1);
  }
  if (const std::int64_t expected = filter[spatial] * groups; shape.channels != expected) {
    throw ShapeError("{}: the filter {} takes {} channels, but the input {} has {}", name(), filter, expected, x,
                     shape.channels);
  }
  if (shape.filters % shape.groups != 0) {
    throw ShapeError("{}: {} filters do not divide into {} groups", name(), shape.filters, shape.groups);
  }
  for (int axis = 0; axis < spatial; ++axis) {
    const std::int64_t before = pad_before.empty() ? 0 : pad_before[axis];
    const std::int64_t padded = x[axis + 1] + before + (pad_after.empty() ? 0 : pad_after[axis]);
    const WindowPlacement placed = place_window(name(), padded, filter[axis], strides[axis], dilation[axis], padding);
    shape.axes[3 - static_cast<std::size_t>(spatial - axis)] = {
        x[axis + 1], placed.outputs, filter[axis], strides[axis], dilation[axis], before + placed.pad_before};
  }
  return shape;
}

TensorSpec Convolution::infer(SpecSpan inputs) const {
  const Shape& first = inputs[0].shape;
  const Shape& second = inputs[1].shape;
  const DType dtype = inputs[0].dtype;
  if (!is_floating(dtype)) throw TypeError("{}: expected a floating dtype, got {}", name(), inputs[0]);
  const Shape output = conv_output_shape(geometry(first, second), strides.rank());
  if (result == Result::output) return {dtype, output};
  if (!result_shape.empty()) return {dtype, result_shape};
  if (first.back() != output.back()) {
    throw ShapeError("conv_transpose: the filter {} takes {} channels, but the input {} has {}", second, output.back(),
                     first, first.back());
  }
  const Shape shape = transposed_shape(*this, first, second);
  if (first != output) {
    throw ShapeError("conv_transpose: output_padding {} asks for {}, which does not convolve back to the input {}",
                     Axes(output_padding), shape, first);
  }
  return {dtype, shape};
}

Cost Convolution::cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
  const ConvShape shape = geometry(inputs[0].shape, inputs[1].shape);
  return {2 * shape.batch * shape.output_pixels() * shape.filter_size()};
}

Tensors Convolution::vjp(const Backward& backward) const {
  // The result's gradient takes the result's place among the three tensors.
  const Tensor& x = result == Result::input_gradient ? backward.gradient() : backward.input(0);
  const Tensor& filter = result == Result::filter_gradient ? backward.gradient() : backward.input(1);
  const Tensor& y =
      result == Result::output ? backward.gradient() : backward.input(result == Result::input_gradient ? 0 : 1);
  const auto solve_for = [&](std::size_t input, Result wanted, TensorSpan others) {
    if (!backward.needs(input)) return Tensor();
    Convolution op = *this;
    op.result = wanted;
    op.result_shape = wanted == Result::output ? Shape{} : backward.input(input).shape();
    op.output_padding = {};
    return apply(op, others);
  };
  if (result == Result::input_gradient) {
    return {solve_for(0, Result::output, {x, filter}), solve_for(1, Result::filter_gradient, {x, y})};
  }
  return {solve_for(0, Result::input_gradient, {y, filter}), result == Result::output
                                                                 ? solve_for(1, Result::filter_gradient, {x, y})
                                                                 : solve_for(1, Result::output, {x, filter})};
}

AxisRules Convolution::axis_rules(SpecSpan inputs) const {
  if (result == Result::filter_gradient) return {{.input_axes = {0, 0}, .summed_outputs = {0}, .runs_in_parts = true}};
  AxisRules rules = in_parts({{.input_axes = {0, AxisRule::none}, .output_axes = {0}}});
  rules.front().holds_size = !result_shape.empty();
  const ConvShape shape = geometry(inputs[0].shape, inputs[1].shape);
  for (int axis = 1; axis <= strides.rank(); ++axis) {
    const ConvAxis& along = shape.axes[static_cast<std::size_t>(2 + axis - strides.rank())];
    if (result == Result::output) {
      rules.push_back(window_along(axis, {-along.pad_before, along.reach(1), along.stride}));
    } else {
      // Input j reaches the outputs from j * stride - pad_before on.
      const std::int64_t first = -((along.reach(1) - 1 - along.pad_before) / along.stride);
      const std::int64_t last = (along.stride - 1 + along.pad_before) / along.stride;
      rules.push_back(window_along(axis, {.first = first, .count = last - first + 1, .spread = along.stride}));
      rules.back().holds_size = !result_shape.empty();
    }
  }
  return rules;
}

}  // namespace tinyml::detail
