#include "support/unicode.hpp"

#include <utf8.h>

namespace tinyml::detail {

bool is_utf8(std::string_view text) { return utf8::is_valid(text); }

std::string valid_utf8(std::string_view text) { return utf8::replace_invalid(text); }

std::optional<std::string> utf8_of(std::u16string_view text) {
  try {
    return utf8::utf16to8(text);
  } catch (const utf8::exception&) {
    return std::nullopt;
  }
}

}  // namespace tinyml::detail
