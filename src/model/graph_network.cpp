// Running, inferring and cloning a graph of layers: each is one walk over its topology.
#include "model/graph_network.hpp"

#include <fmt/ranges.h>

#include <unordered_set>
#include <utility>

#include "core/sizes/open_sizes.hpp"
#include "core/tensor_data.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/symbolic.hpp"
#include "model/unique_names.hpp"
#include "platform/fork.hpp"
#include "support/lists.hpp"
#include "support/load_budget.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

constexpr auto current_value = [](const Variable& variable) { return variable.value(); };

using NodeCall = FunctionRef<Tensors(const Topology::Node& node, TensorSpan inputs, const CallOptions& options)>;

/// Calls each node in turn, and lets go of each value after its last use. Without `side_outputs` to add their results
/// to, it leaves out the nodes that no output needs.
Tensors walk_topology(const Topology& topology, TensorSpan inputs, NodeCall call,
                      FunctionRef<Tensor(const Variable&)> read, Tensors* side_outputs = nullptr) {
  std::vector<std::size_t> uses(topology.nodes.size());
  const auto count_use = [&](const Topology::Source& source) {
    if (source.node) ++uses[*source.node];
  };
  const auto is_called = [&](std::size_t node) { return uses[node] > 0 || side_outputs != nullptr; };
  for (const Topology::Source& source : topology.outputs) count_use(source);
  for (std::size_t node = uses.size(); node-- > 0;) {
    if (is_called(node)) for_each_source(topology.nodes[node], count_use);
  }

  std::vector<Tensors> values;
  const auto gather = [&](const std::vector<Topology::Source>& sources) {
    Tensors tensors;
    for (const Topology::Source& source : sources) {
      if (!source.node) {
        tensors.push_back(source.variable.defined() ? read(source.variable) : source.constant);
        continue;
      }
      tensors.push_back(values[*source.node][source.output]);
      if (--uses[*source.node] == 0) values[*source.node].clear();
    }
    return tensors;
  };

  for (const Tensor& input : inputs) values.push_back({input});
  for (const Topology::Node& node : std::span(topology.nodes).subspan(topology.input_count)) {
    LoadBudget::spend_steps();
    if (!is_called(values.size())) {
      values.emplace_back();
      continue;
    }
    CallOptions options{.training = node.training, .arguments = node.arguments};
    for (const Topology::Argument& argument : node.tensors)
      options.tensors.push_back({argument.name, gather(argument.values)});
    Tensors outputs = call(node, gather(node.inputs), options);
    if (outputs.size() != node.outputs.size()) {
      throw StateError("{}: gave {} outputs, but {} when the model was made", node.name, outputs.size(),
                       node.outputs.size());
    }
    if (side_outputs != nullptr && uses[values.size()] == 0) side_outputs->push_back(outputs.front());
    values.push_back(std::move(outputs));
  }
  return gather(topology.outputs);
}

Tensors call_node_op(const Topology::Node& node, TensorSpan inputs) {
  return TensorSpan(apply_op(*node.op, inputs, CallSite(node.location, node.name))).to_vector();
}

/// The shape in which an input takes data of this shape. As in Keras, a last axis of size 1 may be missing or extra.
Shape fitted_shape(const Layer& model, const Topology::Node& input, const Shape& given) {
  const Shape& expected = input.outputs.front().shape;
  Shape shape = given;
  if (given.rank() == expected.rank() + 1 && given.back() == 1) shape = given.slice(0, -1);
  if (given.rank() == expected.rank() - 1 && !given.empty() && expected.back() == 1) shape.push_back(1);
  bool fits = shape.rank() == expected.rank();
  for (int axis = 1; fits && axis < shape.rank(); ++axis) {
    fits = shape[axis] == expected[axis] || shape[axis] == open_dim || expected[axis] == open_dim;
  }
  if (!fits) {
    throw ShapeError("the input '{}' of the model '{}' expects the shape {}, got {}", input.name, model.name(),
                     expected.with(0, open_dim), given);
  }
  return shape;
}

