// What the text of a CSV file looks like: numbers, missing values, headers and delimiters.
#pragma once
#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tinyml::detail {

template <typename T>
bool parse_whole_field(std::string_view field, T& value) {
  const std::from_chars_result parsed = std::from_chars(field.data(), field.data() + field.size(), value);
  return parsed.ec == std::errc() && parsed.ptr == field.data() + field.size();
}

[[nodiscard]] std::optional<double> parse_csv_number(std::string_view field, char decimal);
/// Only a number that has the mark between its thousands, such as "1,234.5".
[[nodiscard]] std::optional<double> parse_grouped_csv_number(std::string_view field, char decimal, char thousands);
/// With either decimal mark.
[[nodiscard]] bool is_any_csv_number(std::string_view field);
/// A number in a form that we do not read, or what a spreadsheet or a program puts in the place of one.
[[nodiscard]] bool is_bad_csv_number(std::string_view field);
[[nodiscard]] bool is_missing_field(std::string_view field);

/// Whether the mark may as well stand between thousands: "1,234", but not "0,234" or "1,23".
[[nodiscard]] bool may_group_thousands(std::string_view field, char mark);
/// Whether a line that splits into several fields may as well be one number, as "1,5" and "1 234" may.
[[nodiscard]] bool may_be_one_number(std::string_view line, char delimiter);

/// Whether a row is meant as values, even bad ones such as "10%" or "#DIV/0!", and not as names.
[[nodiscard]] bool holds_csv_values(std::span<const std::string> fields);
/// Without the empty fields at its end: spreadsheets pad rows with delimiters.
[[nodiscard]] std::size_t filled_csv_width(std::span<const std::string> fields);

[[nodiscard]] char detect_csv_delimiter(std::string_view line, char decimal);

}  // namespace tinyml::detail
