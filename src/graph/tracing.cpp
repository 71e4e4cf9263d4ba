#include "graph/tracing.hpp"

#include <unordered_map>

#include "core/node_namer.hpp"
#include "core/tensor_data.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::detail {
namespace {

class GraphBuilder final : public Tracer {
 public:
  [[nodiscard]] Modes tracing_modes() { return {.tracer = this, .namer = &namer_}; }

  [[nodiscard]] Tensor add_input(const std::optional<TensorSpec>& spec) {
    graph_.inputs.push_back(spec ? add_source({.kind = GraphNode::Kind::input}, namer_.describe(NodeKind::input, *spec))
                                 : no_index);
    return spec ? placeholder_for(graph_.inputs.back()) : Tensor();
  }

  [[nodiscard]] TensorList trace(const Op& op, TensorSpan inputs, const std::shared_ptr<NodeInfo>& info) override {
    GraphNode node{.op = op.clone(), .info = info};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      node.inputs.push_back(value_of(inputs[i]));
      info->inputs[i] = producers_[node.inputs.back()]->name;
    }
    TensorList outputs;
    for (const TensorSpec& spec : info->output_specs) {
      node.outputs.push_back(add_value(spec, *info));
      outputs.push_back(placeholder_for(node.outputs.back()));
    }
    graph_.nodes.push_back(std::move(node));
    return outputs;
  }

  [[nodiscard]] Tensor read(const Variable& variable) override {
    Tensor& current = variables_[variable.id()].current;
    if (!current.defined()) {
      current = placeholder_for(
          add_source({.kind = GraphNode::Kind::variable, .variable = variable}, namer_.describe(variable)));
    }
    return current;
  }

  void assign(const Variable& variable, const Tensor& tensor) override {
    const ValueId value = value_of(tensor);
    VariableState& state = variables_[variable.id()];
    state.current = placeholder_for(value);  // Under a new id, so that no gradient passes.
    if (state.assignment == no_index) {
      state.assignment = graph_.assignments.size();
      graph_.assignments.push_back({variable, value});
    }
    graph_.assignments[state.assignment].value = value;
  }

  [[nodiscard]] Graph finish(TensorSpan results) {
    for (const Tensor& result : results) graph_.outputs.push_back(result.defined() ? value_of(result) : no_index);
    return std::move(graph_);
  }

 private:
  struct VariableState {
    Tensor current;
    std::size_t assignment = no_index;
  };

  ValueId add_value(const TensorSpec& spec, const NodeInfo& producer) {
    producers_.push_back(&producer);
    return graph_.add_value(spec);
  }

  ValueId add_source(GraphNode node, const NodeInfoPointer& info) {
    node.info = info;
    node.outputs = {add_value(info->output_specs.front(), *info)};
    return graph_.nodes.emplace_back(std::move(node)).outputs.front();
  }

  Tensor placeholder_for(ValueId value) {
    Tensor placeholder = make_placeholder(graph_.specs[value]);
    values_.emplace(id_of(placeholder), value);
    return placeholder;
  }

  ValueId value_of(const Tensor& tensor) {
    const TensorData& data = TensorAccess::data(tensor);
    if (const auto found = values_.find(data.id); found != values_.end()) return found->second;
    if (!data.has_value) {
      throw TraceError("a tensor of {} belongs to another trace or model; pass it as an argument", tensor.spec());
    }
    // A graph outlives the call that traced it, so it cannot rely on the host's memory.
    const ValueId value =
        add_source({.kind = GraphNode::Kind::constant, .constant = data.borrowed ? owned_alias(tensor) : tensor},
                   namer_.describe(NodeKind::constant, tensor.spec()));
    values_.emplace(data.id, value);
    return value;
  }

  Graph graph_;
  NodeNamer namer_;
  std::vector<const NodeInfo*> producers_;
  std::unordered_map<std::uint64_t, ValueId> values_;
  std::unordered_map<const void*, VariableState> variables_;
};

}  // namespace

TracedCall trace_call(FunctionRef<Tensors(TensorSpan)> body, const Signature& signature) {
  GraphBuilder builder;
  const ModesGuard guard(builder.tracing_modes());
  Tensors inputs;
  for (const std::optional<TensorSpec>& spec : signature) inputs.push_back(builder.add_input(spec));
  Tensors results = body(inputs);
  Graph graph = builder.finish(results);
  return {std::move(graph), std::move(results)};
}

Tensors trace_shapes(const GraphFunction::Body& body, std::span<const TensorSpec> inputs) {
  return trace_call(body, Signature(inputs.begin(), inputs.end())).results;
}

}  // namespace tinyml::detail
