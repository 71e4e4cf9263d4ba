// JPEG files, through libjpeg. It reports an error by a long jump, so what `guarded` runs holds nothing to destroy.
#include <algorithm>
#include <csetjmp>
#include <cstdio>

// clang-format off: each needs those before it.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "io/media/jpeg_scan.hpp"
#include "io/media/stored_image.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

/// Each scan goes over the whole image, and may take only a few bytes. Real files have about ten.
constexpr int most_jpeg_scans = 500;

/// libjpeg only warns of lost data, and goes on with grey or shifted pixels. Here that is an error.
class JpegWarnings {
 public:
  explicit JpegWarnings(std::string_view file) : file_(file) {}

  /// Call it once the header has been read.
  void note_first_scan(jpeg_decompress_struct& state) {
    if (state.arith_code == 0 && jpeg_has_multiple_scans(&state) == 0) only_scan_ = file_.substr(position(state));
  }

  [[nodiscard]] bool is_harmless(const jpeg_decompress_struct& state) {
    const jpeg_error_mgr& warning = *state.err;
    if (warning.msg_code != JWRN_EXTRANEOUS_DATA) {
      return warning.msg_code == JWRN_JFIF_MAJOR || warning.msg_code == JWRN_ADOBE_XFORM ||
             warning.msg_code == JWRN_NOT_SEQUENTIAL;
    }
    if (state.input_scan_number == 0 || scan_is_whole_) return true;
    if (!only_scan_.empty()) return scan_is_whole_ = has_only_stray_leftovers(state, only_scan_);
    // Cameras pad a scan with zeros. Other bytes may be left over because damage has made the scan end early.
    const std::string_view read = file_.substr(0, position(state));
    const std::size_t count = std::min(static_cast<std::size_t>(warning.msg_parm.i[0]), read.size());
    return read.find_first_not_of('\0', read.size() - count) == std::string_view::npos;
  }

 private:
  [[nodiscard]] std::size_t position(const jpeg_decompress_struct& state) const {
    return file_.size() - state.src->bytes_in_buffer;
  }

  std::string_view file_;
  std::string_view only_scan_;
  bool scan_is_whole_ = false;
};

/// `State` is libjpeg's struct for compressing or for decompressing.
template <typename State>
class JpegSession {
 public:
  static constexpr bool reads = std::is_same_v<State, jpeg_decompress_struct>;

  explicit JpegSession(std::string_view file = {}) : warnings_(file) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = stop;
    errors_.emit_message = [](j_common_ptr common, int level) {
      if constexpr (reads) {
        if (level < 0 && !of(common).warnings_.is_harmless(of(common).state_)) stop(common);
      }
    };
    progress_.progress_monitor = [](j_common_ptr common) {
      if (of(common).has_too_many_scans()) stop(common);
    };
  }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;
  ~JpegSession() { jpeg_destroy(common()); }

  [[nodiscard]] State& state() { return state_; }
  [[nodiscard]] JpegWarnings& warnings() { return warnings_; }
  void count_scans() { state_.progress = &progress_; }

  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(jump_) != 0) fail();
    calls();
  }

 private:
  static JpegSession& of(j_common_ptr common) { return *static_cast<JpegSession*>(common->client_data); }
  [[noreturn]] static void stop(j_common_ptr common) { std::longjmp(of(common).jump_, 1); }
  [[nodiscard]] j_common_ptr common() { return reinterpret_cast<j_common_ptr>(&state_); }

  [[nodiscard]] bool has_too_many_scans() const {
    if constexpr (reads) return state_.input_scan_number > most_jpeg_scans;
    return false;
  }

  [[noreturn]] void fail() {
    if (has_too_many_scans()) throw FileError("the JPEG file has more than {} scans", most_jpeg_scans);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(common(), message.data());
    switch (errors_.msg_code) {
      case JERR_OUT_OF_MEMORY: throw MemoryError("libjpeg: {}", message.data());
      case JWRN_JPEG_EOF: throw FileError("the JPEG file is truncated");
      case JERR_BAD_PRECISION:
      case JERR_SOF_UNSUPPORTED: throw FileError("this kind of JPEG file is not read: {}", message.data());
      default: throw FileError("{}: {}", reads ? "the JPEG file is damaged" : "cannot write JPEG", message.data());
    }
  }

  State state_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_{};
  JpegWarnings warnings_;
};

