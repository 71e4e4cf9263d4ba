// Brings all ranks to one state at the start of a run. With one rank, these do nothing.
#pragma once
#include <string_view>

#include "tinyml/model/model.hpp"

namespace tinyml::detail {

/// Throws DistributedError, naming the first difference, unless all ranks have a model with the same layers and
/// weights, which is compiled alike if `uses_losses`, and the same `settings`.
void require_same_model(std::string_view action, const Model& model, bool uses_losses, std::string_view settings = {});

/// Gives every rank what the callbacks of rank 0 have restored: the epoch to start at, and their own state.
void share_restored_run(RunContext& context, std::int64_t first_epoch);

}  // namespace tinyml::detail
