// Turns a GraphDef and its weights into a graph of named ops.
#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>

#include "io/op_graph/imported_model.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/tfjs/control/flow_nodes.hpp"
#include "io/tfjs/graph/graph_def.hpp"
#include "io/tfjs/graph/graph_model.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail::tfjs {
namespace {

/// These have no result that a graph for inference needs, but others may wait for them.
constexpr std::string_view silent_ops = "NoOp Assert TensorArrayCloseV3";

/// In a function, "node:indices:0" counts from the op's output of that name. This is where that one starts.
std::size_t first_output_named(std::string_view op, std::string_view name) {
  struct LaterOutput {
    std::string_view ops;
    std::string_view name;
    std::size_t index;
  };
  static constexpr LaterOutput outputs[] = {
      {"TopKV2", "indices", 1},
      {"Unique", "idx", 1},
      {"NonMaxSuppressionV4", "valid_outputs", 1},
      {"NonMaxSuppressionV5", "selected_scores", 1},
      {"NonMaxSuppressionV5", "valid_outputs", 2},
      {"TensorListPopBack", "tensor", 1},
      {"TensorListConcat TensorListConcatV2 TensorArrayConcatV3", "lengths", 1},
      {"TensorArrayV3", "flow", 1},
      {"Switch", "output_true", 1},
      {"Merge", "value_index", 1},
      {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", "batch_mean", 1},
      {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", "batch_variance", 2},
  };
  for (const LaterOutput& output : outputs) {
    if (output.name == name && is_among(op, output.ops)) return output.index;
  }
  return 0;
}

/// Names the values of the main graph, or of one use of a function, so that no two in a model have one name.
class ValueNames {
 public:
  ValueNames(const std::vector<Config>& nodes, std::string prefix) : prefix_(std::move(prefix)) {
    for (const Config& node : nodes) ops_.emplace(text_of(node, "name"), text_of(node, "op"));
  }

  [[nodiscard]] std::string of(const std::string& node, std::size_t index = 0) const {
    LoadBudget::spend(std::ssize(prefix_) + std::ssize(node) + 64);
    // The converter gives the constants of functions names of their own, under which they are in the manifest.
    return fmt::format("{}{}{}", op_of(node) == "Const" ? "" : prefix_, node,
                       index == 0 ? "" : fmt::format(":{}", index));
  }

  /// "node", "node:0" and "node:output:0" are one value. It notes that the output is read.
  std::string read(const std::string& reference) {
    constexpr std::size_t most_outputs = 1 << 16;
    const std::size_t first = reference.find(':');
    const std::size_t last = reference.rfind(':');
    const std::string node = reference.substr(0, first);
    std::size_t index = 0;
    if (first != std::string::npos)
      std::from_chars(reference.data() + last + 1, reference.data() + reference.size(), index);
    if (index >= most_outputs) throw FileError("no op has the output '{}'", excerpt(reference));
    if (first < last) index += first_output_named(op_of(node), reference.substr(first + 1, last - first - 1));
    outputs_read_[node] = std::max(outputs_read_[node], index + 1);
    return of(node, index);
  }

  /// How many of a node's outputs are needed.
  [[nodiscard]] std::size_t outputs_read(const std::string& node) const {
    const auto found = outputs_read_.find(node);
    return found == outputs_read_.end() ? 0 : found->second;
  }

 private:
  [[nodiscard]] std::string_view op_of(const std::string& node) const {
    const auto found = ops_.find(node);
    return found == ops_.end() ? std::string_view() : found->second;
  }

  std::string prefix_;
  std::map<std::string, std::string> ops_;
  std::map<std::string, std::size_t> outputs_read_;
};

/// JSON leaves out a list that is empty.
const std::vector<Config>& list_in(const Config& object, std::string_view key) {
  static const std::vector<Config> none;
  const Config& list = value_of(object, key);
  return list.is_null() ? none : list.as_list();
}

class GraphReader {
 public:
  explicit GraphReader(const Artifacts& artifacts) {
    for (const StoredWeight& weight : artifacts.weights) weights_.emplace(weight.name, &weight);
    const Config& topology = artifacts.json.at("modelTopology");
    for (const Config& function : list_in(value_of(topology, "library"), "function"))
      functions_.emplace(text_of(value_of(function, "signature"), "name"), &function);
    const std::vector<Config>& saved = topology.at("node").as_list();
    ValueNames names(saved, "");
    FlowNodes nodes = read_nodes(saved, names);
    const Config& metadata = value_of(value_of(artifacts.json, "userDefinedMetadata"), "signature");
    const Config& signature = metadata.is_null() ? value_of(artifacts.json, "signature") : metadata;
    choose_inputs(value_of(signature, "inputs"), names);
    choose_outputs(value_of(signature, "outputs"), names, nodes);
    nodes = with_inner_graphs(std::move(nodes), saved, names);
    if (!unsupported_.empty()) {
      keras::Problems problems;
      for (const auto& [type, node] : unsupported_) problems.add(fmt::format("the op {}, as in node '{}'", type, node));
      throw FileError("the model needs what tinyml does not have:{}", problems.list());
    }
    if (graph_.outputs.empty()) throw FileError("the graph has no outputs");
    for (FlowNode& each : fold_dataflow(std::move(nodes), transformed(graph_.outputs, &Port::name))) {
      if (each.node.rule != nullptr) graph_.nodes.push_back(std::move(each.node));
    }
    op_graph::link(graph_);
  }

  op_graph::OpGraph take() { return std::move(graph_); }

 private:
  /// One for each, as yet without outputs and graphs.
  FlowNodes read_nodes(const std::vector<Config>& saved, ValueNames& names) {
    node_count_ += saved.size();
    require_within(&FileLimits::nodes, node_count_, "the number of its nodes");
    return transformed(saved, [&](const Config& node) {
      return keras::within(fmt::format("node '{}'", text_of(node, "name")), [&] { return read_node(node, names); });
    });
  }

  FlowNode read_node(const Config& saved, ValueNames& names) {
    FlowNode flow{.node = {.name = saved.at("name").as_string(), .type = saved.at("op").as_string()}};
    OpNode& node = flow.node;
    const bool is_silent = is_among(node.type, silent_ops);
    for (const Config& input : list_in(saved, "input")) {
      const std::string& reference = input.as_string();
      if (reference.starts_with('^')) {
        flow.after.push_back(names.of(reference.substr(1)));
      } else if (is_silent) {
        flow.after.push_back(names.of(reference.substr(0, reference.find(':'))));
      } else {
        node.inputs.push_back(names.read(reference));
      }
    }
    const Config& attributes = value_of(saved, "attr");
    node.rule = find_graph_rule(node.type);
    if (node.type == "Const") {
      if (const auto weight = weights_.extract(node.name))
        graph_.initializers.push_back({node.name, weight.mapped()->read()});
    } else if (node.type == "Placeholder" && node.name.starts_with("unused_control_flow_input")) {
      return flow;  // TensorFlow leaves these behind when it flattens a function.
    } else if (node.type == "Placeholder" && depth_ == 0) {
      graph_.inputs.push_back({node.name, read_data_type(read_attribute(attributes.at("dtype")).as_string()),
                               read_tensor_shape(value_of(value_of(attributes, "shape"), "shape"))});
    } else if (node.type == "Enter") {
      node.attributes.set("frame_name", read_attribute(attributes.at("frame_name")).as_string());
    } else if (node.rule == nullptr) {
      if (!is_silent && !is_among(node.type, dataflow_ops)) unsupported_.emplace(node.type, node.name);
    } else if (attributes.is_object()) {
      for (const auto& [key, tagged] : attributes.as_object()) {
        if (node.rule->knows(key)) node.attributes.set(key, read_attribute(tagged));
      }
    }
    return flow;
  }

  /// Completes the nodes, once `names` has seen all that is read of them.
  FlowNodes with_inner_graphs(FlowNodes nodes, const std::vector<Config>& saved, const ValueNames& names) {
    FlowNodes complete;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      FlowNode& flow = nodes[index];
      OpNode& node = flow.node;
      const bool is_if = node.type == "If" || node.type == "StatelessIf";
      const bool is_while = node.type == "While" || node.type == "StatelessWhile";
      const std::size_t outputs =
          std::max({names.outputs_read(node.name), std::size_t{1}, is_while ? node.inputs.size() : 0});
      for (std::size_t i = 0; i < outputs; ++i) node.outputs.push_back(names.of(node.name, i));
      if (!is_if && !is_while) {
        complete.push_back(std::move(flow));
        continue;
      }
      keras::within(fmt::format("node '{}'", node.name), [&] {
        const auto function = [&](std::string_view attribute) {
          return read_function(saved[index].at("attr").at(attribute).at("func").at("name").as_string());
        };
        FlowGraph first = function(is_if ? "then_branch" : "cond");
        FlowGraph second = function(is_if ? "else_branch" : "body");
        if (is_while) return add_loop(complete, std::move(flow), std::move(first), std::move(second));
        for (FlowGraph* branch : {&first, &second}) {
          if (branch->inputs.size() + 1 != node.inputs.size())
            throw FileError("a branch takes {} values, but the node has {} inputs with its condition",
                            branch->inputs.size(), node.inputs.size());
          for (std::size_t i = 1; i < node.inputs.size(); ++i)
            branch->nodes.push_back(alias_node(branch->inputs[i - 1], node.inputs[i]));
          branch->inputs.clear();
        }
        flow.after.insert(flow.after.end(), node.inputs.begin() + 1, node.inputs.end());
        node.inputs.resize(1);
        set_branches(flow, std::move(first), std::move(second));
        complete.push_back(std::move(flow));
      });
    }
    return complete;
  }

  FlowGraph read_function(const std::string& name) {
    const auto found = functions_.find(name);
    if (found == functions_.end()) throw FileError("the library has no function '{}'", excerpt(name));
    require_within(&FileLimits::graph_depth, ++depth_, "the depth of its branches and loops");
    const Config& function = *found->second;
    const Config& signature = function.at("signature");
    const std::vector<Config>& saved = list_in(function, "nodeDef");
    LoadBudget::spend_steps(1 + std::ssize(saved));
    ValueNames names(saved, fmt::format("{}#{}/", name, ++function_uses_));
    FlowGraph graph{.nodes = read_nodes(saved, names)};
    for (const Config& input : list_in(signature, "inputArg"))
      graph.inputs.push_back(names.of(input.at("name").as_string()));
    for (const Config& output : list_in(signature, "outputArg"))
      graph.outputs.push_back(names.read(function.at("ret").at(output.at("name").as_string()).as_string()));
    graph.nodes = fold_dataflow(with_inner_graphs(std::move(graph.nodes), saved, names), graph.outputs);
    --depth_;
    return graph;
  }

  void choose_inputs(const Config& listed, ValueNames& names) {
    if (!listed.is_object() || listed.as_object().empty()) return;
    std::vector<Port> inputs;
    for (const auto& [key, info] : listed.as_object()) {
      const std::string name = names.read(info.at("name").as_string());
      const auto found = std::ranges::find(graph_.inputs, name, &Port::name);
      // Some converters also list the variables that they made constants.
      if (found == graph_.inputs.end()) continue;
      Port& input = inputs.emplace_back(*found);
      if (!input.shape) input.shape = read_tensor_shape(value_of(info, "tensorShape"));
    }
    if (!inputs.empty()) graph_.inputs = std::move(inputs);
  }

  // Without a signature, they are the nodes that nothing reads, apart from those that only steer a branch or a loop.
  void choose_outputs(const Config& listed, ValueNames& names, const FlowNodes& nodes) {
    if (listed.is_object()) {
      for (const auto& [key, info] : listed.as_object()) {
        Port& output = graph_.outputs.emplace_back(Port{names.read(info.at("name").as_string())});
        if (const Config& type = value_of(info, "dtype"); !type.is_null())
          output.dtype = read_data_type(read_attribute(Config::object({{"type", type}})).as_string());
        // The converter writes an empty shape also where it knows none.
        if (const Config& shape = value_of(info, "tensorShape"); shape.find("dim") != nullptr)
          output.shape = read_tensor_shape(shape);
      }
    }
    if (!graph_.outputs.empty()) return;
    std::set<std::string> steering;
    std::set<std::string> switches;
    for (const FlowNode& each : nodes) {
      if (each.node.type == "Switch") switches.insert({each.node.name, each.node.name + ":1"});
      if (each.node.rule != nullptr || !is_among(each.node.type, silent_ops))
        steering.insert(each.after.begin(), each.after.end());
    }
    for (const FlowNode& each : nodes) {
      const OpNode& node = each.node;
      const bool is_pivot = node.type == "Identity" && !node.inputs.empty() && switches.contains(node.inputs[0]);
      const bool gives_result = node.rule != nullptr || node.type == "Exit" || node.type == "Merge";
      if (gives_result && !is_pivot && names.outputs_read(node.name) == 0 && !steering.contains(node.name))
        graph_.outputs.push_back({node.name});
    }
  }

  op_graph::OpGraph graph_{.name = "graph_model"};
  std::map<std::string, const StoredWeight*> weights_;  // Those that no Const has taken yet.
  std::map<std::string, const Config*> functions_;
  std::map<std::string, std::string> unsupported_;  // Each op, and the first node that has it.
  std::size_t node_count_ = 0;
  std::size_t function_uses_ = 0;
  int depth_ = 0;
};

}  // namespace

Model read_graph_model(const Artifacts& artifacts) {
  return op_graph::make_imported_model({.graph = GraphReader(artifacts).take(), .format = "TensorFlow.js"});
}

std::vector<std::string> readable_graph_ops() {
  std::vector<std::string> names{"Const", "Placeholder"};
  for (const auto word : std::views::split(dataflow_ops, ' ')) names.emplace_back(word.begin(), word.end());
  for (const auto& [type, rule] : graph_rules()) names.emplace_back(type);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace tinyml::detail::tfjs
