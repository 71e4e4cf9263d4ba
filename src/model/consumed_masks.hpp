// Keras 3's MultiHeadAttention takes the masks off the very tensors that it is given, so whatever reads them later in
// Keras's order of execution finds none. Models from its files have to do the same.
#pragma once
#include <cstddef>
#include <set>
#include <utility>

#include "tinyml/model/topology.hpp"

namespace tinyml::detail {

/// Pairs of a node and the position of an input that has lost its mask. The model's outputs count as the inputs of one
/// node past the last.
using ConsumedMasks = std::set<std::pair<std::size_t, std::size_t>>;

[[nodiscard]] ConsumedMasks find_consumed_masks(const Topology& topology);

}  // namespace tinyml::detail
