// From symbolic tensors to a model's list of nodes, in the order in which they run and in Keras's.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "layers/base/symbolic.hpp"
#include "model/graph_network.hpp"
#include "model/unique_names.hpp"

namespace tinyml::detail {
namespace {

class TopologyBuilder {
 public:
  explicit TopologyBuilder(std::string_view model_name) : model_name_(model_name) {}

  Topology build(TensorSpan inputs, TensorSpan outputs, TensorSpan side_outputs) {
    if (inputs.empty() || outputs.empty()) throw ValueError("{}: a model needs an input and an output", model_name_);
    for (const Tensor& input : inputs) add_input(input);
    topology_.input_count = inputs.size();

    std::vector<SymbolicOperand> results;
    for (const Tensor& output : outputs) results.push_back(symbolic_operand(output, "output", results.size()));
    for (const SymbolicOperand& result : results) walk_from(result);
    const std::size_t needed = finished_.size();
    for (const Tensor& output : side_outputs) walk_from(operand_of(output));

    std::vector<const SymbolicNode*> calls = finished_;
    finished_.resize(needed);
    std::ranges::sort(calls, {}, &SymbolicNode::serial);
    for (const SymbolicNode* call : calls) add_call(*call);
    for (const SymbolicOperand& result : results) topology_.outputs.push_back(source_of(result));
    separate_op_names();
    order_operations();
    return std::move(topology_);
  }

 private:
  using Value = std::pair<const SymbolicNode*, std::size_t>;

  SymbolicOperand symbolic_operand(const Tensor& tensor, std::string_view role, std::size_t index) const {
    if (!is_symbolic(tensor)) {
      throw ValueError("{}: {} {} is not symbolic; it must be an Input or be computed from one", model_name_, role,
                       index);
    }
    return operand_of(tensor);
  }

  static bool is_input(const SymbolicNode& node) { return node.operands.empty(); }

  void add_input(const Tensor& tensor) {
    const SymbolicOperand operand = symbolic_operand(tensor, "input", topology_.nodes.size());
    if (!cuts_.try_emplace({operand.node.get(), operand.output}, topology_.nodes.size()).second) {
      throw ValueError("{}: input {} is listed twice", model_name_, topology_.nodes.size());
    }
    LayerHandle layer = operand.node->layer;
    if (!is_input(*operand.node)) {
      if (tensor.rank() == 0) throw ShapeError("{}: an input needs a batch axis, got a scalar", model_name_);
      const InputOptions options{tensor.shape().slice(1), tensor.dim(0), tensor.dtype()};
      layer = operand_of(Input(options, operand.node->location)).node->layer;
    }
    topology_.nodes.push_back({.layer = layer, .name = layer->name(), .outputs = {tensor.spec()}});
  }

  /// Depth first, as Keras does: the order of discovery breaks ties between layers of one depth.
  void walk_from(const SymbolicOperand& result) {
    std::vector<std::pair<const SymbolicNode*, std::size_t>> path;
    const auto enter = [&](const SymbolicOperand& operand) {
      if (operand.node == nullptr) return;
      if (const auto cut = cuts_.find({operand.node.get(), operand.output}); cut != cuts_.end()) {
        discovered_.try_emplace(&*topology_.nodes[cut->second].layer, discovered_.size());
        return;
      }
      const SymbolicNode& node = *operand.node;
      if (is_input(node)) {
        throw ValueError("{}: the outputs depend on the Input '{}', which is not among the model's inputs", model_name_,
                         node.layer->name());
      }
      if (!visited_.insert(&node).second) return;
      discovered_.try_emplace(operation_of(node.layer, node.op), discovered_.size());
      path.emplace_back(&node, 0);
    };
    enter(result);
    while (!path.empty()) {
      const auto [node, next] = path.back();
      if (next == node->operands.size()) {
        finished_.push_back(node);
        path.pop_back();
      } else {
        ++path.back().second;
        enter(node->operands[next]);
      }
    }
  }

  static const void* operation_of(const LayerHandle& layer, const std::shared_ptr<const Op>& op) {
    return layer.defined() ? static_cast<const void*>(&*layer) : static_cast<const void*>(op.get());
  }

