// Turns the nodes of a traced graph into ONNX's. The translations of the ops are in a file for each family.
#pragma once
#include <map>
#include <string>

#include "io/export/substitution.hpp"
#include "io/op_graph/op_graph.hpp"

namespace tinyml::detail::onnx {

using exporting::Size, exporting::TracedGraph, exporting::TracedNode, exporting::TracedValue;
using op_graph::Integers, op_graph::Names;

/// What all graphs of one file share.
struct ExportedFile {
  /// `wanted`, or that with a number after it.
  [[nodiscard]] std::string unique(const std::string& wanted);

  std::map<std::string, std::int64_t> uses{};
  std::vector<op_graph::Initializer> initializers{};
  std::map<std::string, DType> dtypes{};    ///< Of each value.
  std::map<std::string, Names> problems{};  ///< With the nodes that have each.
};

/// A value may be there in two forms: as it was traced, and with its last axis moved to second place, as ONNX's
/// convolutions want it. Ops that do not care keep the form, so a transpose is written only where it changes.
class Writer {
 public:
  /// `outer` is the writer of the graph that this one is a subgraph of. Ops that ONNX lacks are replaced in `graph`.
  Writer(TracedGraph& graph, ExportedFile& file, std::vector<op_graph::OpNode>& nodes, Writer* outer = nullptr)
      : graph_(graph), file_(file), nodes_(nodes), outer_(outer), label_(outer == nullptr ? "" : outer->label_) {}

  /// What a translation throws is noted in the file's problems.
  void write_nodes();

  // The node that is being written.

  [[nodiscard]] const TracedNode& node() const { return graph_.nodes[at_]; }
  [[nodiscard]] const TracedValue& input(std::size_t index = 0) const { return graph_.values[node().inputs.at(index)]; }
  [[nodiscard]] const TracedValue& output(std::size_t index = 0) const {
    return graph_.values[node().outputs.at(index)];
  }
  /// Throws ValueError if it depends on an open size.
  [[nodiscard]] Config attribute(std::string_view key) const;
  [[nodiscard]] std::string in(std::size_t index = 0, bool channels_first = false) {
    return name(node().inputs.at(index), channels_first);
  }
  void out(const std::string& result, bool channels_first = false, std::size_t index = 0) {
    set(node().outputs.at(index), result, channels_first);
  }
  /// Whether an input of the output's rank is there with the channels first only.
  [[nodiscard]] bool prefers_channels_first(int rank) const;
  /// An input in the form that broadcasts against values of this rank with the channels first.
  [[nodiscard]] std::string broadcast_channels_first(std::size_t index, int rank);

  /// These two end a translation. They replace the node with other ops of ours, which are written next: those that
  /// `formula` calls on its inputs, or its op's decomposition. Without one, `decompose` throws ValueError.
  void expand(exporting::Formula formula);
  void decompose();
  /// Writes a subgraph of the node. `bind` names its inputs, and `finish` gives the names of its outputs.
  [[nodiscard]] std::shared_ptr<op_graph::OpGraph> subgraph(TracedGraph& inner, FunctionRef<Names(Writer&)> bind,
                                                            FunctionRef<Names(Writer&)> finish);

  // Values.

  [[nodiscard]] const TracedValue& value(ValueId id) const { return graph_.values[id]; }
  [[nodiscard]] std::string name(ValueId id, bool channels_first = false);
  void set(ValueId id, const std::string& result, bool channels_first = false);

  // ONNX's nodes and constants. Each gives the name of its result.

  /// Integers for which runtimes have no kernel are widened and cast back. A float64 for which they have none throws.
  [[nodiscard]] std::string add(std::string_view type, Names inputs, Config attributes = Config::object());
  op_graph::OpNode& add_many(std::string_view type, Names inputs, std::size_t outputs,
                             Config attributes = Config::object());
  [[nodiscard]] std::string fresh_name(std::string_view leaf) {
    return file_.unique(fmt::format("{}/{}", label_, leaf));
  }
  [[nodiscard]] std::string constant(const Tensor& elements, const std::string& wanted = {},
                                     std::optional<bool> trainable = false);
  [[nodiscard]] std::string integers(const Shape& numbers);
  [[nodiscard]] std::string number(double element, DType dtype);
  [[nodiscard]] std::string cast_to(const std::string& x, DType dtype);
  [[nodiscard]] std::string transposed(const std::string& x, const Shape& permutation);
  /// An int64 vector. Open sizes are computed from the shapes of earlier values; throws ValueError if one cannot be.
  [[nodiscard]] std::string sizes(const std::vector<Size>& entries);
  [[nodiscard]] std::string shape_of(const TracedValue& like) { return sizes(like.sizes()); }
  /// 0, 1, ... as int64, with axes of size 1 after its own.
  [[nodiscard]] std::string index_ramp(const Size& size, int trailing_axes = 0);

 private:
  [[nodiscard]] std::string open_size(const Size& size);
  [[nodiscard]] std::string open_constant(const TracedValue& like);
  [[nodiscard]] DType operand_dtype(std::string_view type, const Names& inputs) const;

  TracedGraph& graph_;
  ExportedFile& file_;
  std::vector<op_graph::OpNode>& nodes_;
  Writer* outer_;
  std::string label_;
  std::size_t at_ = no_index;  ///< The node that is being written.
  bool replaced_ = false;      ///< Other nodes have just taken its place.
  std::map<std::pair<ValueId, bool>, std::string> names_;
  std::vector<ValueId> computed_;  ///< In the order in which they got a name.
};

/// The permutation that moves the last axis to second place.
[[nodiscard]] Shape to_channels_first(int rank);
/// Where an axis is after that.
[[nodiscard]] inline std::int64_t channels_first_axis(std::int64_t axis, int rank) {
  return axis == 0 ? 0 : axis == rank - 1 ? 1 : axis + 1;
}

using Translation = void (*)(Writer& writer);
using Translations = std::map<std::string_view, Translation>;

/// The translation of an op that ONNX lacks.
inline void write_decomposition(Writer& writer) { writer.decompose(); }

/// By the name of our op.
[[nodiscard]] const Translations& translations();
void add_elementwise_translations(Translations& table);
void add_shape_translations(Translations& table);
void add_indexing_translations(Translations& table);
void add_network_translations(Translations& table);
void add_sampling_translations(Translations& table);
void add_recurrent_translations(Translations& table);
void add_control_translations(Translations& table);

}  // namespace tinyml::detail::onnx
