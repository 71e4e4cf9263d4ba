#include "tinyml/core/config.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "support/config_entries.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml {
namespace {

// A file with very many keys in one object could otherwise keep a reader searching for hours.
void charge_key_search(std::size_t keys) {
  constexpr std::size_t few = 256;
  if (keys > few) detail::LoadBudget::spend(static_cast<std::int64_t>(keys));
}

}  // namespace

Config::Config() = default;
Config::Config(Kind kind, std::int64_t integer, double real) : kind_(kind), integer_(integer), real_(real) {}
Config::Config(bool value) : Config(Kind::boolean, value ? 1 : 0, 0) {}
Config::Config(double value) : Config(Kind::real, 0, value) {}
Config::Config(const char* value) : Config(std::string(value)) {}
Config::Config(std::string_view value) : Config(std::string(value)) {}
Config::Config(std::string value) : kind_(Kind::string), string_(std::move(value)) {}
Config::Config(DType value) : Config(to_string(value)) {}
Config::Config(const Shape& values) : kind_(Kind::list), list_(values.begin(), values.end()) {}
Config::Config(std::vector<Config> values) : kind_(Kind::list), list_(std::move(values)) {}
Config::Config(const Config& other) = default;
Config::Config(Config&& other) noexcept = default;
Config::~Config() = default;

// Both go through a temporary, since `other` may be a part of this tree.
Config& Config::operator=(const Config& other) {
  if (this != &other) *this = Config(other);
  return *this;
}

Config& Config::operator=(Config&& other) noexcept {
  Config taken(std::move(other));
  kind_ = taken.kind_;
  integer_ = taken.integer_;
  real_ = taken.real_;
  string_.swap(taken.string_);
  list_.swap(taken.list_);
  entries_.swap(taken.entries_);
  return *this;
}

Config Config::object(std::initializer_list<Entry> entries) {
  Config result(Kind::object, 0, 0);
  for (const Entry& entry : entries) result.set(entry.key, entry.value);
  return result;
}

Config Config::list(std::initializer_list<Config> values) { return std::vector<Config>(values); }

void Config::require(Kind kind, std::string_view expected) const {
  if (kind_ == kind) return;
  constexpr std::size_t most_shown = 120;
  std::string shown = to_string(*this);
  if (shown.size() > most_shown) shown = shown.substr(0, most_shown) + "...";
  throw ValueError("expected {}, got {}", expected, shown);
}

bool Config::as_bool() const {
  require(Kind::boolean, "true or false");
  return integer_ != 0;
}

std::int64_t Config::as_integer() const {
  if (kind_ == Kind::real && real_ == std::trunc(real_) && std::abs(real_) < 0x1p63) {
    return static_cast<std::int64_t>(real_);
  }
  require(Kind::integer, "an integer");
  return integer_;
}

double Config::as_real() const {
  if (kind_ == Kind::integer) return static_cast<double>(integer_);
  require(Kind::real, "a number");
  return real_;
}

const std::string& Config::as_string() const {
  require(Kind::string, "a string");
  return string_;
}

Shape Config::as_shape() const {
  Shape shape;
  for (const Config& size : as_list()) shape.push_back(size.is_null() ? open_dim : size.as_integer());
  return shape;
}

const std::vector<Config>& Config::as_list() const {
  require(Kind::list, "a list");
  return list_;
}

std::vector<Config>& Config::as_list() {
  require(Kind::list, "a list");
  return list_;
}

const std::vector<Config::Entry>& Config::as_object() const {
  require(Kind::object, "an object");
  return entries_;
}

const Config* Config::find(std::string_view key) const {
  charge_key_search(entries_.size());
  for (const Entry& entry : entries_) {
    if (entry.key == key) return &entry.value;
  }
  return nullptr;
}

Config* Config::find(std::string_view key) { return const_cast<Config*>(std::as_const(*this).find(key)); }

const Config& Config::at(std::string_view key) const {
  if (!is_object()) require(Kind::object, fmt::format("an object with the key '{}'", key));
  const Config* const value = find(key);
  if (value == nullptr) throw ValueError("the key '{}' is missing", key);
  return *value;
}

Config& Config::set(std::string_view key, Config value) {
  if (is_null()) kind_ = Kind::object;
  require(Kind::object, "an object");
  if (Config* const existing = find(key)) {
    *existing = std::move(value);
  } else {
    entries_.push_back({std::string(key), std::move(value)});
  }
  return *this;
}

bool Config::erase(std::string_view key) {
  charge_key_search(entries_.size());
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& each) { return each.key == key; });
  if (found == entries_.end()) return false;
  entries_.erase(found);
  return true;
}

bool Config::operator==(const Config& other) const {
  if (kind_ != other.kind_) return is_number() && other.is_number() && as_real() == other.as_real();
  const auto also_in_other = [&](const Entry& entry) {
    const Config* const value = other.find(entry.key);
    return value != nullptr && *value == entry.value;
  };
  return integer_ == other.integer_ && real_ == other.real_ && string_ == other.string_ && list_ == other.list_ &&
         entries_.size() == other.entries_.size() && std::all_of(entries_.begin(), entries_.end(), also_in_other);
}

Config detail::object_of(std::vector<Config::Entry> entries) {
  Config object = Config::object();
  std::vector<Config::Entry>& kept = mutable_entries(object);
  kept.reserve(entries.size());  // So the keys stay where `places` sees them.
  std::map<std::string_view, Config*> places;
  for (Config::Entry& entry : entries) {
    if (const auto earlier = places.find(entry.key); earlier != places.end()) {
      *earlier->second = std::move(entry.value);
    } else {
      Config::Entry& added = kept.emplace_back(std::move(entry));
      places.emplace(added.key, &added.value);
    }
  }
  return object;
}

}  // namespace tinyml
