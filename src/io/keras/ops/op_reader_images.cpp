// Reads the saved ops that resample, crop, pad and rearrange images: tf.image, keras.ops.image and their kin.
#include <algorithm>
#include <array>
#include <cmath>

#include "io/keras/ops/image_ops.hpp"
#include "io/keras/ops/op_reader.hpp"
#include "io/keras/saved_form.hpp"
#include "layers/corner_sampling.hpp"
#include "platform/checked_math.hpp"
#include "support/ascii.hpp"
#include "tinyml/layers/resizing.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::keras {
namespace {

// A graph node holds its strings in base64.
bool has_channels_first(OpArguments& a) {
  const Config format = a.value({-1, "data_format"});
  if (format.is_null() || is_among(format.as_string(), "channels_last NHWC TkhXQw==")) return false;
  if (is_among(format.as_string(), "channels_first NCHW TkNIVw==")) return true;
  throw ValueError("the data format {} is not supported", format);
}

Shape two_sizes(OpArguments& a, const Parameter& parameter) {
  const Axes sizes = a.axes(parameter);
  if (sizes.rank() != 2 || sizes[0] < 1 || sizes[1] < 1)
    throw ValueError("expected a height and a width that are positive, got {}", sizes);
  return sizes;
}

Shape target_size(OpArguments& a) {
  const Shape size{a.integer({1, "target_height"}, 0), a.integer({2, "target_width"}, 0)};
  if (size[0] < 1 || size[1] < 1)
    throw ValueError("expected a height and a width that are positive, got {}", Axes(size));
  return size;
}

template <typename Enum>
Enum named_option(OpArguments& a, const Parameter& parameter, Enum otherwise) {
  const Config name = a.value(parameter);
  return name.is_null() ? otherwise : OptionCodec<Enum>::read(lower_cased(name.as_string()));
}

ResizeOptions resize_method(OpArguments& a) {
  return {named_option(a, {-1, "method interpolation"}, Interpolation::bilinear), a.flag({-1, "antialias"})};
}

// The nearest pixels keep their dtype in TensorFlow, and all others are float32.
Tensor resized_as_tensorflow(const Tensor& images, const Shape& size, const ResizeOptions& method) {
  if (method.interpolation != Interpolation::nearest) return resize(cast(images, DType::float32), size, method);
  const bool exact = is_floating(images.dtype()) || size_of(images.dtype()) == 1;
  return cast(resize(exact ? images : cast(images, DType::float64), size, method), images.dtype());
}

Shape size_to_resize_to(OpArguments& a, const Tensor& images) {
  const Shape size = two_sizes(a, {1, "size"});
  if (!a.flag({-1, "preserve_aspect_ratio"})) return size;
  const auto height = static_cast<float>(images.dim(1));
  const auto width = static_cast<float>(images.dim(2));
  const float scale = std::min(static_cast<float>(size[0]) / height, static_cast<float>(size[1]) / width);
  return {std::llrint(scale * height), std::llrint(scale * width)};
}

Tensor read_resize(OpArguments& a, const Tensor& images) {
  const Shape size = size_to_resize_to(a, images);
  const ResizeOptions method = resize_method(a);
  if (a.in_tensorflow()) return resized_as_tensorflow(images, size, method);
  if (named_option(a, {-1, "fill_mode"}, FillMode::constant) != FillMode::constant)
    throw ValueError("only the fill mode 'constant' is supported");
  const double fill = a.real({-1, "fill_value"}, 0);
  Tensor x = images;
  if (a.flag({-1, "crop_to_aspect_ratio"})) x = crop_to_proportions(x, size[0], size[1]);
  if (a.flag({-1, "pad_to_aspect_ratio"})) x = pad_to_proportions(x, size[0], size[1], fill);
  x = resized_as_tensorflow(x, size, method);
  return cast(is_floating(x.dtype()) && !is_floating(images.dtype()) ? round(x) : x, images.dtype());
}

// TensorFlow 1 lines up the first pixels, unless it is told to centre them.
Tensor resized_as_tensorflow1(OpArguments& a, const Tensor& images, const Shape& size, Interpolation method) {
  const bool align_corners = a.flag({-1, "align_corners"});
  if (a.flag({-1, "half_pixel_centers"}) || (method == Interpolation::area && !align_corners))
    return resized_as_tensorflow(images, size, {method});
  if (method != Interpolation::bilinear && method != Interpolation::nearest)
    throw ValueError("TensorFlow 1's {} interpolation is not supported with these options", method);
  const bool nearest = method == Interpolation::nearest;
  return resize_from_corner(nearest ? images : cast(images, DType::float32), size,
                            {align_corners, nearest, DType::float32});
}

template <Interpolation Method>
Tensor read_resize_by(OpArguments& a, const Tensor& images) {
  return resized_as_tensorflow1(a, images, two_sizes(a, {1, "size"}), Method);
}

Tensor read_resize_images(OpArguments& a, const Tensor& images) {
  constexpr std::array by_number{Interpolation::bilinear, Interpolation::nearest, Interpolation::bicubic,
                                 Interpolation::area};
  const Shape size = size_to_resize_to(a, images);
  const Config method = a.value({-1, "method"});
  if (method.is_string()) return resized_as_tensorflow1(a, images, size, OptionCodec<Interpolation>::read(method));
  const auto number = static_cast<std::size_t>(method.is_null() ? 0 : method.as_integer());
  if (number >= by_number.size()) throw ValueError("the method {} is not supported", method);
  return resized_as_tensorflow1(a, images, size, by_number[number]);
}

Tensor padded_to(const Tensor& images, std::int64_t top, std::int64_t left, const Shape& size) {
  const auto rest = [&](int axis, std::int64_t before) {
    return saturating_sum(size[axis - 1], -saturating_sum(images.dim(axis), before));
  };
  if (top < 0 || left < 0 || rest(1, top) < 0 || rest(2, left) < 0)
    throw ShapeError("images of shape {} do not fit into {} at ({}, {})", images.shape(), Axes(size), top, left);
  return pad(images, {{}, {top, rest(1, top)}, {left, rest(2, left)}, {}});
}

Tensor cropped_to(const Tensor& images, std::int64_t top, std::int64_t left, const Shape& size) {
  const std::int64_t bottom = saturating_sum(top, size[0]);
  const std::int64_t right = saturating_sum(left, size[1]);
  if (std::min({top, left, size[0], size[1]}) < 0 || bottom > images.dim(1) || right > images.dim(2))
    throw ShapeError("images of shape {} have no part of size {} at ({}, {})", images.shape(), Axes(size), top, left);
  return slice(images, {{}, {top, bottom}, {left, right}});
}

Tensor read_resize_with_pad(OpArguments& a, const Tensor& images) {
  const Shape size = target_size(a);
  const auto real = [](std::int64_t value) { return static_cast<float>(value); };
  const float ratio = std::max(real(images.dim(1)) / real(size[0]), real(images.dim(2)) / real(size[1]));
  const float height = real(images.dim(1)) / ratio;
  const float width = real(images.dim(2)) / ratio;
  const auto whole = [](float value) { return static_cast<std::int64_t>(std::max(value, 0.0f)); };
  return padded_to(resized_as_tensorflow(images, {whole(height), whole(width)}, resize_method(a)),
                   whole((real(size[0]) - height) / 2), whole((real(size[1]) - width) / 2), size);
}

Tensor read_crop_or_pad(OpArguments& a, const Tensor& images) {
  const Shape size = target_size(a);
  const Shape kept{std::min(size[0], images.dim(1)), std::min(size[1], images.dim(2))};
  return padded_to(cropped_to(images, (images.dim(1) - kept[0]) / 2, (images.dim(2) - kept[1]) / 2, kept),
                   (size[0] - kept[0]) / 2, (size[1] - kept[1]) / 2, size);
}

Tensor read_central_crop(OpArguments& a, const Tensor& images) {
  const double fraction = a.real({1, "central_fraction"}, 0);
  if (!(fraction > 0) || fraction > 1) throw ValueError("expected a fraction above 0 and up to 1, got {}", fraction);
  const auto border = [&](int axis) {
    const auto size = static_cast<double>(images.dim(axis));
    return static_cast<std::int64_t>((size - size * fraction) / 2);
  };
  return cropped_to(images, border(1), border(2), {images.dim(1) - 2 * border(1), images.dim(2) - 2 * border(2)});
}

template <auto Place>
Tensor read_bounding_box(OpArguments& a, const Tensor& images) {
  return Place(images, a.integer({1, "offset_height"}, 0), a.integer({2, "offset_width"}, 0),
               {a.integer({3, "target_height"}, -1), a.integer({4, "target_width"}, -1)});
}

// Keras takes two of the three numbers for an axis: its two borders and its new size.
template <bool Pads>
Tensor read_borders(OpArguments& a, const Tensor& images) {
  const auto start_and_size = [&](int axis, std::string_view first, std::string_view last, std::string_view whole) {
    const Config before = a.value({-1, first});
    const Config after = a.value({-1, last});
    const Config target = a.value({-1, whole});
    if (int{before.is_null()} + int{after.is_null()} + int{target.is_null()} != 1)
      throw ValueError("expected exactly two of the borders and the size of an axis");
    const auto number = [](const Config& value) { return std::int64_t{OptionCodec<int>::read(value)}; };
    const std::int64_t sign = Pads ? 1 : -1;
    if (target.is_null()) return std::pair(number(before), images.dim(axis) + sign * (number(before) + number(after)));
    return std::pair(before.is_null() ? sign * (number(target) - images.dim(axis)) - number(after) : number(before),
                     number(target));
  };
  const auto [top, height] =
      start_and_size(1, "top_padding top_cropping", "bottom_padding bottom_cropping", "target_height");
  const auto [left, width] =
      start_and_size(2, "left_padding left_cropping", "right_padding right_cropping", "target_width");
  return (Pads ? padded_to : cropped_to)(images, top, left, {height, width});
}

Tensor read_rot90(OpArguments& a, const Tensor& images) {
  const std::int64_t turns = (a.integer({1, "k"}, 1) % 4 + 4) % 4;
  if (turns % 2 == 0) return turns == 0 ? images : flip(images, {1, 2});
  return swapaxes(flip(images, turns == 1 ? 2 : 1), 1, 2);
}

std::int64_t block_size_of(OpArguments& a) {
  const std::int64_t block = a.integer({1, "block_size"}, 0);
  if (block < 1 || block > (1 << 20)) throw ValueError("expected a block size from 1 to 2^20, got {}", block);
  return block;
}

Tensor read_depth_to_space(OpArguments& a, const Tensor& x) {
  const std::int64_t block = block_size_of(a);
  if (x.dim(3) % (block * block) != 0)
    throw ShapeError("expected a multiple of {} channels, got the shape {}", block * block, x.shape());
  const Tensor blocks = swapaxes(unflatten(x, 3, {block, x.dim(3) / block}), 2, 3);
  return reshape(blocks, {x.dim(0), x.dim(1) * block, x.dim(2) * block, x.dim(3) / (block * block)});
}

Tensor read_space_to_depth(OpArguments& a, const Tensor& x) {
  const std::int64_t block = block_size_of(a);
  if (x.dim(1) % block != 0 || x.dim(2) % block != 0)
    throw ShapeError("expected a height and a width that are multiples of {}, got the shape {}", block, x.shape());
  const Tensor blocks = reshape(x, {x.dim(0), x.dim(1) / block, block, x.dim(2) / block, block * x.dim(3)});
  return flatten(swapaxes(blocks, 2, 3), 3);
}

// TensorFlow lists a number for the batch and the channels too.
Shape spatial_option(OpArguments& a, const Parameter& parameter, int axes, const Shape& otherwise) {
  const Axes sizes = a.axes(parameter);
  if (sizes.empty()) return otherwise;
  if (!a.in_tensorflow()) return Sizes(Shape(sizes)).per_axis(parameter.names, axes);
  if (sizes.rank() != 4 || sizes[0] != 1 || sizes[3] != 1)
    throw ValueError("expected [1, height, width, 1], got {}", sizes);
  return sizes.slice(1, 3);
}

Padding window_padding(OpArguments& a) {
  const Config name = a.value({-1, "padding"});
  if (name.is_null() || is_among(name.as_string(), "valid VALID VkFMSUQ=")) return Padding::valid;
  if (is_among(name.as_string(), "same SAME U0FNRQ==")) return Padding::same;
  throw ValueError("the padding {} is not supported", name);
}

Tensor read_extract_patches(OpArguments& a, const Tensor& x) {
  const int axes = x.rank() - 2;
  const Shape size = spatial_option(a, {1, "size sizes ksizes"}, axes, Shape::filled(axes, 0));
  const Shape strides = spatial_option(a, {2, "strides"}, axes, size);
  const Shape rates = spatial_option(a, {3, "dilation_rate rates"}, axes, Shape::filled(axes, 1));
  const Padding padding = window_padding(a);
  PatchOptions options{Sizes(size), Sizes(strides), Sizes(rates)};
  for (int i = 0; i < axes; ++i) {
    const auto [outputs, before] =
        place_window("extract_patches", x.dim(i + 1), size[i], strides[i], rates[i], padding);
    const std::int64_t reach = (outputs - 1) * strides[i] + (size[i] - 1) * rates[i] + 1;
    options.padding.push_back({before, std::max<std::int64_t>(reach - before - x.dim(i + 1), 0)});
  }
  return cast(unfold(is_floating(x.dtype()) ? x : cast(x, DType::float64), options), x.dtype());
}

Tensor read_depthwise_conv(OpArguments& a, const Tensor& images) {
  a.ignore("explicit_paddings");  // They apply only to a padding that is refused.
  const Axes rates = a.axes({-1, "dilations rate"});
  return depthwise_conv(images, a.beside(images, {1, "filter"}),
                        {Sizes(spatial_option(a, {2, "strides"}, 2, {1, 1})), window_padding(a),
                         rates.empty() ? Sizes(1) : Sizes(rates.rank() == 4 ? rates.slice(1, 3) : Shape(rates))});
}

Tensor read_affine_transform(OpArguments& a, const Tensor& images) {
  return warped_images(a, images, a.tensor({1, "transform"}));
}

Tensor read_gaussian_blur(OpArguments& a, const Tensor& images) {
  const Shape size = two_sizes(a, {-1, "kernel_size"});
  const auto sigma = OptionCodec<std::array<double, 2>>::read(a.value({-1, "sigma"}));
  // Keras computes a filter of the other size for each axis, and then reshapes it.
  const Tensor filter = expand_dims(gaussian_bell(size[1], sigma[1]), 1) * gaussian_bell(size[0], sigma[0]);
  return filtered_channels(images, reshape(filter, {size[0], size[1], 1}), Padding::same);
}

Tensor read_sobel_edges(OpArguments& /*a*/, const Tensor& images) {
  const Tensor down = tensor<float>({-1, -2, -1, 0, 0, 0, 1, 2, 1}, {3, 3});
  const Tensor framed = pad(images, {{}, {1, 1}, {1, 1}, {}}, {.mode = PadMode::reflect});
  return unflatten(filtered_channels(framed, stack({down, transpose(down)}, 2), Padding::valid), 3, {images.dim(3), 2});
}

struct ImageOp {
  std::string_view names;
  ImageReader read;
  /// It only moves elements, with ops that every format has.
  bool moves = false;
};

constexpr auto image_ops = std::to_array<ImageOp>({
    {"resize", read_resize},
    {"resizeimages", read_resize_images},
    {"resizebilinear", read_resize_by<Interpolation::bilinear>},
    {"resizenearestneighbor", read_resize_by<Interpolation::nearest>},
    {"resizebicubic", read_resize_by<Interpolation::bicubic>},
    {"resizearea", read_resize_by<Interpolation::area>},
    {"resizewithpad", read_resize_with_pad},
    {"resizewithcroporpad resizeimagewithcroporpad", read_crop_or_pad, true},
    {"centralcrop", read_central_crop, true},
    {"croptoboundingbox", read_bounding_box<cropped_to>, true},
    {"padtoboundingbox", read_bounding_box<padded_to>, true},
    {"cropimages", read_borders<false>, true},
    {"padimages", read_borders<true>, true},
    {"flipleftright", [](OpArguments& /*a*/, const Tensor& x) { return flip(x, 2); }, true},
    {"flipupdown", [](OpArguments& /*a*/, const Tensor& x) { return flip(x, 1); }, true},
    {"imagerot90", read_rot90, true},
    {"depthtospace", read_depth_to_space, true},
    {"spacetodepth", read_space_to_depth, true},
    {"extractpatches extractimagepatches", read_extract_patches},
    {"depthwiseconv2d depthwiseconv2dnative", read_depthwise_conv},
    {"affinetransform", read_affine_transform},
    {"perspectivetransform", read_perspective_transform},
    {"gaussianblur", read_gaussian_blur},
    {"sobeledges", read_sobel_edges},
});

ImageOp find_image_op(std::string_view name) {
  const auto* const found =
      std::ranges::find_if(image_ops, [&](const ImageOp& op) { return is_among(name, op.names); });
  return found != image_ops.end() ? *found : ImageOp{name, find_color_op(name)};
}

// The layer that gives the same numbers, which every format can hold. Undefined if there is none.
Tensor through_resizing_layer(OpArguments a) {
  const Tensor x = a.x();
  if (x.rank() != 4 || x.dtype() != DType::float32 || a.flag({-1, "preserve_aspect_ratio"}) || has_channels_first(a) ||
      a.flag({-1, "pad_to_aspect_ratio"})) {
    return {};
  }
  const Shape size = two_sizes(a, {1, "size"});
  const ResizeOptions method = resize_method(a);
  if (method.antialias) return {};
  const bool crops = a.flag({-1, "crop_to_aspect_ratio"});
  a.ignore("fill_mode fill_value");
  a.require_all_read();
  return layers::Resizing({.height = size[0],
                           .width = size[1],
                           .interpolation = method.interpolation,
                           .crop_to_aspect_ratio = crops,
                           .name = a.name()})(x);
}

}  // namespace

