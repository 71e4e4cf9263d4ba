// An image file as a model's input.
#include <algorithm>

#include "io/media/stored_image.hpp"
#include "recording/phase.hpp"
#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {

void detail::require_load_options(std::string_view who, const io::LoadImageOptions& options) {
  const Shape& size = options.image_size;
  if (size.rank() != 0 && (size.rank() != 2 || size[0] < 1 || size[1] < 1)) {
    throw ValueError("{}: image_size must be a positive height and width, got {}", who, size);
  }
  if (options.crop_to_aspect_ratio && options.pad_to_aspect_ratio) {
    throw ValueError("{}: set only one of crop_to_aspect_ratio and pad_to_aspect_ratio", who);
  }
}

namespace io {
namespace {

/// `resize`, which would first make all of a photo float32. It shrinks the height first too, so the numbers are its
/// own.
Tensor resize_in_strips(const Tensor& image, const Shape& size, const ResizeOptions& options) {
  constexpr std::int64_t strip_values = 1 << 20;
  const bool blurs_twice =
      options.interpolation == Interpolation::gaussian || options.interpolation == Interpolation::mitchellcubic;
  if (image.size() <= strip_values || size[0] >= image.dim(0) || blurs_twice) return resize(image, size, options);
  const std::int64_t columns = std::max<std::int64_t>(strip_values / (image.dim(0) * image.dim(2)), 64);
  Tensors strips;
  for (std::int64_t left = 0; left < image.dim(1); left += columns) {
    const Tensor strip = slice(image, 1, {left, std::min(left + columns, image.dim(1))});
    strips.push_back(resize(strip, {size[0], strip.dim(1)}, options));
  }
  return resize(concatenate(strips, 1), size, options);
}

/// As TensorFlow's `resize_with_pad`, whose sizes come from float32 arithmetic.
Tensor resize_inside_border(const Tensor& image, const Shape& size, const ResizeOptions& options) {
  const auto real = [](std::int64_t count) { return static_cast<float>(count); };
  const float ratio = std::max(real(image.dim(0)) / real(size[0]), real(image.dim(1)) / real(size[1]));
  Shape inner = size;
  std::vector<PadWidth> borders(3);
  for (const int axis : {0, 1}) {
    const float exact = real(image.dim(axis)) / ratio;
    inner[axis] = std::clamp<std::int64_t>(static_cast<std::int64_t>(exact), 1, size[axis]);
    const auto before = static_cast<std::int64_t>((real(size[axis]) - exact) / 2);
    borders[static_cast<std::size_t>(axis)] = {before, size[axis] - inner[axis] - before};
  }
  return pad(resize_in_strips(image, inner, options), borders);
}

}  // namespace

Tensor load_image(const std::filesystem::path& path, const LoadImageOptions& options) {
  detail::require_load_options("load_image", options);
  // The ops have other sizes for each file, and would each get a node of their own.
  const detail::WholePhase phase(detail::phases::load);
  Tensor image = read_image(path, {.color_mode = options.color_mode, .scale_16_bit = true});
  if (const Shape& size = options.image_size; size.rank() != 0) {
    const ResizeOptions filter{options.interpolation, options.antialias};
    if (options.crop_to_aspect_ratio) image = detail::crop_to_proportions(expand_dims(image, 0), size[0], size[1])[0];
    image =
        options.pad_to_aspect_ratio ? resize_inside_border(image, size, filter) : resize_in_strips(image, size, filter);
  }
  if (options.data_format == DataFormat::channels_first) image = transpose(image, {2, 0, 1});
  return cast(image, DType::float32).contiguous();
}

}  // namespace io
}  // namespace tinyml
