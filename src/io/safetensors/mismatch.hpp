// The error for a state dict that does not fit a model.
#pragma once
#include "io/safetensors/pairing.hpp"

namespace tinyml::detail::torch {

/// Throws a FileError that lists what is wrong or left over on both sides, with the options that would settle it.
void require_complete_pairs(const std::vector<Taker>& takers, const std::vector<Module>& modules,
                            const std::vector<std::optional<std::size_t>>& pairs);

}  // namespace tinyml::detail::torch
