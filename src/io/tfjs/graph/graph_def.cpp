// Protocol buffers as JSON hold 64-bit integers as strings, and bytes in base64.
#include "io/tfjs/graph/graph_def.hpp"

#include <array>
#include <limits>

#include "io/keras/ops/op_arguments.hpp"
#include "io/keras/saved_form.hpp"

namespace tinyml::detail::tfjs {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// By their numbers, which early converters wrote.
constexpr std::array<std::string_view, 11> data_type_names{"DT_INVALID",   "DT_FLOAT", "DT_DOUBLE", "DT_INT32",
                                                           "DT_UINT8",     "DT_INT16", "DT_INT8",   "DT_STRING",
                                                           "DT_COMPLEX64", "DT_INT64", "DT_BOOL"};

std::string from_base64(std::string_view text) {
  std::string bytes;
  unsigned pending = 0;
  unsigned bits = 0;
  for (const char c : text.substr(0, text.find('='))) {
    const std::size_t digit = base64_digits.find(c);
    if (digit == std::string_view::npos) throw ValueError("expected base64, got '{}'", text.substr(0, 60));
    pending = pending << 6U | static_cast<unsigned>(digit);
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(pending >> bits);
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  unsigned pending = 0;
  unsigned bits = 0;
  for (const char c : bytes) {
    pending = pending << 8U | static_cast<unsigned char>(c);
    for (bits += 8; bits >= 6;) text += base64_digits[pending >> (bits -= 6) & 63U];
  }
  if (bits > 0) text += base64_digits[pending << (6 - bits) & 63U];
  text.resize((text.size() + 3) / 4 * 4, '=');
  return text;
}

Config read_tagged(std::string_view tag, const Config& value) {
  if (tag == "i") return keras::integer_of(value);
  if (tag == "f" && value.is_string()) {
    const double infinity = std::numeric_limits<double>::infinity();
    return value == "Infinity" ? infinity : value == "-Infinity" ? -infinity : std::numeric_limits<double>::quiet_NaN();
  }
  if (tag == "s" && value.is_list()) {
    std::string bytes;
    for (const Config& byte : value.as_list()) bytes += static_cast<char>(byte.as_integer());
    return bytes;
  }
  if (tag == "s") return from_base64(value.as_string());
  if (tag == "type" && value.is_number()) {
    const auto number = static_cast<std::size_t>(value.as_integer());
    return data_type_names[number < data_type_names.size() ? number : 0];
  }
  if (tag == "shape") {
    const std::optional<Shape> shape = read_tensor_shape(value);
    return shape ? Config(std::vector<Config>(shape->begin(), shape->end())) : Config();
  }
  return keras::is_among(tag, "b f type") ? value : Config();
}

Config::Entry write_tagged(const Config& value) {
  if (value.kind() == Config::Kind::boolean) return {"b", value};
  if (value.kind() == Config::Kind::integer) return {"i", to_string(value)};
  if (value.is_number()) return {"f", value};
  if (value.as_string().starts_with("DT_")) return {"type", value};
  return {"s", to_base64(value.as_string())};
}

}  // namespace

Config read_attribute(const Config& tagged) {
  if (tagged.as_object().empty()) return {};
  const auto& [tag, value] = tagged.as_object().front();
  if (tag != "list") return read_tagged(tag, value);
  std::vector<Config> values;
  for (const auto& [inner_tag, list] : value.as_object()) {
    for (const Config& each : list.as_list()) values.push_back(read_tagged(inner_tag, each));
  }
  return values;
}

Config write_attribute(const Config& value) {
  if (!value.is_list()) return Config::object({write_tagged(value)});
  Config list = Config::object();
  for (const Config& each : value.as_list()) {
    const Config::Entry entry = write_tagged(each);
    if (list.find(entry.key) == nullptr) list.set(entry.key, Config::list());
    list.find(entry.key)->as_list().push_back(entry.value);
  }
  return Config::object({{"list", list}});
}

std::optional<Shape> read_tensor_shape(const Config& shape) {
  if (!shape.is_object() || keras::value_of(shape, "unknownRank") == true) return std::nullopt;
  Shape sizes;
  if (const Config* dims = shape.find("dim")) {
    for (const Config& dim : dims->as_list())
      sizes.push_back(dim.find("size") != nullptr ? std::max(keras::integer_of(dim.at("size")), open_dim) : 0);
  }
  return sizes;
}

Config write_tensor_shape(const Shape& shape) {
  std::vector<Config> dims;
  for (const std::int64_t size : shape) dims.push_back(Config::object({{"size", std::to_string(size)}}));
  return Config::object({{"dim", dims}});
}

DType read_data_type(std::string_view name) {
  if (keras::is_among(name, "DT_FLOAT DT_HALF DT_DOUBLE DT_BFLOAT16")) return DType::float32;
  if (name.starts_with("DT_INT") || name.starts_with("DT_UINT")) return DType::int32;
  if (name == "DT_BOOL") return DType::boolean;
  throw ValueError("the type {} is not supported", name);
}

std::string_view write_data_type(DType dtype) {
  switch (dtype) {
    case DType::boolean: return "DT_BOOL";
    case DType::uint8:
    case DType::int32:
    case DType::int64: return "DT_INT32";
    case DType::float32: return "DT_FLOAT";
    case DType::float64: break;
  }
  throw ValueError("TensorFlow.js has no {}", dtype);
}

}  // namespace tinyml::detail::tfjs
