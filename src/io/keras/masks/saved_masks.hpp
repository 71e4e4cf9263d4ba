// What a file says of masks: whose rules its layers follow, and the argument "mask" of their calls.
#pragma once
#include "io/keras/masks/mask_plan.hpp"
#include "io/keras/saved_form.hpp"

namespace tinyml::detail::keras {

/// The rules of the layers in a file, but for those that name their own. `model` is the outermost entry.
[[nodiscard]] MaskDialect saved_mask_dialect(const Config& model, const Dialect& dialect);
/// Gives a layer or a model the rules that its entry names, or else `usual`.
void read_mask_dialect(const Config& entry, const LayerHandle& layer, MaskDialect usual);
/// A saved call in which "mask" has only tensors, and "mask_inputs" says whose they are if that is not plain.
[[nodiscard]] Config with_plain_masks(Config node, const LayerHandle& layer, const Dialect& file);

/// The reverse of these three, for one model.
class MaskWriter {
 public:
  /// Adds to `problems` what `plan_masks` does, and warns of what differs only in metrics or in training.
  MaskWriter(const Model& model, const Dialect& dialect, Problems& problems, const Warn& warn);

  /// Whether the graph to write has other nodes than the model's own.
  [[nodiscard]] bool changes(const LayerHandle& model) const { return plan_.graphs.contains(&*model); }
  [[nodiscard]] const Topology& graph_of(const Model& model) const;

  void describe_rules(Config& entry, const LayerHandle& layer) const;
  void describe_argument(Config& kwargs, const Topology::Node& node) const;

 private:
  const Layer* model_;
  Dialect dialect_;
  MaskPlan plan_;
  MaskDialect usual_;
};

}  // namespace tinyml::detail::keras
