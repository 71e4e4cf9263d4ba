// Turns a GraphDef and its weights into a graph of named ops.
#include <algorithm>
#include <charconv>
#include <map>

#include "io/keras/saved_form.hpp"
#include "io/op_graph/imported_model.hpp"
#include "io/tfjs/graph/graph_def.hpp"
#include "io/tfjs/graph/graph_model.hpp"
#include "io/tfjs/graph/graph_rules.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail::tfjs {
namespace {

using GraphRules = std::map<std::string_view, OpRule>;

const GraphRules& graph_rules() {
  static const GraphRules rules = [] {
    GraphRules all;
    for (const OpRules& group : {math_rules(), network_rules(), shape_rules()}) {
      for (const OpRule& rule : group) all.emplace(rule.type, rule);
    }
    return all;
  }();
  return rules;
}

class GraphReader {
 public:
  explicit GraphReader(const Artifacts& artifacts) {
    for (const StoredWeight& weight : artifacts.weights) weights_.emplace(weight.name, &weight);
    const std::vector<Config>& nodes = artifacts.json.at("modelTopology").at("node").as_list();
    require_within(&FileLimits::nodes, nodes.size(), "the number of its nodes");
    for (const Config& node : nodes) {
      keras::within(fmt::format("node '{}'", keras::text_of(node, "name")), [&] { add_node(node); });
    }
    if (!unsupported_.empty()) {
      keras::Problems problems;
      for (const auto& [type, node] : unsupported_) problems.add(fmt::format("the op {}, as in node '{}'", type, node));
      throw FileError("the model needs what tinyml does not have:{}", problems.list());
    }
    const Config& metadata = value_of(value_of(artifacts.json, "userDefinedMetadata"), "signature");
    const Config& signature = metadata.is_null() ? value_of(artifacts.json, "signature") : metadata;
    choose_inputs(value_of(signature, "inputs"));
    choose_outputs(value_of(signature, "outputs"));
    for (OpNode& node : graph_.nodes) {
      LoadBudget::spend(static_cast<std::int64_t>(outputs_read_[node.name]), std::ssize(node.name) + 64);
      for (std::size_t i = 0; i < std::max<std::size_t>(outputs_read_[node.name], 1); ++i) {
        node.outputs.push_back(i == 0 ? node.name : fmt::format("{}:{}", node.name, i));
      }
    }
    op_graph::link(graph_);
  }

  op_graph::OpGraph take() { return std::move(graph_); }

 private:
  // "node", "node:0" and "node:output:0" are one value. It notes that the output is read.
  std::string value_name(const std::string& reference) {
    constexpr std::size_t most_outputs = 1 << 16;
    const std::string node = reference.substr(0, reference.find(':'));
    std::size_t index = 0;
    if (node.size() < reference.size())
      std::from_chars(reference.data() + reference.rfind(':') + 1, reference.data() + reference.size(), index);
    if (index >= most_outputs) throw FileError("no op has the output '{}'", reference);
    outputs_read_[node] = std::max(outputs_read_[node], index + 1);
    return index == 0 ? node : fmt::format("{}:{}", node, index);
  }

  void add_node(const Config& saved) {
    OpNode node{.name = saved.at("name").as_string(), .type = saved.at("op").as_string()};
    if (keras::is_among(node.type, "NoOp Assert")) return;
    const Config& attributes = value_of(saved, "attr");
    if (node.type == "Const") {
      if (const auto found = weights_.find(node.name); found != weights_.end())
        graph_.initializers.push_back({node.name, found->second->read()});
    } else if (node.type == "Placeholder") {
      graph_.inputs.push_back({node.name, read_data_type(read_attribute(attributes.at("dtype")).as_string()),
                               read_tensor_shape(value_of(value_of(attributes, "shape"), "shape"))});
    } else if (const auto rule = graph_rules().find(node.type); rule == graph_rules().end()) {
      unsupported_.emplace(node.type, node.name);
    } else {
      node.rule = &rule->second;
      if (attributes.is_object()) {
        for (const auto& [key, tagged] : attributes.as_object()) {
          if (node.rule->knows(key)) node.attributes.set(key, read_attribute(tagged));
        }
      }
      if (const Config* inputs = saved.find("input")) {
        for (const Config& input : inputs->as_list()) {
          // One that starts with ^ only orders the nodes.
          if (!input.as_string().starts_with('^')) node.inputs.push_back(value_name(input.as_string()));
        }
      }
      graph_.nodes.push_back(std::move(node));
    }
  }

  void choose_inputs(const Config& listed) {
    if (!listed.is_object() || listed.as_object().empty()) return;
    std::vector<Port> inputs;
    for (const auto& [key, info] : listed.as_object()) {
      const std::string name = value_name(info.at("name").as_string());
      const auto found = std::ranges::find(graph_.inputs, name, &Port::name);
      // Some converters also list the variables that they made constants.
      if (found == graph_.inputs.end()) continue;
      Port& input = inputs.emplace_back(*found);
      if (!input.shape) input.shape = read_tensor_shape(value_of(info, "tensorShape"));
    }
    if (!inputs.empty()) graph_.inputs = std::move(inputs);
  }

  // Without a signature, they are the nodes that nothing reads.
  void choose_outputs(const Config& listed) {
    if (listed.is_object()) {
      for (const auto& [key, info] : listed.as_object())
        graph_.outputs.push_back({value_name(info.at("name").as_string())});
    }
    if (!graph_.outputs.empty()) return;
    for (const OpNode& node : graph_.nodes) {
      if (!outputs_read_.contains(node.name)) graph_.outputs.push_back({node.name});
    }
    if (graph_.outputs.empty()) throw FileError("the graph has no outputs");
  }

  op_graph::OpGraph graph_{.name = "graph_model"};
  std::map<std::string, const StoredWeight*> weights_;
  std::map<std::string, std::size_t> outputs_read_;  // For each node, how many of its outputs are needed.
  std::map<std::string, std::string> unsupported_;   // Each op, and the first node that has it.
};

}  // namespace

Model read_graph_model(const Artifacts& artifacts) {
  return op_graph::make_imported_model({.graph = GraphReader(artifacts).take(), .format = "TensorFlow.js"});
}

std::vector<std::string> readable_graph_ops() {
  std::vector<std::string> names{"Const", "Placeholder"};
  for (const auto& [type, rule] : graph_rules()) names.emplace_back(type);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace tinyml::detail::tfjs
