// libjpeg gives one warning for both, so the codes are counted again here. An encoder fills the last byte of its blocks
// with ones. After damage the blocks end at any bit, and since Huffman codes fall back into step, the rest is more
// blocks, which end as an encoder ends them.
#include "io/media/jpeg_scan.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>

// clang-format off: it needs those before it.
#include <jpeglib.h>
// clang-format on

namespace tinyml::detail {
namespace {

/// The bits between two markers, where a zero follows each byte 0xFF.
class ScanBits {
 public:
  explicit ScanBits(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool failed() const { return failed_; }
  /// The bytes of which no bit has been read.
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool has_ones_to_end_of_byte() const { return (~byte_ & ((1U << unread_) - 1)) == 0; }

  void skip_block(const JHUFF_TBL* dc, const JHUFF_TBL* ac) {
    skip(symbol(dc));
    for (unsigned k = 1; k < DCTSIZE2 && !failed_; ++k) {
      const unsigned zeros_and_size = symbol(ac);
      if (zeros_and_size % 16 == 0 && zeros_and_size != 0xF0) return;
      k += zeros_and_size / 16;
      skip(zeros_and_size % 16);
    }
  }

 private:
  unsigned bit() {
    if (unread_ == 0) {
      failed_ = failed_ || rest_.empty();
      if (failed_) return 0;
      byte_ = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(std::min<std::size_t>(byte_ == 0xFF ? 2 : 1, rest_.size()));
      unread_ = 8;
    }
    return (byte_ >> --unread_) & 1U;
  }

  void skip(unsigned count) {
    for (; count > 0; --count) bit();
  }

  unsigned symbol(const JHUFF_TBL* table) {
    unsigned offset = 0;  // Of the code, from the first one of its length.
    unsigned shorter = 0;
    for (int length = 1; table != nullptr && length <= 16; ++length) {
      offset = 2 * offset + bit();
      const unsigned count = table->bits[length];
      if (offset < count) return table->huffval[(shorter + offset) % 256];
      offset -= count;
      shorter += count;
    }
    failed_ = true;
    return 0;
  }

  std::string_view rest_;
  unsigned byte_ = 0;
  unsigned unread_ = 0;
  bool failed_ = false;
};

bool ends_in_stray_bytes(const jpeg_decompress_struct& state, std::string_view segment, std::int64_t blocks) {
  ScanBits bits(segment);
  std::int64_t block = 0;
  const auto skip_block = [&] {
    const jpeg_component_info& channel = *state.cur_comp_info[state.MCU_membership[block++ % state.blocks_in_MCU]];
    bits.skip_block(state.dc_huff_tbl_ptrs[channel.dc_tbl_no], state.ac_huff_tbl_ptrs[channel.ac_tbl_no]);
    return !bits.failed();
  };
  while (block < blocks) {
    if (!skip_block()) return false;
  }
  if (bits.rest().find_first_not_of('\0') == std::string_view::npos) return true;
  if (!bits.has_ones_to_end_of_byte()) return false;
  // Channels that share their tables cannot be told apart, so damage may have shifted them.
  const auto ac_table_of = [&](int channel) { return state.cur_comp_info[channel]->ac_tbl_no; };
  const int period = ac_table_of(0) == ac_table_of(state.comps_in_scan - 1) ? 1 : state.blocks_in_MCU;
  while (skip_block()) {
    if (block % period == 0 && bits.rest().empty() && bits.has_ones_to_end_of_byte()) return false;
  }
  return true;
}

}  // namespace

bool has_only_stray_leftovers(const jpeg_decompress_struct& state, std::string_view data) noexcept {
  std::int64_t units = std::int64_t{state.MCUs_per_row} * state.MCU_rows_in_scan;
  const std::int64_t interval = state.restart_interval > 0 ? state.restart_interval : units;
  for (; units > 0; units -= interval) {
    std::size_t marker = data.find('\xFF');
    while (marker < data.size() - 1 && data[marker + 1] == '\0') marker = data.find('\xFF', marker + 2);
    const std::size_t code = data.find_first_not_of('\xFF', marker);
    if (code == std::string_view::npos ||
        !ends_in_stray_bytes(state, data.substr(0, marker), std::min(interval, units) * state.blocks_in_MCU))
      return false;
    data.remove_prefix(code + 1);
  }
  return true;
}

}  // namespace tinyml::detail
