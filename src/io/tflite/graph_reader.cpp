// Variables become plain values here: an assignment only changes which value the next reading gets, and a branch or a
// loop hands on those that it assigns. What is left at the end is the state for the next call.
#include "io/tflite/graph_reader.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "io/op_graph/interpreter.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/tflite/list_writes.hpp"
#include "io/tflite/operators.hpp"
#include "io/tflite/unsupported.hpp"
#include "support/limit_checks.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail::tflite {
namespace {

using op_graph::OpGraph, op_graph::Port;

/// The value that each variable has at some point, by the variable's key.
using VariableValues = std::map<std::string, std::string>;

/// One use of a subgraph.
struct GraphUse {
  std::size_t index = 0;
  const StoredGraph& stored;
  std::vector<OpNode>& nodes;
  VariableValues& variables;
  std::unordered_map<std::int32_t, std::string> values{};  ///< By tensor. That of a resource is a variable's key.
  std::unordered_map<std::int32_t, std::string> wanted{};  ///< The names that the model's outputs are to get.

  [[nodiscard]] const TensorPointer& tensor(std::int32_t at) const {
    if (at == left_out) throw FileError("an input is left out that its op needs");
    return stored.tensors[static_cast<std::size_t>(at)];
  }
  [[nodiscard]] bool is_resource(std::int32_t at) const { return tensor(at)->type == ElementType::resource; }
};

std::string key_of_tensor(std::size_t graph, std::int32_t tensor) { return fmt::format("tensor {}:{}", graph, tensor); }

void require_count(const StoredOperator& op, std::string_view what, std::size_t count, std::size_t expected) {
  if (count != expected) throw FileError("an op {} must have {} {}, but has {}", op.type, expected, what, count);
}

std::vector<Port> ports_named(const Names& names) {
  return transformed(names, [](const std::string& name) { return Port{name}; });
}

class LiteGraphReader {
 public:
  explicit LiteGraphReader(const StoredModel& model) : model_(model) {}

