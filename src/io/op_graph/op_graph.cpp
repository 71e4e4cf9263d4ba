#include "io/op_graph/op_graph.hpp"

#include <algorithm>
#include <unordered_map>

#include "io/op_graph/node_call.hpp"
#include "io/streams/byte_stream.hpp"

namespace tinyml::detail::op_graph {
namespace {

constexpr std::size_t no_producer = static_cast<std::size_t>(-1);

std::unordered_map<std::string, std::size_t> producers_in(const OpGraph& graph) {
  std::unordered_map<std::string, std::size_t> producers;
  for (const Port& input : graph.inputs) producers.emplace(input.name, no_producer);
  for (const Initializer& initializer : graph.initializers) producers.emplace(initializer.name, no_producer);
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::string& output : graph.nodes[index].outputs) {
      if (!output.empty() && !producers.emplace(output, index).second) {
        throw FileError("the value '{}' is defined twice", excerpt(output));
      }
    }
  }
  return producers;
}

void link_within(OpGraph& graph) {
  for (OpNode& node : graph.nodes) {
    for (const auto& [attribute, inner] : node.graphs) link_within(*inner);
  }
  const std::unordered_map<std::string, std::size_t> producers = producers_in(graph);
  std::set<std::string> captures;
  const auto producer_of = [&](const std::string& name) {
    const auto found = producers.find(name);
    if (found == producers.end()) captures.insert(name);
    return found == producers.end() ? no_producer : found->second;
  };

  std::map<std::size_t, std::vector<std::size_t>> needs;  // For each node that an output depends on.
  std::vector<std::size_t> pending;
  for (const Port& output : graph.outputs) pending.push_back(producer_of(output.name));
  while (!pending.empty()) {
    const std::size_t index = pending.back();
    pending.pop_back();
    if (index == no_producer || needs.contains(index)) continue;
    std::vector<std::size_t>& sources = needs[index];
    for (const std::string& name : graph.nodes[index].reads()) {
      if (const std::size_t source = producer_of(name); source != no_producer) sources.push_back(source);
    }
    pending.insert(pending.end(), sources.begin(), sources.end());
  }

  // The earliest node that is ready goes next, so a graph that is in order stays as it is.
  std::vector<std::size_t> waiting(graph.nodes.size());
  std::vector<std::vector<std::size_t>> readers(graph.nodes.size());
  std::set<std::size_t> ready;
  for (const auto& [index, sources] : needs) {
    waiting[index] = sources.size();
    for (const std::size_t source : sources) readers[source].push_back(index);
    if (sources.empty()) ready.insert(index);
  }
  std::vector<OpNode> sorted;
  while (!ready.empty()) {
    const std::size_t index = ready.extract(ready.begin()).value();
    sorted.push_back(std::move(graph.nodes[index]));
    for (const std::size_t reader : readers[index]) {
      if (--waiting[reader] == 0) ready.insert(reader);
    }
  }
  for (const auto& [index, sources] : needs) {
    if (waiting[index] != 0)
      throw FileError("the graph has a cycle, at or before node '{}'", excerpt(graph.nodes[index].name));
  }
  graph.nodes = std::move(sorted);
  graph.captures.assign(captures.begin(), captures.end());
}

std::set<std::string> static_values_within(const OpGraph& graph, bool outputs_too) {
  std::set<std::string> needed;
  for (const Port& output : graph.outputs) {
    if (outputs_too) needed.insert(output.name);
  }
  const auto is_needed = [&](const std::string& name) { return !name.empty() && needed.contains(name); };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    bool all = std::ranges::any_of(node->outputs, is_needed);
    for (const auto& [attribute, inner] : node->graphs) {
      const std::set<std::string> inside = static_values_within(*inner, all);
      for (const std::string& name : inner->captures) {
        if (inside.contains(name)) needed.insert(name);
      }
      for (const Port& input : inner->inputs) all = all || inside.contains(input.name);
    }
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      const Role role = node->rule->role(i);
      if (role == Role::value || (all && role != Role::type)) needed.insert(node->inputs[i]);
    }
  }
  return needed;
}

}  // namespace

Names OpNode::reads() const {
  Names names = inputs;
  std::erase(names, "");
  for (const auto& [attribute, inner] : graphs)
    names.insert(names.end(), inner->captures.begin(), inner->captures.end());
  return names;
}

void link(OpGraph& graph) {
  link_within(graph);
  if (!graph.captures.empty())
    throw FileError("the value '{}' is read, but nothing defines it", excerpt(graph.captures.front()));
}

std::set<std::string> static_values(const OpGraph& graph) { return static_values_within(graph, false); }

}  // namespace tinyml::detail::op_graph
