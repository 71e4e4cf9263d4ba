#include "recording/node_namer.hpp"

#include <algorithm>
#include <utility>

#include "core/scope_stack.hpp"
#include "core/variables/variable_data.hpp"

namespace tinyml::detail {

std::shared_ptr<NodeInfo> describe_op(const Op& op, SpecSpan inputs, SpecSpan outputs, const CallSite& site) {
  std::shared_ptr<NodeInfo> info = std::make_shared<NodeInfo>();
  info->name = NameScope::path(site.name.empty() ? op.name() : site.name);
  info->op_type = op.name();
  info->inputs.resize(inputs.size());
  info->input_specs.assign(inputs.begin(), inputs.end());
  info->output_specs.assign(outputs.begin(), outputs.end());
  info->attributes = op.attributes();
  info->frames = ScopeStack::frames(site.location);
  info->stage = ScopeStack::stage();
  if (const std::optional<Cost> cost = op.cost(inputs, outputs)) info->float_ops = cost->float_ops;
  return info;
}

std::shared_ptr<NodeInfo> describe_variable(const Variable& variable) {
  const VariableData& data = VariableAccess::data(variable);
  // A layer may have been built under other scopes than it is called in; its weights go where its ops are.
  const std::optional<std::string> scope = ScopeStack::path_of_owner(data.owner);
  std::shared_ptr<NodeInfo> info = std::make_shared<NodeInfo>();
  info->name = scope && !scope->empty() ? *scope + '/' + data.leaf_name : variable.name();
  info->op_type = "Variable";
  info->kind = NodeKind::variable;
  info->output_specs = {data.spec};
  info->attributes = Config::object();
  info->frames = data.frames;
  info->float_ops = 0;
  info->trainable = variable.trainable();
  info->is_state = data.is_state;
  info->variable = VariableAccess::weak(variable);
  return info;
}

int& NodeNamer::uses_of(const std::string& path) {
  int& uses = uses_[path];
  for (Loop& loop : loops_) loop.before.try_emplace(path, uses);
  return uses;
}

std::string NodeNamer::unique(const std::string& path) {
  int& uses = uses_of(path);
  if (uses++ == 0) return path;
  while (true) {
    std::string numbered = fmt::format("{}_{}", path, uses - 1);
    if (int& taken = uses_of(numbered); taken == 0) {
      taken = 1;
      return numbered;
    }
    ++uses;
  }
}

void NodeNamer::repeat() {
  if (loops_.empty()) return;
  for (const auto& [path, before] : loops_.back().before) {
    int& most = loops_.back().most[path];
    most = std::max(most, std::exchange(uses_[path], before));
  }
}

void NodeNamer::end_loop() {
  if (loops_.empty()) return;
  for (const auto& [path, most] : loops_.back().most) uses_[path] = std::max(uses_[path], most);
  loops_.pop_back();
}

std::shared_ptr<NodeInfo> NodeNamer::describe(const Op& op, SpecSpan inputs, SpecSpan outputs, const CallSite& site) {
  std::shared_ptr<NodeInfo> info = describe_op(op, inputs, outputs, site);
  info->name = unique(info->name);
  return info;
}

std::shared_ptr<NodeInfo> NodeNamer::describe(const Variable& variable) {
  std::shared_ptr<NodeInfo> info = describe_variable(variable);
  info->name = unique(info->name);
  return info;
}

std::shared_ptr<NodeInfo> NodeNamer::describe(NodeKind kind, const TensorSpec& spec) {
  std::shared_ptr<NodeInfo> info = std::make_shared<NodeInfo>();
  info->op_type = kind == NodeKind::input ? "Placeholder" : "Const";
  info->name = unique(NameScope::path(info->op_type));
  info->kind = kind;
  info->output_specs = {spec};
  info->attributes = Config::object();
  info->float_ops = 0;
  return info;
}

}  // namespace tinyml::detail
