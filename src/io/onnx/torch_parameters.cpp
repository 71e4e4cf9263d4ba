#include "io/onnx/torch_parameters.hpp"

#include <algorithm>
#include <bit>

#include "io/onnx/rules/rules.hpp"
#include "io/op_graph/trainable.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

using op_graph::Initializer, op_graph::is_of_type, op_graph::is_uniform, op_graph::Reading, op_graph::Wiring;

bool is_numeral(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Whether it is a key of the module's state_dict. What an exporter has folded is "onnx::MatMul_7", "val_7" or "7".
bool is_state_key(std::string_view name) {
  return !name.starts_with("onnx::") && !name.starts_with('/') && !is_numeral(name) &&
         !(name.starts_with("val_") && is_numeral(name.substr(4, 1)));
}

std::map<std::string, Tensor> floating_initializers(const OpGraph& graph) {
  std::map<std::string, Tensor> values;
  for (const Initializer& each : graph.initializers) {
    if (is_floating(each.value.dtype())) values.emplace(each.name, each.value);
  }
  return values;
}

/// The TorchScript exporter gives the other names of a tensor by Identity nodes. A key of the state_dict is always a
/// tensor of its own. A folded name may as well stand for the next use of one parameter.
class MergedTensors {
 public:
  explicit MergedTensors(OpGraph& graph) : graph_(graph), wiring_(graph), values_(floating_initializers(graph)) {
    for (const OpNode& node : graph.nodes) {
      if (is_alias(node) && is_state_key(node.outputs[0]) && !is_uniform(values_.at(node.inputs[0])))
        has_copies_ = true;
    }
  }

  void part() {
    std::map<std::pair<std::string, std::string>, std::string> by_module;  // By the merged tensor and the module.
    for (const auto& [name, value] : values_) by_module.emplace(std::pair(name, module_reading(name)), name);
    std::set<std::string> parted;
    // They are listed in the reverse of the order of their use.
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (!is_alias(*node)) continue;
      const std::string merged = node->inputs[0];
      const std::string& name = node->outputs[0];
      if (!is_state_key(name)) {
        // The second call of the module "mix" is "mix_1".
        const std::string module = module_reading(name);
        const std::size_t mark = module.rfind('_');
        const bool is_numbered = mark != std::string::npos && is_numeral(module.substr(mark + 1));
        if (const auto first = by_module.find({merged, module.substr(0, mark)});
            is_numbered && first != by_module.end()) {
          node->inputs[0] = first->second;
          continue;
        }
        // Tensors are equal by chance only if they are filled with one number, or are copies.
        if (!has_copies_ && !is_uniform(values_.at(merged))) continue;
        by_module.emplace(std::pair(merged, module), name);
      }
      graph_.initializers.push_back({name, values_.at(merged)});
      parted.insert(name);
    }
    std::erase_if(graph_.nodes,
                  [&](const OpNode& node) { return !node.outputs.empty() && parted.contains(node.outputs[0]); });
  }

 private:
  [[nodiscard]] bool is_alias(const OpNode& node) const {
    return node.type == "Identity" && node.name.starts_with("Identity_") && node.inputs.size() == 1 &&
           node.outputs.size() == 1 && values_.contains(node.inputs[0]);
  }

  /// The path of the module that reads a value first.
  [[nodiscard]] std::string module_reading(const std::string& value) const {
    for (const Reading& reading : wiring_.readings(value)) {
      if (!is_alias(*reading.node)) return reading.node->name.substr(0, reading.node->name.rfind('/'));
    }
    return {};
  }

  OpGraph& graph_;
  Wiring wiring_;
  std::map<std::string, Tensor> values_;
  bool has_copies_ = false;  ///< Some modules are deep copies of others, as the layers of a new TransformerEncoder are.
};

/// The dynamo exporter leaves no trace of a merge but in its metadata. Without that, each use of a new scale or bias
/// is taken for a parameter of its own.
void part_uniform_tensors(OpGraph& graph) {
  const Wiring wiring(graph);
  for (const auto& [name, value] : floating_initializers(graph)) {
    const std::vector<Reading>& readings = wiring.readings(name);
    if (value.size() < 2 || readings.size() < 2 || !is_uniform(value)) continue;
    for (std::size_t i = 1; i < readings.size(); ++i) {
      graph.initializers.push_back({fmt::format("{}#{}", name, i), value});
      readings[i].node->inputs[readings[i].input] = graph.initializers.back().name;
    }
  }
}

