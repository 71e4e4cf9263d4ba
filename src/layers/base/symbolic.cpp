#include "layers/base/symbolic.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/tensor_data.hpp"
#include "core/variables/origin.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/shape_probe.hpp"
#include "recording/phase.hpp"
#include "support/ascii.hpp"
#include "tinyml/layers/input.hpp"

namespace tinyml {
namespace {

using detail::SymbolicNode;
using detail::SymbolicOperand;

std::atomic<std::uint64_t> next_node_serial = 0;

class SymbolicOutput final : public detail::Symbol {
 public:
  SymbolicOutput(std::shared_ptr<SymbolicNode> of, std::size_t index) : node(std::move(of)), output(index) {}

  detail::TensorList apply(const detail::Op& op, TensorSpan inputs, const CallSite& site) const override {
    const Tensors outputs = detail::wire_op(op, inputs, site);
    return {outputs.begin(), outputs.end()};
  }

  std::shared_ptr<SymbolicNode> node;
  std::size_t output;
};

Tensor symbolic_output(const std::shared_ptr<SymbolicNode>& node, std::size_t index) {
  detail::Wiring::begin();
  return detail::make_symbolic(node->outputs[index], std::make_shared<SymbolicOutput>(node, index));
}

Tensors symbolic_outputs(const std::shared_ptr<SymbolicNode>& node) {
  Tensors outputs;
  for (std::size_t i = 0; i < node->outputs.size(); ++i) outputs.push_back(symbolic_output(node, i));
  return outputs;
}

void remember_call(const std::shared_ptr<SymbolicNode>& node) {
  detail::LayerState& state = detail::LayerAccess::state(*node->layer);
  const std::lock_guard guard(state.first_call);
  // Only when the list would grow, so that many calls of one layer take linear time.
  if (state.symbolic_calls.size() == state.symbolic_calls.capacity())
    std::erase_if(state.symbolic_calls, [](const std::weak_ptr<SymbolicNode>& call) { return call.expired(); });
  state.symbolic_calls.push_back(node);
}

std::shared_ptr<SymbolicNode> symbolic_call(const Layer& layer, std::size_t index) {
  const std::vector<std::shared_ptr<SymbolicNode>> calls = detail::symbolic_calls_of(layer);
  if (index >= calls.size()) {
    throw StateError("{}: has no call number {}: it is called {} times in functional or built sequential models",
                     layer.name(), index, calls.size());
  }
  return calls[index];
}

/// The op on variables as a node, which models run like any other.
std::shared_ptr<SymbolicNode> node_of(const detail::Expression& expression) {
  if (const std::shared_ptr<void> made = expression.node.lock()) return std::static_pointer_cast<SymbolicNode>(made);
  for (const Tensor& input : expression.inputs) {
    const detail::TensorData& data = detail::TensorAccess::data(input);
    if (data.is_variable_value && !data.origin->variable.expired() && !detail::variable_holding(input).defined()) {
      throw ValueError(
          "an operand of a model was computed from the variable '{}', which has been assigned since; compute it again "
          "to make the variable a weight, or pass it through `as_constant`",
          data.origin->name);
    }
  }
  const Tensors outputs =
      detail::wire_op(*expression.op, expression.inputs, CallSite(expression.location, expression.name));
  std::shared_ptr<SymbolicNode> node = detail::operand_of(outputs.front()).node;
  expression.node = node;
  return node;
}

}  // namespace

namespace detail {

SymbolicNode::~SymbolicNode() {
  // A loop in place of the recursion that a long chain would overflow the stack with.
  std::vector<SymbolicOperand> pending = std::move(operands);
  while (!pending.empty()) {
    const std::shared_ptr<SymbolicNode> node = std::move(pending.back().node);
    pending.pop_back();
    if (node.use_count() != 1) continue;
    for (SymbolicOperand& operand : node->operands) pending.push_back(std::move(operand));
    node->operands.clear();
  }
}

SymbolicOperand operand_of(const Tensor& tensor) {
  if (const auto* source = dynamic_cast<const SymbolicOutput*>(symbol_of(tensor).get())) {
    return {.node = source->node, .output = source->output};
  }
  if (!tensor.has_value()) throw TraceError("a traced tensor cannot be combined with the symbolic ones of a model");
  if (Variable variable = variable_holding(tensor); variable.defined()) return {.variable = std::move(variable)};
  const TensorData& data = TensorAccess::data(tensor);
  if (data.origin == nullptr || data.is_variable_value) return {.constant = owned_alias(tensor)};
  if (data.origin->expression != nullptr)
    return {.node = node_of(*data.origin->expression), .output = data.origin->output};
  throw ValueError(
      "an operand of a model, {}, was computed from the variable '{}' by a layer, or apart from the model's other ops, "
      "so the model could neither train that variable nor follow it. Compute it with ops after the model's Input, or "
      "in the `call` of a layer; or pass it through `as_constant` to keep these values",
      tensor.spec(), data.origin->name);
}

Tensors wire_layer(const LayerHandle& layer, TensorSpan inputs, const CallOptions& options, SourceLocation location) {
  const WholePhase phase(phases::build);
  const auto node = std::make_shared<SymbolicNode>();
  for (const Tensor& input : inputs) node->operands.push_back(operand_of(input));
  node->input_count = inputs.size();
  std::vector<TensorArgument> named = options.tensors;
  std::ranges::sort(named, {}, &TensorArgument::name);
  for (const TensorArgument& argument : named) {
    node->tensor_arguments.push_back({argument.name, argument.values.size()});
    for (const Tensor& value : argument.values) node->operands.push_back(operand_of(value));
  }
  node->layer = layer;
  node->training = options.training;
  node->arguments = options.arguments;
  node->location = location;
  node->outputs = LayerAccess::infer(*layer, specs_of_tensors(inputs), options, Scoping::always, location);
  node->serial = next_node_serial++;
  remember_call(node);
  return symbolic_outputs(node);
}

TensorSpecs infer_with_open_sizes(const Op& op, const TensorSpecs& inputs) {
  return probe_open_sizes(inputs, [&](const TensorSpecs& concrete) {
    const SpecList outputs = op.infer(concrete);
    return TensorSpecs(outputs.begin(), outputs.end());
  });
}

Tensors wire_op(const Op& op, TensorSpan inputs, const CallSite& site) {
  const auto node = std::make_shared<SymbolicNode>();
  for (const Tensor& input : inputs) node->operands.push_back(operand_of(input));
  node->input_count = inputs.size();
  node->outputs = infer_with_open_sizes(op, specs_of_tensors(inputs));
  node->op = op.clone();
  node->op_name = site.name.empty() ? automatic_name(snake_cased(op.name())) : std::string(site.name);
  node->location = site.location;
  node->serial = next_node_serial++;
  return symbolic_outputs(node);
}

std::vector<std::shared_ptr<SymbolicNode>> symbolic_calls_of(const Layer& layer) {
  LayerState& state = LayerAccess::state(layer);
  const std::lock_guard guard(state.first_call);
  std::vector<std::shared_ptr<SymbolicNode>> calls;
  for (const std::weak_ptr<SymbolicNode>& call : state.symbolic_calls) {
    if (std::shared_ptr<SymbolicNode> node = call.lock()) calls.push_back(std::move(node));
  }
  return calls;
}

}  // namespace detail

Tensors Layer::outputs(std::size_t index) const { return symbolic_outputs(symbolic_call(*this, index)); }

Tensors Layer::inputs(std::size_t index) const {
  const std::shared_ptr<SymbolicNode> node = symbolic_call(*this, index);
  if (node->operands.empty()) return symbolic_outputs(node);
  Tensors tensors;
  for (const SymbolicOperand& operand : std::span(node->operands).first(node->input_count)) {
    if (operand.node != nullptr) {
      tensors.push_back(symbolic_output(operand.node, operand.output));
    } else {
      tensors.push_back(operand.variable.defined() ? operand.variable.value() : operand.constant);
    }
  }
  return tensors;
}

Tensor Layer::input(std::size_t index) const { return detail::only_tensor(inputs(index), *this, "inputs", "inputs"); }
Tensor Layer::output(std::size_t index) const {
  return detail::only_tensor(outputs(index), *this, "outputs", "outputs");
}

bool is_symbolic(const Tensor& tensor) { return tensor.defined() && detail::symbol_of(tensor) != nullptr; }

Tensor as_constant(const Tensor& tensor) { return detail::without_origin(tensor); }

Tensor detail::input_of(const Handle<layers::InputLayer>& layer) {
  const auto node = std::make_shared<SymbolicNode>();
  node->layer = layer;
  node->outputs = {layer->spec()};
  node->location = detail::LayerAccess::state(*layer).location;
  detail::LayerAccess::mark_built(*layer, node->outputs);
  remember_call(node);
  return symbolic_output(node, 0);
}

}  // namespace tinyml