  op_graph::ImportedGraph read(const StoredSignature& signature) && {
    GraphUse main{signature.graph, model_.graphs[signature.graph], graph_.nodes, variables_};
    if (main.stored.outputs.empty()) throw FileError("the graph has no outputs");
    graph_.name = main.stored.name.empty() ? "main" : main.stored.name;
    graph_.inputs = ports_of(main, main.stored.inputs, signature.inputs);
    graph_.outputs = ports_of(main, main.stored.outputs, signature.outputs);
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i)
      main.wanted.emplace(main.stored.outputs[i], graph_.outputs[i].name);
    Names arguments;
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i) {
      const TensorPointer& input = main.tensor(main.stored.inputs[i]);
      const std::string& name = graph_.inputs[i].name;
      arguments.push_back(input->is_quantized() ? add_step(main.nodes, "QUANTIZE", name, {.outputs = {input}}) : name);
    }
    add_variable_tensors();
    const Names results = read_use(main, arguments);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i] != graph_.outputs[i].name) add_alias(main.nodes, graph_.outputs[i].name, results[i]);
    }
    std::vector<op_graph::Initializer> states = take_states();
    op_graph::link(graph_);
    return {.graph = std::move(graph_), .format = std::string(format_name), .states = std::move(states)};
  }

 private:
  // Names.

  std::string unique(std::string_view wanted) {
    LoadBudget::spend(std::ssize(wanted) + 64, 2);
    const std::string stem(wanted.empty() ? "tensor" : wanted);
    std::string name = stem;
    for (std::size_t& uses = names_[stem]; uses != 0 && names_.contains(name);)
      name = fmt::format("{}_{}", stem, uses++);
    names_[name] = std::max<std::size_t>(names_[name], 1);
    return name;
  }

  std::vector<Port> ports_of(const GraphUse& use, const TensorIndices& tensors,
                             const std::vector<StoredSignature::Port>& named) {
    std::multimap<std::int32_t, std::string_view> names;
    for (const auto& [name, tensor] : named) names.emplace(tensor, name);
    // Early files do not tell a scalar from a tensor of any rank.
    const bool states_ranks = std::ranges::any_of(use.stored.tensors, &StoredTensor::has_rank);
    return transformed(tensors, [&](std::int32_t index) {
      const StoredTensor& tensor = *use.tensor(index);
      const auto name = names.extract(index);
      Port port{unique(name ? name.mapped() : tensor.name), tensor.dtype()};
      if (tensor.has_rank || !states_ranks || !tensor.open_shape.empty()) port.shape = tensor.open_shape;
      return port;
    });
  }

  // Nodes that the file does not have.

  /// Appends a node of one input, and gives its output.
  std::string add_step(std::vector<OpNode>& nodes, std::string_view type, const std::string& input,
                       NodeTensors tensors = {}) {
    const std::string output = unique(fmt::format("{}/{}", input, type));
    set_operator(nodes.emplace_back(OpNode{.name = output, .inputs = {input}, .outputs = {output}}), type,
                 std::move(tensors));
    return output;
  }

  static void add_alias(std::vector<OpNode>& nodes, const std::string& name, const std::string& value) {
    LoadBudget::spend_steps();
    set_operator(nodes.emplace_back(OpNode{.name = name, .inputs = {value}, .outputs = {name}}), "Identity");
  }

  // Tensors.

  /// The value of an operand. Constants belong to the outermost graph, so that they can be weights.
  std::string value_of(GraphUse& use, std::int32_t index) {
    if (index == left_out) return {};
    const StoredTensor& tensor = *use.tensor(index);
    LoadBudget::spend(std::ssize(tensor.name) + 64);
    if (const auto found = use.values.find(index); found != use.values.end()) return found->second;
    const std::string key = key_of_tensor(use.index, index);
    if (const auto found = use.variables.find(key); found != use.variables.end()) return found->second;
    if (const auto found = constants_.find(key); found != constants_.end()) return found->second;
    const std::string_view bytes = model_.buffers[tensor.buffer];
    if (!tensor.dtype() || (bytes.empty() && tensor.shape.elements() != 0))
      throw FileError("the tensor '{}' is read before anything writes it", excerpt(tensor.name));
    const std::string name = constants_[key] = unique(tensor.name);
    initializers_.emplace(name, graph_.initializers.size());
    graph_.initializers.push_back(
        {.name = name, .value = tensor.constant_from(bytes), .is_quantized = tensor.is_quantized()});
    return name;
  }

  /// The same for a reader that is no node, and so does not dequantize a constant itself.
  std::string real_value_of(GraphUse& use, std::int32_t index) {
    const TensorPointer& tensor = use.tensor(index);
    const std::string value = value_of(use, index);
    const auto constant = initializers_.find(value);
    const bool is_integers = constant != initializers_.end() && graph_.initializers[constant->second].is_quantized;
    return is_integers ? add_step(use.nodes, "DEQUANTIZE", value, {.inputs = {tensor}}) : value;
  }

  static void bind(GraphUse& use, std::int32_t index, const std::string& value) {
    if (const auto found = use.variables.find(key_of_tensor(use.index, index)); found != use.variables.end()) {
      found->second = value;
    } else if (!use.values.emplace(index, value).second) {
      throw FileError("the tensor '{}' is written twice", excerpt(use.tensor(index)->name));
    }
  }

  /// Names the value that a node writes to a tensor.
  std::string define(GraphUse& use, std::int32_t index) {
    const auto wanted = use.wanted.extract(index);
    const std::string name = wanted ? wanted.mapped() : unique(use.tensor(index)->name);
    bind(use, index, name);
    return name;
  }

  // Subgraphs.

  /// Appends the nodes of a subgraph, and gives its results.
  Names read_use(GraphUse& use, const Names& arguments) {
    if (arguments.size() != use.stored.inputs.size()) {
      throw FileError("the subgraph '{}' takes {} values, but is given {}", excerpt(use.stored.name),
                      use.stored.inputs.size(), arguments.size());
    }
    require_within(&FileLimits::graph_depth, depth_++, "the depth of its branches and loops");
    require_within(&FileLimits::nodes, node_count_ += use.stored.operators.size(), "the number of its nodes");
    LoadBudget::spend_steps(1 + std::ssize(use.stored.operators) + std::ssize(use.variables));
    for (std::size_t i = 0; i < arguments.size(); ++i) use.values.emplace(use.stored.inputs[i], arguments[i]);
    for (const StoredOperator& op : use.stored.operators) read_operator(use, op);
    --depth_;
    return transformed(use.stored.outputs, [&](std::int32_t index) { return real_value_of(use, index); });
  }

  Names read_subgraph(const StoredOperator& op, std::string_view option, std::vector<OpNode>& nodes,
                      VariableValues& variables, const Names& arguments) {
    const std::size_t index = subgraph_of(model_, op, option);
    GraphUse use{index, model_.graphs[index], nodes, variables};
    return read_use(use, arguments);
  }

  Names operands_of(GraphUse& use, const StoredOperator& op) {
    return transformed(op.inputs, [&](std::int32_t index) { return real_value_of(use, index); });
  }

  void read_operator(GraphUse& use, const StoredOperator& op) {
    if (op.type == "IF") return read_branches(use, op);
    if (op.type == "WHILE") return read_loop(use, op);
    if (op.type == "CALL_ONCE") return read_initial_values(op);
    if (op.type == "STABLEHLO_COMPOSITE") {
      const Names results = read_subgraph(op, "decomposition", use.nodes, use.variables, operands_of(use, op));
      require_count(op, "outputs", op.outputs.size(), results.size());
      for (std::size_t i = 0; i < results.size(); ++i) bind(use, op.outputs[i], results[i]);
      return;
    }
    if (op_graph::is_listed(op.type, "VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE")) return read_variable_op(use, op);

    const auto tensor_at = [&](std::int32_t index) { return index == left_out ? nullptr : use.tensor(index); };
    OpNode node{.name = name_of(use, op), .attributes = op.options};
    set_operator(node, op.type, {transformed(op.inputs, tensor_at), transformed(op.outputs, tensor_at)});
    for (const std::int32_t index : op.inputs) node.inputs.push_back(value_of(use, index));
    for (const std::int32_t index : op.outputs) node.outputs.push_back(define(use, index));
    for (const std::size_t input : find_operator(op.type, op.is_custom)->states) {
      require_count(op, "output", op.outputs.size(), 1);
      const auto variable =
          use.variables.find(key_of_tensor(use.index, input < op.inputs.size() ? op.inputs[input] : left_out));
      node.outputs.push_back(variable == use.variables.end() ? "" : variable->second = unique(node.name + "/state"));
    }
    use.nodes.push_back(std::move(node));
  }

  /// A file names only tensors. The converter lists there all that it has fused, with semicolons between.
  static std::string name_of(const GraphUse& use, const StoredOperator& op) {
    const std::string& name = op.outputs.empty() ? op.type : use.tensor(op.outputs.front())->name;
    return name.substr(0, name.find(';'));
  }

  void read_branches(GraphUse& use, const StoredOperator& op) {
    const Names operands = operands_of(use, op);
    if (operands.empty()) throw FileError("an op IF has no condition");
    OpNode node{.name = name_of(use, op), .inputs = {operands.front()}};
    set_operator(node, op.type);
    std::map<std::string, VariableValues> after;
    for (const std::string option : {"then_branch", "else_branch"}) {
      OpGraph& branch = *(node.graphs[option] = std::make_shared<OpGraph>(OpGraph{.name = option}));
      branch.outputs = ports_named(read_subgraph(op, option, branch.nodes, after[option] = use.variables,
                                                 Names(operands.begin() + 1, operands.end())));
      require_count(op, "outputs", op.outputs.size(), branch.outputs.size());
    }
    for (auto& [key, value] : use.variables) {
      if (after["then_branch"].at(key) == value && after["else_branch"].at(key) == value) continue;
      for (const auto& [option, branch] : node.graphs) branch->outputs.push_back({after[option].at(key)});
      node.outputs.push_back(value = unique(node.name + "/state"));
    }
    const Names results = transformed(op.outputs, [&](std::int32_t index) { return define(use, index); });
    node.outputs.insert(node.outputs.begin(), results.begin(), results.end());
    use.nodes.push_back(std::move(node));
  }

  /// A loop's condition or body.
  struct LoopPart {
    std::shared_ptr<OpGraph> graph = std::make_shared<OpGraph>();
    Names inputs{};   ///< For the op's operands, and then the variables.
    Names outputs{};  ///< Its results, and then the variables.
  };

  LoopPart read_loop_part(const GraphUse& use, const StoredOperator& op, std::string_view option,
                          const Names& operands) {
    LoopPart part;
    part.graph->name = option;
    const std::string stem = fmt::format("{}/{}", name_of(use, op), option);
    for (std::size_t i = 0; i < operands.size(); ++i)
      part.inputs.push_back(use.is_resource(op.inputs[i]) ? operands[i] : unique(stem));
    const Names arguments = part.inputs;
    VariableValues variables;
    for (const auto& [key, value] : use.variables) part.inputs.push_back(variables[key] = unique(stem));
    part.outputs = read_subgraph(op, option, part.graph->nodes, variables, arguments);
    for (const auto& [key, value] : use.variables) part.outputs.push_back(variables.at(key));
    join_list_writes(part.graph->nodes, [&](const std::string& value) {
      const auto found = initializers_.find(value);
      return found == initializers_.end() ? Tensor() : graph_.initializers[found->second].value;
    });
    return part;
  }

  void read_loop(GraphUse& use, const StoredOperator& op) {
    Names start = operands_of(use, op);
    const std::size_t count = start.size();
    LoopPart condition = read_loop_part(use, op, "cond", start);
    LoopPart body = read_loop_part(use, op, "body", start);
    require_count(op, "outputs", op.outputs.size(), count);
    require_count(op, "results of its body", body.outputs.size() - use.variables.size(), count);
    require_count(op, "result of its condition", condition.outputs.size() - use.variables.size(), 1);
    if (!std::ranges::equal(std::span(condition.outputs).subspan(1), std::span(condition.inputs).subspan(count)))
      throw FileError("the condition of the loop '{}' assigns a variable", excerpt(name_of(use, op)));
    condition.graph->outputs = {{add_step(condition.graph->nodes, "RESHAPE", condition.outputs.front())}};

    OpNode node{.name = name_of(use, op), .graphs = {{"cond", condition.graph}, {"body", body.graph}}};
    set_operator(node, op.type);
    std::vector<std::string*> variables;
    for (auto& [key, value] : use.variables) start.push_back(*variables.emplace_back(&value));
    for (std::size_t i = 0; i < start.size(); ++i) {
      // What the body only hands on is read from around the loop, so constants stay known, and weights stay weights.
      if (body.outputs[i] == body.inputs[i]) {
        for (const LoopPart* part : {&condition, &body}) {
          if (part->inputs[i] != start[i]) add_alias(part->graph->nodes, part->inputs[i], start[i]);
        }
        if (i < count) bind(use, op.outputs[i], start[i]);
        continue;
      }
      node.inputs.push_back(start[i]);
      for (const LoopPart* part : {&condition, &body}) part->graph->inputs.push_back({part->inputs[i]});
      body.graph->outputs.push_back({body.outputs[i]});
      node.outputs.push_back(i < count ? define(use, op.outputs[i])
                                       : *variables[i - count] = unique(node.name + "/state"));
    }
    use.nodes.push_back(std::move(node));
  }

  // Variables.

  void add_variable(const std::string& key, std::string_view name, const Tensor& initial) {
    initial_[key] = {.name = variables_[key] = unique(name), .value = initial};
  }

  void add_variable_tensors() {
    for (std::size_t graph = 0; graph < model_.graphs.size(); ++graph) {
      std::int32_t index = 0;
      for (const TensorPointer& tensor : model_.graphs[graph].tensors) {
        if (const std::optional<DType> dtype = tensor->dtype(); tensor->is_variable && dtype)
          add_variable(key_of_tensor(graph, index), tensor->name, zeros(tensor->shape, *dtype));
        ++index;
      }
    }
  }

  void read_variable_op(GraphUse& use, const StoredOperator& op) {
    const bool assigns = op.type == "ASSIGN_VARIABLE";
    require_count(op, "inputs", op.inputs.size(), assigns ? 2 : op.type == "VAR_HANDLE" ? 0 : 1);
    require_count(op, "outputs", op.outputs.size(), assigns ? 0 : 1);
    if (op.inputs.empty()) {
      const std::string& container = op.options.at("container").as_string();
      const std::string& name = op.options.at("shared_name").as_string();
      // The null byte keeps it apart from the names of values.
      const std::string key = container + '\0' + name;
      LoadBudget::spend(std::ssize(key), 3);
      variable_names_.emplace(key, name);
      return bind(use, op.outputs.front(), key);
    }
    const std::string key = real_value_of(use, op.inputs.front());
    if (!variable_names_.contains(key)) throw FileError("an op {} is given something other than a variable", op.type);
    has_used_variables_ = true;
    if (assigns) {
      use.variables[key] = real_value_of(use, op.inputs[1]);
    } else if (const auto found = use.variables.find(key); found != use.variables.end()) {
      bind(use, op.outputs.front(), found->second);
    } else {
      throw FileError("the variable '{}' is read before anything in this signature assigns it",
                      excerpt(variable_names_.at(key)));
    }
  }

  /// CALL_ONCE runs now, and leaves the values with which the variables start.
  void read_initial_values(const StoredOperator& op) {
    if (depth_ != 1 || has_used_variables_)
      throw FileError("CALL_ONCE is supported only in the main subgraph, ahead of any use of a variable");
    LiteGraphReader once(model_);
    once.depth_ = depth_;
    static_cast<void>(once.read_subgraph(op, "init", once.graph_.nodes, once.variables_, {}));
    for (const auto& [key, value] : once.variables_) once.graph_.outputs.push_back({value});
    op_graph::link(once.graph_);
    const Values values = op_graph::Scope().run(once.graph_, {});
    auto next = values.begin();
    for (const auto& [key, value] : once.variables_) add_variable(key, once.variable_names_.at(key), next++->tensor());
  }

  /// A variable that no call changes is a constant. Each of the others gets an input and an output.
  std::vector<op_graph::Initializer> take_states() {
    std::vector<op_graph::Initializer> states;
    for (const auto& [key, initial] : initial_) {
      const std::string& last = variables_.at(key);
      (last == initial.name ? graph_.initializers : states).push_back(initial);
      if (last == initial.name) continue;
      graph_.inputs.push_back({initial.name, initial.value.dtype(), initial.value.shape()});
      graph_.outputs.push_back({last});
    }
    return states;
  }

  const StoredModel& model_;
  OpGraph graph_;
  std::unordered_map<std::string, std::size_t> names_;         // Those in use, each with the next suffix to try.
  std::unordered_map<std::string, std::string> constants_;     // Their names, by the keys of their tensors.
  std::unordered_map<std::string, std::size_t> initializers_;  // Their places, by name.
  VariableValues variables_;                                   // In the outermost graph.
  std::map<std::string, op_graph::Initializer> initial_;       // By the key of each variable that lasts between calls.
  std::map<std::string, std::string> variable_names_;          // By the key of each resource.
  bool has_used_variables_ = false;
  std::size_t node_count_ = 0;
  int depth_ = 0;
};

}  // namespace

op_graph::ImportedGraph read_graph(const StoredModel& model, const StoredSignature& signature) {
  return LiteGraphReader(model).read(signature);
}

}  // namespace tinyml::detail::tflite
