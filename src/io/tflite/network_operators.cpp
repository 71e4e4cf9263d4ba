// The products, convolutions, pools and resizing.
#include <algorithm>
#include <limits>

#include "core/sizes/open_sizes.hpp"
#include "io/op_graph/empty_tensors.hpp"
#include "io/tflite/operators.hpp"
#include "io/tflite/rounding.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {
namespace {

Padding padding_of(Call call) { return call.integer("padding") == 0 ? Padding::same : Padding::valid; }

/// The options such as "stride_h" and "stride_w", and "stride_d" if there is one. Without any, it is 1 for each axis.
Shape spatial_options(Call call, std::string_view stem) {
  Shape sizes;
  for (const char axis : std::string_view(call.has("stride_d") ? "dhw" : "hw"))
    sizes.push_back(call.positive(fmt::format("{}_{}", stem, axis), 1));
  return sizes;
}

Tensor with_bias(const Tensor& y, Call call, std::size_t input) {
  if (!call.has(input)) return y;
  if (call.value(input).stored().size() != y.dim(-1))
    throw ShapeError("expected a bias of {} values, got the shape {}", y.dim(-1), call.value(input).shape());
  return y + call.value(input).reshaped({y.dim(-1)}).tensor();
}

/// With dynamic range, each image has one scale.
Tensor images_at(Call call, std::size_t input, bool asymmetric = true) {
  const Tensor x = call.tensor(input);
  return has_dynamic_range(tensors_of(call.node), input, 1) ? in_dynamic_range(x, {1, 2, 3}, asymmetric) : x;
}

/// And each row of a product.
Tensor rows_of_product(Call call, const Tensor& x) {
  return has_dynamic_range(tensors_of(call.node), 0, 1) ? in_dynamic_range(x, -1, call.flag(asymmetric_option.name))
                                                        : x;
}

/// The weights are [units, features]. Unless its axes are kept, the input is cut into rows of that many features.
Values lite_fully_connected(Call call) {
  const Tensor weights = call.tensor(1);
  if (weights.rank() != 2) throw ShapeError("expected weights [units, features], got the shape {}", weights.shape());
  Value x = call.value();
  const std::int64_t features = weights.dim(1);
  if (!call.flag("keep_num_dims") && (x.rank() != 2 || x.dim(1) != features))
    x = x.reshaped({op_graph::inferred_size(x.shape(), {features}), features});
  return with_bias(matmul(rows_of_product(call, x.tensor()), transpose(weights)), call, 2);
}

Values lite_batch_matmul(Call call) {
  const auto side = [&](std::size_t input, std::string_view adjoint) {
    return call.flag(adjoint) ? swapaxes(call.tensor(input), -1, -2) : call.tensor(input);
  };
  return matmul(rows_of_product(call, side(0, "adj_x")), side(1, "adj_y"));
}

/// The filter is [filters, height, width, channels / groups].
Values lite_conv2d(Call call) {
  const Tensor filter = transpose(call.tensor(1), {1, 2, 3, 0});
  pin_size(call.value().dim(-1));
  const std::int64_t groups =
      std::max<std::int64_t>(call.value().dim(-1) / std::max<std::int64_t>(filter.dim(2), 1), 1);
  const StoredTensor* const quantized = tensors_of(call.node).quantized_input(1);
  const bool per_channel =
      quantized != nullptr && std::ranges::min(quantized->scales) != std::ranges::max(quantized->scales);
  const ConvOptions options{Sizes(spatial_options(call, "stride")), padding_of(call),
                            Sizes(spatial_options(call, "dilation")), groups};
  return with_bias(conv2d(images_at(call, 0, per_channel || groups > 1), filter, options), call, 2);
}

/// The filter is [1, height, width, channels * multiplier].
Values lite_depthwise_conv2d(Call call) {
  pin_size(call.value().dim(-1));
  const Tensor filter = unflatten(squeeze(call.tensor(1), 0), 2, {call.value().dim(-1), -1});
  const DepthwiseConvOptions options{Sizes(spatial_options(call, "stride")), padding_of(call),
                                     Sizes(spatial_options(call, "dilation"))};
  return with_bias(depthwise_conv(images_at(call, 0), filter, options), call, 2);
}

Values lite_conv3d(Call call) {
  const ConvOptions options{Sizes(spatial_options(call, "stride")), padding_of(call),
                            Sizes(spatial_options(call, "dilation"))};
  return with_bias(conv3d(call.tensor(0), call.tensor(1), options), call, 2);
}

/// The filter is [window..., filters, channels].
Tensor transposed_convolution(Call call, const Value& shape, const Tensor& filter, const Tensor& x, bool same) {
  const auto with_ends = [&](std::string_view stem) {
    const Shape all = concatenate(concatenate(Shape{1}, spatial_options(call, stem)), Shape{1});
    return Config(std::vector<Config>(all.begin(), all.end()));
  };
  const Config attributes = Config::object(
      {{"padding", same ? "SAME" : "VALID"}, {"strides", with_ends("stride")}, {"dilations", with_ends("dilation")}});
  return as_tensorflow(call, "Conv2DBackpropInput", {shape, Value(filter), Value(x)}, attributes).at(0).tensor();
}

/// The inputs are the result's shape, the filter, the images and the bias.
Values lite_transpose_conv(Call call) {
  const Tensor filter = call.has("stride_d") ? call.tensor(1) : transpose(call.tensor(1), {1, 2, 0, 3});
  const bool same = padding_of(call) == Padding::same;
  return with_bias(transposed_convolution(call, call.value(0), filter, images_at(call, 2), same), call, 3);
}

/// MediaPipe's op has no input for the result's shape, and numbers its paddings from 1.
Values lite_transpose_conv_with_bias(Call call) {
  const std::int64_t padding = call.integer("padding");
  if (padding != 1 && padding != 2) throw ValueError("padding must be 1 or 2, got {}", padding);
  const Shape& declared = tensors_of(call.node).outputs.at(0)->open_shape;
  const Tensor filter = transpose(call.tensor(1), {1, 2, 0, 3});
  const Value shape = tensor(Integers(declared.begin(), declared.end()));
  return with_bias(transposed_convolution(call, shape, filter, call.tensor(0), padding == 1), call, 2);
}

/// The kernels for signed integers step through an axis in 1024ths of a pixel.
constexpr std::int64_t pixel_parts = 1024;

/// How far such a kernel steps for each pixel of its result, and whether that is exact.
std::pair<std::int64_t, bool> resize_step(Call call, int axis, std::int64_t size) {
  const std::int64_t shared = call.flag("align_corners") && size > 1 ? 1 : 0;
  const std::int64_t span = pixel_parts * (call.value().dim(axis) - shared);
  const std::int64_t step = (span + (size - shared) / 2) / (size - shared);
  return {step, span % (size - shared) == 0 && step % 2 == 0};
}

Tensor resized_in_parts(Call call, const Tensor& x, int axis, std::int64_t size) {
  const std::int64_t step = resize_step(call, axis, size).first;
  const std::int64_t start = call.flag("half_pixel_centers") ? step / 2 - pixel_parts / 2 : 0;
  const Tensor places = clip(arange(size, DType::int64) * step + start, 0, (x.dim(axis) - 1) * pixel_parts);
  const Tensor below = floor_divide(places, pixel_parts);
  const Tensor shares = cast(places % pixel_parts, DType::float32) / pixel_parts;
  const Tensor first = take(x, below, axis);
  const Tensor second = take(x, minimum(below + 1, x.dim(axis) - 1), axis);
  return first + (second - first) * reshape(shares, Shape::filled(x.rank() - axis, 1).with(0, size));
}

Values lite_resize_bilinear(Call call) {
  const StoredTensor* const quantized = tensors_of(call.node).quantized_input(0);
  const Integers size = call.integers(1);
  const auto is_usual = [](std::int64_t each) { return each > 0 && each <= std::numeric_limits<std::int32_t>::max(); };
  if (quantized == nullptr || quantized->type == ElementType::uint8 || size.size() != 2 ||
      !std::ranges::all_of(size, is_usual) ||
      (resize_step(call, 1, size[0]).second && resize_step(call, 2, size[1]).second))
    return as_tensorflow(call, "ResizeBilinear", call.inputs);
  return resized_in_parts(call, resized_in_parts(call, call.tensor(), 1, size[0]), 2, size[1]);
}

PoolOptions pool_options(Call call) {
  return {Sizes(spatial_options(call, "filter")), Sizes(spatial_options(call, "stride")), padding_of(call)};
}

}  // namespace

