// Tells stray bytes after the blocks of a JPEG scan from blocks that damage has pushed out of the image.
#pragma once
#include <string_view>

struct jpeg_decompress_struct;

namespace tinyml::detail {

/// Whether all that the scan has besides its blocks is stray. `state` is in the only scan of a sequential file with
/// Huffman codes, and `data` runs from that scan's first block to the end of the file.
[[nodiscard]] bool has_only_stray_leftovers(const jpeg_decompress_struct& state, std::string_view data) noexcept;

}  // namespace tinyml::detail
