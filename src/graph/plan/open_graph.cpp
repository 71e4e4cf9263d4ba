#include "graph/plan/open_graph.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/error_scope.hpp"
#include "core/execute.hpp"
#include "graph/passes/passes.hpp"
#include "graph/plan/plan_resizer.hpp"
#include "support/lists.hpp"

namespace tinyml::detail {

namespace {

void resize_op(const GraphNode& open, GraphNode& bound, const SizeMap& sizes) {
  if (open.kind == GraphNode::Kind::op && open.resize != nullptr) bound.op = open.resize(*open.op, sizes);
}

}  // namespace

OpenGraph::OpenGraph(Graph traced, std::span<const std::int64_t> open, const Passes& passes, Ahead ahead)
    : passes_(passes), backend_(&active_backend()), graph_(std::move(traced)) {
  const auto is_open = [&](std::int64_t size) { return std::ranges::find(open, size) != open.end(); };
  // The values that the passes add are weights, whose sizes may equal an open one by chance.
  for (const TensorSpec& spec : graph_.specs) is_open_.push_back(std::ranges::any_of(spec.shape, is_open));
  if (passes.dead_code) remove_dead_code(graph_);
  Passes later = passes;
  if (std::exchange(later.common_subexpressions, false) && backend_ != &reference_backend())
    merge_common_subexpressions(graph_);
  split_off_size_nodes(ahead);
  prepare_for_lowering(graph_, later, *backend_);
  is_lowered_ = backend_->lowers_for_any_size(graph_);
  if (is_lowered_) lower(graph_, passes, *backend_);
  is_open_.resize(graph_.specs.size(), false);
  if (is_lowered_) find_moving_nodes();
}

void OpenGraph::find_moving_nodes() {
  std::vector<bool> moves = is_open_;
  for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
    const GraphNode& node = graph_.nodes[index];
    const auto is_moving = [&](ValueId value) { return moves[value]; };
    const bool is_given =
        node.kind == GraphNode::Kind::input && std::ranges::binary_search(given_, node.outputs.front());
    if (!is_given && node.resize == nullptr && std::ranges::none_of(node.inputs, is_moving) &&
        std::ranges::none_of(node.outputs, is_moving)) {
      continue;
    }
    moving_.push_back(index);
    if (graph_.as_view(node)) moves[node.outputs.front()] = true;
  }
}

SpecList OpenGraph::specs_of(const std::vector<ValueId>& values, const SizeMap& sizes) const {
  SpecList specs = graph_.specs_of(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_open_[values[i]]) specs[i] = sizes(specs[i]);
  }
  return specs;
}

void OpenGraph::split_off_size_nodes(Ahead ahead) {
  enum class Source : std::uint8_t { constants, sizes, run };
  std::vector<Source> sources(graph_.specs.size(), Source::run);
  for (const GraphNode& node : graph_.nodes) {
    const bool is_pure = node.kind == GraphNode::Kind::op && !node.is_stateful() && node.op->is_builtin();
    Source source = node.resize != nullptr ? Source::sizes : Source::constants;
    if (!is_pure && node.kind != GraphNode::Kind::constant) source = Source::run;
    for (const ValueId input : node.inputs) source = std::max(source, sources[input]);
    for (const ValueId output : node.outputs) sources[output] = source;
  }

  std::vector<bool> must_be_ahead(graph_.specs.size(), false);
  for (auto node = graph_.nodes.rbegin(); ahead == Ahead::without_kernels && node != graph_.nodes.rend(); ++node) {
    if (node->outputs.empty() || sources[node->outputs.front()] != Source::sizes) continue;
    if (std::ranges::any_of(node->outputs, [&](ValueId value) { return must_be_ahead[value]; }) ||
        !kernel_of(*backend_, graph_, *node).tuned) {
      for (const ValueId input : node->inputs) must_be_ahead[input] = true;
    } else {
      for (const ValueId output : node->outputs) sources[output] = Source::run;
    }
  }

  std::vector<bool> is_run_with = ValueUses(graph_).escapes;
  std::vector<bool> is_bound_with(graph_.specs.size(), false);
  std::vector<GraphNode> kept;
  for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
    const auto is_any = [&](const std::vector<bool>& flags) {
      return std::ranges::any_of(node->outputs, [&](ValueId value) { return flags[value]; });
    };
    const bool of_sizes = !node->outputs.empty() && sources[node->outputs.front()] == Source::sizes;
    // A view stays, so that a broadcast is not written out.
    if (!of_sizes || (is_any(is_run_with) && graph_.as_view(*node))) {
      for (const ValueId input : node->inputs) is_run_with[input] = true;
      kept.push_back(*node);
    } else {
      for (const ValueId value : node->outputs) {
        if (!is_run_with[value]) continue;
        is_bound_with[value] = true;
        given_.push_back(value);
        kept.push_back({.kind = GraphNode::Kind::input, .outputs = {value}});
      }
    }
    if (!is_any(is_bound_with)) continue;
    for (const ValueId input : node->inputs) is_bound_with[input] = true;
    from_sizes_.push_back(*node);
  }
  std::ranges::reverse(from_sizes_);
  std::ranges::sort(given_);
  graph_.nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

