#include "profiler/query/float_ops_rules.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "tinyml/profiler/profiler.hpp"

namespace tinyml {
namespace {

using FloatOpsRule = std::function<std::int64_t(const NodeInfo&)>;

struct FloatOpsRules {
  std::mutex mutex;
  std::map<std::string, FloatOpsRule> by_op_type;
};

FloatOpsRules& float_ops_rules() {
  static FloatOpsRules& rules = *new FloatOpsRules();  // Static destructors may still use it.
  return rules;
}

}  // namespace

void register_float_ops(const std::string& op_type, FloatOpsRule rule) {
  if (rule == nullptr) throw ValueError("register_float_ops: the rule for '{}' is empty", op_type);
  const std::scoped_lock lock(float_ops_rules().mutex);
  float_ops_rules().by_op_type[op_type] = std::move(rule);
}

bool detail::has_known_shapes(const NodeInfo& info) {
  const auto known = [](const TensorSpec& spec) { return spec.shape.is_concrete(); };
  return std::ranges::all_of(info.input_specs, known) && std::ranges::all_of(info.output_specs, known);
}

detail::NodeInfoPointer detail::with_registered_rule(const NodeInfoPointer& info) {
  if (info->float_ops || !has_known_shapes(*info)) return info;
  std::unique_lock lock(float_ops_rules().mutex);
  const auto found = float_ops_rules().by_op_type.find(info->op_type);
  if (found == float_ops_rules().by_op_type.end()) return info;
  const FloatOpsRule rule = found->second;
  lock.unlock();
  const std::shared_ptr<NodeInfo> ruled = std::make_shared<NodeInfo>(*info);
  ruled->float_ops = std::max<std::int64_t>(rule(*info), 0);
  return ruled;
}

}  // namespace tinyml
