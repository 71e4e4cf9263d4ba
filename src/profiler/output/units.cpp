#include "profiler/output/units.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <initializer_list>

namespace tinyml::detail {
namespace {

std::string in_units(std::int64_t value, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  if (value < 1000 && value > -1000) return fmt::format("{}{}", value, *unit);
  auto scaled = static_cast<double>(value);
  for (; std::abs(scaled) >= 1000 && unit + 1 != units.end(); ++unit) scaled /= 1000;
  return fmt::format("{:.2f}{}", scaled, *unit);
}

}  // namespace

std::string count_text(std::int64_t count) { return in_units(count, {"", "k", "m", "b"}); }
std::string bytes_text(std::int64_t bytes) { return in_units(bytes, {"B", "KB", "MB"}); }
std::string micros_text(std::int64_t micros) { return in_units(micros, {"us", "ms", "sec"}); }
std::string nanos_text(std::int64_t nanos) { return in_units(nanos, {"ns", "us", "ms", "sec"}); }

std::string shape_text(const Shape& shape) {
  if (!shape.is_concrete()) return "unknown";
  return shape.empty() ? "1" : fmt::format("{}", fmt::join(shape.begin(), shape.end(), "x"));
}

double percent_of(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string printable(std::string_view name) {
  std::string text;
  text.reserve(name.size());
  for (const char character : name) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < 0x20 || byte == 0x7f) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += character;
    }
  }
  return text;
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : valid_utf8(text)) {
    if (character == '"' || character == '\\') quoted += '\\';
    if (static_cast<unsigned char>(character) < 0x20 || character == '<' || character == '>' || character == '&') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(character));
    } else {
      quoted += character;
    }
  }
  return quoted += '"';
}

}  // namespace tinyml::detail