  Topology::Source source_of(const SymbolicOperand& operand) const {
    if (operand.node == nullptr) return {.variable = operand.variable, .constant = operand.constant};
    if (const auto cut = cuts_.find({operand.node.get(), operand.output}); cut != cuts_.end()) return {cut->second};
    return {places_.at(operand.node.get()), operand.output};
  }

  void add_call(const SymbolicNode& call) {
    Topology::Node node{.layer = call.layer,
                        .op = call.op,
                        .name = call.layer.defined() ? call.layer->name() : call.op_name,
                        .call_index = call_counts_[operation_of(call.layer, call.op)]++,
                        .training = call.training,
                        .arguments = call.arguments,
                        .outputs = call.outputs,
                        .location = call.location};
    std::size_t next = 0;
    while (next < call.input_count) node.inputs.push_back(source_of(call.operands[next++]));
    for (const SymbolicNode::Argument& argument : call.tensor_arguments) {
      std::vector<Topology::Source>& values = node.tensors.emplace_back(Topology::Argument{argument.name}).values;
      while (values.size() < argument.count) values.push_back(source_of(call.operands[next++]));
    }
    places_.emplace(&call, topology_.nodes.size());
    topology_.nodes.push_back(std::move(node));
  }

  /// An op's automatic name may be one that a file gave to another node.
  void separate_op_names() {
    UniqueNames names;
    for (const Topology::Node& node : topology_.nodes) {
      if (!node.op) names.reserve(node.name);
    }
    for (Topology::Node& node : topology_.nodes) {
      if (node.op) node.name = names.take(node.name);
    }
  }

  void order_operations() {
    const std::vector<Topology::Node>& nodes = topology_.nodes;
    std::vector<std::int64_t> node_depths(nodes.size());
    std::unordered_map<const void*, std::int64_t> depths;
    for (auto call = finished_.rbegin(); call != finished_.rend(); ++call) {
      // All calls of a shared layer count as deep as its deepest so far.
      std::int64_t& depth = depths[operation_of((*call)->layer, (*call)->op)];
      depth = std::max(depth, node_depths[places_.at(*call)]);
      for (const SymbolicOperand& operand : (*call)->operands) {
        if (operand.node == nullptr) continue;
        std::int64_t& producer = node_depths[*source_of(operand).node];
        producer = std::max(producer, depth + 1);
      }
    }
    for (std::size_t i = 0; i < topology_.input_count; ++i) depths[&*nodes[i].layer] = node_depths[i];

    std::unordered_set<std::string_view> names;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].call_index != 0) continue;
      if (nodes[i].layer.defined() && !names.insert(nodes[i].name).second) {
        throw ValueError("{}: two of its layers are named '{}'", model_name_, nodes[i].name);
      }
      topology_.operations.push_back(i);
    }
    const auto rank_of = [&](std::size_t index) {
      const void* operation = operation_of(nodes[index].layer, nodes[index].op);
      if (!depths.contains(operation)) return std::pair(std::int64_t{1}, std::size_t{0});  // No output needs it.
      const auto found = discovered_.find(operation);  // An input that nothing reads was never discovered.
      return std::pair(-depths.at(operation), found == discovered_.end() ? 0 : found->second + 1);
    };
    std::ranges::stable_sort(topology_.operations, {}, rank_of);
  }

  std::string_view model_name_;
  Topology topology_;
  std::map<Value, std::size_t> cuts_;  // The node of each of the model's inputs.
  std::unordered_set<const SymbolicNode*> visited_;
  std::vector<const SymbolicNode*> finished_;
  std::unordered_map<const SymbolicNode*, std::size_t> places_;
  std::unordered_map<const void*, std::size_t> discovered_;
  std::unordered_map<const void*, std::size_t> call_counts_;
};

}  // namespace

Topology make_topology(std::string_view model_name, TensorSpan inputs, TensorSpan outputs, TensorSpan side_outputs) {
  return TopologyBuilder(model_name).build(inputs, outputs, side_outputs);
}

}  // namespace tinyml::detail
