// Finds the class of a loss, metric, optimizer or schedule by the names that Keras and its files use.
#pragma once
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "tinyml/layers/options.hpp"

namespace tinyml::detail {

/// What a file says of an object.
struct SavedObject {
  std::string name;
  Config options = Config::object();
  bool name_only = false;
};

/// Reads a name, a serialized function, or {"class_name", "config"}. Throws ValueError, naming `kind`.
[[nodiscard]] SavedObject parse_saved_object(std::string_view kind, const Config& saved);

/// The same for "MeanSquaredError", "mean_squared_error" and "Custom>MeanSquaredError".
[[nodiscard]] std::string catalog_key(std::string_view name);

template <typename Handle>
class Catalog {
 public:
  using Make = std::function<Handle(const Config& options)>;

  /// `fill` adds the built-in classes.
  Catalog(std::string_view kind, void (*fill)(Catalog&)) : kind_(kind) { fill(*this); }

  template <typename Class>
  void add_builtin(const char* class_name, std::initializer_list<const char*> aliases = {}) {
    const Make make = [class_name](const Config& options) {
      return Handle(Class(read_options<typename Class::Options>(class_name, options)));
    };
    entries_[catalog_key(class_name)] = {class_name, make, true};
    for (const char* alias : aliases) entries_[catalog_key(alias)] = {alias, make, true};
  }

  void add(const std::string& class_name, Make make, bool builtin = false) {
    if (class_name.empty() || make == nullptr)
      throw ValueError("register_{}: the name or the function is empty", kind_);
    const std::lock_guard lock(mutex_);
    entries_[catalog_key(class_name)] = {class_name, std::move(make), builtin};
  }

  /// Empty if there is no such class.
  [[nodiscard]] Make find(std::string_view name) const { return entry(name).make; }

  [[nodiscard]] Handle make(const SavedObject& saved) const {
    if (const Make found = find(saved.name)) return found(saved.options);
    std::string known;
    const std::lock_guard lock(mutex_);
    for (const auto& [key, each] : entries_) known += (known.empty() ? "" : ", ") + each.name;
    throw ValueError("unknown {} '{}'; add it with register_{}, or use one of {}", kind_, saved.name, kind_, known);
  }

  [[nodiscard]] bool is_builtin(std::string_view name) const { return entry(name).builtin; }

  template <typename Object>
  [[nodiscard]] Config serialize(const Object& object, std::string_view module) const {
    if (object.class_name().empty()) {
      throw ValueError(
          "this {} cannot be saved: derive a class that overrides class_name and config, and add it with "
          "register_{}",
          kind_, kind_);
    }
    return object_config(is_builtin(object.class_name()) ? module : "", object.class_name(), object.config());
  }

 private:
  struct Entry {
    std::string name{};
    Make make{};
    bool builtin = false;
  };

  [[nodiscard]] Entry entry(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    auto found = entries_.find(catalog_key(name));
    if (found == entries_.end()) {
      // "package>Class" may be a class that was added under its short name, but never one of ours.
      found = entries_.find(catalog_key(name.substr(name.rfind('>') + 1)));
      if (found == entries_.end() || found->second.builtin) return {};
    }
    return found->second;
  }

  std::string_view kind_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

/// Whether `losses::deserialize` knows the name.
[[nodiscard]] bool is_loss_name(std::string_view name);

/// An option that Keras takes as null, one number or a list.
void describe_numbers(OptionVisitor& option, std::string_view key, std::vector<double>& values, bool single_as_number);

/// An option that only some versions of Keras have, and that is written only if it differs from `usual`.
template <typename T>
void describe_if_unusual(OptionVisitor& option, std::string_view key, T& value, const T& usual) {
  if (option.reading() || value != usual) option(key, value);
}

}  // namespace tinyml::detail
