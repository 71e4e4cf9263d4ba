#include "io/op_graph/interpreter.hpp"
#include "core/sizes/open_sizes.hpp"
#include "support/load_budget.hpp"

#include <stdexcept>

namespace tinyml::detail::op_graph {

namespace {

void note_sizes(const OpRule& rule, const Values& inputs, SizeScope& sizes) {
  for (const Value& input : inputs) {
    for (const Value& item : input.is_sequence() ? std::span(input.items()) : std::span(&input, 1)) {
      if (item.defined()) sizes.add_input(item.stored());
    }
  }
  if (rule.keeps_sizes_open) keep_sizes_open();
}

}  // namespace

std::string_view scope_name(const OpNode& node) {
  std::string_view name = node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
  while (name.starts_with('/')) name.remove_prefix(1);
  return name.empty() ? node.type : name;
}

const Value& Scope::find(const std::string& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->values_.find(name); found != scope->values_.end()) return found->second;
  }
  throw ValueError("the value '{}' is read, but nothing defines it", name);
}

Values Scope::run(const OpNode& node) const {
  const NameScope scope(scope_name(node));
  LoadBudget::spend(std::ssize(node.inputs) + std::ssize(node.outputs), sizeof(Value));
  Values inputs;
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? Value() : find(name));
  SizeScope sizes;
  if (sizes.is_active()) note_sizes(*node.rule, inputs, sizes);
  Values outputs;
  try {
    outputs = node.rule->lower(NodeCall(node, std::move(inputs), *this));
  } catch (const std::out_of_range&) {
    // Rules index the lists that a file gives them with `at`.
    throw ValueError("{}: an attribute or an input has too few entries", node.type);
  }
  for (std::size_t i = outputs.size(); i < node.outputs.size(); ++i) {
    if (!node.outputs[i].empty())
      throw ValueError("{} has {} outputs here, but the file names output {}", node.type, outputs.size(), i);
  }
  outputs.resize(node.outputs.size());
  return outputs;
}

Values Scope::run(const OpGraph& graph, const Values& arguments) {
  if (arguments.size() != graph.inputs.size()) {
    throw ValueError("the graph '{}' takes {} inputs, got {}", graph.name, graph.inputs.size(), arguments.size());
  }
  LoadBudget::spend_steps(1 + std::ssize(graph.nodes));
  LoadBudget::spend(std::ssize(graph.inputs) + std::ssize(graph.initializers) + std::ssize(graph.outputs),
                    sizeof(Value));
  for (std::size_t i = 0; i < arguments.size(); ++i) bind(graph.inputs[i].name, arguments[i]);
  for (const Initializer& initializer : graph.initializers) values_.try_emplace(initializer.name, initializer.value);

  // An eager run frees each value after its last reader.
  std::unordered_map<std::string, std::size_t> readers;
  for (const Port& output : graph.outputs) ++readers[output.name];
  for (const OpNode& node : graph.nodes) {
    for (const std::string& name : node.reads()) ++readers[name];
  }
  for (const OpNode& node : graph.nodes) {
    const Values outputs = run(node);
    if (observer) observer(node, outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (readers.contains(node.outputs[i])) bind(node.outputs[i], outputs[i]);
    }
    for (const std::string& name : node.reads()) {
      if (--readers[name] == 0) values_.erase(name);
    }
  }
  Values results;
  for (const Port& output : graph.outputs) results.push_back(find(output.name));
  return results;
}

}  // namespace tinyml::detail::op_graph
