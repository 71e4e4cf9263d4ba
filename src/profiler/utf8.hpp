// Reads names, which may hold any bytes, as UTF-8.
#pragma once
#include <cstddef>
#include <string_view>

namespace tinyml::detail {

/// A byte that is part of no valid sequence reads as this plus its value.
inline constexpr char32_t invalid_byte = 0x110000;

/// The character at `at`, which moves past it.
[[nodiscard]] inline char32_t next_character(std::string_view text, std::size_t& at) {
  const char32_t lead = static_cast<unsigned char>(text[at++]);
  if (lead < 0x80) return lead;
  const std::size_t more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
  if (lead < 0xc2 || lead > 0xf4 || at + more > text.size()) return invalid_byte + lead;
  char32_t value = lead & (0x3fU >> more);
  for (std::size_t i = 0; i < more; ++i) {
    const char32_t byte = static_cast<unsigned char>(text[at + i]);
    if ((byte & 0xc0U) != 0x80) return invalid_byte + lead;
    value = value << 6U | (byte & 0x3fU);
  }
  const char32_t least = more == 3 ? 0x10000 : more == 2 ? 0x800 : 0x80;
  if (value < least || value >= invalid_byte || (value >= 0xd800 && value < 0xe000)) return invalid_byte + lead;
  at += more;
  return value;
}

}  // namespace tinyml::detail
