// Collects the nodes and weights of a GraphDef while a traced graph is written.
#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/export/traced_graph.hpp"
#include "io/tfjs/artifacts.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::tfjs {

using exporting::Size, exporting::TracedGraph, exporting::TracedNode, exporting::TracedValue;

/// The name of a node's output, as another node's input has it.
using Wire = std::string;

class GraphBuilder {
 public:
  explicit GraphBuilder(const TracedGraph& graph) : graph_(graph) {}

  /// The nodes that follow are named after this.
  void set_scope(std::string_view name) { scope_ = name; }
  /// `attributes` are plain values, as `write_attribute` takes them.
  Wire add(std::string_view op, const std::vector<Wire>& inputs, const Config& attributes = Config::object());
  Wire placeholder(const TracedValue& input);
  Wire constant(const Tensor& value, std::string_view name = {});
  Wire number(double value);
  Wire integer(std::int64_t value);
  Wire integers(const Shape& values);

  /// A traced value. A constant is written when it is first asked for.
  Wire wire(ValueId value);
  void bind(ValueId value, Wire wire) { wires_[value] = std::move(wire); }

  /// A size, computed from those of the values that are written already if it is open.
  Wire size(const Size& size);
  Wire sizes(const std::vector<Size>& sizes);
  Wire shape_of(const TracedValue& value) { return sizes(value.sizes()); }
  /// `x` with the shape of `value`.
  Wire reshaped(const Wire& x, const TracedValue& value);

  std::vector<Config> nodes{};
  NamedTensors weights{};

 private:
  Wire add_named(std::string_view name, std::string_view op, const std::vector<Wire>& inputs, Config attributes);
  Wire open_constant(const TracedValue& value);

  const TracedGraph& graph_;
  std::string scope_;
  std::set<std::string> names_;
  std::map<std::string, int> name_counts_;
  std::map<ValueId, Wire> wires_;
};

/// Writes a convolution, a pool or a product, and any bias, batch normalization and activation after it that
/// TensorFlow.js can fuse. Returns how many nodes that was from `first` on: none if it is another kind of op.
[[nodiscard]] std::size_t write_network_op(GraphBuilder& builder, const TracedGraph& graph, std::size_t first,
                                           const std::vector<int>& readers);

/// Writes any other op. Throws ValueError if TensorFlow.js lacks it.
void write_plain_op(GraphBuilder& builder, const TracedGraph& graph, const TracedNode& node);

/// Replaces the node at `at`, whose op TensorFlow.js lacks, with nodes that compute the same. False if it knows none.
[[nodiscard]] bool substitute_node(TracedGraph& graph, std::size_t at);

}  // namespace tinyml::detail::tfjs
