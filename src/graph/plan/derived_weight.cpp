#include "graph/plan/derived_weight.hpp"

#include <unordered_map>

#include "core/strided.hpp"
#include "core/tensor_data.hpp"
#include "core/variables/transactions.hpp"
#include "recording/phase.hpp"

namespace tinyml::detail {
namespace {

/// How to get a row-major tensor back from this view of it. Empty unless the view has each element once.
std::function<Tensor(const Tensor&)> undo_view(const TensorSpec& whole, const TensorSpec& view, const Layout& layout) {
  const Shape& shape = view.shape;
  if (view.dtype != whole.dtype || layout.offset != 0 || shape.elements() != whole.size()) return {};
  for (std::int64_t covered = 1; covered < whole.size();) {
    int axis = 0;
    while (axis < shape.rank() && (shape[axis] == 1 || layout.strides[axis] != covered)) ++axis;
    if (axis == shape.rank()) return {};
    covered *= shape[axis];
  }
  return [whole, strides = layout.strides](const Tensor& viewed) {
    Tensor elements = allocate_tensor(whole);
    copy_elements(viewed.view(), whole.dtype, writable(elements), strides);
    return elements;
  };
}

}  // namespace

WeightRecipe combine_recipes(const std::string& label, const std::vector<WeightRecipe>& parts,
                             std::function<Tensor(TensorSpan)> combine) {
  WeightRecipe result{.key = label + '(', .variables = {}, .compute = [parts, combine = std::move(combine)] {
                        PooledVector<Tensor> values;
                        for (const WeightRecipe& part : parts) values.push_back(part.compute());
                        return combine(values);
                      }};
  for (const WeightRecipe& part : parts) {
    result.key += part.key + ',';
    result.variables.insert(result.variables.end(), part.variables.begin(), part.variables.end());
  }
  result.key += ')';
  return result;
}

WeightRecipe rearranged_recipe(const std::string& label, const WeightRecipe& part,
                               std::function<Tensor(TensorSpan)> forward,
                               std::function<Tensor(const Tensor&)> backward) {
  WeightRecipe result = combine_recipes(label, {part}, std::move(forward));
  if (part.undo && backward)
    result.undo = [first = std::move(backward), then = part.undo](const Tensor& x) { return then(first(x)); };
  return result;
}

std::shared_ptr<DerivedWeight> DerivedWeight::shared(WeightRecipe recipe) {
  struct Registry {
    std::mutex mutex;
    std::unordered_map<std::string, std::weak_ptr<DerivedWeight>> weights;
    std::size_t next_sweep = 0;
  };
  static Registry& registry = *new Registry();  // Never destroyed, since graphs in static storage may come later.
  const std::lock_guard guard(registry.mutex);
  if (registry.weights.size() >= registry.next_sweep) {
    std::erase_if(registry.weights, [](const auto& entry) { return entry.second.expired(); });
    registry.next_sweep = 2 * registry.weights.size() + 1;
  }
  std::weak_ptr<DerivedWeight>& slot = registry.weights[recipe.key];
  std::shared_ptr<DerivedWeight> weight = slot.lock();
  if (weight == nullptr) slot = weight = std::make_shared<DerivedWeight>(std::move(recipe));
  return weight;
}

Tensor DerivedWeight::current() {
  const auto sum_of_versions = [&] {
    std::uint64_t sum = 0;
    for (const Variable& variable : recipe_.variables) sum += variable.version();
    return sum;
  };
  if (const std::lock_guard guard(mutex_); value_.defined() && sum_of_versions() == version_sum_) return value_;

  const WholePhase phase(phases::pack);
  // The value must be that of the versions that it is kept under.
  const VariableSnapshot snapshot(recipe_.variables);
  const std::uint64_t version_sum = sum_of_versions();
  const std::lock_guard guard(mutex_);
  if (!value_.defined() || version_sum != version_sum_) {
    const EagerScope eager;
    value_ = {};
    value_ = recipe_.compute().contiguous();
    version_sum_ = version_sum;
  }
  if (recipe_.undo && VariableAccess::data(recipe_.variables.front()).may_free_elements()) {
    VariableAccess::data(recipe_.variables.front()).offer_packed(version_sum, [undo = recipe_.undo, packed = value_] {
      return undo(packed);
    });
  }
  return value_;
}

WeightDeriver::WeightDeriver(Graph& graph, const ValueUses& uses) : graph_(graph), uses_(uses) {
  for (const Graph::Assignment& assignment : graph.assignments) assigned_.insert(assignment.variable.id());
}

std::optional<WeightRecipe> WeightDeriver::recipe_of(ValueId value) const {
  // A long chain of views is not worth following.
  constexpr std::size_t most_views = 8;
  std::vector<const GraphNode*> views;
  const GraphNode* node = &graph_.nodes[uses_.producer[value]];
  while (node->kind == GraphNode::Kind::op && node->inputs.size() == 1 && node->resize == nullptr &&
         views.size() < most_views) {
    views.push_back(node);
    node = &graph_.nodes[uses_.producer[node->inputs.front()]];
  }

  WeightRecipe recipe;
  if (node->kind == GraphNode::Kind::constant) {
    recipe = {fmt::format("c{}", id_of(node->constant)), {}, [constant = node->constant] { return constant; }};
  } else if (node->kind == GraphNode::Kind::derived) {
    recipe = node->derived->recipe();
  } else if (node->kind == GraphNode::Kind::variable && !assigned_.contains(node->variable.id())) {
    recipe = {fmt::format("v{}", node->variable.id()),
              {node->variable},
              [read = node->variable] { return read.value(); },
              [](const Tensor& x) { return x; }};
  } else {
    return std::nullopt;
  }

  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    const std::optional<Layout> layout = view_of_row_major(*(*view)->op, graph_.specs[(*view)->inputs.front()]);
    if (!layout) return std::nullopt;
    const std::string label =
        fmt::format("view{}{}+{}", graph_.specs[(*view)->outputs.front()], Axes(layout->strides), layout->offset);
    recipe = rearranged_recipe(
        label, recipe, [op = (*view)->op](TensorSpan x) { return apply_op(*op, x, {})[0]; },
        undo_view(graph_.specs[(*view)->inputs.front()], graph_.specs[(*view)->outputs.front()], *layout));
  }
  return recipe;
}

ValueId WeightDeriver::add(WeightRecipe recipe, const TensorSpec& spec, const std::vector<ValueId>& sources) {
  return add({.kind = GraphNode::Kind::derived, .inputs = sources, .derived = DerivedWeight::shared(std::move(recipe))},
             spec);
}

ValueId WeightDeriver::add(GraphNode node, const TensorSpec& spec) {
  node.outputs = {graph_.add_value(spec)};
  return added_.emplace_back(std::move(node)).outputs.front();
}

void WeightDeriver::finish() {
  // Each goes just before the first node that names it, and so after its sources.
  std::unordered_map<ValueId, GraphNode*> pending;
  for (GraphNode& node : added_) pending.emplace(node.outputs.front(), &node);
  std::vector<GraphNode> nodes;
  for (GraphNode& node : graph_.nodes) {
    for (const ValueId input : node.inputs) {
      if (const auto found = pending.extract(input)) nodes.push_back(std::move(*found.mapped()));
    }
    if (node.kind != GraphNode::Kind::removed) nodes.push_back(std::move(node));
  }
  graph_.nodes = std::move(nodes);
  added_.clear();
}

}  // namespace tinyml::detail
