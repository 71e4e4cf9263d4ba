#include "io/onnx/export/export.hpp"

#include <algorithm>

#include "io/export/other_sizes.hpp"
#include "io/onnx/export/writer.hpp"
#include "io/onnx/rules/rules.hpp"
#include "io/onnx/schema.hpp"

namespace tinyml::detail::onnx {
namespace {

op_graph::Port exported_port(const std::string& name, const TracedValue& value,
                             std::vector<std::pair<Size, std::string>>& size_names) {
  op_graph::Port port{name, value.dtype, value.shape()};
  for (int axis = 0; axis < value.rank(); ++axis) {
    auto known = std::ranges::find(size_names, value.size(axis), &std::pair<Size, std::string>::first);
    if (known == size_names.end()) {
      const bool is_batch = axis == 0 && size_names.empty();
      known = size_names.insert(known, {value.size(axis), is_batch ? "batch" : fmt::format("{}_size_{}", name, axis)});
    }
    port.size_names.push_back(known->second);
  }
  return port;
}

op_graph::OpGraph written_graph(TracedGraph& traced, const std::string& name) {
  ExportedFile file;
  op_graph::OpGraph graph{.name = name};
  std::vector<std::pair<Size, std::string>> size_names;
  Writer writer(traced, file, graph.nodes);
  for (const ValueId input : traced.inputs) {
    graph.inputs.push_back(exported_port(file.unique(traced.values[input].name), traced.values[input], size_names));
    writer.set(input, graph.inputs.back().name);
  }
  // A size that was an input's in both traces need not always be, and runtimes plan their memory by these names.
  std::erase_if(size_names, [](const auto& each) { return each.second != "batch"; });
  for (std::size_t i = 0; i < traced.outputs.size(); ++i) {
    std::vector known = size_names;
    graph.outputs.push_back(
        exported_port(file.unique(traced.output_names[i]), traced.values[traced.outputs[i]], known));
  }
  writer.write_nodes();
  for (std::size_t i = 0; i < traced.outputs.size(); ++i) {
    const std::string result = writer.name(traced.outputs[i]);
    graph.nodes.push_back(
        {file.unique(graph.outputs[i].name + "/Identity"), "Identity", {result}, {graph.outputs[i].name}});
  }
  if (!file.problems.empty()) {
    std::string list;
    for (const auto& [problem, places] : file.problems) {
      list += fmt::format("\n  {}, in '{}'{}", problem, places.front(),
                          places.size() > 1 ? fmt::format(" and {} more", places.size() - 1) : "");
    }
    throw ValueError("it needs{}", list);
  }
  graph.initializers = std::move(file.initializers);
  return graph;
}

op_graph::OpGraph with_rules(op_graph::OpGraph graph) {
  for (op_graph::OpNode& node : graph.nodes) {
    node.version = written_opset;
    node.rule = find_rule(node.type);
    if (node.rule == nullptr) throw ValueError("the op {}, which tinyml cannot read", node.type);
    for (auto& [name, inner] : node.graphs) inner = std::make_shared<op_graph::OpGraph>(with_rules(*inner));
  }
  return graph;
}

Model read_back(const op_graph::OpGraph& written) {
  op_graph::OpGraph graph = with_rules(written);
  op_graph::link(graph);
  return op_graph::make_imported_model(
      {.graph = std::move(graph), .format = std::string(format_name), .fuse = fuse_patterns});
}

}  // namespace

op_graph::ImportedGraph export_model(const Model& model) {
  op_graph::OpGraph graph;
  exporting::write_for_all_sizes(
      model, [&](TracedGraph& traced) { graph = written_graph(traced, model.name()); },
      [&] { return read_back(graph); });
  return {std::move(graph), std::string(format_name),
          Config::object({{"ir_version", 8}, {"opset", written_opset}, {"metadata", Config::object()}})};
}

std::vector<std::string_view> exported_ops() {
  std::vector<std::string_view> names;
  for (const auto& [name, translation] : translations()) {
    if (!name.starts_with("Onnx")) names.push_back(name);  // Those are steps of other translations.
  }
  return names;
}

}  // namespace tinyml::detail::onnx
