// Finds the module of each layer, from names, numbers and shapes. It never chooses between two that could be it.
#pragma once
#include <optional>
#include <vector>

#include "io/safetensors/takers.hpp"

namespace tinyml::detail::torch {

/// For each taker, the index of its module. One that a name or a number has given it need not fit.
[[nodiscard]] std::vector<std::optional<std::size_t>> pair_takers(const std::vector<Taker>& takers,
                                                                  const StateDict& state, const ModelTrace& trace);

}  // namespace tinyml::detail::torch