/// Collects the file's bytes. libjpeg's own destination in memory loses its buffer after an error.
struct JpegDestination : jpeg_destination_mgr {
  JpegDestination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr state) { grow(state); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr state) {
      auto& self = static_cast<JpegDestination&>(*state->dest);
      self.bytes.resize(self.bytes.size() - self.free_in_buffer);
    };
  }

  static boolean grow(j_compress_ptr state) {
    auto& self = static_cast<JpegDestination&>(*state->dest);
    const std::size_t used = self.bytes.size();
    try {
      self.bytes.resize(2 * used + 4096);
    } catch (const std::bad_alloc&) {
      state->err->msg_code = JERR_OUT_OF_MEMORY;
    }
    if (self.bytes.size() == used) state->err->error_exit(reinterpret_cast<j_common_ptr>(state));
    self.next_output_byte = reinterpret_cast<JOCTET*>(self.bytes.data() + used);
    self.free_in_buffer = self.bytes.size() - used;
    return TRUE;
  }

  std::vector<std::byte> bytes;
};

void read_jpeg_metadata(const jpeg_decompress_struct& state, StoredImage& image) {
  for (jpeg_saved_marker_ptr marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with("Exif") && image.exif.empty()) image.exif = data;
    if (data.starts_with("http://ns.adobe.com/xap/1.0/")) image.xmp = data;
  }
}

}  // namespace

StoredImage decode_jpeg(std::string_view bytes) {
  const auto* const start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  JpegSession<jpeg_decompress_struct> session(bytes);
  jpeg_decompress_struct& state = session.state();
  session.guarded([&] {
    jpeg_create_decompress(&state);
    session.count_scans();
    jpeg_mem_src(&state, start, bytes.size());
    jpeg_save_markers(&state, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&state, TRUE);
    session.warnings().note_first_scan(state);
  });
  const std::int64_t height = state.image_height;
  const std::int64_t width = state.image_width;
  const std::int64_t channels = state.num_components;
  if (channels != 1 && channels != 3 && channels != 4) {
    throw FileError("this kind of JPEG file is not read: it has {} channels", channels);
  }
  // A Huffman code has at least a bit for each block.
  const std::int64_t blocks = std::int64_t{state.comp_info[0].width_in_blocks} * state.comp_info[0].height_in_blocks;
  require_image_size(height, width, bytes.size(), state.arith_code != 0 ? 0 : blocks / 8);

  StoredImage image{.layout = channels == 1 ? PixelLayout::gray : channels == 3 ? PixelLayout::rgb : PixelLayout::cmyk};
  read_jpeg_metadata(state, image);
  TensorBuilder pixels({height, width, channels}, DType::uint8);
  const std::span<std::uint8_t> values = pixels.values<std::uint8_t>();
  session.guarded([&] {
    jpeg_start_decompress(&state);
    while (state.output_scanline < state.output_height) {
      JSAMPROW row = values.data() + state.output_scanline * width * channels;
      jpeg_read_scanlines(&state, &row, 1);
    }
    jpeg_finish_decompress(&state);
  });
  if (image.layout == PixelLayout::cmyk) {
    for (std::uint8_t& value : values) value = static_cast<std::uint8_t>(255 - value);  // Files follow Photoshop.
  }
  image.pixels = std::move(pixels).build();
  return image;
}

std::vector<std::byte> encode_jpeg(const Tensor& pixels, int quality) {
  auto* const values = const_cast<std::uint8_t*>(pixels.values<std::uint8_t>().data());
  JpegDestination destination;
  JpegSession<jpeg_compress_struct> session;
  jpeg_compress_struct& state = session.state();
  session.guarded([&] {
    jpeg_create_compress(&state);
    state.dest = &destination;
    state.image_height = static_cast<JDIMENSION>(pixels.dim(0));
    state.image_width = static_cast<JDIMENSION>(pixels.dim(1));
    state.input_components = static_cast<int>(pixels.dim(2));
    state.in_color_space = pixels.dim(2) == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, quality, TRUE);
    jpeg_start_compress(&state, TRUE);
    while (state.next_scanline < state.image_height) {
      JSAMPROW row = values + state.next_scanline * pixels.dim(1) * pixels.dim(2);
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
  return std::move(destination.bytes);
}

}  // namespace tinyml::detail
