// The saved ops on images. A `name` is as `identify_op` gives it.
#pragma once
#include <string_view>
#include <vector>

#include "io/keras/ops/op_arguments.hpp"
#include "tinyml/ops/padding.hpp"

namespace tinyml::detail::keras {

[[nodiscard]] bool is_image_op(std::string_view name);

/// On tensors whose sizes, but for that of the batch, are known.
[[nodiscard]] Tensor apply_image_op(std::string_view name, OpArguments& arguments);

/// As `call_op`, where layers and ops that every format has can stand for the op. Otherwise the result is empty.
[[nodiscard]] std::vector<Wired> wire_image_op(std::string_view function, OpArguments& arguments);

/// Takes the rest of an op's arguments, and images that have their channels last.
using ImageReader = Tensor (*)(OpArguments& arguments, const Tensor& images);

/// Null unless the op changes the values of pixels, and leaves them in their places.
[[nodiscard]] ImageReader find_color_op(std::string_view name);

[[nodiscard]] Tensor read_perspective_transform(OpArguments& arguments, const Tensor& images);

/// These take their first argument too, whose sizes must all be known.
[[nodiscard]] Tensor read_map_coordinates(OpArguments& arguments);
[[nodiscard]] Tensor read_scale_and_translate(OpArguments& arguments);
[[nodiscard]] Tensor read_ssim(OpArguments& arguments);

/// `affine_transform` with the op's interpolation and fill.
[[nodiscard]] Tensor warped_images(OpArguments& arguments, const Tensor& images, const Tensor& transforms);
/// Applies the same filters, [height, width, count], to each channel.
[[nodiscard]] Tensor filtered_channels(const Tensor& images, const Tensor& filters, Padding padding);
/// `count` weights that sum to 1.
[[nodiscard]] Tensor gaussian_bell(std::int64_t count, double sigma);

}  // namespace tinyml::detail::keras
