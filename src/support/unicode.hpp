// Names and files may hold any bytes; JSON, HDF5 and regular expressions need UTF-8.
#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace tinyml::detail {

[[nodiscard]] bool is_utf8(std::string_view text);
/// With U+FFFD in place of what is not UTF-8.
[[nodiscard]] std::string valid_utf8(std::string_view text);
/// None if a surrogate lacks its other half.
[[nodiscard]] std::optional<std::string> utf8_of(std::u16string_view text);

}  // namespace tinyml::detail
