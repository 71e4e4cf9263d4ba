// Options stated once: one `describe` function gives both a Keras config and construction from one.
//
//     struct Options {
//       std::int64_t units = 0;
//       bool use_bias = true;
//
//       void describe(OptionVisitor& option) {
//         option("units", units);
//         option("use_bias", use_bias);
//       }
//     };
//
// An option may be a bool, a number, a string, a DType, a Shape (or Axes, or Sizes), a Tensor, a Config, an
// initializer, a regularizer, a constraint, a layer, or a std::optional, std::vector or std::array of those. For an
// enum, declare `OptionNames option_names(Enum)` beside it. For any other type, specialize `OptionCodec`.
#pragma once
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tinyml/core/config.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// Converts a type to and from a Config: `static Config write(const T&)` and `static T read(const Config&)`, which
/// throws an Error for a value that it does not take. A type that holds layers also has `static T clone(const T&)`.
template <typename T>
struct OptionCodec;

/// The name of each value of an enum, in order from 0.
using OptionNames = std::span<const std::string_view>;

/// What `describe` gets. It either writes the options to a Config or reads them from one.
class OptionVisitor {
 public:
  using Describe = FunctionRef<void(OptionVisitor&)>;

  /// One option under its key. A key that the config lacks leaves the value as it is.
  template <typename T>
  void operator()(std::string_view key, T& value) {
    if (mode_ == Mode::clone) {
      if constexpr (requires { OptionCodec<T>::clone(value); }) value = OptionCodec<T>::clone(value);
      return;
    }
    visit(
        key, &value, [](const void* source) -> Config { return OptionCodec<T>::write(*static_cast<const T*>(source)); },
        [](const Config& config, void* target) { *static_cast<T*>(target) = OptionCodec<T>::read(config); });
  }

  /// A key that is written with this value; reading any other but null is an error.
  void fixed(std::string_view key, const Config& value);
  /// A key that is never written; reading anything but this value or null is an error.
  void assumed(std::string_view key, const Config& value);
  /// A key that changes no result. It is never written, and any value is accepted.
  void ignored(std::string_view key);

  [[nodiscard]] bool reading() const { return mode_ == Mode::read; }
  [[nodiscard]] bool writing() const { return mode_ == Mode::write; }

  /// The object of all the keys that `describe` lists.
  [[nodiscard]] static Config write(Describe describe);
  /// Throws one ValueError, naming `who`, that lists every bad value and every unknown key that is not null.
  static void read(std::string_view who, const Config& config, Describe describe);
  /// Replaces each layer among the options by a clone.
  static void clone_layers(Describe describe);

 private:
  enum class Mode : std::uint8_t { write, read, clone };
  using Writer = Config (*)(const void* source);
  using Reader = void (*)(const Config& config, void* target);

  OptionVisitor(Mode mode, Config config) : mode_(mode), config_(std::move(config)) {}
  void visit(std::string_view key, void* value, Writer writer, Reader reader);

  Mode mode_;
  Config config_;  // When reading, the keys that are not yet visited.
  std::vector<std::string> problems_;
};

/// A struct that lists its options; one without data members need not.
template <typename T>
concept Described = std::is_empty_v<T> || requires(T& options, OptionVisitor& visitor) { options.describe(visitor); };

namespace detail {

template <typename T>
void describe_options(T& options, OptionVisitor& visitor) {
  if constexpr (requires { options.describe(visitor); }) options.describe(visitor);
}

[[nodiscard]] std::size_t find_option_name(OptionNames names, const Config& config);
[[nodiscard]] std::int64_t read_integer_option(const Config& config, std::size_t bytes, bool is_signed);
[[nodiscard]] Config write_shape_option(const Shape& shape);
[[nodiscard]] Shape read_shape_option(const Config& config);
/// The double with the same shortest decimal form, so that 0.1f is written as 0.1.
[[nodiscard]] double widen_decimal(float value);
void require_option_count(const Config& config, std::size_t count);
/// An object as Keras 3 nests it: {"module", "class_name", "config", "registered_name"}. A class of the user's has an
/// empty module.
[[nodiscard]] Config object_config(std::string_view module, std::string_view class_name, Config config);

}  // namespace detail

/// The options as a Config object.
template <Described T>
[[nodiscard]] Config write_options(T options) {
  return OptionVisitor::write([&](OptionVisitor& visitor) { detail::describe_options(options, visitor); });
}