/// A normalization without parameters gets ones and zeros, a frozen one becomes a product and a sum after its layer,
/// and a spectral one keeps two vectors.
void fix_normalization_buffers(OpGraph& graph) {
  const Wiring wiring(graph);
  const std::map<std::string, Tensor> values = floating_initializers(graph);
  const auto is_folded = [&](const std::string& name) { return values.contains(name) && !is_state_key(name); };
  std::set<std::string> fixed;
  for (const auto& [name, value] : values) {
    const bool is_singular_vector =
        name.ends_with("._u") || name.ends_with("._v") || name.ends_with("weight_u") || name.ends_with("weight_v");
    if (is_singular_vector && value.rank() == 1) fixed.insert(name);
    if (!is_folded(name)) continue;
    for (const Reading& reading : wiring.readings(name)) {
      if (is_of_type(reading.node, "BatchNormalization InstanceNormalization LayerNormalization") && is_uniform(value))
        fixed.insert(name);
      if (reading.node->type != "Mul" || !is_of_type(wiring.beside(reading), "Conv Gemm")) continue;
      for (const Reading& next : wiring.readings(reading.node->outputs.at(0))) {
        if (next.node->type == "Add" && next.node->inputs.size() == 2 && is_folded(next.node->inputs[1 - next.input]))
          fixed.insert({name, next.node->inputs[1 - next.input]});
      }
    }
  }
  for (Initializer& each : graph.initializers) {
    if (fixed.contains(each.name)) each.trainable = false;
  }
}

/// A folded matrix that is the transpose of one other is that parameter, as where a head shares an embedding's table.
void tie_transposes(OpGraph& graph) {
  const auto is_matrix = [](const Initializer& each) {
    return each.trainable.value_or(false) && each.value.rank() == 2 && each.value.size() > 1;
  };
  using Key = std::tuple<std::int64_t, std::int64_t, std::array<std::uint64_t, 4>>;  // The sizes and the corners.
  const auto key_of = [](const Tensor& x) {
    const auto bits = [&](std::int64_t row, std::int64_t column) {
      return std::bit_cast<std::uint64_t>(x[row][column].item<double>());
    };
    return Key(x.dim(0), x.dim(1), {bits(0, 0), bits(0, -1), bits(-1, 0), bits(-1, -1)});
  };
  std::map<Key, std::vector<const Initializer*>> matrices;
  for (const Initializer& each : graph.initializers) {
    if (is_matrix(each)) matrices[key_of(each.value)].push_back(&each);
  }
  std::set<std::string> tied;
  for (const Initializer& each : graph.initializers) {
    if (!is_matrix(each) || is_state_key(each.name)) continue;
    const auto found = matrices.find(key_of(transpose(each.value)));
    if (found == matrices.end() || found->second.size() != 1) continue;
    const Initializer& other = *found->second.front();
    if (&other == &each || tied.contains(other.name) || is_uniform(each.value) ||
        any(transpose(other.value) != each.value).item<bool>())
      continue;
    graph.nodes.push_back(added_node("Transpose", {other.name}, each.name));
    tied.insert(each.name);
  }
  std::erase_if(graph.initializers, [&](const Initializer& each) { return tied.contains(each.name); });
}

/// An embedding's one row of zeros is its `padding_idx`, which gets no gradient.
void find_padding_rows(OpGraph& graph) {
  const Wiring wiring(graph);
  const auto is_lookup = [](const Reading& each) { return each.node->type == "Gather" && each.input == 0; };
  for (Initializer& each : graph.initializers) {
    if (!each.trainable.value_or(false) || each.value.rank() != 2 || each.value.dim(0) < 2 ||
        wiring.readings(each.name).empty() || !std::ranges::all_of(wiring.readings(each.name), is_lookup))
      continue;
    const Tensor is_zero = !any(each.value, 1);
    if (sum(is_zero).item<std::int64_t>() == 1) each.padding_row = argmax(is_zero, 0).item<std::int64_t>();
  }
}

}  // namespace

void restore_torch_parameters(OpGraph& graph, const Message& message) {
  const bool by_dynamo =
      std::ranges::any_of(graph.nodes, [](const OpNode& node) { return node.name.starts_with("node_"); });
  if (!follow_dynamo_metadata(graph, message)) {
    if (by_dynamo) {
      part_uniform_tensors(graph);
    } else {
      MergedTensors(graph).part();
    }
    fix_normalization_buffers(graph);
  }
  op_graph::link(graph);
  // The dynamo exporter names a folded number after its op, which cannot be told from the name of an attribute.
  op_graph::infer_trainable(graph, by_dynamo ? nullptr : is_state_key);
  tie_transposes(graph);
  op_graph::link(graph);
  find_padding_rows(graph);
}

}  // namespace tinyml::detail::onnx
