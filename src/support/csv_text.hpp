// Text as a field of a CSV file that a spreadsheet may open.
#pragma once
#include <string>
#include <string_view>

namespace tinyml::detail {

/// With an apostrophe ahead of what a spreadsheet would take for a formula.
[[nodiscard]] inline std::string without_formula(std::string_view text) {
  const bool formula = text.find_first_of("=+-@\t\r") == text.find_first_not_of(' ') &&
                       text.find_first_not_of(' ') != std::string_view::npos;
  return std::string(formula ? "'" : "").append(text);
}

/// The same, in quotes if it holds any delimiter at which a spreadsheet may split it.
[[nodiscard]] inline std::string csv_field(std::string_view text, char separator = ',') {
  std::string field = without_formula(text);
  if (field.find_first_of(std::string(",;\"\t\r\n") + separator) == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char character : field) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

}  // namespace tinyml::detail
