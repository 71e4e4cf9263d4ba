// Numbers, shapes and names as a profile's text shows them, in any locale.
#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "support/unicode.hpp"
#include "tinyml/core/shape.hpp"

namespace tinyml::detail {

// An integer below 1000, and otherwise two decimals of the largest unit that fits. Units step by 1000.
[[nodiscard]] std::string count_text(std::int64_t count);
[[nodiscard]] std::string bytes_text(std::int64_t bytes);
[[nodiscard]] std::string micros_text(std::int64_t micros);
[[nodiscard]] std::string nanos_text(std::int64_t nanos);

/// "2x3", "1" for a scalar, or "unknown".
[[nodiscard]] std::string shape_text(const Shape& shape);
/// 0 if `whole` is.
[[nodiscard]] double percent_of(std::int64_t part, std::int64_t whole);

/// With control characters as "\x0a", so that a name can neither break a row nor drive a terminal.
[[nodiscard]] std::string printable(std::string_view name);
/// In quotes, and safe inside an HTML script element too.
[[nodiscard]] std::string json_string(std::string_view text);

/// "[" and "]" around what `item` makes of each element.
template <typename Range, typename Item = std::identity>
[[nodiscard]] std::string json_list(const Range& elements, const Item& item = {}) {
  std::string text = "[";
  for (const auto& element : elements) text.append(text.size() == 1 ? "" : ",").append(item(element));
  return text += ']';
}

}  // namespace tinyml::detail