Operators network_operators() {
  using enum Arithmetic;
  const Option padding = choice_option("padding", 1);
  const Option stride_w = integer_option("stride_w");
  const Option stride_h = integer_option("stride_h");
  const Option dilation_w = integer_option("dilation_w", 1);
  const Option dilation_h = integer_option("dilation_h", 1);
  const Option bias_type = redundant_option;
  const Options pool{
      5, {padding, stride_w, stride_h, integer_option("filter_w"), integer_option("filter_h"), activation_option}};
  const Options volume{106,
                       {padding, integer_option("stride_d"), stride_w, stride_h, activation_option,
                        integer_option("dilation_d", 1), dilation_w, dilation_h}};
  const Option align_corners = flag_option("align_corners");
  const Option half_pixel_centers = flag_option("half_pixel_centers");
  return {
      {"FULLY_CONNECTED",
       "",
       product,
       {8,
        {with_tanh(activation_option.name), choice_option("weights_format", 0), flag_option("keep_num_dims"),
         asymmetric_option, bias_type}},
       lite_fully_connected},
      {"BATCH_MATMUL",
       "",
       product,
       {101, {flag_option("adj_x"), flag_option("adj_y"), asymmetric_option}},
       lite_batch_matmul},
      {"CONV_2D",
       "",
       product,
       {1, {padding, stride_w, stride_h, activation_option, dilation_w, dilation_h, bias_type}},
       lite_conv2d},
      {"DEPTHWISE_CONV_2D",
       "",
       product,
       {2, {padding, stride_w, stride_h, redundant_option, activation_option, dilation_w, dilation_h}},
       lite_depthwise_conv2d},
      {"CONV_3D", "", none, volume, lite_conv3d},
      {"TRANSPOSE_CONV",
       "Conv2DBackpropInput",
       product,
       {49, {padding, stride_w, stride_h, activation_option, bias_type}},
       lite_transpose_conv},
      {"CONV_3D_TRANSPOSE", "Conv2DBackpropInput", none, volume, lite_transpose_conv},
      {.type = "Convolution2DTransposeBias",
       .arithmetic = none,
       .options = {0, {padding, stride_w, stride_h}},
       .compute = lite_transpose_conv_with_bias,
       .keeps_sizes_open = false,
       .is_custom = true},

      {"MAX_POOL_2D", "", moves, pool, [](Call c) -> Values { return max_pool2d(c.tensor(), pool_options(c)); }},
      {"AVERAGE_POOL_2D", "", average, pool,
       [](Call c) -> Values { return average_pool2d(c.tensor(), pool_options(c)); }},
      {"L2_POOL_2D", "", none, pool,
       [](Call c) -> Values { return sqrt(average_pool2d(square(c.tensor()), pool_options(c))); }},
      {"LOCAL_RESPONSE_NORMALIZATION",
       "LRN",
       none,
       {13, {integer_option("depth_radius"), real_option("bias"), real_option("alpha"), real_option("beta")}}},
      {"RESIZE_BILINEAR",
       "ResizeBilinear",
       average,
       {15, {redundant_option, redundant_option, align_corners, half_pixel_centers}},
       lite_resize_bilinear},
      {"RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", moves, {74, {align_corners, half_pixel_centers}}},
  };
}

}  // namespace tinyml::detail::tflite
