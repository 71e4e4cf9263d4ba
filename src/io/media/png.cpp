// PNG files, through libpng. It reports an error by a long jump, so what `guarded` runs holds nothing to destroy.
#include <png.h>

#include <charconv>
#include <csetjmp>
#include <cstring>

#include "io/media/stored_image.hpp"
#include "io/streams/byte_stream.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

class PngSession {
 public:
  enum class Use : std::uint8_t { read, write };

  explicit PngSession(Use use) : use_(use) {
    const auto create = use == Use::read ? png_create_read_struct : png_create_write_struct;
    png_ = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) {
      release();
      throw MemoryError("libpng cannot start");
    }
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // FileLimits has the say.
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;
  ~PngSession() { release(); }

  [[nodiscard]] png_structp png() const { return png_; }
  [[nodiscard]] png_infop info() const { return info_; }

  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) fail();
    calls();
  }

  void read_from(std::string_view bytes) {
    unread_ = bytes;
    png_set_read_fn(png_, this, [](png_structp png, png_bytep destination, std::size_t count) {
      auto& self = *static_cast<PngSession*>(png_get_io_ptr(png));
      self.cut_off_ = count > self.unread_.size();
      // libpng allocates what a chunk of text declares before it reads any of it.
      if (!self.cut_off_ && (png_get_io_state(png) & PNG_IO_MASK_LOC) == PNG_IO_CHUNK_HDR) {
        self.cut_off_ = png_get_uint_32(reinterpret_cast<png_const_bytep>(self.unread_.data())) > self.unread_.size();
      }
      if (self.cut_off_) png_error(png, "");
      self.unread_.remove_prefix(self.unread_.copy(reinterpret_cast<char*>(destination), count));
    });
  }

  void write_to(std::vector<std::byte>& bytes) {
    const auto write = [](png_structp png, png_bytep source, std::size_t count) {
      auto& written = *static_cast<std::vector<std::byte>*>(png_get_io_ptr(png));
      const auto* const first = reinterpret_cast<const std::byte*>(source);
      bool fits = true;
      try {
        written.insert(written.end(), first, first + count);
      } catch (const std::bad_alloc&) {
        fits = false;
      }
      if (!fits) png_error(png, "out of memory");
    };
    png_set_write_fn(png_, &bytes, write, [](png_structp) {});
  }

 private:
  static void on_error(png_structp png, png_const_charp text) {
    std::array<char, 200>& message = static_cast<PngSession*>(png_get_error_ptr(png))->message_;
    std::strncpy(message.data(), text, message.size() - 1);
    png_longjmp(png, 1);
  }

  [[noreturn]] void fail() const {
    if (use_ == Use::write) throw FileError("cannot write PNG: {}", message_.data());
    if (cut_off_) throw FileError("the PNG file is truncated");
    throw FileError("the PNG file is damaged: {}", message_.data());
  }

  void release() {
    if (use_ == Use::read) return png_destroy_read_struct(&png_, &info_, nullptr);
    png_destroy_write_struct(&png_, &info_);
  }

  Use use_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::string_view unread_;
  bool cut_off_ = false;
  std::array<char, 200> message_{};
};

/// Only what changes the pixels or their orientation is kept, and only so much text is unpacked.
void choose_png_chunks(png_structp png) {
  const auto names = [](const char* list) { return reinterpret_cast<png_const_bytep>(list); };
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  for (const char* text : {"tEXt", "zTXt", "iTXt"})
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, names(text), 1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, names("eXIf"), 1);
  png_set_chunk_malloc_max(png, 1U << 20U);
  png_set_chunk_cache_max(png, 256);
  png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
}

PixelLayout png_layout(int color_type, int bit_depth) {
  switch (color_type) {
    case PNG_COLOR_TYPE_GRAY:
      return bit_depth == 1 ? PixelLayout::bilevel : bit_depth == 16 ? PixelLayout::gray16 : PixelLayout::gray;
    case PNG_COLOR_TYPE_GRAY_ALPHA: return bit_depth == 16 ? PixelLayout::rgba : PixelLayout::gray_alpha;
    case PNG_COLOR_TYPE_PALETTE: return PixelLayout::palette;
    case PNG_COLOR_TYPE_RGB: return PixelLayout::rgb;
    default: return PixelLayout::rgba;
  }
}

void read_png_colors(png_structp png, png_infop info, StoredImage& image) {
  png_bytep alphas = nullptr;
  int alpha_count = 0;
  png_color_16p key = nullptr;
  const bool transparent = png_get_tRNS(png, info, &alphas, &alpha_count, &key) != 0;
  if (image.layout == PixelLayout::palette) {
    png_colorp colors = nullptr;
    int count = 0;
    png_get_PLTE(png, info, &colors, &count);
    image.palette.assign(256, {0, 0, 0, 255});
    for (int i = 0; i < count; ++i) {
      image.palette[static_cast<std::size_t>(i)] = {colors[i].red, colors[i].green, colors[i].blue,
                                                    i < alpha_count ? alphas[i] : std::uint8_t{255}};
    }
  } else if (transparent && image.layout == PixelLayout::rgb) {
    image.transparent = {key->red, key->green, key->blue};
  } else if (transparent) {
    const int gray = image.layout == PixelLayout::bilevel && key->gray != 0 ? 255 : key->gray;
    image.transparent = {gray, gray, gray};
  }
}

