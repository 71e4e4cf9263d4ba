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
  /// What one call leaves for the next, with the values at the start. The last inputs of the graph read these, and its
  /// last outputs give their new values; the model shows neither.
  std::vector<Initializer> states{};
};

/// Floating and quantized initializers become weights under their own names, except single numbers that are not
/// trained, and those that a shape or an option is read from. The graph is traced once, so a node that does not fit its
/// inputs throws here.
[[nodiscard]] Model make_imported_model(ImportedGraph source);

/// The message with its scope, which names the node.
[[nodiscard]] inline std::string_view placed_message(const Error& error) {
  const std::string_view text = error.what();
  return text.substr(text.find(": ") + 2);
}

[[nodiscard]] bool is_imported(const Model& model);

/// What `model` was made from, with its weights as they are now; nothing if it is no imported graph.
[[nodiscard]] std::optional<ImportedGraph> imported_graph_of(const Model& model);

}  // namespace tinyml::detail::op_graph
