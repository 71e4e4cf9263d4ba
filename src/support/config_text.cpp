// Writes a Config as JSON.
#include <cmath>
#include <string>

#include "tinyml/core/config.hpp"

namespace tinyml {
namespace {

void append_json_string(std::string& text, std::string_view value) {
  text += '"';
  for (const char character : value) {
    if (character == '"' || character == '\\') text += '\\';
    if (static_cast<unsigned char>(character) < 0x20) {
      text += fmt::format("\\u{:04x}", static_cast<int>(character));
    } else {
      text += character;
    }
  }
  text += '"';
}

std::string json_real(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  // Python reads "1" as an integer, and Keras refuses an integer for some options.
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

void append_json(std::string& text, const Config& config) {
  std::string_view separator;
  switch (config.kind()) {
    case Config::Kind::null: text += "null"; break;
    case Config::Kind::boolean: text += config.as_bool() ? "true" : "false"; break;
    case Config::Kind::integer: text += std::to_string(config.as_integer()); break;
    case Config::Kind::real: text += json_real(config.as_real()); break;
    case Config::Kind::string: append_json_string(text, config.as_string()); break;
    case Config::Kind::list:
      text += '[';
      for (const Config& value : config.as_list()) {
        text += separator;
        append_json(text, value);
        separator = ",";
      }
      text += ']';
      break;
    case Config::Kind::object:
      text += '{';
      for (const Config::Entry& entry : config.as_object()) {
        text += separator;
        append_json_string(text, entry.key);
        text += ':';
        append_json(text, entry.value);
        separator = ",";
      }
      text += '}';
      break;
  }
}

}  // namespace

std::string to_string(const Config& config) {
  std::string text;
  append_json(text, config);
  return text;
}

}  // namespace tinyml
