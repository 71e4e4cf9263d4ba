#include "core/variables/origin.hpp"

#include <algorithm>
#include <utility>

#include "core/variables/variable_data.hpp"
#include "platform/fork.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail {
namespace {

constexpr int most_kept_ops = 1024;
constexpr int deepest_expression = 256;  // Expressions are walked and freed by recursion.

constinit thread_local int kept_ops_left = 0;
constinit thread_local bool inside_layer = false;

/// A trainable variable's, if there is one. What a frozen layer makes of data is data, and so is a draw from a
/// generator, whose state is an integer variable.
std::shared_ptr<const Origin> leading_origin(TensorSpan inputs) {
  std::shared_ptr<const Origin> frozen;
  for (const Tensor& input : inputs) {
    const std::shared_ptr<const Origin>& origin = TensorAccess::data(input).origin;
    if (origin == nullptr) continue;
    if (origin->trainable.is_on()) return origin;
    if (!inside_layer && (is_floating(input.dtype()) || !TensorAccess::data(input).is_variable_value)) frozen = origin;
  }
  return frozen;
}

/// Null if it would be too deep.
std::shared_ptr<const Expression> expression_of(const Op& op, TensorSpan inputs, const CallSite& site) {
  Expression expression{op.clone(), inputs.to_vector(), {}, std::string(site.name), site.location};
  for (const Tensor& input : inputs) {
    const Origin* const origin = TensorAccess::data(input).origin.get();
    if (origin == nullptr) continue;
    if (origin->expression != nullptr) expression.depth = std::max(expression.depth, origin->expression->depth + 1);
    if (Variable read = variable_holding(input); read.defined()) expression.variables.push_back(std::move(read));
  }
  return expression.depth > deepest_expression ? nullptr : std::make_shared<const Expression>(std::move(expression));
}

}  // namespace

void pass_on_origin(const Op& op, TensorSpan inputs, TensorSpan outputs, const CallSite& site) {
  const std::shared_ptr<const Origin> origin = leading_origin(inputs);
  if (origin == nullptr) return;
  if (modes().tape != nullptr) Wiring::end();
  std::shared_ptr<const Expression> expression;
  if (kept_ops_left > 0) {
    --kept_ops_left;
    expression = expression_of(op, inputs, site);
  }
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    TensorAccess::unshared_data(outputs[k]).origin =
        expression == nullptr && origin->expression == nullptr
            ? origin
            : std::make_shared<const Origin>(Origin{origin->variable, origin->name, origin->trainable, expression, k});
  }
}

Variable variable_holding(const Tensor& tensor) {
  const TensorData& data = TensorAccess::data(tensor);
  if (!data.is_variable_value) return {};
  const ForkGuard fork_guard;
  std::shared_ptr<VariableData> variable = data.origin->variable.lock();
  if (variable == nullptr || id_of(variable->load()) != data.id) return {};
  return VariableAccess::wrap(std::move(variable));
}

Tensor without_origin(const Tensor& tensor) {
  if (TensorAccess::data(tensor).origin == nullptr) return tensor;
  const Tensor copy = annotate(tensor, annotations_of(tensor));
  TensorData& data = TensorAccess::unshared_data(copy);
  data.origin = nullptr;
  data.is_variable_value = false;
  return copy;
}

void Wiring::begin() {
  kept_ops_left = most_kept_ops;
  inside_layer = false;
}

void Wiring::end() { kept_ops_left = 0; }

Wiring::Pause::Pause() : ops_left_(std::exchange(kept_ops_left, 0)), in_layer_(std::exchange(inside_layer, true)) {}

Wiring::Pause::~Pause() {
  kept_ops_left = ops_left_;
  inside_layer = in_layer_;
}

}  // namespace tinyml::detail
