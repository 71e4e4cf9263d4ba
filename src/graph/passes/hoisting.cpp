// Moves the nodes whose inputs are the same in every step out of a loop, and out of the branches inside it.
#include <algorithm>

#include "graph/passes/loop_passes.hpp"

namespace tinyml::detail {
namespace {

class Hoister {
 public:
  Hoister(LoopEditor& loop, FunctionRef<bool(const GraphNode&, bool)> choose) : loop_(loop), choose_(choose) {}

  /// `outside` has, for each invariant value of `graph`, that value outside the loop. Returns the new inputs that
  /// `graph` needs.
  std::vector<LoopParts::Link> hoist(Graph& graph, std::vector<ValueId> outside, bool in_branch) {
    Tensors constants(graph.specs.size());
    std::vector<LoopParts::Link> links;
    for (GraphNode& node : graph.nodes) {
      if (node.kind == GraphNode::Kind::constant) constants[node.outputs.front()] = node.constant;
      if (node.as<Cond>() != nullptr) hoist_from_branches(graph, node, outside, links);
      const auto is_invariant = [&](ValueId value) { return outside[value] != no_index || constants[value].defined(); };
      // The loop may take no step, so a node that can fail stays.
      if (node.kind != GraphNode::Kind::op || node.op->traits().stateful || node.op->traits().checks_values ||
          !std::ranges::all_of(node.inputs, is_invariant) || !choose_(node, in_branch)) {
        continue;
      }
      for (ValueId& value : node.inputs) {
        if (outside[value] == no_index) outside[value] = emit_constant(loop_.outer, loop_.before, constants[value]);
        value = outside[value];
      }
      for (ValueId& value : node.outputs) {
        outside[value] = loop_.outer.add_value(graph.specs[value]);
        links.push_back({outside[value], value});
        value = outside[value];
      }
      loop_.before.push_back(std::exchange(node, {.kind = GraphNode::Kind::removed}));
    }
    const ValueUses uses(graph);
    std::erase_if(links, [&](const LoopParts::Link& link) { return uses.is_unused(link.inner); });
    return links;
  }

 private:
  void hoist_from_branches(Graph& graph, GraphNode& node, const std::vector<ValueId>& outside,
                           std::vector<LoopParts::Link>& links) {
    Branches branches = *node.as<Cond>()->branches;
    const std::size_t operands = node.inputs.size() - 1;
    for (std::size_t side = 0; side < 2; ++side) {
      Graph& branch = branches.graphs[side];
      Graph& other = branches.graphs[1 - side];
      std::vector<ValueId> branch_outside(branch.specs.size(), no_index);
      for (std::size_t j = 0; j < operands; ++j) {
        // The start of a sum may yet be replaced.
        if (std::ranges::count(branches.sum_of, j) == 0) branch_outside[branch.inputs[j]] = outside[node.inputs[1 + j]];
      }
      for (const LoopParts::Link& link : hoist(branch, std::move(branch_outside), true)) {
        const TensorSpec& spec = loop_.outer.specs[link.outer];
        branch.inputs.push_back(link.inner);
        other.inputs.push_back(other.add_value(spec));
        links.push_back({link.outer, node.inputs.emplace_back(graph.add_value(spec))});
      }
    }
    close_cond(std::move(branches), node);
  }

  LoopEditor& loop_;
  FunctionRef<bool(const GraphNode&, bool)> choose_;
};

bool is_view_of_its_input(const GraphNode& node) {
  if (node.info == nullptr || node.info->input_specs.size() != 1) return false;
  return view_of_row_major(*node.op, node.info->input_specs.front()).has_value();
}

}  // namespace

void hoist_chosen(LoopEditor& loop, FunctionRef<bool(const GraphNode&, bool)> choose) {
  std::vector<ValueId> outside(loop.body.specs.size(), no_index);
  for (const LoopParts::Link& link : loop.invariants) outside[link.inner] = link.outer;
  for (const LoopParts::Link& link : Hoister(loop, choose).hoist(loop.body, std::move(outside), false))
    loop.invariants.push_back(link);
  loop.update_body();
}

void hoist_invariants(Graph& graph, Hoisting hoisting) {
  edit_loops(graph, [&](LoopEditor& loop) {
    hoist_chosen(loop, [&](const GraphNode& node, bool in_branch) {
      return hoisting == Hoisting::all || !in_branch || is_view_of_its_input(node);
    });
  });
}

}  // namespace tinyml::detail
