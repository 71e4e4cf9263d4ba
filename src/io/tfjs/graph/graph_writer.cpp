// Writes a model's traced inference graph as a graph model.
#include "io/export/other_sizes.hpp"
#include "io/keras/saved_form.hpp"
#include "io/tfjs/graph/graph_builder.hpp"
#include "io/tfjs/graph/graph_def.hpp"
#include "io/tfjs/graph/graph_model.hpp"

namespace tinyml::detail::tfjs {
namespace {

void add_to_signature(Config& ports, const Wire& node, const TracedValue& value) {
  ports.set(node, Config::object({{"name", node + ":0"},
                                  {"dtype", write_data_type(value.dtype)},
                                  {"tensorShape", write_tensor_shape(value.shape())}}));
}

// How many nodes and outputs read each value.
std::vector<int> count_readers(const TracedGraph& graph) {
  std::vector<int> readers(graph.values.size());
  for (const ValueId output : graph.outputs) ++readers[output];
  for (const TracedNode& node : graph.nodes) {
    for (const ValueId input : node.inputs) ++readers[input];
  }
  return readers;
}

void write_graph_nodes(GraphBuilder& builder, TracedGraph& graph, keras::Problems& problems) {
  std::vector<int> readers = count_readers(graph);
  std::set<std::string> told;
  for (std::size_t at = 0; at < graph.nodes.size();) {
    const TracedNode& node = graph.nodes[at];
    builder.set_scope(node.name);
    std::size_t count = 0;
    try {
      count = write_network_op(builder, graph, at, readers);
      if (count == 0) write_plain_op(builder, graph, node);
    } catch (const ValueError& error) {
      if (substitute_node(graph, at)) {
        readers = count_readers(graph);
        continue;
      }
      // An unrolled or repeated layer has the same op many times.
      const std::string reason = fmt::format("({}): {}", node.op->name(), error.message());
      if (told.insert(node.name.substr(0, node.name.find('/')) + reason).second)
        problems.add(fmt::format("node '{}' {}", node.name, reason));
    }
    at += std::max<std::size_t>(count, 1);
  }
}

struct WrittenGraph {
  Config json{};
  NamedTensors weights{};
};

// Throws ValueError, listing all that TensorFlow.js lacks.
WrittenGraph written_graph(TracedGraph& graph) {
  GraphBuilder builder(graph);
  keras::Problems problems;
  Config inputs = Config::object();
  Config outputs = Config::object();
  for (const ValueId input : graph.inputs) {
    builder.bind(input, builder.placeholder(graph.values[input]));
    add_to_signature(inputs, builder.wire(input), graph.values[input]);
  }
  write_graph_nodes(builder, graph, problems);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    builder.set_scope(graph.output_names.at(i));
    add_to_signature(outputs, builder.add("Identity", {builder.wire(graph.outputs[i])}),
                     graph.values[graph.outputs[i]]);
  }
  if (!problems.empty()) throw ValueError("these nodes cannot be written:{}", problems.list());
  constexpr int graph_def_version = 1087;  // TensorFlow.js needs one, but only reports it.
  const Config topology = Config::object({{"node", std::move(builder.nodes)},
                                          {"library", Config::object()},
                                          {"versions", Config::object({{"producer", graph_def_version}})}});
  const Config signature = Config::object({{"inputs", inputs}, {"outputs", outputs}});
  return {Config::object({{"format", "graph-model"}, {"signature", signature}, {"modelTopology", topology}}),
          std::move(builder.weights)};
}

Model read_back_graph(const WrittenGraph& written) {
  Artifacts artifacts{.json = written.json};
  for (const auto& weight : written.weights)
    artifacts.weights.push_back({weight.first, weight.second.shape(), [&weight] { return weight.second; }});
  return read_graph_model(artifacts);
}

}  // namespace

PendingWrite prepare_graph_model(const Model& model, const std::filesystem::path& path) {
  WrittenGraph written;
  try {
    exporting::write_for_all_sizes(
        model, [&](TracedGraph& graph) { written = written_graph(graph); }, [&] { return read_back_graph(written); });
  } catch (const ValueError& error) {
    throw ValueError("{}: a TensorFlow.js graph model cannot hold this model: {}\n{}", path.string(), error.message(),
                     model.has_topology()
                         ? "A layers model can hold recurrent layers, an .onnx file loops, and a .keras file any layer."
                         : "A layers model cannot either, since it is no graph of layers. An .onnx file can hold loops "
                           "and recurrent ops.");
  }
  keep_user_metadata(model, written.json);
  return [path, written = std::move(written)]() mutable {
    write_artifacts(path, std::move(written.json), written.weights);
  };
}

}  // namespace tinyml::detail::tfjs
