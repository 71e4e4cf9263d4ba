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

/// The gradient of `targets`, each of which starts from its seed, for each of `sources`; undefined for one that no
/// target depends on. `entries` are in the order in which they ran.
[[nodiscard]] Tensors backpropagate(std::span<const TapeEntry> entries, TensorSpan targets, TensorSpan seeds,
                                    TensorSpan sources);

/// Zeros that take no memory. A `vjp` gets these for an output that the target does not use.
[[nodiscard]] Tensor zeros_view(const TensorSpec& spec);
[[nodiscard]] bool is_zeros_view(const Tensor& tensor);

}  // namespace tinyml::detail
