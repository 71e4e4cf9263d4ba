// Reads the values that a node gave.
#pragma once
#include "core/hooks.hpp"

namespace tinyml::detail {

[[nodiscard]] RecordedOutput output_of(NodeInfoPointer node, std::size_t index, const TensorView& view,
                                       RecordedValues kept);

}  // namespace tinyml::detail
