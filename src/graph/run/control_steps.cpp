#include "graph/run/control_steps.hpp"

#include <algorithm>
#include <unordered_set>

#include "autograd/identity.hpp"
#include "graph/run/body.hpp"

namespace tinyml::detail {
namespace {

std::vector<std::size_t> donors_of(const Backend& backend, const GraphNode& node);

/// For each output of `graph`, the input that it is an update of, or `no_index`.
std::vector<std::size_t> updated_inputs(const Backend& backend, const Graph& graph) {
  std::vector<std::size_t> origins(graph.specs.size(), no_index);
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) origins[graph.inputs[input]] = input;
  for (const GraphNode& node : graph.nodes) {
    if (node.kind != GraphNode::Kind::op) continue;
    const std::vector<std::size_t> donors = is_control(node) ? donors_of(backend, node) : std::vector<std::size_t>();
    const Kernel kernel = kernel_of(backend, graph, node);
    for (std::size_t k = 0; k < node.outputs.size(); ++k) {
      std::size_t& origin = origins[node.outputs[k]];
      for (std::size_t i = 0; i < node.inputs.size() && origin == no_index; ++i) {
        const bool updates = donors.empty() ? kernel.can_overwrite(i) || node.as<PassOn>() != nullptr : donors[k] == i;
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
std::vector<std::size_t> donors_of(const Backend& backend, const GraphNode& node) {
  std::vector<std::size_t> donors(node.outputs.size(), no_index);
  if (const auto* loop = node.as<Loop>()) {
    for (std::size_t k = 0; k < loop->parts->carried.size(); ++k) donors[1 + k] = 2 + k;
    return donors;
  }
  std::ranges::transform(branch_donors(backend, *node.as<Cond>()->branches), donors.begin(),
                         [](std::size_t operand) { return operand == no_index ? no_index : 1 + operand; });
  return donors;
}

}  // namespace

std::vector<std::size_t> branch_donors(const Backend& backend, const Branches& branches) {
  std::vector<std::size_t> donors = branches.sum_of;
  std::unordered_set<std::size_t> given(donors.begin(), donors.end());
  const auto offer = [&](std::size_t output, std::size_t operand) {
    if (donors[output] == no_index && given.insert(operand).second) donors[output] = operand;
  };
  // What one branch passes on unchanged has the first claim.
  for (const Graph& graph : branches.graphs) {
    std::vector<std::size_t> operand_of(graph.specs.size(), no_index);
    for (std::size_t operand = graph.inputs.size(); operand-- > 0;) operand_of[graph.inputs[operand]] = operand;
    for (std::size_t k = 0; k < donors.size(); ++k) offer(k, operand_of[graph.outputs[k]]);
  }
  for (const Graph& graph : branches.graphs) {
    const std::vector<std::size_t> updated = updated_inputs(backend, graph);
    for (std::size_t k = 0; k < donors.size(); ++k) offer(k, updated[k]);
  }
  return donors;
}

void plan_control(const Graph& graph, const GraphNode& node, const Plan& plan, Plan::Step& step) {
  step.donors = donors_of(*plan.backend, node);
  const auto* cond = node.as<Cond>();
  if (cond == nullptr) return plan_loop(graph, node, plan, step);

  const std::vector<std::size_t> donors = branch_donors(*plan.backend, *cond->branches);
  const auto bodies = std::make_shared<std::vector<Body>>();
  bodies->reserve(2);
  for (const Graph& branch : cond->branches->graphs)
    bodies->emplace_back(branch, donors, *plan.backend, plan.workers, Frame::Views::for_each_step);
  const auto run = [sides = bodies->data()](const KernelCall& call, StepContext& context) {
    const BodyRun branch(sides[*call.input(0).data<std::uint8_t>() != 0 ? 0 : 1], call.scratch);
    for (std::size_t i = 1; i < call.inputs.size(); ++i) branch.set_input(i - 1, call.input(i).pointer);
    for (std::size_t k = 0; k < call.outputs.size(); ++k) branch.set_output(k, call.output(k).pointer);
    branch.run(context);
  };
  step.state = bodies;
  step.bodies = {&bodies->front().plan(), &bodies->back().plan()};
  step.kernel = {.name = "branch",
                 .scratch_bytes = std::max(bodies->front().scratch_bytes(), bodies->back().scratch_bytes()),
                 .overwrites = Kernel::any_input,
                 .run = run};
}

}  // namespace tinyml::detail
