// In Keras a mask is an attribute of a tensor, and two kinds of call change it on the very tensors that they are given:
// Keras 3's MultiHeadAttention takes it off, and a nested model puts on the mask that its call names. Whatever reads
// those tensors later, in Keras's order of execution, sees the change. Models from its files have to do the same.
#pragma once
#include <cstddef>
#include <map>
#include <optional>
#include <utility>

#include "layers/base/mask_dialect.hpp"
#include "tinyml/model/topology.hpp"

namespace tinyml::detail {

/// A node and one of its outputs.
using NodeOutput = std::pair<std::size_t, std::size_t>;

/// For a node and the position of an input whose mask was changed: the value that is its mask now, or nothing. The
/// model's outputs count as the inputs of one node past the last.
using MaskEffects = std::map<std::pair<std::size_t, std::size_t>, std::optional<NodeOutput>>;

/// Layers that return their input when they do not train hand the changes on, so `training` matters. With `as_if`, the
/// effects are those that the graph would have if that tool had written all of it.
[[nodiscard]] MaskEffects find_mask_effects(const Topology& topology, bool training,
                                            std::optional<MaskDialect> as_if = std::nullopt);

/// The tensors of a node's named argument; empty if it has none.
[[nodiscard]] std::span<const Topology::Source> named_sources(const Topology::Node& node, std::string_view name);

/// Applies the effects during one walk over the nodes.
class MaskEffectWalk {
 public:
  explicit MaskEffectWalk(const MaskEffects& effects);

  /// To be told of each node in turn, the inputs included.
  void note_outputs(std::size_t node, TensorSpan outputs);
  [[nodiscard]] Tensors as_read_by(std::size_t reader, Tensors values) const;

 private:
  const MaskEffects& effects_;
  std::map<NodeOutput, Tensor> masks_;
};

}  // namespace tinyml::detail
