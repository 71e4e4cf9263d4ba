// The reverse pass over recorded ops.
#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>

#include "core/hooks.hpp"

namespace tinyml::detail {

struct TapeEntry {
  std::shared_ptr<const Op> op;
  Tensors inputs;
  Tensors outputs;
  NodeInfoPointer info;  ///< May be null.
};

/// The gradient of the sum of `target` for each of `sources`; undefined for one that `target` does not depend on.
/// `entries` are in the order in which they ran.
[[nodiscard]] Tensors backpropagate(std::span<const TapeEntry> entries, const Tensor& target, TensorSpan sources);

}  // namespace tinyml::detail
