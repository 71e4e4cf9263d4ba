// Reads and writes the class of a loss, metric, optimizer or schedule as Keras's files name it.
#pragma once
#include <functional>
#include <string>
#include <string_view>

#include "layers/base/class_registry.hpp"
#include "tinyml/layers/options.hpp"

namespace tinyml::detail {

/// What a file says of an object.
struct SavedObject {
  std::string name;
  Config options = Config::object();
  bool name_only = false;

  /// The name to look it up by.
  [[nodiscard]] std::string_view class_name() const;
};

/// Reads a name, a serialized function, or {"class_name", "config"}. Throws ValueError, naming `kind`.
[[nodiscard]] SavedObject parse_saved_object(std::string_view kind, const Config& saved);

/// Keras 2 saves its own optimizers in the package "Custom", so that package counts as none.
[[nodiscard]] std::string_view without_default_package(std::string_view name);

template <typename Handle>
using MakeFromOptions = std::function<Handle(const Config& options)>;
template <typename Handle>
using Catalog = ClassRegistry<MakeFromOptions<Handle>>;

/// The first name is that of the class.
template <typename Class, typename Handle>
void add_builtin(Catalog<Handle>& catalog, std::initializer_list<std::string_view> names) {
  catalog.add_builtin(names, [class_name = *names.begin()](const Config& options) {
    return Handle(Class(read_options<typename Class::Options>(class_name, options)));
  });
}

template <typename Handle>
void add_users_class(Catalog<Handle>& catalog, std::string_view class_name, MakeFromOptions<Handle> make) {
  if (make == nullptr) throw ValueError("register_{}: the function is empty", catalog.kind());
  catalog.add(without_default_package(class_name), std::move(make));
}

template <typename Handle>
[[nodiscard]] bool is_builtin(const Catalog<Handle>& catalog, std::string_view name) {
  const auto entry = catalog.find(without_default_package(name));
  return entry && entry->builtin;
}

template <typename Handle>
[[nodiscard]] Config serialize_object(const Catalog<Handle>& catalog, const auto& object, std::string_view module) {
  if (object.class_name().empty()) {
    throw ValueError(
        "this {0} cannot be saved: derive a class that overrides class_name and config, and add it with register_{0}",
        catalog.kind());
  }
  return object_config(is_builtin(catalog, object.class_name()) ? module : "", object.class_name(), object.config());
}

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
