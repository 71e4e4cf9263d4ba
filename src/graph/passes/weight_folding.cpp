// Computes ahead of the run what a graph makes from its weights before they meet its inputs, such as a masked or
// rescaled kernel. It is computed again whenever one of those weights has been assigned.
#include <algorithm>
#include <typeinfo>

#include "graph/passes/passes.hpp"
#include "graph/passes/products.hpp"
#include "graph/plan/derived_weight.hpp"
#include "graph/plan/plan.hpp"

namespace tinyml::detail {
namespace {

/// Flags the values that, directly or not, are read together with something that depends on an input.
std::vector<bool> values_meeting_inputs(const Graph& graph) {
  std::vector<bool> flags(graph.specs.size(), false);
  const auto any_flagged = [&](const std::vector<ValueId>& values) {
    return std::ranges::any_of(values, [&](ValueId v) { return flags[v]; });
  };
  for (const GraphNode& node : graph.nodes) {
    const bool varies = node.kind == GraphNode::Kind::input || any_flagged(node.inputs);
    for (const ValueId value : node.outputs) flags[value] = varies;
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!any_flagged(node->outputs)) continue;
    for (const ValueId value : node->inputs) flags[value] = true;
  }
  return flags;
}

/// Whether the plan would have to write out this view on every run.
bool needs_copy(const Backend& backend, const Graph& graph, const ValueUses& uses, const GraphNode& node,
                const TensorView& view) {
  return !view.is_contiguous() && std::ranges::any_of(uses.consumers[node.outputs.front()], [&](std::size_t index) {
    return !kernel_of(backend, graph, graph.nodes[index]).strided_inputs;
  });
}

bool is_worth_keeping(const Backend& backend, const Graph& graph, const ValueUses& uses, const GraphNode& node) {
  // Products and convolutions always run, so that a profile has their times.
  if (node.inputs.empty() || node.outputs.size() != 1 || !is_fully_described(node) || node.as<MatMul>() != nullptr ||
      node.as<Convolution>() != nullptr) {
    return false;
  }
  if (node.resize != nullptr) return false;
  // What an op's pointers lead to can change between runs, unseen.
  if (!node.op->is_builtin() && !node.op->is_self_contained()) return false;
  if (const std::optional<TensorView> view = graph.as_view(node);
      view && !needs_copy(backend, graph, uses, node, *view))
    return false;
  std::int64_t read = 0;
  for (const ValueId value : node.inputs) read += graph.specs[value].size();
  return graph.specs[node.outputs.front()].size() <= read;
}

/// For an op that can reject a value, as a lookup in a table does an index. If it may, it stays in the graph, where its
/// error names the layer.
bool always_accepts(const std::vector<WeightRecipe>& parts, DerivedWeight& result) {
  const auto is_fixed = [](const WeightRecipe& part) { return part.variables.empty(); };
  if (parts.size() < 2 || !std::all_of(parts.begin() + 1, parts.end(), is_fixed)) return false;
  try {
    return result.current().defined();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void fold_weights(Graph& graph, const Backend& backend) {
  // A recipe spells out all its parts, so one for a deep expression would grow without bound.
  constexpr std::size_t longest_key = 4096;
  const ValueUses uses(graph);
  const WeightDeriver deriver(graph, uses);
  const std::vector<bool> meets_inputs = values_meeting_inputs(graph);
  for (GraphNode& node : graph.nodes) {
    if (node.kind != GraphNode::Kind::op || !is_worth_keeping(backend, graph, uses, node)) continue;
    const ValueId result = node.outputs.front();
    if (!meets_inputs[result] || uses.escapes[result]) continue;
    std::vector<WeightRecipe> parts;
    for (const ValueId value : node.inputs) {
      std::optional<WeightRecipe> part = deriver.recipe_of(value);
      if (!part || part->key.size() > longest_key) break;
      parts.push_back(std::move(*part));
    }
    if (parts.size() != node.inputs.size()) continue;
    const Op& op = *node.op;
    // A user's op shares its result with no other. Its address is unique for as long as the recipe keeps it.
    const std::string label = op.is_builtin() ? fmt::format("{}:{}{}", typeid(op).name(), op.name(), op.attributes())
                                              : fmt::format("op{}", static_cast<const void*>(&op));
    const auto compute = [kept = node.op](TensorSpan x) { return apply_op(*kept, x, {}).front(); };
    // The recipe of a view can be undone.
    std::optional<WeightRecipe> view = deriver.recipe_of(result);
    std::shared_ptr<DerivedWeight> derived =
        DerivedWeight::shared(view ? std::move(*view) : combine_recipes(label, parts, compute));
    if (op.traits().checks_values && !always_accepts(parts, *derived)) continue;
    node.derived = std::move(derived);
    node.kind = GraphNode::Kind::derived;
  }
}

}  // namespace tinyml::detail
