// Logs and History.
#include "tinyml/train/logs.hpp"

#include <cmath>
#include <utility>

#include "tinyml/core/error.hpp"

namespace tinyml {
namespace {

template <typename Entries>
auto find_logged(Entries& entries, const detail::NameIndex& index, std::string_view name) {
  const auto found = index.find(name);
  return found == index.end() ? entries.end() : entries.begin() + static_cast<std::ptrdiff_t>(found->second);
}

/// Changes neither if it fails.
template <typename Entry>
void add_logged(std::vector<Entry>& entries, detail::NameIndex& index, Entry entry) {
  if (entries.size() == entries.capacity()) entries.reserve(2 * entries.size() + 1);
  index.emplace(entry.name, entries.size());
  entries.push_back(std::move(entry));
}

template <typename Entries>
[[noreturn]] void throw_not_logged(const Entries& entries, std::string_view name) {
  std::string names;
  for (const auto& entry : entries) names += (names.empty() ? "" : ", ") + entry.name;
  throw ValueError("nothing is logged as '{}'; the names are [{}]", name, names);
}

}  // namespace

void Logs::set(std::string_view name, double value) {
  if (const auto found = find_logged(entries_, index_, name); found != entries_.end()) {
    found->value = value;
  } else {
    add_logged(entries_, index_, Entry{std::string(name), value});
  }
}

double Logs::at(std::string_view name) const {
  const double* value = find(name);
  if (value == nullptr) throw_not_logged(entries_, name);
  return *value;
}

const double* Logs::find(std::string_view name) const {
  const auto found = find_logged(entries_, index_, name);
  return found == entries_.end() ? nullptr : &found->value;
}

std::string to_string(const Logs& logs) {
  std::string text;
  for (const auto& [name, value] : logs) {
    if (!text.empty()) text += " - ";
    const bool tiny = value != 0 && std::abs(value) < 1e-3;
    text += tiny ? fmt::format("{}: {:.4e}", name, value) : fmt::format("{}: {:.4f}", name, value);
  }
  return text;
}

void History::append(std::int64_t epoch, const Logs& logs) {
  epochs_.push_back(epoch);
  for (const auto& [name, value] : logs) {
    if (const auto found = find_logged(entries_, index_, name); found != entries_.end()) {
      found->values.push_back(value);
    } else {
      add_logged(entries_, index_, Entry{name, {value}});
    }
  }
}

const std::vector<double>& History::at(std::string_view name) const {
  const auto found = find_logged(entries_, index_, name);
  if (found == entries_.end()) throw_not_logged(entries_, name);
  return found->values;
}

bool History::contains(std::string_view name) const { return find_logged(entries_, index_, name) != entries_.end(); }

}  // namespace tinyml
