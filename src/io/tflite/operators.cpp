#include "io/tflite/operators.hpp"

#include <algorithm>
#include <map>

#include "core/hooks.hpp"
#include "core/sizes/open_sizes.hpp"
#include "io/tfjs/graph/graph_rules.hpp"
#include "io/tflite/rounding.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {
namespace {

struct OperatorRule : op_graph::OpRule {
  Operator op;
};

Value real_values_of(const Value& x, const StoredTensor* quantized) {
  if (quantized == nullptr || !x.defined() || is_floating(x.dtype())) return x;
  std::optional<EagerScope> eager;
  if (x.stored().has_value() && x.stored().size() == 1) eager.emplace();  // It may be an option, as in PADV2.
  return dequantize(x.tensor(), quantized->quantization);
}

Values computed_by(const Operator& op, Call call) {
  // A complex tensor is the sequence of its two parts.
  if (op.arithmetic == Arithmetic::moves && call.has(0) && call.value().is_sequence()) {
    return Value::sequence(transformed(call.value().items(), [&](const Value& part) {
      NodeCall on_part = call;
      on_part.inputs[0] = part;
      return computed_by(op, on_part).at(0);
    }));
  }
  if (op.compute != nullptr) return op.compute(call);
  if (op.tensorflow.empty()) throw ValueError("{} is not an op that computes", op.type);
  return as_tensorflow(call, op.tensorflow, call.inputs);
}

Values lower_operator(Call given) {
  const Operator& op = static_cast<const OperatorRule*>(given.node.rule)->op;
  const NodeTensors& tensors = tensors_of(given.node);
  std::optional<EagerScope> eager;
  if (modes().tracer != nullptr && !modes().tracer->folds_constants && op_graph::reads_known_integers(given)) {
    for (const Value& input : given.inputs) pin_elements(input.stored());
    eager.emplace();
  }
  NodeCall call = given;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const StoredTensor* const quantized = tensors.quantized_input(i);
    call.inputs[i] = real_values_of(call.inputs[i], quantized);
    if (op.arithmetic == Arithmetic::compare && quantized != nullptr)
      call.inputs[i] = as_compared(call.inputs[i], *quantized);
  }
  Values results = computed_by(op, call);
  for (std::size_t i = 0; i < std::min(results.size(), tensors.outputs.size()); ++i) {
    if (results[i].is_sequence()) continue;
    const StoredTensor& declared = *tensors.outputs[i];
    const Tensor y = activated(results[i].stored(), call.integer(activation_option.name, 0));
    results[i] = declared.is_quantized() ? rounded_result(call, op.arithmetic, results[i].like(y), declared)
                                         : results[i].like(declared.in_own_type(y));
  }
  return results;
}

const std::map<std::string_view, OperatorRule>& operator_rules() {
  static const auto rules = [] {
    std::map<std::string_view, OperatorRule> all;
    for (const Operators& group :
         {array_operators(), control_operators(), math_operators(), network_operators(), recurrent_operators()}) {
      for (const Operator& op : group) {
        OperatorRule rule{{op.type, lower_operator, "", op.roles, op.keeps_sizes_open}, op};
        if (const op_graph::OpRule* theirs = tfjs::find_graph_rule(op.tensorflow)) {
          rule.roles = theirs->roles;
          rule.keeps_sizes_open = theirs->keeps_sizes_open;
        }
        all.emplace(op.type, std::move(rule));
      }
    }
    return all;
  }();
  return rules;
}

}  // namespace

const Operator* find_operator(std::string_view type, bool is_custom) {
  const auto found = operator_rules().find(type);
  return found != operator_rules().end() && found->second.op.is_custom == is_custom ? &found->second.op : nullptr;
}

Names readable_operators() {
  Names names;
  for (const auto& [type, rule] : operator_rules()) {
    if (rule.op.is_custom || op_graph::is_listed(type, builtin_names)) names.emplace_back(type);
  }
  return names;
}

void set_operator(OpNode& node, std::string_view type, NodeTensors tensors) {
  node.type = type;
  node.rule = &operator_rules().at(type);
  node.details = std::make_shared<const NodeTensors>(std::move(tensors));
}

const NodeTensors& tensors_of(const OpNode& node) { return *static_cast<const NodeTensors*>(node.details.get()); }

Values as_tensorflow(Call call, std::string_view type, Values inputs, Config attributes) {
  const OpNode node{.type = std::string(type), .outputs = call.node.outputs, .attributes = std::move(attributes)};
  return tfjs::find_graph_rule(type)->lower(call.as(node, std::move(inputs)));
}

Tensor activated(const Tensor& x, std::int64_t activation) {
  switch (static_cast<FusedActivation>(activation)) {
    case FusedActivation::relu: return relu(x);
    case FusedActivation::relu_n1_to_1: return clip(x, -1, 1);
    case FusedActivation::relu6: return relu6(x);
    case FusedActivation::tanh: return tanh(x);
    case FusedActivation::none: break;
  }
  return x;
}

}  // namespace tinyml::detail::tflite
