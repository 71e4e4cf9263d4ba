// Finds the layers that have LoRA.
#pragma once
#include "tinyml/layers/lora.hpp"

namespace tinyml::detail {

/// Null unless the layer has LoRA's factors now.
[[nodiscard]] inline const layers::Lora* enabled_lora(const Layer& layer) {
  const auto* const lora = dynamic_cast<const layers::Lora*>(&layer);
  return lora != nullptr && lora->lora_enabled() ? lora : nullptr;
}

/// Gives a built layer factors of this rank, whose product is zero, or none for a rank of 0. It keeps those that fit.
/// Throws ValueError if the layer can have none.
void set_lora(Layer& layer, std::int64_t rank, double alpha);

/// Gives a layer that was made from the options of `original` factors like those that `original` has now.
void match_lora(const Layer& original, Layer& copy);

}  // namespace tinyml::detail
