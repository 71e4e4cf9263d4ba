// An imported graph as a Model.
#pragma once
#include <optional>
#include <string>

#include "io/op_graph/op_graph.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::op_graph {

struct ImportedGraph {
  OpGraph graph{};       ///< Linked, with a rule for each node and a dtype for each input.
  std::string format{};  ///< Such as "ONNX".
  Config header{};       ///< What else the format's writer needs in order to write the file again.
  /// May replace patterns of nodes by fused ones, in the copy of the graph that runs. It leaves the graph linked.
  void (*fuse)(OpGraph& graph) = nullptr;
};

/// Floating initializers become weights under their own names, except single numbers that are not trained, and those
/// that a shape or an option is read from. The graph is traced once, so a node that does not fit its inputs throws
/// here.
[[nodiscard]] Model make_imported_model(ImportedGraph source);

[[nodiscard]] bool is_imported(const Model& model);

/// What `model` was made from, with its weights as they are now; nothing if it is no imported graph.
[[nodiscard]] std::optional<ImportedGraph> imported_graph_of(const Model& model);

}  // namespace tinyml::detail::op_graph
