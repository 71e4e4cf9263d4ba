#include "io/keras/masks/mask_graph.hpp"

#include "support/lists.hpp"

#include <algorithm>

#include "layers/base/symbolic.hpp"
#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/layers/rescaling.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::detail::keras {

TensorSpec source_spec(const Topology& graph, const Topology::Source& source) {
  if (source.node) return graph.nodes[*source.node].outputs[source.output];
  return source.variable.defined() ? source.variable.spec() : source.constant.spec();
}

MaskGraph::MaskGraph(const Topology& original, const MaskTerms& terms) : original_(original), terms_(terms) {
  for (const Topology::Node& node : original.nodes) names_.reserve(node.name);
  graph_.input_count = original.input_count;
  while (places_.size() < original.input_count) add_next_node(next_node());
}

MaskGraph::Source MaskGraph::moved(Source source) const {
  if (source.node) source.node = places_[*source.node];
  return source;
}

Topology::Node MaskGraph::next_node() const {
  Topology::Node node = original_.nodes[places_.size()];
  for (Source& source : node.inputs) source = moved(source);
  for (Topology::Argument& argument : node.tensors) {
    for (Source& source : argument.values) source = moved(source);
  }
  return node;
}

void MaskGraph::add_next_node(Topology::Node node) {
  places_.push_back(graph_.nodes.size());
  graph_.nodes.push_back(std::move(node));
}

std::vector<MaskGraph::Source> MaskGraph::outputs() const {
  return transformed(original_.outputs, [&](const Source& source) { return moved(source); });
}

Topology MaskGraph::finish(std::vector<Source> outputs) {
  graph_.outputs = std::move(outputs);
  return std::move(graph_);
}

void MaskGraph::name_value(std::size_t value, std::size_t node, std::size_t output) {
  values_.try_emplace(value, moved({node, output}));
}

void MaskGraph::note_change(std::string_view what) { changes_ += fmt::format("{}: {}\n", places_.size(), what); }

MaskGraph::Source MaskGraph::add_node(Topology::Node node) {
  std::string text = node.name;
  for (const Source& source : node.inputs) text += fmt::format(" {}.{}", source.node.value_or(0), source.output);
  for (const Topology::Argument& mask : node.tensors) text += fmt::format(" {}", *mask.values.front().node);
  note_change(text);
  graph_.nodes.push_back(std::move(node));
  return {graph_.nodes.size() - 1};
}

MaskGraph::Source MaskGraph::add_op(const std::vector<Source>& operands, FunctionRef<Tensor(TensorSpan)> function) {
  Tensors stand_ins;
  for (const Source& source : operands) {
    const TensorSpec spec = source_spec(graph_, source);
    stand_ins.push_back(Input({spec.shape.slice(1), spec.shape.front(), spec.dtype, "stand_in"}));
  }
  const Tensor result = function(stand_ins);
  const std::shared_ptr<SymbolicNode> made = operand_of(result).node;
  Topology::Node node{.op = made->op, .name = names_.take("mask_op"), .inputs = operands, .outputs = made->outputs};
  for (const SymbolicOperand& operand : std::span(made->operands).subspan(operands.size()))
    node.inputs.push_back({.constant = operand.constant});
  return add_node(std::move(node));
}

MaskGraph::Source MaskGraph::add_layer(const LayerHandle& layer, const Source& x,
                                       std::vector<Topology::Argument> tensors) {
  const TensorSpec spec = source_spec(graph_, x);
  if (is_floating(spec.dtype)) layer->set_dtype(spec.dtype);
  return add_node({.layer = layer,
                   .name = layer->name(),
                   .inputs = {x},
                   .tensors = std::move(tensors),
                   .outputs = layer->output_specs({spec})});
}

bool MaskGraph::can_compute(MaskId mask) {
  if (const auto known = computable_.find(mask); known != computable_.end()) return known->second;
  const MaskTerm& term = terms_[mask];
  if (term.kind == MaskTerm::Kind::opaque) return false;
  if (term.parts.empty()) return values_.contains(term.value);
  return computable_[mask] = std::ranges::all_of(term.parts, [&](MaskId part) { return can_compute(part); });
}

std::optional<MaskGraph::Source> MaskGraph::computed(MaskId mask) {
  if (const auto known = masks_.find(mask); known != masks_.end()) return known->second;
  if (!can_compute(mask)) return std::nullopt;
  const MaskTerm& term = terms_[mask];
  std::vector<Source> operands;
  for (const MaskId part : term.parts) operands.push_back(computed(part).value_or(Source()));
  if (operands.empty()) operands.push_back(values_.at(term.value));
  const DType dtype = source_spec(graph_, operands.front()).dtype;
  if (term.kind == MaskTerm::Kind::value && dtype == DType::boolean) return operands.front();
  return masks_[mask] = add_op(operands, [&](TensorSpan x) {
           switch (term.kind) {
             case MaskTerm::Kind::any: return any(x[0], -1);
             case MaskTerm::Kind::both: return x[0] && x[1];
             case MaskTerm::Kind::either: return x[0] || x[1];
             case MaskTerm::Kind::joined: return concatenate(x, static_cast<int>(term.number));
             default:
               return is_floating(dtype) ? not_equal(x[0], term.number)
                                         : not_equal(x[0], static_cast<std::int64_t>(term.number));
           }
         });
}

MaskGraph::Source MaskGraph::without_mask(const Source& x) {
  return add_op({x}, [](TensorSpan operands) { return operands[0] * 1; });
}

std::optional<MaskGraph::Source> MaskGraph::with_mask(const Source& x, MaskId mask) {
  const TensorSpec spec = source_spec(graph_, x);
  if (spec.rank() < 3 || !is_floating(spec.dtype) || !can_compute(mask)) return std::nullopt;
  const Source given = computed(mask).value_or(Source());
  // Of the layers that take a mask by name and pass it on, only this one can leave the values alone.
  const layers::Activation same({.activation = Activation::linear, .name = names_.take("same")});
  return add_layer(layers::TimeDistributed({.layer = same, .name = names_.take("with_mask")}), x, {{"mask", {given}}});
}

MaskGraph::Source MaskGraph::copy_of(const Source& x) {
  return add_layer(layers::Rescaling({.name = names_.take("keeps_mask")}), x, {});
}

}  // namespace tinyml::detail::keras
