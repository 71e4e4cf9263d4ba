// A layer of ours may have any name. JSON holds only UTF-8, and TensorFlow runs only layers with plain names.
#pragma once
#include "io/keras/saved_form.hpp"

namespace tinyml::detail::keras {

/// Renames each layer in a finished entry whose name the version cannot run, and keeps ours among its extras.
void make_names_portable(Config& model, const Dialect& dialect);

/// Adds to `problems` each text in `value` that a file would not give back, with its layer or else with `place`.
void require_storable_text(const Config& value, const std::string& place, Problems& problems);

}  // namespace tinyml::detail::keras
