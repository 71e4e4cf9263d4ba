// The losses, metrics and optimizers in a file that tinyml cannot make, most of which its author wrote in Python.
#pragma once
#include "io/keras/saved_form.hpp"
#include "train/stand_ins.hpp"

namespace tinyml::detail::keras {

/// Throws ValueError if `saved` is the author's own, and only shares its name with `ours`, the entry of what was made.
void require_same_object(std::string_view kind, const Config& saved, const Config& ours, const Dialect& dialect);

/// Whether the entry is of a built-in class that Keras 2 does not have.
[[nodiscard]] bool is_new_in_keras3(const Config& entry);

/// What `read` gives, or if it throws, what `make` gives for the error. Give a null `saved` for what is no one object.
template <typename Handle>
[[nodiscard]] Handle read_or_stand_in(std::string_view what, const Config& saved, const Dialect& dialect,
                                      Handle (*make)(StandIn), const auto& read) try {
  return read();
} catch (const MemoryError&) {
  throw;
} catch (const Error& error) {
  const std::string_view message = error.message();
  const std::string_view cause = message.substr(0, message.find("; add it with"));  // The advice is given once for all.
  return make({.problem = fmt::format("{}: {}", what, cause), .saved = saved, .keras_version = dialect.major});
}

/// What its file said, for a file of this dialect. Throws ValueError if that would take a translation that we lack.
[[nodiscard]] Config describe_stand_in(const StandIn& stand_in, const Dialect& dialect);

}  // namespace tinyml::detail::keras