// Apart from the call of the nodes, whose frame is on the stack once for each nested model.
Tensors fitted_inputs(const Layer& model, const Topology& graph, TensorSpan inputs) {
  Tensors fitted = inputs.to_vector();
  for (std::size_t i = 0; i < fitted.size(); ++i) {
    const Topology::Node& input = graph.nodes[i];
    const Shape shape = fitted_shape(model, input, inputs[i].shape());
    pin_declared_sizes(shape.slice(1), input.outputs.front().shape.slice(1));
    const DType dtype = input.outputs.front().dtype;
    if (shape == inputs[i].shape() && dtype == inputs[i].dtype()) continue;
    const NameScope scope(input.name);
    if (shape != inputs[i].shape()) fitted[i] = reshape(fitted[i], shape);
    if (dtype != inputs[i].dtype()) fitted[i] = cast(fitted[i], dtype);
    fitted[i] = with_mask(fitted[i], mask_of(inputs[i]));
  }
  return fitted;
}

void require_input_count(const Layer& model, const Topology& topology, std::size_t count) {
  if (count == topology.input_count) return;
  const auto names = transformed(std::span(topology.nodes).first(topology.input_count), &Topology::Node::name);
  throw ValueError("the model '{}' expects {} {} ({}), got {}", model.name(), names.size(),
                   names.size() == 1 ? "input" : "inputs", fmt::join(names, ", "), count);
}

}  // namespace

void for_each_source(const Topology::Node& node, FunctionRef<void(const Topology::Source&)> visit) {
  for (const Topology::Source& source : node.inputs) visit(source);
  for (const Topology::Argument& argument : node.tensors) {
    for (const Topology::Source& source : argument.values) visit(source);
  }
}

GraphNetwork::GraphNetwork(std::string_view kind, ModelOptions options)
    : Network(kind, options.name, options.trainable), options_(std::move(options)) {
  set_autocast(false);
}

void GraphNetwork::connect(Tensors inputs, Tensors outputs, Tensors side_outputs) {
  inputs_ = std::move(inputs);
  outputs_ = std::move(outputs);
  side_outputs_ = std::move(side_outputs);
  topology_.reset();
  LayerAccess::mark_built(*this, specs_of_tensors(inputs_));
  LayerAccess::state(*this).settled = true;
}

const Topology* GraphNetwork::topology(detail::Internal /*only*/) const {
  if (!built()) return nullptr;
  const ForkGuard no_fork;
  const std::lock_guard guard(topology_mutex_);
  if (!topology_) {
    topology_ = make_topology(name(), inputs_, outputs_, side_outputs_);
    mask_effects_ = {find_mask_effects(*topology_, false), find_mask_effects(*topology_, true)};
  }
  return &*topology_;
}

Config GraphNetwork::config() const { return Config::object({{"name", name()}, {"trainable", trainable()}}); }

std::vector<std::string> GraphNetwork::output_names() const {
  const Topology* graph = topology({});
  if (graph == nullptr || !options_.output_keys.empty()) return options_.output_keys;
  UniqueNames unique;
  const auto name_of = [&](const Topology::Source& output) { return unique.take(graph->nodes[*output.node].name); };
  return transformed(graph->outputs, name_of);
}

Tensors GraphNetwork::call_all(TensorSpan inputs, const CallContext& context) const {
  const Topology& graph = *topology({});
  require_input_count(*this, graph, inputs.size());
  keep_sizes_open();
  const Tensors fitted = fitted_inputs(*this, graph, inputs);
  MaskEffectWalk masks(mask_effects_[context.training ? 1 : 0]);
  for (std::size_t i = 0; i < fitted.size(); ++i) masks.note_outputs(i, {fitted[i]});
  const auto call = [&](const Topology::Node& node, TensorSpan operands, const CallOptions& options) {
    const auto index = static_cast<std::size_t>(&node - graph.nodes.data());
    Tensors outputs = node.op
                          ? call_node_op(node, operands)
                          : node.layer.call_all(masks.as_read_by(index, operands.to_vector()), options, node.location);
    masks.note_outputs(index, outputs);
    return outputs;
  };
  Tensors side_outputs;
  Tensors* const wanted = side_outputs_.empty() || CallOptions(context).losses == nullptr ? nullptr : &side_outputs;
  return masks.as_read_by(graph.nodes.size(), walk_topology(graph, fitted, call, current_value, wanted));
}

