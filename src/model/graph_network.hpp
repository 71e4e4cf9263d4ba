// What functional and sequential models share: a network that is a graph of layer calls and ops.
#pragma once
#include <array>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "model/mask_effects.hpp"
#include "model/saved_ends.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail {

/// The nodes that `outputs` and `side_outputs` need, up to `inputs`. Throws ValueError, naming the model, if they do
/// not make a model.
[[nodiscard]] Topology make_topology(std::string_view model_name, TensorSpan inputs, TensorSpan outputs,
                                     TensorSpan side_outputs);

/// Visits the node's inputs, and then the tensors of its named arguments.
void for_each_source(const Topology::Node& node, FunctionRef<void(const Topology::Source&)> visit);

class GraphNetwork : public Network {
 public:
  [[nodiscard]] const Tensors& symbolic_inputs() const { return inputs_; }
  [[nodiscard]] const Tensors& symbolic_outputs() const { return outputs_; }
  [[nodiscard]] const ModelOptions& options() const { return options_; }
  [[nodiscard]] SavedEnds& saved_ends() { return saved_ends_; }
  [[nodiscard]] const SavedEnds& saved_ends() const { return saved_ends_; }

  [[nodiscard]] Config config() const override;
  [[nodiscard]] const Topology* topology(detail::Internal /*only*/) const final;
  [[nodiscard]] std::vector<std::string> output_names() const final;

 protected:
  GraphNetwork(std::string_view kind, ModelOptions options);

  /// Makes this the graph from those symbolic tensors to these, and marks it built. `side_outputs` are those of
  /// layers that add a loss or a metric. They are computed only by a call that gathers losses.
  void connect(Tensors inputs, Tensors outputs, Tensors side_outputs = {});
  [[nodiscard]] Tensors call_all(TensorSpan inputs, const CallContext& context) const override;

 private:
  TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) final;

  ModelOptions options_;
  SavedEnds saved_ends_;
  Tensors inputs_;
  Tensors outputs_;
  Tensors side_outputs_;
  // Made on first use, so that adding to a Sequential does not walk the whole graph each time.
  mutable std::mutex topology_mutex_;
  mutable std::optional<Topology> topology_;
  mutable std::array<MaskEffects, 2> mask_effects_;  // In inference and in training.
};

class FunctionalNetwork final : public GraphNetwork {
 public:
  FunctionalNetwork(TensorSpan inputs, TensorSpan outputs, const ModelOptions& options, TensorSpan side_outputs = {});

  [[nodiscard]] std::string class_name() const override { return "Functional"; }

 private:
  LayerHandle remake(detail::Internal /*only*/) const override;
};

}  // namespace tinyml::detail
