// The parameters of a sweep, whose values are integers, real numbers or text.
#pragma once
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tinyml/core/config.hpp"

namespace tinyml::bench {

/// One value of a parameter. It owns its text.
class Argument {
 public:
  /// Also a bool or a plain enumerator, as its number.
  template <std::convertible_to<std::int64_t> Integer>
    requires(!std::floating_point<Integer>)
  Argument(const Integer& value) : value_(static_cast<std::int64_t>(value)) {}
  Argument(double value) : value_(value) {}
  /// Keeps the number as it was written: 0.1f is 0.1, and not 0.10000000149011612.
  Argument(float value);
  template <std::convertible_to<std::string_view> Text>
    requires(!std::is_null_pointer_v<Text>)
  Argument(const Text& text) : value_(std::string_view(text)) {}

  [[nodiscard]] const Config& value() const { return value_; }

 private:
  Config value_;
};

/// A list in braces, or a vector of any one kind of value.
struct Arguments : std::vector<Argument> {
  using std::vector<Argument>::vector;
  Arguments() = default;
  template <std::convertible_to<Argument> Value>
  Arguments(const std::vector<Value>& values) : std::vector<Argument>(values.begin(), values.end()) {}
};

/// `{"rows", {8, 64}}`, `{"rate", {0.1, 0.5}}` or `{"activation", {"relu", "gelu"}}`.
struct Parameter {
  std::string name{};
  Arguments values{};
};

}  // namespace tinyml::bench
