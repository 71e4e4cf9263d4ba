// From the layout of a file's pixels to the colour mode that was asked for, with Pillow's numbers.
#include <algorithm>

#include "io/media/stored_image.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

using io::ColorMode;

constexpr std::uint8_t low_byte(int value) { return static_cast<std::uint8_t>(value); }
constexpr int wide_gray(const std::uint8_t* pixel) { return pixel[0] * 256 + pixel[1]; }
constexpr Rgba gray_color(int gray, int alpha) {
  return {low_byte(gray), low_byte(gray), low_byte(gray), low_byte(alpha)};
}

/// ITU-R 601's weights, in 16 bits.
constexpr std::uint8_t luma_of(const Rgba& color) {
  return low_byte((color[0] * 19595 + color[1] * 38470 + color[2] * 7471 + 0x8000) >> 16);
}

/// Calls `write(pixel, destination)` for each pixel.
template <typename T, typename Write>
Tensor map_pixels(const Tensor& pixels, std::int64_t channels, const Write& write) {
  TensorBuilder result(pixels.shape().with(2, channels), dtype_of<T>);
  const std::uint8_t* pixel = pixels.values<std::uint8_t>().data();
  const std::int64_t step = pixels.dim(2);
  const std::span<T> values = result.template values<T>();
  for (T* next = values.data(); next != values.data() + values.size(); next += channels, pixel += step)
    write(pixel, next);
  return std::move(result).build();
}

template <typename ColorOf>
Tensor recolored(const Tensor& pixels, ColorMode mode, const ColorOf& color_of) {
  using Byte = std::uint8_t;
  if (mode == ColorMode::grayscale) {
    return map_pixels<Byte>(pixels, 1, [&](const Byte* pixel, Byte* gray) { *gray = luma_of(color_of(pixel)); });
  }
  const int channels = mode == ColorMode::rgb ? 3 : 4;
  return map_pixels<Byte>(pixels, channels, [&](const Byte* pixel, Byte* destination) {
    const Rgba color = color_of(pixel);
    std::copy_n(color.begin(), 3, destination);
    if (channels == 4) destination[3] = color[3];
  });
}

Tensor unchanged_pixels(const StoredImage& image) {
  if (image.layout == PixelLayout::bilevel) {
    return map_pixels<bool>(image.pixels, 1, [](const std::uint8_t* pixel, bool* white) { *white = *pixel != 0; });
  }
  if (image.layout != PixelLayout::gray16) return image.pixels;
  return map_pixels<std::int32_t>(image.pixels, 1,
                                  [](const std::uint8_t* pixel, std::int32_t* gray) { *gray = wide_gray(pixel); });
}

}  // namespace

Tensor convert_colors(const StoredImage& image, const io::ReadImageOptions& options) {
  const ColorMode mode = options.color_mode;
  if (mode == ColorMode::unchanged) return unchanged_pixels(image);
  const auto each = [&](const auto& color_of) { return recolored(image.pixels, mode, color_of); };
  // Pillow holds the low bytes of the transparent colour against the pixel's 8 bits, whatever the file's depth.
  const auto keyed = [&](Rgba color) {
    const auto& key = image.transparent;
    if (key && color == Rgba{low_byte((*key)[0]), low_byte((*key)[1]), low_byte((*key)[2]), 255}) color[3] = 0;
    return color;
  };
  using Pixel = const std::uint8_t*;
  switch (image.layout) {
    case PixelLayout::bilevel:
    case PixelLayout::gray:
      if (mode == ColorMode::grayscale) return image.pixels;
      return each([&](Pixel p) { return keyed(gray_color(*p, 255)); });
    case PixelLayout::gray16:
      return each([&](Pixel p) {
        if (!options.scale_16_bit) return keyed(gray_color(std::min(wide_gray(p), 255), 255));
        return gray_color(*p, image.transparent && (*image.transparent)[0] == wide_gray(p) ? 0 : 255);
      });
    case PixelLayout::gray_alpha: return each([](Pixel p) { return gray_color(p[0], p[1]); });
    case PixelLayout::palette: return each([&](Pixel p) { return image.palette[*p]; });
    case PixelLayout::rgb:
      if (mode == ColorMode::rgb) return image.pixels;
      return each([&](Pixel p) { return keyed({p[0], p[1], p[2], 255}); });
    case PixelLayout::rgba:
      if (mode == ColorMode::rgba) return image.pixels;
      return each([](Pixel p) { return Rgba{p[0], p[1], p[2], p[3]}; });
    case PixelLayout::cmyk: break;
  }
  return each([](Pixel p) {
    const int white = 255 - p[3];
    const auto under = [&](int ink) { return low_byte(white - (ink * white + 127) / 255); };
    return Rgba{under(p[0]), under(p[1]), under(p[2]), 255};
  });
}

}  // namespace tinyml::detail
