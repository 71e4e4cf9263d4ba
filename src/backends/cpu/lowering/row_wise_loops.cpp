// Finds the loops in which no row of the batch ever reads another. Threads can take such a loop's rows through all its
// steps without meeting.
#include <algorithm>

#include "backends/cpu/lowering/lowering.hpp"
#include "graph/axes/batch_splits.hpp"
#include "graph/passes/loop_passes.hpp"
#include "graph/plan/plan.hpp"
#include "ops/recognize.hpp"

namespace tinyml::detail::cpu {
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
    // A reference needs the caller's floating-point mode, so it stays on the caller's thread.
    possible_ =
        !node.op->traits().stateful && !node.op->traits().checks_values && kernel_of(cpu_backend(), body_, node).tuned;
    for (const ValueId value : node.outputs) require(value, rows);
    const std::vector<int> axes = rows ? cut_axes(node) : std::vector<int>();
    possible_ = possible_ && (!rows || !axes.empty());
    for (std::size_t i = 0; i < node.inputs.size(); ++i) require(node.inputs[i], i < axes.size() && axes[i] == 0);
  }

  /// As `BatchSplit::input_axes`, for a split by first axes alone; empty if the op has none.
  [[nodiscard]] std::vector<int> cut_axes(const GraphNode& node) const {
    const SpecList inputs = body_.specs_of(node.inputs);
    // A plan asks a view for its layout, which is of all rows if the op holds their number. Reshapes are made anew.
    const bool is_view = node.inputs.size() == 1 && view_of_row_major(*node.op, inputs.front()).has_value();
    for (const AxisRule& rule : node.op->axis_rules(inputs)) {
      const std::optional<BatchSplit> split = split_of(rule, node.outputs.size());
      if (!split || (is_view && rule.holds_size && rule.kind != AxisRule::Kind::regrouped)) continue;
      if (split->summed_outputs.empty() && std::ranges::all_of(split->input_axes, [](int axis) { return axis <= 0; }))
        return split->input_axes;
    }
    return {};
  }

  const Graph& body_;
  std::int64_t rows_;
  std::vector<Need> needs_;
  bool possible_ = true;
};

/// Lets each reshape of rows take any number of them.
void open_reshaped_rows(LoopParts& loop) {
  for (GraphNode& node : loop.body.nodes) {
    if (node.kind != GraphNode::Kind::op || !loop.by_rows[node.outputs.front()]) continue;
    const AxisRules rules = node.op->axis_rules(loop.body.specs_of(node.inputs));
    if (rules.front().kind == AxisRule::Kind::regrouped)
      node.op = reshape_op(loop.body.specs[node.outputs.front()].shape.with(0, open_dim));
  }
}

}  // namespace

void find_row_wise_loops(Graph& graph) {
  edit_subgraphs(graph, [](Graph& subgraph) { find_row_wise_loops(subgraph); });
  edit_loops(graph, [](LoopEditor& loop) {
    if (loop.proceed != no_index || loop.body.outputs.size() < 2) return;
    const Shape& first = loop.body.specs[loop.body.outputs[1]].shape;
    if (!first.empty() && first.front() > 1) loop.by_rows = RowAnalysis(loop.body, first.front()).run(loop);
    if (!loop.by_rows.empty()) open_reshaped_rows(loop);
  });
}

}  // namespace tinyml::detail::cpu
