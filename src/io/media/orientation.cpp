// The orientation that a camera notes in a file, as a number from 1 to 8.
#include <libexif/exif-data.h>

#include <memory>

#include "io/media/stored_image.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

std::optional<std::int64_t> exif_orientation(std::string_view exif) {
  constexpr std::string_view header("Exif\0\0", 6);
  while (exif.starts_with(header)) exif.remove_prefix(header.size());
  if (exif.empty()) return std::nullopt;
  const std::string block = std::string(header).append(exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (data == nullptr) throw MemoryError("libexif cannot start");
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);  // It would add and convert tags.
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()),
                      static_cast<unsigned>(block.size()));
  const ExifEntry* const entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->data == nullptr) return std::nullopt;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  switch (entry->format) {
    case EXIF_FORMAT_SHORT:
    case EXIF_FORMAT_SSHORT: return exif_get_short(entry->data, order);
    case EXIF_FORMAT_LONG:
    case EXIF_FORMAT_SLONG: return exif_get_long(entry->data, order);
    default: return std::nullopt;
  }
}

std::int64_t xmp_orientation(std::string_view xmp) {
  for (const std::string_view start : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const std::size_t found = xmp.find(start);
    if (found != std::string_view::npos && found + start.size() < xmp.size()) return xmp[found + start.size()] - '0';
  }
  return 1;
}

}  // namespace

Tensor turn_upright(const Tensor& pixels, const StoredImage& image) {
  const std::int64_t orientation = exif_orientation(image.exif).value_or(xmp_orientation(image.xmp));
  if (orientation < 2 || orientation > 8) return pixels;
  const bool swapped = orientation >= 5;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;

  const std::int64_t pixel_bytes = pixels.dim(2) * size_of(pixels.dtype());
  const std::int64_t row_bytes = pixels.dim(1) * pixel_bytes;
  const std::byte* const corner = pixels.view().data<std::byte>() + (from_bottom ? pixels.dim(0) - 1 : 0) * row_bytes +
                                  (from_right ? pixels.dim(1) - 1 : 0) * pixel_bytes;
  std::int64_t height = pixels.dim(0);
  std::int64_t width = pixels.dim(1);
  std::int64_t down = from_bottom ? -row_bytes : row_bytes;
  std::int64_t across = from_right ? -pixel_bytes : pixel_bytes;
  if (swapped) {
    std::swap(height, width);
    std::swap(down, across);
  }
  TensorBuilder result({height, width, pixels.dim(2)}, pixels.dtype());
  std::byte* const first = result.bytes().data();
  // In strips, so that the rows that become columns stay in the cache.
  const std::int64_t strip = swapped ? 64 : width;
  for (std::int64_t left = 0; left < width; left += strip) {
    for (std::int64_t y = 0; y < height; ++y) {
      std::byte* next = first + (y * width + left) * pixel_bytes;
      for (std::int64_t x = left; x < std::min(left + strip, width); ++x) {
        for (std::int64_t i = 0; i < pixel_bytes; ++i) *next++ = corner[y * down + x * across + i];
      }
    }
  }
  return std::move(result).build();
}

}  // namespace tinyml::detail
