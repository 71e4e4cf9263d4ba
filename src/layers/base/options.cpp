// Reading and writing options.
#include "tinyml/layers/options.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <limits>

#include "tinyml/core/creation.hpp"

namespace tinyml {
namespace {

/// The values of an array as Keras serializes one, or else the config itself.
const Config& array_values(const Config& config) {
  const Config* class_name = config.find("class_name");
  const bool array = class_name != nullptr && (*class_name == "__numpy__" || *class_name == "__tensor__");
  return array ? config.at("config").at("value") : config;
}

void gather_numbers(const Config& config, const Shape& shape, int axis, std::vector<float>& values) {
  if (axis == shape.rank()) {
    values.push_back(static_cast<float>(config.as_real()));
    return;
  }
  detail::require_option_count(config, static_cast<std::size_t>(shape[axis]));
  for (const Config& entry : config.as_list()) gather_numbers(entry, shape, axis + 1, values);
}

Config nest_numbers(const std::vector<double>& values, const Shape& shape, int axis, std::size_t& next) {
  if (axis == shape.rank()) return values[next++];
  Config list = Config::list();
  for (std::int64_t i = 0; i < shape[axis]; ++i) list.as_list().push_back(nest_numbers(values, shape, axis + 1, next));
  return list;
}

}  // namespace

void OptionVisitor::visit(std::string_view key, void* value, Writer writer, Reader reader) {
  if (writing()) {
    config_.set(key, writer(value));
    return;
  }
  const Config* found = config_.find(key);
  if (found == nullptr) return;
  try {
    reader(*found, value);
  } catch (const Error& error) {
    problems_.push_back(fmt::format("option '{}': {}", key, error.message()));
  }
  config_.erase(key);
}

void OptionVisitor::fixed(std::string_view key, const Config& value) {
  if (writing()) config_.set(key, value);
  assumed(key, value);
}

void OptionVisitor::assumed(std::string_view key, const Config& value) {
  const Config* found = reading() ? config_.find(key) : nullptr;
  if (found != nullptr && !found->is_null() && *found != value) {
    problems_.push_back(fmt::format("option '{}': only {} is supported, got {}", key, value, *found));
  }
  ignored(key);
}

void OptionVisitor::ignored(std::string_view key) {
  if (reading()) config_.erase(key);
}

Config OptionVisitor::write(Describe describe) {
  OptionVisitor visitor(Mode::write, Config::object());
  describe(visitor);
  return std::move(visitor.config_);
}

void OptionVisitor::read(std::string_view who, const Config& config, Describe describe) {
  if (!config.is_object() && !config.is_null())
    throw ValueError("{}: expected an object of options, got {}", who, config);
  OptionVisitor visitor(Mode::read, config.is_null() ? Config::object() : config);
  describe(visitor);
  for (const Config::Entry& entry : visitor.config_.as_object()) {
    if (!entry.value.is_null()) visitor.problems_.push_back(fmt::format("unknown option '{}'", entry.key));
  }
  if (!visitor.problems_.empty()) throw ValueError("{}: {}", who, fmt::join(visitor.problems_, "; "));
}

void OptionVisitor::clone_layers(Describe describe) {
  OptionVisitor visitor(Mode::clone, Config());
  describe(visitor);
}

Config detail::object_config(std::string_view module, std::string_view class_name, Config config) {
  const bool own = module.empty();
  Config object = Config::object();
  object.set("module", own ? Config() : Config(module));
  object.set("class_name", class_name.substr(class_name.rfind('>') + 1));
  object.set("config", std::move(config));
  object.set("registered_name", own ? Config(class_name) : Config());
  return object;
}

double OptionCodec<double>::read(const Config& config) { return array_values(config).as_real(); }

Config OptionCodec<Tensor>::write(const Tensor& value) {
  if (!value.defined()) return {};
  std::size_t next = 0;
  return nest_numbers(value.to_vector<double>(), value.shape(), 0, next);
}

Tensor OptionCodec<Tensor>::read(const Config& config) {
  if (config.is_null()) return {};
  const Config& nested = array_values(config);
  Shape shape;
  for (const Config* level = &nested; level->is_list(); level = &level->as_list().front()) {
    shape.push_back(static_cast<std::int64_t>(level->as_list().size()));
    if (level->as_list().empty()) break;
  }
  std::vector<float> values;
  gather_numbers(nested, shape, 0, values);
  return tensor(values, shape);
}

namespace detail {

std::size_t find_option_name(OptionNames names, const Config& config) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (config.is_string() && config.as_string() == names[i]) return i;
  }
  throw ValueError("expected one of {}, got {}", fmt::join(names, ", "), config);
}

std::int64_t read_integer_option(const Config& config, std::size_t bytes, bool is_signed) {
  const std::int64_t value = array_values(config).as_integer();
  const std::size_t bits = (8 * bytes) - (is_signed ? 1 : 0);
  const std::int64_t most = bits >= 63 ? std::numeric_limits<std::int64_t>::max() : (std::int64_t{1} << bits) - 1;
  const std::int64_t least = is_signed ? -most - 1 : 0;
  if (value < least || value > most) throw ValueError("expected an integer from {} to {}, got {}", least, most, value);
  return value;
}

Config write_shape_option(const Shape& shape) {
  Config list = Config::list();
  for (const std::int64_t size : shape) list.as_list().push_back(size == open_dim ? Config() : Config(size));
  return list;
}

Shape read_shape_option(const Config& config) {
  if (config.is_null()) return {};
  return config.is_number() ? Shape{config.as_integer()} : config.as_shape();
}

double widen_decimal(float value) {
  std::array<char, 32> text{};
  const std::to_chars_result written = std::to_chars(text.data(), text.data() + text.size(), value);
  double wide = value;
  std::from_chars(text.data(), written.ptr, wide);
  return wide;
}

void require_option_count(const Config& config, std::size_t count) {
  if (config.as_list().size() != count) {
    throw ValueError("expected a list of {} entries, got one of {}", count, config.as_list().size());
  }
}

}  // namespace detail
}  // namespace tinyml
