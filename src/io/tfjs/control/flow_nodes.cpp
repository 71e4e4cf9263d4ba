#include "io/tfjs/control/flow_nodes.hpp"

#include <algorithm>
#include <set>

#include "io/streams/byte_stream.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail::tfjs {
namespace {

void attach_graph(FlowNode& owner, const std::string& attribute, FlowGraph flow) {
  const Producers producers(flow.nodes);
  FlowNodes nodes = needed_nodes(producers, flow.outputs, [](const FlowNode& /*node*/) { return true; });
  const auto graph = std::make_shared<op_graph::OpGraph>();
  graph->name = fmt::format("{}/{}", owner.node.name, attribute);
  for (const std::string& name : flow.inputs) graph->inputs.push_back({name});
  for (const std::string& name : flow.outputs) graph->outputs.push_back({name});
  std::set<std::string> read(flow.outputs.begin(), flow.outputs.end());
  for (FlowNode& each : nodes) {
    owner.count += each.count;
    owner.depth = std::max(owner.depth, each.depth + 1);
    if (each.node.rule == nullptr) continue;
    read.insert(each.node.inputs.begin(), each.node.inputs.end());
    read.insert(each.captured.begin(), each.captured.end());
    each.node.rule = find_inner_rule(each.node.type);
    graph->nodes.push_back(std::move(each.node));
  }
  require_within(&FileLimits::graph_depth, owner.depth, "the depth of its branches and loops");
  require_within(&FileLimits::nodes, owner.count, "the number of its nodes");
  for (const std::string& name : flow.inputs) read.erase(name);
  for (const std::string& name : read) {
    if (producers.find(name) == nullptr) owner.captured.push_back(name);
  }
  owner.node.graphs.emplace(attribute, graph);
}

/// For each input of a loop's body, whether the output at its place is that input.
std::vector<bool> handed_on(const FlowGraph& body) {
  const Producers producers(body.nodes);
  std::vector<bool> same;
  for (std::string value : body.outputs) {
    for (std::size_t hops = 0; hops < body.nodes.size(); ++hops) {  // A cycle is refused later.
      LoadBudget::spend(std::ssize(value));
      const FlowNode* producer = producers.find(value);
      if (producer == nullptr || !producer->node.type.starts_with("Identity")) break;
      const OpNode& node = producer->node;
      const auto place = static_cast<std::size_t>(std::ranges::find(node.outputs, value) - node.outputs.begin());
      if (place >= node.inputs.size()) break;
      value = node.inputs[place];
    }
    same.push_back(value == body.inputs[same.size()]);
  }
  return same;
}

}  // namespace

Names FlowNode::sources() const {
  Names names = node.inputs;
  names.insert(names.end(), after.begin(), after.end());
  names.insert(names.end(), captured.begin(), captured.end());
  return names;
}

void FlowNode::become(const std::string& type, Names inputs) {
  node.type = type;
  node.rule = find_graph_rule(type);
  node.inputs = std::move(inputs);
}

FlowNode alias_node(const std::string& name, const std::string& value) {
  FlowNode alias{.node = {.name = name, .outputs = {name}}};
  alias.become("Identity", {value});
  return alias;
}

Producers::Producers(const FlowNodes& nodes) : nodes_(nodes) {
  for (std::size_t index = 0; index < nodes.size(); ++index) add(index);
}

void Producers::add_last() { add(nodes_.size() - 1); }

void Producers::add(std::size_t index) {
  for (const std::string& output : nodes_[index].node.outputs) {
    if (!indices_.emplace(output, index).second) throw FileError("the value '{}' is defined twice", excerpt(output));
  }
}

const FlowNode* Producers::find(const std::string& value) const {
  const auto found = indices_.find(value);
  return found == indices_.end() ? nullptr : &nodes_[found->second];
}

FlowNodes needed_nodes(const Producers& producers, const Names& outputs, FunctionRef<bool(const FlowNode&)> inside) {
  std::set<const FlowNode*> needed;  // In the order of the file.
  for (Names pending = outputs; !pending.empty();) {
    const FlowNode* producer = producers.find(pending.back());
    pending.pop_back();
    if (producer == nullptr || !inside(*producer) || !needed.insert(producer).second) continue;
    LoadBudget::spend_steps(producer->count);
    for (const Names* names : {&producer->node.inputs, &producer->captured})
      pending.insert(pending.end(), names->begin(), names->end());
    for (const std::string& name : producer->sources())
      LoadBudget::spend(std::ssize(name) + std::int64_t{sizeof(std::string)});
  }
  return transformed(needed, [](const FlowNode* node) { return *node; });
}

void set_branches(FlowNode& node, FlowGraph if_true, FlowGraph if_false) {
  if (if_true.outputs.size() != if_false.outputs.size())
    throw FileError("its branches give {} and {} results", if_true.outputs.size(), if_false.outputs.size());
  attach_graph(node, "then_branch", std::move(if_true));
  attach_graph(node, "else_branch", std::move(if_false));
}

void add_loop(FlowNodes& nodes, FlowNode loop, FlowGraph condition, FlowGraph body) {
  const std::size_t count = loop.node.inputs.size();
  if (condition.inputs.size() != count || body.inputs.size() != count || body.outputs.size() != count ||
      loop.node.outputs.size() != count || condition.outputs.size() != 1) {
    throw FileError(
        "the loop takes {} values and gives {}, but its condition takes {} and gives {}, and its body takes {} and "
        "gives {}",
        count, loop.node.outputs.size(), condition.inputs.size(), condition.outputs.size(), body.inputs.size(),
        body.outputs.size());
  }
  std::vector<bool> is_fixed = handed_on(body);
  if (count > 0) is_fixed.front() = is_fixed.front() && std::ranges::count(is_fixed, false) > 0;  // It needs an output.
  const auto first_carried = static_cast<std::size_t>(std::ranges::find(is_fixed, false) - is_fixed.begin());
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_fixed[i]) continue;
    const std::string& value = loop.node.inputs[i];
    for (FlowGraph* graph : {&condition, &body}) graph->nodes.push_back(alias_node(graph->inputs[i], value));
    nodes.push_back(alias_node(loop.node.outputs[i], value));
    nodes.back().after = {loop.node.outputs[first_carried]};  // So it is in any branch that the loop is in.
  }
  for (Names* names : {&loop.node.inputs, &loop.node.outputs, &condition.inputs, &body.inputs, &body.outputs}) {
    Names carried;
    for (std::size_t i = 0; i < count; ++i) {
      if (!is_fixed[i]) carried.push_back((*names)[i]);
    }
    *names = std::move(carried);
  }
  attach_graph(loop, "cond", std::move(condition));
  attach_graph(loop, "body", std::move(body));
  nodes.push_back(std::move(loop));
}

}  // namespace tinyml::detail::tfjs
