// Finds the loops in which no row of the batch ever reads another. Threads can take such a loop's rows through all its
// steps without meeting.
#include <algorithm>

#include "graph/passes/loop_passes.hpp"

namespace tinyml::detail {
namespace {

/// Goes backwards from the outputs, which a thread needs only rows of, to what it needs of each value.
class RowAnalysis {
 public:
  RowAnalysis(const Graph& body, std::int64_t rows)
      : body_(body), rows_(rows), needs_(body.specs.size(), Need::nothing) {}

  /// See `LoopParts::by_rows`.
  [[nodiscard]] std::vector<bool> run(const LoopParts& loop) {
    for (const ValueId value : std::span(body_.outputs).subspan(1)) require(value, true);
    for (const LoopParts::Carried& each : loop.carried) require(each.current, true);
    for (auto node = body_.nodes.rbegin(); node != body_.nodes.rend() && possible_; ++node) visit(*node);
    std::vector<bool> by_rows;
    by_rows.reserve(needs_.size());
    for (const Need need : needs_) by_rows.push_back(need == Need::rows);
    return possible_ ? by_rows : std::vector<bool>();
  }

 private:
  enum class Need : std::uint8_t { nothing, rows, whole };

  [[nodiscard]] bool has_rows(ValueId value) const {
    const TensorSpec& spec = body_.specs[value];
    return spec.rank() > 0 && spec.shape.front() == rows_ && spec.size() > 0;
  }

  void require(ValueId value, bool rows) {
    const Need need = rows ? Need::rows : Need::whole;
    possible_ = possible_ && (needs_[value] == Need::nothing || needs_[value] == need) && (!rows || has_rows(value));
    needs_[value] = need;
  }

  void visit(const GraphNode& node) {
    const bool rows = std::ranges::any_of(node.outputs, [&](ValueId value) { return needs_[value] == Need::rows; });
    if (node.kind != GraphNode::Kind::op) {
      possible_ = !rows || node.kind == GraphNode::Kind::input;
      return;
    }
    possible_ = !node.op->traits().stateful && !node.op->traits().checks_values;
    for (const ValueId value : node.outputs) require(value, rows);
    const std::vector<int> axes = rows ? cut_axes(node) : std::vector<int>();
    possible_ = possible_ && (!rows || !axes.empty());
    for (std::size_t i = 0; i < node.inputs.size(); ++i) require(node.inputs[i], i < axes.size() && axes[i] == 0);
  }

  /// As `BatchSplit::input_axes`, for a split by first axes alone; empty if the op has none.
  [[nodiscard]] std::vector<int> cut_axes(const GraphNode& node) const {
    if (is_view_within_rows(node)) return {0};
    const SpecList inputs = body_.specs_of(node.inputs);
    if (!node.op->has_kernel(inputs)) return {};
    for (const BatchSplit& split : node.op->batch_splits(inputs)) {
      if (split.summed_outputs.empty() && std::ranges::all_of(split.input_axes, [](int axis) { return axis <= 0; }))
        return split.input_axes;
    }
    return {};
  }

  /// The op is asked about one row, since it may have the size of the batch among its attributes.
  [[nodiscard]] bool is_view_within_rows(const GraphNode& node) const {
    if (node.inputs.size() != 1 || node.outputs.size() != 1 || !has_rows(node.inputs.front())) return false;
    const TensorSpec& from = body_.specs[node.inputs.front()];
    const TensorSpec& to = body_.specs[node.outputs.front()];
    const Strides strides = contiguous_strides(from.shape);
    const std::optional<Layout> layout = node.op->view({from, strides, nullptr});
    if (!layout || to.rank() == 0 || layout->strides[0] != strides[0]) return false;
    try {
      const TensorSpec one_row{from.dtype, from.shape.with(0, 1)};
      return node.op->infer({&one_row, 1}).front().shape == to.shape.with(0, 1);
    } catch (const Error&) {
      return false;
    }
  }

  const Graph& body_;
  std::int64_t rows_;
  std::vector<Need> needs_;
  bool possible_ = true;
};

}  // namespace

void find_row_wise_loops(Graph& graph) {
  edit_subgraphs(graph, [](Graph& subgraph) { find_row_wise_loops(subgraph); });
  edit_loops(graph, [](LoopEditor& loop) {
    if (loop.proceed != no_index || loop.body.outputs.size() < 2) return;
    const Shape& first = loop.body.specs[loop.body.outputs[1]].shape;
    if (!first.empty() && first.front() > 1) loop.by_rows = RowAnalysis(loop.body, first.front()).run(loop);
  });
}

}  // namespace tinyml::detail