TensorSpecs GraphNetwork::infer_outputs(const TensorSpecs& inputs, const CallOptions& /*options*/) {
  const Topology& graph = *topology({});
  require_input_count(*this, graph, inputs.size());
  Tensors fitted;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& declared = graph.nodes[i].outputs.front();
    Shape shape = fitted_shape(*this, graph.nodes[i], inputs[i].shape);
    for (int axis = 1; axis < shape.rank(); ++axis) {
      if (shape[axis] == open_dim) shape[axis] = declared.shape[axis];
    }
    fitted.push_back(make_placeholder({declared.dtype, shape}));
  }
  if (specs_of_tensors(fitted) == specs_of_tensors(inputs_)) return specs_of_tensors(outputs_);

  const auto infer = [](const Topology::Node& node, TensorSpan operands, const CallOptions& options) {
    const TensorSpecs specs = specs_of_tensors(operands);
    const TensorSpecs outputs = node.op
                                    ? infer_with_open_sizes(*node.op, specs)
                                    : LayerAccess::infer(*node.layer, specs, options, Scoping::always, node.location);
    return transformed(outputs, [](const TensorSpec& spec) { return make_placeholder(spec); });
  };
  return specs_of_tensors(walk_topology(graph, fitted, infer, current_value));
}

FunctionalNetwork::FunctionalNetwork(TensorSpan inputs, TensorSpan outputs, const ModelOptions& options,
                                     TensorSpan side_outputs)
    : GraphNetwork("functional", options) {
  const auto require_keys = [&](const std::vector<std::string>& keys, std::string_view role, std::size_t count) {
    if (keys.empty() || keys.size() == count) return;
    throw ValueError("{}: expected a key for each of its {} {}, got {}", name(), count, role, keys.size());
  };
  require_keys(options.input_keys, "inputs", inputs.size());
  require_keys(options.output_keys, "outputs", outputs.size());
  connect(inputs.to_vector(), outputs.to_vector(), side_outputs.to_vector());

  const Topology& graph = *topology({});
  for (const std::size_t index : graph.operations) {
    if (graph.nodes[index].layer.defined()) track_in_list("layers", graph.nodes[index].layer);
  }
  std::unordered_set<const void*> known;
  for (const Variable& weight : weights()) known.insert(weight.id());
  for (const Topology::Node& node : graph.nodes) {
    for_each_source(node, [&](const Topology::Source& source) {
      if (source.variable.defined() && known.insert(source.variable.id()).second) add_weight(source.variable);
    });
  }
}

LayerHandle FunctionalNetwork::remake(detail::Internal /*only*/) const {
  const Topology& graph = *topology({});
  // Layers first, so that an operand that is a layer's weight becomes that of the layer's clone.
  for (const Sublayer& sublayer : sublayers()) static_cast<void>(sublayer.layer.clone());
  Tensors inputs;
  for (std::size_t i = 0; i < graph.input_count; ++i) {
    inputs.push_back(input_of(graph.nodes[i].layer.clone().as<Handle<layers::InputLayer>>()));
  }
  const auto call = [](const Topology::Node& node, TensorSpan operands, const CallOptions& options) {
    return node.op ? call_node_op(node, operands) : node.layer.clone().call_all(operands, options, node.location);
  };
  const auto read = [](const Variable& variable) { return cloned_variable(variable).value(); };
  Tensors side_outputs;
  const Tensors outputs = walk_topology(graph, inputs, call, read, &side_outputs);
  const auto copy = std::make_shared<FunctionalNetwork>(
      inputs, outputs, ModelOptions{name(), true, options().input_keys, options().output_keys}, side_outputs);
  copy->saved_ends() = saved_ends();
  return LayerHandle(copy);
}

}  // namespace tinyml::detail
