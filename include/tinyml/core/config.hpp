// Config: a JSON-like tree, which holds the attributes of ops and the options of layers, losses and optimizers.
#pragma once
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/dtype.hpp"
#include "tinyml/core/shape.hpp"

namespace tinyml {

/// Null, a boolean, an integer, a real number, a string, a list, or an object whose keys keep their order.
/// Each `as_` function throws ValueError, showing the value, if it is of another kind.
class Config {
 public:
  enum class Kind : std::uint8_t { null, boolean, integer, real, string, list, object };
  struct Entry;

  Config();
  Config(bool value);
  template <std::integral T>
  Config(T value) : Config(Kind::integer, static_cast<std::int64_t>(value), 0) {}
  Config(double value);
  Config(const char* value);
  Config(std::string_view value);
  Config(std::string value);
  Config(DType value);
  /// A list of integers.
  Config(const Shape& values);
  Config(std::vector<Config> values);
  Config(const Config& other);
  Config(Config&& other) noexcept;
  Config& operator=(const Config& other);
  Config& operator=(Config&& other) noexcept;
  ~Config();

  /// `Config::object({{"units", 10}, {"use_bias", true}})`.
  [[nodiscard]] static Config object(std::initializer_list<Entry> entries = {});
  [[nodiscard]] static Config list(std::initializer_list<Config> values = {});

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_null() const { return kind_ == Kind::null; }
  [[nodiscard]] bool is_number() const { return kind_ == Kind::integer || kind_ == Kind::real; }
  [[nodiscard]] bool is_string() const { return kind_ == Kind::string; }
  [[nodiscard]] bool is_list() const { return kind_ == Kind::list; }
  [[nodiscard]] bool is_object() const { return kind_ == Kind::object; }

  [[nodiscard]] bool as_bool() const;
  /// Also takes a real number that is whole.
  [[nodiscard]] std::int64_t as_integer() const;
  /// Also takes an integer.
  [[nodiscard]] double as_real() const;
  [[nodiscard]] const std::string& as_string() const;
  /// A list of integers, in which null stands for `open_dim`.
  [[nodiscard]] Shape as_shape() const;
  [[nodiscard]] const std::vector<Config>& as_list() const;
  [[nodiscard]] std::vector<Config>& as_list();
  [[nodiscard]] const std::vector<Entry>& as_object() const;

  /// The value of a key, or null if this is no object or lacks the key.
  [[nodiscard]] const Config* find(std::string_view key) const;
  [[nodiscard]] Config* find(std::string_view key);
  /// Throws ValueError, naming the key, if it is missing.
  [[nodiscard]] const Config& at(std::string_view key) const;
  /// Adds or replaces a key. Null becomes an object first.
  Config& set(std::string_view key, Config value);
  /// Returns whether the key was there.
  bool erase(std::string_view key);

  /// Numbers compare by value whatever their kind, and objects whatever the order of their keys.
  [[nodiscard]] bool operator==(const Config& other) const;

 private:
  Config(Kind kind, std::int64_t integer, double real);
  void require(Kind kind, std::string_view expected) const;

  Kind kind_ = Kind::null;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::string string_;
  std::vector<Config> list_;
  std::vector<Entry> entries_;
};

struct Config::Entry {
  std::string key;
  Config value;
};

/// Compact JSON. Numbers that are not finite are written as Python writes them: NaN, Infinity, -Infinity.
[[nodiscard]] std::string to_string(const Config& config);

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::Config> : tinyml::detail::ToStringFormatter<tinyml::Config> {};