Tensors OpenGraph::compute_from_sizes(const SizeMap& sizes) const {
  std::unordered_map<ValueId, Tensor> values(from_sizes_.size());
  TensorList inputs;
  for (const GraphNode& node : from_sizes_) {
    if (node.kind == GraphNode::Kind::constant) {
      values.emplace(node.outputs.front(), node.constant);
      continue;
    }
    inputs.clear();
    for (const ValueId value : node.inputs) inputs.push_back(values.at(value));
    const ErrorScope scope(node.info.get());
    const TensorList outputs = execute(*(node.resize == nullptr ? node.op : node.resize(*node.op, sizes)), inputs,
                                       specs_of(node.inputs, sizes), specs_of(node.outputs, sizes));
    for (std::size_t k = 0; k < outputs.size(); ++k) values.emplace(node.outputs[k], outputs[k]);
  }
  return transformed(given_, [&](ValueId value) { return values.at(value).contiguous(); });
}

Graph OpenGraph::bind(const SizeMap& sizes, std::vector<GraphNode> earlier) const {
  const Tensors constants = compute_from_sizes(sizes);
  if (!is_lowered_ || earlier.empty()) earlier = graph_.nodes;
  Graph bound{std::move(earlier), graph_.specs, graph_.inputs, graph_.outputs, graph_.assignments};
  for (ValueId value = 0; value < is_open_.size(); ++value) {
    if (is_open_[value]) bound.specs[value] = sizes(bound.specs[value]);
  }
  for (std::size_t index = 0; index < bound.nodes.size(); ++index)
    resize_op(graph_.nodes[index], bound.nodes[index], sizes);
  // To lowering, what depends on the sizes must look as it does where that is done once.
  if (!is_lowered_) lower(bound, passes_, *backend_);
  for (GraphNode& node : bound.nodes) give_constant(node, constants);
  return bound;
}

bool OpenGraph::rebind(Plan& plan, const SizeMap& sizes) const {
  if (!is_lowered_) return false;
  const Tensors constants = compute_from_sizes(sizes);
  PlanResizer resizer(plan);
  for (const std::size_t index : moving_) {
    GraphNode& node = plan.nodes[index];
    resize_op(graph_.nodes[index], node, sizes);
    give_constant(node, constants);
    if (!resizer.redo(index, specs_of(node.outputs, sizes))) return false;
  }
  return resizer.finish(graph_);
}

void OpenGraph::give_constant(GraphNode& node, const Tensors& constants) const {
  if (node.kind != GraphNode::Kind::input && node.kind != GraphNode::Kind::constant) return;
  const auto found = std::ranges::lower_bound(given_, node.outputs.front());
  if (found == given_.end() || *found != node.outputs.front()) return;
  node.kind = GraphNode::Kind::constant;
  node.constant = constants[static_cast<std::size_t>(found - given_.begin())];
}

void describe_for_sizes(Graph& bound, const Graph& traced, const SizeMap& sizes) {
  std::unordered_map<const NodeInfo*, NodeInfoPointer> described;
  for (const GraphNode& node : traced.nodes) {
    if (node.info == nullptr) continue;
    NodeInfo info = *node.info;
    for (TensorSpec& spec : info.input_specs) spec = sizes(spec);
    for (TensorSpec& spec : info.output_specs) spec = sizes(spec);
    if (node.resize == nullptr && info.input_specs == node.info->input_specs &&
        info.output_specs == node.info->output_specs) {
      continue;
    }
    if (node.kind == GraphNode::Kind::op) {
      const std::shared_ptr<const Op> op = node.resize == nullptr ? node.op : node.resize(*node.op, sizes);
      if (node.resize != nullptr) info.attributes = op->attributes();
      if (const std::optional<Cost> cost = op->cost(info.input_specs, info.output_specs))
        info.float_ops = cost->float_ops;
    }
    described.emplace(node.info.get(), std::make_shared<const NodeInfo>(std::move(info)));
  }
  const auto renew = [&](NodeInfoPointer& info) {
    if (const auto found = described.find(info.get()); found != described.end()) info = found->second;
  };
  for (GraphNode& node : bound.nodes) {
    renew(node.info);
    std::ranges::for_each(node.fused, renew);
  }
}

}  // namespace tinyml::detail
