// What one call of a layer does with masks, as formulas: which it reads, and which its outputs get. It can be asked for
// our layer as it is, and for the layer that another tool makes of its file.
#pragma once
#include <optional>
#include <vector>

#include "io/keras/masks/mask_terms.hpp"
#include "layers/base/mask_dialect.hpp"
#include "tinyml/model/topology.hpp"

namespace tinyml::detail::keras {

using MaskIds = std::vector<MaskId>;

/// A call of a layer that is neither a graph of layers nor a TimeDistributed.
struct FlowCall {
  const Topology::Node* node = nullptr;
  TensorSpecs inputs{};         ///< Followed by the named tensors.
  std::size_t first_value = 0;  ///< The first input, as the mask terms number it.
  std::size_t serial = 0;       ///< Tells this call from all others.
  int folded = 0;               ///< How many axes of the masks the enclosing TimeDistributed layers join to the batch.
};

struct MaskFlow {
  MaskIds read{};  ///< For each input: the mask on which the values depend.
  /// How it reads them, where the tools differ in that; empty if it reads none.
  std::string_view manner{};
  MaskIds outputs{};
  bool trains_unseeing = false;  ///< A query that sees no key has a gradient for its scores.
  bool fails = false;            ///< The tool throws on these masks.
};

/// `masks` are those of the inputs, with any that the call names. Without a `tool`, the layer has its own rules.
[[nodiscard]] MaskFlow mask_flow(const FlowCall& call, const MaskIds& masks, bool is_given_mask,
                                 std::optional<MaskDialect> tool, MaskTerms& terms);

/// Whether its class is the user's, or one that only a file can make: only a trace shows what it does with masks.
[[nodiscard]] bool is_foreign_layer(const LayerHandle& layer);

/// Whether the `call` of Keras's layer has the argument "mask".
[[nodiscard]] bool takes_mask_argument(const LayerHandle& layer, MaskDialect tool);

}  // namespace tinyml::detail::keras
