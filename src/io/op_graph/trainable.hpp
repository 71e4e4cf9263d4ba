// Tells the parameters of an imported graph from its buffers and constants, which a file stores in the same way.
#pragma once
#include <string_view>
#include <unordered_map>

#include "io/op_graph/op_graph.hpp"

namespace tinyml::detail::op_graph {

/// An input of a node.
struct Reading {
  OpNode* node = nullptr;
  std::size_t input = 0;
};

/// Who writes and reads each value of a graph, also in its inner graphs. It points into the graph.
class Wiring {
 public:
  explicit Wiring(OpGraph& graph) { add(graph); }

  /// In order of execution.
  [[nodiscard]] const std::vector<Reading>& readings(const std::string& value) const;
  /// For a node of two inputs, the producer of the other one. Null if that is an input or an initializer.
  [[nodiscard]] const OpNode* beside(const Reading& reading) const;

 private:
  void add(OpGraph& graph);

  std::unordered_map<std::string, std::vector<Reading>> readings_;
  std::unordered_map<std::string, const OpNode*> producers_;
};

/// Whether the node's type is one of `types`, which are separated by spaces. False for null.
[[nodiscard]] bool is_of_type(const OpNode* node, std::string_view types);

/// Whether it is a matrix product, a convolution or a recurrence, in any format.
[[nodiscard]] bool is_product(const OpNode& node);

/// Whether all elements are equal, as those of a new scale or bias are.
[[nodiscard]] bool is_uniform(const Tensor& x);

/// Decides for each floating initializer of a linked graph that does not say yet: by what reads it, by its name, and by
/// whether its values are written out or follow a formula. A single number is a constant, unless `is_attribute` says
/// that its name is one that a module gave it.
void infer_trainable(OpGraph& graph, bool (*is_attribute)(std::string_view name) = nullptr);

}  // namespace tinyml::detail::op_graph
