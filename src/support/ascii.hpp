// The letters of names and keywords, in any locale.
#pragma once
#include <string>
#include <string_view>

namespace tinyml::detail {

[[nodiscard]] constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
[[nodiscard]] constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
[[nodiscard]] constexpr bool is_letter(char c) { return is_upper(c) || is_lower(c); }
[[nodiscard]] constexpr bool is_alphanumeric(char c) { return is_letter(c) || (c >= '0' && c <= '9'); }
[[nodiscard]] constexpr char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

[[nodiscard]] inline std::string lower_cased(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = to_lower(c);
  return result;
}

/// In lower case and without underscores: the same for "MeanSquaredError" and "mean_squared_error".
[[nodiscard]] inline std::string folded_name(std::string_view name) {
  std::string result = lower_cased(name);
  std::erase(result, '_');
  return result;
}

/// As Keras has it: "LeakyReLU" gives "leaky_re_lu", and "Conv2DTranspose" gives "conv2d_transpose".
[[nodiscard]] inline std::string snake_cased(std::string_view name) {
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool word_starts = i > 0 && (is_lower(name[i - 1]) || (i + 1 < name.size() && is_lower(name[i + 1])));
    if (is_upper(name[i]) && word_starts) result += '_';
    result += to_lower(name[i]);
  }
  return result;
}

}  // namespace tinyml::detail
