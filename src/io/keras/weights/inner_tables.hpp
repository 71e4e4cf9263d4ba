// The tables of the Discretization and IntegerLookup layers that a layer of the user's makes itself. No config has
// them.
#pragma once
#include "tinyml/layers/handle.hpp"

namespace tinyml::detail::keras {

/// Adds those that have changed since they were made to the extras of the layer's entry. Throws ValueError for one that
/// `restore_inner_tables` could not reach.
void describe_inner_tables(Config& entry, const LayerHandle& layer);

/// For the layer that was just made from the entry. Throws ValueError if they do not fit it.
void restore_inner_tables(const Config& entry, const LayerHandle& layer);

}  // namespace tinyml::detail::keras
