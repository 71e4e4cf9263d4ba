#include "graph/run/control_steps.hpp"

#include <algorithm>

#include "autograd/identity.hpp"
#include "graph/run/body.hpp"

namespace tinyml::detail {
namespace {

std::vector<std::size_t> donors_of(const GraphNode& node);

/// For each output of `graph`, the input that it is an update of, or `no_index`.
std::vector<std::size_t> updated_inputs(const Graph& graph) {
  std::vector<std::size_t> origins(graph.specs.size(), no_index);
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) origins[graph.inputs[input]] = input;
  for (const GraphNode& node : graph.nodes) {
    if (node.kind != GraphNode::Kind::op) continue;
    const std::vector<std::size_t> donors = is_control(node) ? donors_of(node) : std::vector<std::size_t>();
    for (std::size_t k = 0; k < node.outputs.size(); ++k) {
      std::size_t& origin = origins[node.outputs[k]];
      for (std::size_t i = 0; i < node.inputs.size() && origin == no_index; ++i) {
        const bool updates =
            donors.empty() ? node.op->can_overwrite(i) || node.as<PassOn>() != nullptr : donors[k] == i;
        if (updates && graph.specs[node.inputs[i]] == graph.specs[node.outputs[k]]) origin = origins[node.inputs[i]];
      }
    }
  }
  std::vector<std::size_t> inputs;
  inputs.reserve(graph.outputs.size());
  for (const ValueId value : graph.outputs) inputs.push_back(origins[value]);
  return inputs;
}

/// For each output of the node, one of its inputs.
std::vector<std::size_t> donors_of(const GraphNode& node) {
  std::vector<std::size_t> donors(node.outputs.size(), no_index);
  if (const auto* loop = node.as<Loop>()) {
    for (std::size_t k = 0; k < loop->parts->carried.size(); ++k) donors[1 + k] = 2 + k;
    return donors;
  }
  std::ranges::transform(branch_donors(*node.as<Cond>()->branches), donors.begin(),
                         [](std::size_t operand) { return operand == no_index ? no_index : 1 + operand; });
  return donors;
}

struct CondStep : ControlStep {
  static constexpr std::string_view name = Cond::name;

  std::array<std::shared_ptr<const Body>, 2> bodies;

  [[nodiscard]] std::int64_t scratch_bytes(SpecSpan /*inputs*/, Workers /*workers*/) const {
    return std::max(bodies[0]->scratch_bytes(), bodies[1]->scratch_bytes());
  }
  void run(const KernelCall& call) const {
    BodyRun branch(*bodies[*call.input(0).data<std::uint8_t>() != 0 ? 0 : 1], call.scratch, modes().recording);
    for (std::size_t i = 1; i < call.inputs.size(); ++i) branch.set_input(i - 1, call.input(i).pointer);
    for (std::size_t k = 0; k < call.outputs.size(); ++k) branch.set_output(k, call.output(k).pointer);
    branch.run();
  }
};

}  // namespace

std::vector<std::size_t> branch_donors(const Branches& branches) {
  std::vector<std::size_t> donors = branches.sum_of;
  const auto offer = [&](std::size_t output, std::size_t operand) {
    if (donors[output] == no_index && std::ranges::count(donors, operand) == 0) donors[output] = operand;
  };
  // What one branch passes on unchanged has the first claim.
  for (const Graph& graph : branches.graphs) {
    for (std::size_t k = 0; k < donors.size(); ++k) {
      const auto input = std::ranges::find(graph.inputs, graph.outputs[k]);
      if (input != graph.inputs.end()) offer(k, static_cast<std::size_t>(input - graph.inputs.begin()));
    }
  }
  for (const Graph& graph : branches.graphs) {
    const std::vector<std::size_t> updated = updated_inputs(graph);
    for (std::size_t k = 0; k < donors.size(); ++k) offer(k, updated[k]);
  }
  return donors;
}

void plan_control(const Graph& graph, const GraphNode& node, Workers workers, Plan::Step& step) {
  step.tuned = true;  // The nodes inside choose for themselves.
  step.donors = donors_of(node);
  const auto* cond = node.as<Cond>();
  if (cond == nullptr) {
    step.op = plan_loop(graph, node, workers);
    return;
  }
  const std::vector<std::size_t> donors = branch_donors(*cond->branches);
  const auto body = [&](std::size_t side) {
    return std::make_shared<const Body>(cond->branches->graphs[side], donors, workers);
  };
  step.op = OpAdapter<CondStep>({{*cond}, {body(0), body(1)}}).clone();
}

}  // namespace tinyml::detail
