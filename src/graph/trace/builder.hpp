// The tracer: collects the ops of a function, or of a loop's body or a branch within it, into a Graph.
#pragma once
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/graph.hpp"
#include "recording/node_namer.hpp"

namespace tinyml::detail {

class GraphBuilder final : public Tracer {
 public:
  /// An input of a subgraph, and the tensor outside that it stands for.
  struct Capture {
    Tensor outer;
    ValueId value;
  };
  struct VariableUse {
    Variable variable;
    Capture initial{{}, no_index};  ///< In a subgraph, the variable's value on entry.
    Tensor current{};
    ValueId assigned = no_index;
  };

  /// For a whole function.
  GraphBuilder() = default;
  /// For a subgraph of `parent`, whose tensors and variables it turns into inputs. Call it under the modes outside.
  /// It folds no constants, so that a body cannot change a tensor unseen.
  explicit GraphBuilder(GraphBuilder& parent);
  /// Reopens a finished subgraph, to add outputs to its nodes.
  explicit GraphBuilder(Graph graph);
  ~GraphBuilder() override;

  /// The builder that this thread traces into, if any.
  [[nodiscard]] static GraphBuilder* current() { return static_cast<GraphBuilder*>(modes().tracer); }
  [[nodiscard]] Modes tracing_modes() {
    return {.tracer = this, .namer = parent_ == nullptr ? &namer_ : outside_.namer};
  }

  [[nodiscard]] TensorList trace(const Op& op, TensorSpan inputs, const std::shared_ptr<NodeInfo>& info,
                                 ResizeOp resize) override;
  [[nodiscard]] Tensor read(const Variable& variable) override;
  void assign(const Variable& variable, const Tensor& tensor) override;

  /// The caller lists it in `Graph::inputs`. In a subgraph, profiles show it as the node that made `source`.
  [[nodiscard]] Tensor add_input(const TensorSpec& spec, const Tensor& source = {});
  /// Throws TraceError for a traced tensor that this graph cannot reach.
  [[nodiscard]] ValueId value_of(const Tensor& tensor);
  /// A new tensor to tapes, for a value that the graph has.
  [[nodiscard]] Tensor placeholder_for(ValueId value);
  /// This builder or the one around it in which `tensor` was made.
  [[nodiscard]] GraphBuilder& maker_of(const Tensor& tensor);

  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] const std::vector<Capture>& captures() const { return captures_; }
  [[nodiscard]] const std::vector<VariableUse>& variables() const { return variables_; }
  /// Whether a tape outside this subgraph may ask for its gradient.
  [[nodiscard]] bool is_under_tape() const { return under_tape_; }
  void set_under_tape(bool under_tape) { under_tape_ = under_tape; }

  /// Makes the trace fail with this message at its next step, for a fault that is found in a destructor.
  void spoil(const char* message) { root().spoiled_ = message; }
  /// For a whole function.
  [[nodiscard]] Graph finish(TensorSpan results);

 private:
  [[nodiscard]] GraphBuilder& root() { return parent_ == nullptr ? *this : parent_->root(); }
  void require_unspoiled();
  void require_reachable(const Tensor& tensor);
  [[nodiscard]] std::string producer_name(const Tensor& tensor) const;
  ValueId add_value(const TensorSpec& spec, std::string producer);
  ValueId add_source(GraphNode node, const TensorSpec& spec, std::string producer);
  [[nodiscard]] VariableUse& use_of(const Variable& variable);

  Graph graph_;
  GraphBuilder* parent_ = nullptr;
  Modes outside_{};
  bool under_tape_ = false;
  const char* spoiled_ = nullptr;
  NodeNamer namer_;
  std::vector<std::string> producers_;
  std::unordered_map<std::uint64_t, ValueId> values_;
  std::unordered_set<std::uint64_t> made_;     ///< The ids of its own placeholders.
  std::unordered_set<std::uint64_t> expired_;  ///< In the root, those of the subgraphs that have ended.
  std::vector<Capture> captures_;
  std::vector<VariableUse> variables_;
  std::unordered_map<const void*, std::size_t> index_of_variable_;
};

}  // namespace tinyml::detail
