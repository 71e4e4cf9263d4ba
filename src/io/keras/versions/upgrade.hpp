// Settles the differences between Keras's versions, by translating configs to the form of `saved_form.hpp`.
#pragma once
#include "io/keras/saved_form.hpp"

namespace tinyml::detail::keras {

/// A whole model's entry. Each entry keeps the class that the file gave it as "saved_class". Throws for a config that
/// is inconsistent, and adds to `problems` what has no translation.
[[nodiscard]] Config upgrade_model(const Config& saved, const Dialect& dialect, Problems& problems);

/// Replaces Python's tuples and arrays by lists.
[[nodiscard]] Config without_python_types(const Config& saved);

/// An entry of any kind: a model with all inside it, or a layer.
void upgrade_entry(Config& entry, const Dialect& dialect, Problems& problems);

/// The class and the options of one layer that is no model.
void upgrade_layer(Config& entry, const Dialect& dialect, Problems& problems);

/// Among the extras of an initializer that we lack: the version of Keras that it came from.
inline constexpr std::string_view initializer_version_key = "keras_version";
[[nodiscard]] bool is_known_initializer(const Config& saved);

/// From Keras 1's names to those of Keras 2.
void upgrade_keras1_layer(Config& entry, Problems& problems);

}  // namespace tinyml::detail::keras