/// The options that a Config object gives, with defaults for the rest. See `OptionVisitor::read`.
template <Described T>
[[nodiscard]] T read_options(std::string_view who, const Config& config, T options = {}) {
  OptionVisitor::read(who, config, [&](OptionVisitor& visitor) { detail::describe_options(options, visitor); });
  return options;
}

template <>
struct OptionCodec<bool> {
  static Config write(bool value) { return value; }
  static bool read(const Config& config) { return config.is_number() ? config.as_integer() != 0 : config.as_bool(); }
};

template <std::integral T>
struct OptionCodec<T> {
  static Config write(T value) { return value; }
  static T read(const Config& config) {
    return static_cast<T>(detail::read_integer_option(config, sizeof(T), std::is_signed_v<T>));
  }
};

template <>
struct OptionCodec<double> {
  static Config write(double value) { return value; }
  /// Also takes a NumPy scalar as Keras serializes it.
  static double read(const Config& config);
};

template <>
struct OptionCodec<float> {
  static Config write(float value) { return detail::widen_decimal(value); }
  static float read(const Config& config) { return static_cast<float>(OptionCodec<double>::read(config)); }
};

template <>
struct OptionCodec<std::string> {
  static Config write(const std::string& value) { return value; }
  static std::string read(const Config& config) { return config.as_string(); }
};

template <>
struct OptionCodec<DType> {
  static Config write(DType value) { return value; }
  static DType read(const Config& config) { return parse_dtype(config.as_string()); }
};

template <>
struct OptionCodec<Config> {
  static Config write(const Config& value) { return value; }
  static Config read(const Config& config) { return config; }
};

/// A list. `open_dim` is null in a Shape, and -1 in Axes and Sizes. It also reads one integer, and null as no entries.
template <std::derived_from<Shape> T>
struct OptionCodec<T> {
  static Config write(const T& value) {
    if constexpr (std::is_same_v<T, Shape>) {
      return detail::write_shape_option(value);
    } else {
      return std::vector<Config>(value.begin(), value.end());
    }
  }
  static T read(const Config& config) { return T(detail::read_shape_option(config)); }
};

/// A number, nested lists of numbers, or null for an undefined tensor. It also reads an array as Keras serializes it.
template <>
struct OptionCodec<Tensor> {
  static Config write(const Tensor& value);
  static Tensor read(const Config& config);
};

template <typename T>
  requires requires(T value) { OptionNames(option_names(value)); }
struct OptionCodec<T> {
  static Config write(T value) { return option_names(value)[static_cast<std::size_t>(value)]; }
  static T read(const Config& config) { return static_cast<T>(detail::find_option_name(option_names(T{}), config)); }
};

template <typename T>
struct OptionCodec<std::optional<T>> {
  static Config write(const std::optional<T>& value) { return value ? OptionCodec<T>::write(*value) : Config(); }
  static std::optional<T> read(const Config& config) {
    if (config.is_null()) return std::nullopt;
    return OptionCodec<T>::read(config);
  }
};

template <typename T>
struct OptionCodec<std::vector<T>> {
  static Config write(const std::vector<T>& values) {
    Config list = Config::list();
    for (const T& value : values) list.as_list().push_back(OptionCodec<T>::write(value));
    return list;
  }
  static std::vector<T> read(const Config& config) {
    std::vector<T> values;
    for (const Config& entry : config.as_list()) values.push_back(OptionCodec<T>::read(entry));
    return values;
  }
  static std::vector<T> clone(std::vector<T> values)
    requires requires { OptionCodec<T>::clone(values.front()); }
  {
    for (T& value : values) value = OptionCodec<T>::clone(value);
    return values;
  }
};

template <typename T, std::size_t Count>
struct OptionCodec<std::array<T, Count>> {
  static Config write(const std::array<T, Count>& values) {
    return OptionCodec<std::vector<T>>::write({values.begin(), values.end()});
  }
  static std::array<T, Count> read(const Config& config) {
    detail::require_option_count(config, Count);
    std::array<T, Count> values{};
    for (std::size_t i = 0; i < Count; ++i) values[i] = OptionCodec<T>::read(config.as_list()[i]);
    return values;
  }
};

}  // namespace tinyml
