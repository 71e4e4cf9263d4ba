// Exporters name an axis after the arithmetic that gives its size, as in "past_length + length" or "2*frames - 1".
#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tinyml::cli {

/// A constant, plus a multiple of each of some named sizes.
struct SizeFormula {
  double constant = 0;
  std::map<std::string, double> factors{};
};

/// Nothing if the text is anything else, such as a product of two names or a call.
[[nodiscard]] std::optional<SizeFormula> parse_size_formula(std::string_view text);

}  // namespace tinyml::cli
