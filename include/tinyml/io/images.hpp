// PNG and JPEG files. The target is tinyml::media.
#pragma once
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "tinyml/core/tensor.hpp"
#include "tinyml/layers/data_format.hpp"
#include "tinyml/ops/image.hpp"

namespace tinyml::io {

/// The first three give uint8, as Pillow's `convert` to "L", "RGB" and "RGBA" does.
enum class ColorMode : std::uint8_t {
  grayscale,
  rgb,
  rgba,
  /// What Pillow's `Image.open` gives: the file's own channels, CMYK and the indices of a palette included. Grey is
  /// bool if it has 1 bit, and int32 if it has 16.
  unchanged,
};

struct ReadImageOptions {
  ColorMode color_mode = ColorMode::rgb;
  /// Turns the image as its EXIF or XMP orientation says, so that it is as a viewer shows it.
  bool exif_transpose = true;
  /// Makes 16-bit grey 8-bit by keeping its high byte. Otherwise, values above 255 become 255, as in Pillow.
  bool scale_16_bit = false;
};

/// The pixels, [height, width, channels]. The content decides the format. Throws FileError for a file that is missing,
/// of another format, cut off, damaged, or past `FileLimits::image_pixels`.
[[nodiscard]] Tensor read_image(const std::filesystem::path& path, const ReadImageOptions& options = {});
/// The same for a file's bytes.
[[nodiscard]] Tensor decode_image(std::span<const std::byte> bytes, const ReadImageOptions& options = {});

struct LoadImageOptions {
  ColorMode color_mode = ColorMode::rgb;
  Shape image_size{};  ///< {height, width}; by default the image's own.
  Interpolation interpolation = Interpolation::bilinear;
  bool crop_to_aspect_ratio = false;  ///< Keeps the proportions by cropping the middle.
  bool pad_to_aspect_ratio = false;   ///< Keeps the proportions by padding with zeros.
  DataFormat data_format = DataFormat::channels_last;
  bool antialias = false;
};

/// One image as `image_dataset_from_directory` gives it to a model: upright, resized, and float32 from 0 to 255, to
/// which 16-bit grey is scaled too. Throws FileError as `read_image` does, and ValueError for bad options.
[[nodiscard]] Tensor load_image(const std::filesystem::path& path, const LoadImageOptions& options = {});

enum class ImageFormat : std::uint8_t { png, jpeg };

struct WriteImageOptions {
  int quality = 95;   ///< Of a JPEG file, from 1 to 100.
  int bit_depth = 8;  ///< 8, or 16 for a PNG file.
};

/// Replaces the file atomically, in the format of its ending. `image` is [height, width] or [height, width, channels]:
/// grey, grey and alpha, RGB or RGBA. Its values are integers that fit the bit depth, or bool for black and white.
/// Throws TypeError for floats, whose range it cannot know, ValueError for a value that does not fit or for alpha in a
/// JPEG file, ShapeError, and FileError.
void write_image(const std::filesystem::path& path, const Tensor& image, const WriteImageOptions& options = {});
/// The bytes of such a file.
[[nodiscard]] std::vector<std::byte> encode_image(const Tensor& image, ImageFormat format,
                                                  const WriteImageOptions& options = {});

}  // namespace tinyml::io
