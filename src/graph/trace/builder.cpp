#include "graph/trace/builder.hpp"

#include "autograd/identity.hpp"
#include "core/sizes/size_log.hpp"
#include "core/tensor_data.hpp"
#include "ops/shape/sized.hpp"

namespace tinyml::detail {
namespace {

/// new value, old value -> the new value, whose gradient goes to the old one. A variable's gradient is the sum over all
/// its reads, so this leads the gradients of later steps back to the read before the loop.
struct Reassigned : PassOn {
  [[nodiscard]] static Tensors vjp(const Backward& backward) { return {Tensor(), backward.gradient()}; }
};

}  // namespace

GraphBuilder::GraphBuilder(GraphBuilder& parent)
    : parent_(&parent), outside_(modes()), under_tape_(parent.under_tape_ || outside_.tape != nullptr) {
  folds_constants = false;
  if (parent.sizes != nullptr) parent.sizes->pin_all();  // A subgraph is laid out for its sizes.
}

GraphBuilder::GraphBuilder(Graph graph) : graph_(std::move(graph)), producers_(graph_.specs.size()) {
  for (const GraphNode& node : graph_.nodes) {
    for (const ValueId value : node.outputs) producers_[value] = node.info == nullptr ? "" : node.info->name;
  }
}

GraphBuilder::~GraphBuilder() {
  if (parent_ != nullptr) root().expired_.merge(made_);
}

TensorList GraphBuilder::trace(const Op& op, TensorSpan inputs, const std::shared_ptr<NodeInfo>& info,
                               ResizeOp resize) {
  require_unspoiled();
  GraphNode node{.op = op.clone(), .info = info, .resize = resize};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    node.inputs.push_back(value_of(inputs[i]));
    info->inputs[i] = producer_name(inputs[i]);
  }
  TensorList outputs;
  for (const TensorSpec& spec : info->output_specs) {
    node.outputs.push_back(add_value(spec, info->name));
    outputs.push_back(placeholder_for(node.outputs.back()));
  }
  graph_.nodes.push_back(std::move(node));
  return outputs;
}

Tensor GraphBuilder::read(const Variable& variable) {
  VariableUse& use = use_of(variable);
  if (use.current.defined()) return use.current;
  if (parent_ == nullptr) {
    const NodeInfoPointer info = namer_.describe(variable);
    use.current = placeholder_for(add_source({.kind = GraphNode::Kind::variable, .info = info, .variable = variable},
                                             variable.spec(), info->name));
  } else {
    const ModesGuard outside(outside_);
    const Tensor outer = variable.value();
    use.current = add_input(variable.spec(), outer);
    use.initial = {outer, value_of(use.current)};
  }
  return use.current;
}

void GraphBuilder::assign(const Variable& variable, const Tensor& tensor) {
  ValueId value = value_of(tensor);
  if (parent_ != nullptr) {
    // The old value stays if the subgraph does not run.
    const ValueId old = value_of(read(variable));
    if (under_tape_ && is_floating(tensor.dtype())) {
      GraphNode node{.inputs = {value, old}, .outputs = {add_value(tensor.spec(), producer_name(tensor))}};
      node.set_op(Reassigned{});
      value = graph_.nodes.emplace_back(std::move(node)).outputs.front();
    }
  }
  VariableUse& use = use_of(variable);
  use.current = placeholder_for(value);  // Under a new id, so that no gradient passes.
  use.assigned = value;
}

Tensor GraphBuilder::add_input(const TensorSpec& spec, const Tensor& source) {
  if (parent_ != nullptr) {
    const std::string name = source.defined() ? parent_->producer_name(source) : "";
    return placeholder_for(add_source({.kind = GraphNode::Kind::input}, spec, name));
  }
  const NodeInfoPointer info = namer_.describe(NodeKind::input, spec);
  return placeholder_for(add_source({.kind = GraphNode::Kind::input, .info = info}, spec, info->name));
}

