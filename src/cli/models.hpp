// How the commands get their models, and put them away.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "commands.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::cli {

/// A model file, or "zoo:NAME". With `compile`, it has the loss and the optimizer that were saved with it, if any.
/// With `weights`, those in that file replace the model's. An architecture in JSON needs them.
[[nodiscard]] Model open_model(const std::string& name, bool compile, const std::string& weights = {},
                               const std::string& signature = {});

/// Throws unless a model can be saved under this name, so that no work is done in vain.
void require_model_output(const std::string& path);

void print_warning(std::string_view message);

/// Saves it, with any warnings on standard error.
void store_model(const Model& model, const std::string& path, bool as_graph = false);

[[nodiscard]] std::optional<std::int64_t> fixed_batch_size(const Model& model);
/// The one that was asked for, or else the one that the model fixes, or else 32.
[[nodiscard]] std::int64_t batch_size_for(const Model& model, const RunArguments& run);

}  // namespace tinyml::cli
