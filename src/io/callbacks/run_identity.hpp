// What tells one run of `fit` from another, so that a backup is resumed only by the run that wrote it.
#pragma once
#include <optional>
#include <string>

#include "tinyml/core/config.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail {

/// Lets the model remember which weights a file has just given it.
void note_loaded_weights(const Model& model);

/// Of it and the models within it that a file gave weights: a checksum of those, or of the ones that they have `now`.
/// Empty without any.
[[nodiscard]] std::string checksum_of_loaded_models(const Model& model, bool now);

/// The layers, their options and connections, the optimizer, the losses, the length of an epoch and, under "start", the
/// first learning rate and loaded weights. It leaves out what may differ when a program is run again: names, seeds, and
/// the weights that it draws.
[[nodiscard]] Config describe_run(const Model& model, std::int64_t steps);

/// The first difference, in words. What only one of the two records, as those of two releases may, is none.
[[nodiscard]] std::optional<std::string> difference_of_runs(const Config& saved, const Config& current);

}  // namespace tinyml::detail