/// ImageMagick's form of EXIF: three lines of header, and then hexadecimal digits.
std::string bytes_of_raw_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) text.remove_prefix(text.find('\n') + 1);
  std::string digits(text);
  std::erase(digits, '\n');
  std::string bytes;
  for (std::size_t i = 0; i + 1 < digits.size(); i += 2) {
    unsigned value = 0;
    std::from_chars(digits.data() + i, digits.data() + i + 2, value, 16);
    bytes += static_cast<char>(value);
  }
  return bytes;
}

void read_png_metadata(png_structp png, png_infop info, StoredImage& image) {
  png_textp texts = nullptr;
  const int text_count = png_get_text(png, info, &texts, nullptr);
  for (const png_text& text : std::span(texts, static_cast<std::size_t>(text_count))) {
    const std::string_view key = text.key;
    if (key == "XML:com.adobe.xmp") image.xmp = text.text;
    if (key == "Raw profile type exif") image.exif = bytes_of_raw_profile(text.text);
  }
  png_unknown_chunkp kept = nullptr;
  if (png_get_unknown_chunks(png, info, &kept) > 0 && kept->size > 0) {
    image.exif.assign(reinterpret_cast<const char*>(kept->data), kept->size);
  }
}

}  // namespace

StoredImage decode_png(std::string_view bytes) {
  if (bytes.substr(0, 16).ends_with("CgBI"))
    throw FileError("it is Apple's CgBI form of PNG, which is not read; convert it to plain PNG");
  PngSession session(PngSession::Use::read);
  png_struct* const png = session.png();
  png_info* const info = session.info();
  session.read_from(bytes);
  session.guarded([&] {
    choose_png_chunks(png);
    png_set_option(png, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON);  // Some encoders declare too small a window.
    png_read_info(png, info);
  });
  const std::int64_t height = png_get_image_height(png, info);
  const std::int64_t width = png_get_image_width(png, info);
  const int color_type = png_get_color_type(png, info);
  const int bit_depth = png_get_bit_depth(png, info);
  const std::int64_t packed_bytes = saturating_product(height, static_cast<std::int64_t>(png_get_rowbytes(png, info)));
  require_image_size(height, width, bytes.size(), packed_bytes / ByteStream::max_deflate_ratio);

  StoredImage image{.layout = png_layout(color_type, bit_depth)};
  read_png_colors(png, info, image);
  int passes = 1;
  session.guarded([&] {
    png_set_packing(png);
    if (image.layout != PixelLayout::gray16) png_set_strip_16(png);
    if (color_type == PNG_COLOR_TYPE_GRAY_ALPHA && bit_depth == 16) png_set_gray_to_rgb(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  const auto row_bytes = static_cast<std::int64_t>(png_get_rowbytes(png, info));
  TensorBuilder pixels({height, width, row_bytes / width}, DType::uint8);
  const std::span<std::uint8_t> values = pixels.values<std::uint8_t>();
  session.guarded([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (std::int64_t row = 0; row < height; ++row) png_read_row(png, values.data() + row * row_bytes, nullptr);
    }
    png_read_end(png, info);
  });
  if (color_type == PNG_COLOR_TYPE_GRAY && bit_depth < 8) {
    const int step = 255 / ((1 << bit_depth) - 1);
    for (std::uint8_t& value : values) value = static_cast<std::uint8_t>(value * step);
  }
  image.pixels = std::move(pixels).build();
  read_png_metadata(png, info, image);
  return image;
}

std::vector<std::byte> encode_png(const Tensor& pixels, int bit_depth) {
  constexpr std::array color_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                   PNG_COLOR_TYPE_RGB_ALPHA};
  const int color_type = color_types.at(static_cast<std::size_t>(pixels.dim(2) * 8 / bit_depth - 1));
  const std::uint8_t* const values = pixels.values<std::uint8_t>().data();
  const std::int64_t row_bytes = pixels.dim(1) * pixels.dim(2);
  std::vector<std::byte> bytes;
  PngSession session(PngSession::Use::write);
  session.write_to(bytes);
  session.guarded([&] {
    png_set_IHDR(session.png(), session.info(), static_cast<png_uint_32>(pixels.dim(1)),
                 static_cast<png_uint_32>(pixels.dim(0)), bit_depth, color_type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(session.png(), session.info());
    for (std::int64_t row = 0; row < pixels.dim(0); ++row) png_write_row(session.png(), values + row * row_bytes);
    png_write_end(session.png(), nullptr);
  });
  return bytes;
}

}  // namespace tinyml::detail
