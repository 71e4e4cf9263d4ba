// The nodes of a GraphDef on their way into an OpGraph, whose branches and loops are nodes that own graphs.
#pragma once
#include <string>
#include <unordered_map>
#include <vector>

#include "io/tfjs/graph/graph_rules.hpp"

namespace tinyml::detail::tfjs {

/// Its first output has the name by which others wait for it. Without a rule, it only places others, as a Const or a
/// NoOp does, and is left out of the graph.
struct FlowNode {
  OpNode node{};
  Names after{};           ///< The nodes that it waits for without reading them.
  Names captured{};        ///< The values that its graphs read from around it.
  std::int64_t count = 1;  ///< Of the nodes in it, itself included.
  std::int64_t depth = 0;  ///< The levels of graphs in it.

  /// Its inputs and all of the above.
  [[nodiscard]] Names sources() const;
  /// Makes it a node of another type, with the same name and outputs.
  void become(const std::string& type, Names inputs);
};
using FlowNodes = std::vector<FlowNode>;

/// A node that gives a value a second name.
[[nodiscard]] FlowNode alias_node(const std::string& name, const std::string& value);

/// Which node gives each value.
class Producers {
 public:
  /// Throws FileError for a value that is defined twice.
  explicit Producers(const FlowNodes& nodes);
  /// Notes the outputs of the last node, which is new.
  void add_last();
  /// Null for a value from elsewhere. The pointer lasts until a node is added.
  [[nodiscard]] const FlowNode* find(const std::string& value) const;
  [[nodiscard]] std::size_t index_of(const FlowNode& node) const {
    return static_cast<std::size_t>(&node - nodes_.data());
  }

 private:
  void add(std::size_t index);

  const FlowNodes& nodes_;
  std::unordered_map<std::string, std::size_t> indices_;
};

/// The nodes of a branch, or of a loop's condition or body. They may read any value around them.
struct FlowGraph {
  Names inputs{};
  Names outputs{};
  FlowNodes nodes{};
};

/// Copies of the nodes that the outputs need, as far as they are `inside`. Each copy is charged to the load.
[[nodiscard]] FlowNodes needed_nodes(const Producers& producers, const Names& outputs,
                                     FunctionRef<bool(const FlowNode&)> inside);

/// Gives `node`, whose input is the condition, its two branches, which have no inputs.
void set_branches(FlowNode& node, FlowGraph if_true, FlowGraph if_false);

/// Gives `loop` its graphs, whose inputs start as the node's, and appends it to `nodes`. What the body only hands on is
/// not carried but read from around the loop, so constants stay known, and weights stay weights.
void add_loop(FlowNodes& nodes, FlowNode loop, FlowGraph condition, FlowGraph body);

/// The ops from which TensorFlow's executor makes branches and loops, separated by spaces.
inline constexpr std::string_view dataflow_ops = "Enter Exit LoopCond Merge NextIteration Switch";

/// Replaces those ops by If and While nodes. What the `outputs` do not need may be dropped, or may stay. Throws
/// FileError if they do not form branches and loops, or if an output is inside one.
[[nodiscard]] FlowNodes fold_dataflow(FlowNodes nodes, const Names& outputs);

}  // namespace tinyml::detail::tfjs
