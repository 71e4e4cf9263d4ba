// Mends the checksums of a changed PNG file, which would otherwise stop the reader before it sees the change.
#pragma once
#include <zlib.h>

#include <string>

namespace tinyml::fuzz {

inline std::string with_png_checksums(std::string bytes) {
  for (std::size_t at = 8; at + 12 <= bytes.size();) {
    std::size_t size = 0;
    for (std::size_t i = 0; i < 4; ++i) size = size * 256 + static_cast<unsigned char>(bytes[at + i]);
    if (size > bytes.size() - at - 12) break;
    const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data() + at + 4), size + 4);
    at += size + 12;
    for (std::size_t i = 0; i < 4; ++i) bytes[at - 1 - i] = static_cast<char>(sum >> (8 * i));
  }
  return bytes;
}

}  // namespace tinyml::fuzz
