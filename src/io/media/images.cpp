// Reading and writing images, whatever their format.
#include "tinyml/io/images.hpp"

#include <algorithm>

#include "io/media/media_formats.hpp"
#include "io/media/stored_image.hpp"
#include "recording/phase.hpp"
#include "support/limit_checks.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {

void detail::require_image_size(std::int64_t height, std::int64_t width, std::size_t file_bytes,
                                std::int64_t least_bytes) {
  if (height * width > value_of_limit(&FileLimits::image_pixels)) {
    throw_past_limit(&FileLimits::image_pixels, fmt::format("its number of pixels, {} by {},", width, height));
  }
  if (static_cast<std::int64_t>(file_bytes) < least_bytes) {
    throw FileError("the file is truncated or damaged: its {} bytes cannot hold the {} by {} pixels that it declares",
                    file_bytes, width, height);
  }
}

namespace io {
namespace {

Tensor pixels_of_file(std::string_view bytes, const ReadImageOptions& options) {
  const bool png = detail::require_media_format(bytes, MediaKind::image).name == "PNG";
  const detail::StoredImage image = png ? detail::decode_png(bytes) : detail::decode_jpeg(bytes);
  const Tensor pixels = detail::convert_colors(image, options);
  return options.exif_transpose ? detail::turn_upright(pixels, image) : pixels;
}

/// uint8 [height, width, bytes of a pixel], with high bytes first.
Tensor bytes_to_encode(const Tensor& image, int bit_depth) {
  const Shape shape = image.rank() == 2 ? concatenate(image.shape(), Shape{1}) : image.shape();
  if (shape.rank() != 3 || image.size() == 0 || shape[2] > 4 || std::max(shape[0], shape[1]) > INT32_MAX) {
    throw ShapeError("write_image: expected [height, width] or [height, width, 1 to 4 channels], with pixels, got {}",
                     image.shape());
  }
  const std::int64_t most = (1 << bit_depth) - 1;
  if (is_floating(image.dtype())) {
    throw TypeError("write_image: expected integers from 0 to {}, got {}; scale, round, clip and cast it", most,
                    image.dtype());
  }
  if (image.dtype() == DType::uint8 && bit_depth == 8) return reshape(image, shape).contiguous();
  TensorBuilder bytes(shape.with(2, shape[2] * bit_depth / 8), DType::uint8);
  std::uint8_t* next = bytes.values<std::uint8_t>().data();
  const std::int64_t scale = image.dtype() == DType::boolean ? most : 1;
  for (const std::int64_t value : image.to_vector<std::int64_t>()) {
    if (value < 0 || value > most) {
      throw ValueError("write_image: with a bit_depth of {}, values must be from 0 to {}, got {}", bit_depth, most,
                       value);
    }
    if (bit_depth == 16) *next++ = static_cast<std::uint8_t>(value * scale / 256);
    *next++ = static_cast<std::uint8_t>(value * scale);
  }
  return std::move(bytes).build();
}

}  // namespace

Tensor read_image(const std::filesystem::path& path, const ReadImageOptions& options) {
  const detail::WholePhase phase(detail::phases::load);
  return detail::naming_file(path.string(),
                             [&] { return pixels_of_file(detail::read_media_file(path, MediaKind::image), options); });
}

Tensor decode_image(std::span<const std::byte> bytes, const ReadImageOptions& options) {
  const detail::WholePhase phase(detail::phases::load);
  return detail::naming_file("decode_image", [&] { return pixels_of_file(detail::as_chars(bytes), options); });
}

std::vector<std::byte> encode_image(const Tensor& image, ImageFormat format, const WriteImageOptions& options) {
  const detail::WholePhase phase(detail::phases::save);
  if (options.bit_depth != 8 && (options.bit_depth != 16 || format != ImageFormat::png)) {
    throw ValueError("write_image: bit_depth must be 8, or 16 for PNG, got {}", options.bit_depth);
  }
  if (options.quality < 1 || options.quality > 100) {
    throw ValueError("write_image: quality must be from 1 to 100, got {}", options.quality);
  }
  const Tensor pixels = bytes_to_encode(image, options.bit_depth);
  if (format == ImageFormat::png) return detail::encode_png(pixels, options.bit_depth);
  if (pixels.dim(2) % 2 == 0) {
    throw ValueError("write_image: JPEG has no alpha, so it takes 1 or 3 channels, got {}", image.shape());
  }
  return detail::encode_jpeg(pixels, options.quality);
}

void write_image(const std::filesystem::path& path, const Tensor& image, const WriteImageOptions& options) {
  const detail::MediaFormat* const named = detail::media_format_named(path);
  if (named == nullptr || !named->readable || named->kind != MediaKind::image) {
    throw FileError("{}: an image's name must end in .png, .jpg or .jpeg", path.string());
  }
  const ImageFormat format = named->name == "PNG" ? ImageFormat::png : ImageFormat::jpeg;
  const auto bytes = detail::naming_file(path.string(), [&] { return encode_image(image, format, options); });
  detail::write_whole_file(path.string(), detail::as_chars(bytes));
}

}  // namespace io
}  // namespace tinyml
