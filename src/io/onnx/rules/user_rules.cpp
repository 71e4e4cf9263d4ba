// The rules that a program registers.
#include <algorithm>
#include <list>
#include <mutex>

#include "io/onnx/rules/rules.hpp"
#include "tinyml/io/onnx_ops.hpp"

namespace tinyml::detail::onnx {
namespace {

struct UserRule : OpRule {
  std::string type_text;
  std::string roles_text;
  OnnxRule function;
};

/// Nodes point to their rules, so one that is replaced stays. The newest comes first.
struct UserRules {
  std::mutex mutex;
  std::list<UserRule> rules;
};

UserRules& user_rules() {
  static auto* const all = new UserRules;  // A model may outlive the static objects.
  return *all;
}

Values lower_by_user(const NodeCall& call) {
  OnnxNode node{{}, call.node.attributes, call.node.tensors, call.node.version, call.node.outputs.size()};
  for (std::size_t i = 0; i < call.inputs.size(); ++i) node.inputs.push_back(call.optional(i));
  const Tensors outputs = static_cast<const UserRule*>(call.node.rule)->function(node);
  Values values(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].defined()) {
      values[i] = outputs[i];
    } else if (call.wants(i)) {
      throw ValueError("the rule for {} left output {} undefined, but the file names it", call.node.type, i);
    }
  }
  return values;
}

std::string roles_for(const OnnxOpOptions& options) {
  constexpr std::size_t most_inputs = 1 << 16;
  std::string roles;
  const auto mark = [&](const std::vector<std::size_t>& inputs, op_graph::Role role) {
    for (const std::size_t input : inputs) {
      if (input >= most_inputs) throw ValueError("register_onnx_op: there is no input {}", input);
      roles.resize(std::max(roles.size(), input + 1), static_cast<char>(op_graph::Role::data));
      roles[input] = static_cast<char>(role);
    }
  };
  mark(options.fixed_inputs, op_graph::Role::fixed);
  mark(options.value_inputs, op_graph::Role::value);
  return roles;
}

}  // namespace

const OpRule* find_user_rule(std::string_view type) {
  UserRules& all = user_rules();
  const std::scoped_lock lock(all.mutex);
  const auto found = std::ranges::find(all.rules, type, &OpRule::type);
  return found == all.rules.end() ? nullptr : &*found;
}

}  // namespace tinyml::detail::onnx

void tinyml::register_onnx_op(std::string_view domain, std::string_view type, OnnxRule rule,
                              const OnnxOpOptions& options) {
  namespace onnx = detail::onnx;
  if (type.empty() || !rule) throw ValueError("register_onnx_op: expected an op type and a rule");
  if (onnx::is_default_domain(domain) && onnx::find_rule(type) != nullptr)
    throw ValueError("register_onnx_op: {} is an op of ONNX itself that tinyml has, so it cannot be replaced", type);
  std::list<onnx::UserRule> added;
  onnx::UserRule& entry = added.emplace_back(
      onnx::UserRule{{}, onnx::qualified_type(domain, type), onnx::roles_for(options), std::move(rule)});
  static_cast<onnx::OpRule&>(entry) = {entry.type_text, onnx::lower_by_user, "", entry.roles_text};
  onnx::UserRules& all = onnx::user_rules();
  const std::scoped_lock lock(all.mutex);
  all.rules.splice(all.rules.begin(), added);
}