ValueId GraphBuilder::value_of(const Tensor& tensor) {
  const TensorData& data = TensorAccess::data(tensor);
  if (const auto found = values_.find(data.id); found != values_.end()) return found->second;
  if (!data.has_value) require_reachable(tensor);

  ValueId value = no_index;
  // A tape outside may watch a tensor that has values, so a subgraph keeps only single integers to itself.
  if (parent_ != nullptr && (!data.has_value || is_floating(tensor.dtype()) || tensor.size() != 1)) {
    value = add_source({.kind = GraphNode::Kind::input}, tensor.spec(), parent_->producer_name(tensor));
    captures_.push_back({tensor, value});
  } else if (sizes != nullptr && !sizes->sizes_in(tensor).empty()) {
    value = add_source(
        {.op = OpAdapter(SizeValues{tensor, sizes->recipe_of(tensor)}).clone(), .resize = SizeValues::resize},
        tensor.spec(), "");
  } else {
    const NodeInfoPointer info = parent_ == nullptr ? namer_.describe(NodeKind::constant, tensor.spec()) : nullptr;
    // A graph outlives the call that traced it, so it cannot rely on the host's memory.
    value = add_source(
        {.kind = GraphNode::Kind::constant, .info = info, .constant = data.borrowed ? owned_alias(tensor) : tensor},
        tensor.spec(), info == nullptr ? "" : info->name);
  }
  values_.emplace(data.id, value);
  return value;
}

Tensor GraphBuilder::placeholder_for(ValueId value) {
  Tensor placeholder = make_placeholder(graph_.specs[value]);
  values_.emplace(id_of(placeholder), value);
  made_.insert(id_of(placeholder));
  return placeholder;
}

GraphBuilder& GraphBuilder::maker_of(const Tensor& tensor) {
  require_reachable(tensor);
  GraphBuilder* builder = this;
  while (!builder->made_.contains(id_of(tensor))) builder = builder->parent_;
  return *builder;
}

Graph GraphBuilder::finish(TensorSpan results) {
  require_unspoiled();
  for (const Tensor& result : results) graph_.outputs.push_back(result.defined() ? value_of(result) : no_index);
  for (const VariableUse& use : variables_) {
    if (use.assigned != no_index) graph_.assignments.push_back({use.variable, use.assigned});
  }
  return std::move(graph_);
}

void GraphBuilder::require_unspoiled() {
  if (const char* const message = root().spoiled_) throw TraceError("{}", message);
}

void GraphBuilder::require_reachable(const Tensor& tensor) {
  for (const GraphBuilder* builder = this; builder != nullptr; builder = builder->parent_) {
    if (builder->made_.contains(id_of(tensor))) return;
  }
  require_unspoiled();
  if (root().expired_.contains(id_of(tensor))) {
    throw TraceError(
        "a tensor of {} was assigned inside a loop or a branch and is used outside it, or in its next pass, but is not "
        "carried; name it in tinyml::loop(count, ...), or return it from the body or the branch",
        tensor.spec());
  }
  throw TraceError("a tensor of {} belongs to another trace or model; pass it as an argument", tensor.spec());
}

std::string GraphBuilder::producer_name(const Tensor& tensor) const {
  const auto found = values_.find(id_of(tensor));
  if (found == values_.end()) return parent_ == nullptr ? "" : parent_->producer_name(tensor);
  return found->second < producers_.size() ? producers_[found->second] : "";
}

ValueId GraphBuilder::add_value(const TensorSpec& spec, std::string producer) {
  producers_.resize(graph_.specs.size());  // Values may also be added through `graph`.
  producers_.push_back(std::move(producer));
  return graph_.add_value(spec);
}

ValueId GraphBuilder::add_source(GraphNode node, const TensorSpec& spec, std::string producer) {
  if (sizes != nullptr && sizes->was_opened() && node.kind != GraphNode::Kind::input) sizes->pin(spec.shape);
  node.outputs = {add_value(spec, std::move(producer))};
  return graph_.nodes.emplace_back(std::move(node)).outputs.front();
}

GraphBuilder::VariableUse& GraphBuilder::use_of(const Variable& variable) {
  const auto [entry, is_new] = index_of_variable_.try_emplace(variable.id(), variables_.size());
  if (is_new) variables_.push_back({variable});
  return variables_[entry->second];
}

}  // namespace tinyml::detail
