// Lists in error messages, and Keras's spelling of names.
#pragma once
#include <fmt/format.h>

#include <string>
#include <string_view>

namespace tinyml::detail {

template <typename Range>
[[nodiscard]] std::string joined(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    text += fmt::format("{}{}", first ? "" : separator, item);
    first = false;
  }
  return text;
}

/// "GlorotUniform" gives "glorot_uniform", and "Conv2D" gives "conv2d".
[[nodiscard]] inline std::string snake_cased(std::string_view name) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool word_starts = i > 0 && (is_lower(name[i - 1]) || (i + 1 < name.size() && is_lower(name[i + 1])));
    if (is_upper(name[i]) && word_starts) result += '_';
    result += is_upper(name[i]) ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return result;
}

}  // namespace tinyml::detail
