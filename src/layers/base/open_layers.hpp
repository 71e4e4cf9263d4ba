// The built-in layers whose inference serves for inputs of any size, in the sense of `core/sizes/open_sizes.hpp`.
#pragma once
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

/// False for a class that is derived from one of them.
[[nodiscard]] bool keeps_sizes_open(const Layer& layer);

}  // namespace tinyml::detail