Tensor warped_images(OpArguments& arguments, const Tensor& images, const Tensor& transforms) {
  const AffineTransformOptions options{named_option(arguments, {-1, "interpolation"}, Interpolation::bilinear),
                                       named_option(arguments, {-1, "fill_mode"}, FillMode::constant),
                                       arguments.real({-1, "fill_value"}, 0)};
  const Tensor rows = transforms.shape() == Shape{1, 8} ? squeeze(transforms, 0) : transforms;
  return cast(affine_transform(images, cast(rows, DType::float32), options), images.dtype());
}

Tensor filtered_channels(const Tensor& images, const Tensor& filters, Padding padding) {
  const Tensor each = expand_dims(cast(filters, images.dtype()), 2);
  return depthwise_conv(images, tile(each, {1, 1, images.dim(3), 1}), {.padding = padding});
}

Tensor gaussian_bell(std::int64_t count, double sigma) {
  const Tensor curve = exp(-0.5 * square((arange(count, DType::float64) - static_cast<double>(count - 1) / 2) / sigma));
  return curve / sum(curve);
}

bool is_image_op(std::string_view name) { return find_image_op(name).read != nullptr; }

Tensor apply_image_op(std::string_view name, OpArguments& arguments) {
  const ImageOp op = find_image_op(name);
  const Tensor given = arguments.x();
  const bool channels_first = has_channels_first(arguments);
  const auto channels_last = [&] { return channels_first ? moveaxis(given, -3, -1) : given; };
  if (find_color_op(name) != nullptr) {
    const Tensor y = op.read(arguments, channels_last());
    return channels_first ? moveaxis(y, -1, -3) : y;
  }
  const bool volumes = name == "extractpatches" && OpArguments(arguments).axes({-1, "size"}).rank() == 3;
  const int rank = volumes ? 5 : 4;
  if (given.rank() != rank && given.rank() != rank - 1)
    throw ShapeError("expected images of rank {} or {}, got the shape {}", rank - 1, rank, given.shape());
  Tensor x = given.rank() == rank ? given : expand_dims(given, 0);
  x = op.read(arguments, channels_first ? moveaxis(x, 1, -1) : x);
  if (channels_first) x = moveaxis(x, rank - 1, 1);
  return given.rank() == rank ? x : squeeze(x, 0);
}

std::vector<Wired> wire_image_op(std::string_view function, OpArguments& arguments) {
  const auto [name, library] = identify_op(function);
  arguments.set_library(library);
  const Tensor x = OpArguments(arguments).x();
  if (name == "resize" && arguments.tensor_count() == 1 && !x.has_value()) {
    if (Tensor y = through_resizing_layer(arguments); y.defined()) return {{.tensor = std::move(y)}};
  }
  if (!find_image_op(name).moves || x.rank() != 4 || !x.shape().slice(1).is_concrete()) return {};
  // The last op takes the name, which an output of the model is known by.
  const Tensor y = apply_saved_op(function, arguments).front();
  return {{.tensor = reshape(y, y.shape(), arguments.site())}};
}

}  // namespace tinyml::detail::keras
