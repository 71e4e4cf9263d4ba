// An image as its file has it, and the readers and writers of each format. Their errors do not name the file.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/io/images.hpp"

namespace tinyml::detail {

/// Pillow's modes. Each channel has a byte, but `gray16` has two, the high one first; `bilevel` is 0 or 255.
enum class PixelLayout : std::uint8_t { bilevel, gray, gray16, gray_alpha, palette, rgb, rgba, cmyk };

using Rgba = std::array<std::uint8_t, 4>;

struct StoredImage {
  Tensor pixels{};  ///< uint8 [height, width, bytes of a pixel].
  PixelLayout layout = PixelLayout::rgb;
  std::vector<Rgba> palette{};                      ///< 256 entries, for that layout.
  std::optional<std::array<int, 3>> transparent{};  ///< The colour that stands for no alpha, in the file's bit depth.
  std::string exif{};
  std::string xmp{};
};

[[nodiscard]] StoredImage decode_png(std::string_view bytes);
[[nodiscard]] StoredImage decode_jpeg(std::string_view bytes);

/// `pixels` is contiguous uint8 [height, width, channels * bit_depth / 8], with high bytes first.
[[nodiscard]] std::vector<std::byte> encode_png(const Tensor& pixels, int bit_depth);
[[nodiscard]] std::vector<std::byte> encode_jpeg(const Tensor& pixels, int quality);

/// Throws FileError if the size is past the limit, or if the file has fewer bytes than any of that size would have.
void require_image_size(std::int64_t height, std::int64_t width, std::size_t file_bytes, std::int64_t least_bytes);

[[nodiscard]] Tensor convert_colors(const StoredImage& image, const io::ReadImageOptions& options);

/// Contiguous `pixels`, turned and mirrored as the metadata of `image` asks.
[[nodiscard]] Tensor turn_upright(const Tensor& pixels, const StoredImage& image);

/// Throws ValueError, which starts with `who`.
void require_load_options(std::string_view who, const io::LoadImageOptions& options);

}  // namespace tinyml::detail
