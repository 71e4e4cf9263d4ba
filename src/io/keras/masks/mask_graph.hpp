// A copy of a model's graph, to which nodes are added that compute a mask, put it on a value or take it off.
#pragma once
#include <map>
#include <optional>
#include <string>

#include "io/keras/masks/mask_terms.hpp"
#include "model/unique_names.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/model/topology.hpp"

namespace tinyml::detail::keras {

[[nodiscard]] TensorSpec source_spec(const Topology& graph, const Topology::Source& source);

class MaskGraph {
 public:
  using Source = Topology::Source;

  /// It starts with the inputs of `original`.
  MaskGraph(const Topology& original, const MaskTerms& terms);

  /// The next node of the original, with its sources in this graph. It is not added yet.
  [[nodiscard]] Topology::Node next_node() const;
  void add_next_node(Topology::Node node);
  /// The outputs may be changed until `finish`.
  [[nodiscard]] std::vector<Source> outputs() const;
  [[nodiscard]] Topology finish(std::vector<Source> outputs);

  /// Says which value of the mask terms an output of the original's node is.
  void name_value(std::size_t value, std::size_t node, std::size_t output);

  /// The mask as a value; nothing if it depends on what this graph cannot reach.
  [[nodiscard]] std::optional<Source> computed(MaskId mask);
  [[nodiscard]] Source without_mask(const Source& x);
  /// Nothing if the mask cannot be computed, or if Keras has no layer that puts it on.
  [[nodiscard]] std::optional<Source> with_mask(const Source& x, MaskId mask);
  /// Another tensor with the same values and, in Keras 3, the same mask.
  [[nodiscard]] Source copy_of(const Source& x);

  /// Notes a change that the caller made to the next node.
  void note_change(std::string_view what);
  /// Empty if the graph is as the original, and the same for two graphs that were changed alike.
  [[nodiscard]] const std::string& changes() const { return changes_; }

 private:
  [[nodiscard]] Source moved(Source source) const;
  [[nodiscard]] bool can_compute(MaskId mask);
  [[nodiscard]] Source add_node(Topology::Node node);
  /// `function` applies one op to its arguments and to constants.
  [[nodiscard]] Source add_op(const std::vector<Source>& operands, FunctionRef<Tensor(TensorSpan)> function);
  [[nodiscard]] Source add_layer(const LayerHandle& layer, const Source& x, std::vector<Topology::Argument> tensors);

  const Topology& original_;
  const MaskTerms& terms_;
  Topology graph_;
  std::vector<std::size_t> places_;  ///< Of the original's nodes.
  std::map<std::size_t, Source> values_;
  std::map<MaskId, Source> masks_;
  std::map<MaskId, bool> computable_;
  UniqueNames names_;
  std::string changes_;
};

}  // namespace tinyml::detail::keras
