// Resampling of images, [batch, height, width, channels] or [height, width, channels], with TensorFlow's numbers.
// Images that are not floating become float32.
#pragma once
#include <cstdint>
#include <string_view>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

enum class Interpolation : std::uint8_t {
  nearest,
  bilinear,
  bicubic,
  area,
  lanczos3,
  lanczos5,
  gaussian,
  mitchellcubic,
};

/// What lies beyond the edge of an image `abcd`.
enum class FillMode : std::uint8_t {
  constant,  ///< kkkk|abcd|kkkk, where k is the fill value.
  reflect,   ///< dcba|abcd|dcba
  wrap,      ///< abcd|abcd|abcd
  nearest,   ///< aaaa|abcd|dddd
};

/// Keras's names, which are the enumerators'.
[[nodiscard]] std::string_view to_string(Interpolation interpolation);
[[nodiscard]] std::string_view to_string(FillMode mode);

struct ResizeOptions {
  Interpolation interpolation = Interpolation::bilinear;
  /// Widens the filter when shrinking, so that every pixel counts. No effect on `nearest` and `area`.
  bool antialias = false;
};

/// Resamples to `size`, {height, width}, with each pixel centred half a pixel from its corner.
[[nodiscard]] Tensor resize(const Tensor& images, const Shape& size, const ResizeOptions& options = {},
                            const CallSite& site = {});

struct AffineTransformOptions {
  Interpolation interpolation = Interpolation::bilinear;  ///< `nearest` or `bilinear`.
  FillMode fill_mode = FillMode::constant;
  double fill_value = 0;
};

/// Warps images, keeping their size. `transforms` is [8] or [batch, 8]; with a row [a0, a1, a2, b0, b1, b2, c0, c1],
/// the output at column x and row y is the input at ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), where
/// k = c0 x + c1 y + 1. Gradients reach the images, but not the transforms.
[[nodiscard]] Tensor affine_transform(const Tensor& images, const Tensor& transforms,
                                      const AffineTransformOptions& options = {}, const CallSite& site = {});

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::Interpolation> : tinyml::detail::ToStringFormatter<tinyml::Interpolation> {};
template <>
struct fmt::formatter<tinyml::FillMode> : tinyml::detail::ToStringFormatter<tinyml::FillMode> {};
