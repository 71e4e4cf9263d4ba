// Classes by name and by type: what the registries of layers, initializers, regularizers and constraints share.
#pragma once
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "layers/base/joined.hpp"
#include "tinyml/core/config.hpp"

namespace tinyml::detail {

/// `Class` has a member `type`, which points to a type_info. Any thread may use the table.
template <typename Class>
class ClassTable {
 public:
  struct Entry {
    std::string name;
    Class value;
    bool builtin = false;
  };

  explicit ClassTable(std::vector<Entry> builtins) : entries_(std::move(builtins)) {}

  /// Earlier entries win, so a user's class goes first.
  void add(std::string_view name, Class value) {
    const std::lock_guard guard(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) { return !entry.builtin && entry.name == name; });
    entries_.insert(entries_.begin(), {std::string(name), std::move(value), false});
  }

  /// A user's class is also found with or without Keras's package ("Custom>Gain"); one of ours never has a package.
  [[nodiscard]] std::optional<Entry> find(std::string_view name) const {
    if (std::optional<Entry> exact = find_if([&](const Entry& entry) { return entry.name == name; })) return exact;
    return find_if([&](const Entry& entry) { return !entry.builtin && bare(entry.name) == bare(name); });
  }
  [[nodiscard]] std::optional<Entry> find(const std::type_info& type) const {
    return find_if([&](const Entry& entry) { return *entry.value.type == type; });
  }
  template <typename Predicate>
  [[nodiscard]] std::optional<Entry> find_if(const Predicate& wanted) const {
    const std::lock_guard guard(mutex_);
    for (const Entry& entry : entries_) {
      if (wanted(entry)) return entry;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<std::string> names() const {
    const std::lock_guard guard(mutex_);
    std::vector<std::string> result;
    result.reserve(entries_.size());
    for (const Entry& entry : entries_) result.push_back(entry.name);
    return result;
  }

 private:
  static std::string_view bare(std::string_view name) { return name.substr(name.rfind('>') + 1); }

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

/// The name to look a serialized object up by: the registered one if that has a package.
[[nodiscard]] inline const std::string& serialized_class_name(const Config& object) {
  const Config* registered = object.find("registered_name");
  const bool packaged =
      registered != nullptr && registered->is_string() && registered->as_string().find('>') != std::string::npos;
  return (packaged ? *registered : object.at("class_name")).as_string();
}

/// The type's name in C++, without its namespaces.
[[nodiscard]] std::string short_type_name(const std::type_info& type);

}  // namespace tinyml::detail
