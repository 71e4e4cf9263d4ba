// The named numbers that training reports: `Logs` for one moment, `History` for every epoch.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/format.hpp"

namespace tinyml {

namespace detail {
/// Where each name is in a list of entries.
using NameIndex = std::map<std::string, std::size_t, std::less<>>;
}  // namespace detail

/// Numbers by name, such as "loss" and "val_accuracy", in the order in which they were first set.
class Logs {
 public:
  struct Entry {
    std::string name;
    double value = 0;
  };

  /// Adds or replaces a value. Replacing takes nothing from the heap.
  void set(std::string_view name, double value);
  /// Throws ValueError, listing the names that there are, if this one is missing.
  [[nodiscard]] double at(std::string_view name) const;
  /// Null if the name is missing.
  [[nodiscard]] const double* find(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::vector<Entry>::const_iterator begin() const { return entries_.begin(); }
  [[nodiscard]] std::vector<Entry>::const_iterator end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
  detail::NameIndex index_;
};

/// "loss: 0.3121 - accuracy: 0.8875".
[[nodiscard]] std::string to_string(const Logs& logs);

/// What `fit` returns: for each name in the logs, its value at the end of each epoch that reported it.
class History {
 public:
  struct Entry {
    std::string name;
    std::vector<double> values;
  };

  void append(std::int64_t epoch, const Logs& logs);

  /// A value for each epoch; valid until the History changes or is destroyed. Throws ValueError for an unknown name.
  [[nodiscard]] const std::vector<double>& at(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const;
  /// The epochs that ran, counted from 0.
  [[nodiscard]] const std::vector<std::int64_t>& epochs() const { return epochs_; }

  [[nodiscard]] std::vector<Entry>::const_iterator begin() const { return entries_.begin(); }
  [[nodiscard]] std::vector<Entry>::const_iterator end() const { return entries_.end(); }

 private:
  std::vector<std::int64_t> epochs_;
  std::vector<Entry> entries_;
  detail::NameIndex index_;
};

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::Logs> : tinyml::detail::ToStringFormatter<tinyml::Logs> {};
