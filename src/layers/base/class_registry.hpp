// The classes of one kind by name: layers, initializers, regularizers, constraints, losses, metrics, optimizers or
// schedules.
#pragma once
#include <fmt/ranges.h>

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "support/ascii.hpp"
#include "tinyml/core/config.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {

/// Any thread may use it. Make it with `new` and never destroy it, since a static destructor may need it.
template <typename Class>
class ClassRegistry {
 public:
  struct Entry {
    std::string name;
    Class value;
    bool builtin = false;
  };

  /// `kind` is the word after "register_". `fill` calls `add_builtin` for each of our classes.
  ClassRegistry(std::string_view kind, void (*fill)(ClassRegistry&)) : kind_(kind) { fill(*this); }

  /// A class is written under the first of its names.
  void add_builtin(std::initializer_list<std::string_view> names, const Class& value) {
    for (const std::string_view name : names) entries_.push_back({std::string(name), value, true});
  }

  /// Earlier entries win, so a user's class goes first.
  void add(std::string_view name, Class value) {
    if (name.empty()) throw ValueError("register_{}: the class name is empty", kind_);
    const std::lock_guard guard(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) { return !entry.builtin && entry.name == name; });
    entries_.insert(entries_.begin(), {std::string(name), std::move(value)});
  }

  /// By the name of its class. A user's class is also found with or without Keras's package ("Custom>Gain"); one of
  /// ours never has a package.
  [[nodiscard]] std::optional<Entry> find_class(std::string_view name) const {
    return find_spelled(name, [](std::string_view any) { return any; });
  }
  /// By that name, or else in any case and with any underscores, as in "he_normal" and "adam". This is for all kinds
  /// but layers, where "Relu" in a file is somebody's own class and not `ReLU`.
  [[nodiscard]] std::optional<Entry> find(std::string_view name) const {
    const std::optional<Entry> exact = find_class(name);
    return exact ? exact : find_spelled(name, folded_name);
  }
  /// The same, but throws ValueError, listing the known names.
  [[nodiscard]] Entry at(std::string_view name) const {
    if (std::optional<Entry> entry = find(name)) return *entry;
    throw ValueError("unknown {0} '{1}'; add it with register_{0}, or use one of {2}", kind_, name,
                     fmt::join(names(), ", "));
  }
  /// For a `Class` whose member `type` points to a type_info.
  [[nodiscard]] std::optional<Entry> find(const std::type_info& type) const {
    return find_if([&](const Entry& entry) { return *entry.value.type == type; });
  }

  [[nodiscard]] std::string_view kind() const { return kind_; }
  [[nodiscard]] std::set<std::string> names() const {
    const std::lock_guard guard(mutex_);
    std::set<std::string> result;
    for (const Entry& entry : entries_) result.insert(entry.name);
    return result;
  }

 private:
  [[nodiscard]] std::optional<Entry> find_spelled(std::string_view name, const auto& spell) const {
    const auto bare = [&](std::string_view any) { return spell(any.substr(any.rfind('>') + 1)); };
    const std::optional<Entry> whole = find_if([&](const Entry& entry) { return spell(entry.name) == spell(name); });
    return whole ? whole
                 : find_if([&](const Entry& entry) { return !entry.builtin && bare(entry.name) == bare(name); });
  }
  [[nodiscard]] std::optional<Entry> find_if(const auto& wanted) const {
    const std::lock_guard guard(mutex_);
    for (const Entry& entry : entries_) {
      if (wanted(entry)) return entry;
    }
    return std::nullopt;
  }

  std::string_view kind_;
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

}  // namespace tinyml::detail
