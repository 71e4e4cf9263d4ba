// What the metadata of PyTorch's dynamo exporter says about parameters: the graph lists the module's parameters and
// buffers, each node quotes the call that it came from, and each folded tensor names its sources.
#include <algorithm>
#include <ranges>

#include "io/onnx/rules/rules.hpp"
#include "io/onnx/schema.hpp"
#include "io/onnx/tensors.hpp"
#include "io/onnx/torch_parameters.hpp"
#include "io/op_graph/trainable.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// The parts of a text between separators.
std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const auto piece : std::views::split(text, separator)) pieces.emplace_back(piece.begin(), piece.end());
  return pieces;
}

/// The result and the arguments of "%y : ... = call_function[...](args = (%x, %p_weight), ...)".
Names names_in_call(std::string_view call) {
  Names names;
  for (const std::string_view piece : pieces_of(call, '%') | std::views::drop(1))
    names.emplace_back(piece.substr(0, piece.find_first_of(" ,)]}")));
  return names;
}

std::string without_digits(std::string name) {
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  return name;
}

class DynamoParameters {
 public:
  DynamoParameters(OpGraph& graph, const Message& message, std::string_view signature) : graph_(graph) {
    // A line is "p_top_weight: PARAMETER target='top.weight'".
    for (const std::string_view line : pieces_of(signature, '\n')) {
      const std::vector<std::string_view> quoted = pieces_of(line, '\'');
      if (quoted.size() < 3) continue;
      keys_.emplace(line.substr(0, line.find(':')), quoted[1]);
      is_parameter_.emplace(quoted[1], line.find(": PARAMETER ") != std::string_view::npos);
      unused_.emplace(without_digits(std::string(quoted[1])), quoted[1]);
    }
    for (const op_graph::Initializer& each : graph.initializers) {
      if (!is_floating(each.value.dtype())) continue;
      values_.emplace(each.name, each.value);
      if (is_parameter_.contains(each.name)) sources_[each.name].insert(each.name);
    }
    for (const Message& info : message.messages(GraphField::value_info)) {
      const std::string_view list =
          metadata_entry(info, ValueInfoField::metadata, "pkg.onnxscript.optimizer.folded_from");
      for (const std::string_view source : pieces_of(list, '\'')) {
        if (is_parameter_.contains(std::string(source))) sources_[info.text(ValueInfoField::name)].emplace(source);
      }
    }
    for (const Message& node : message.messages(GraphField::node)) {
      const Names names = names_in_call(metadata_entry(node, NodeField::metadata, "pkg.torch.onnx.fx_node"));
      const Names outputs = node.texts(NodeField::output);
      computed_.insert(outputs.begin(), outputs.end());
      if (names.empty() || outputs.empty()) continue;
      computed_.insert(names.front());
      calls_.emplace(outputs.front(), names);
    }
  }

  void restore() {
    for (op_graph::Initializer& each : graph_.initializers) {
      if (sources_.contains(each.name)) each.trainable = comes_from_parameter(each.name);
    }
    std::map<Names, std::vector<op_graph::Reading>> by_call;
    std::vector<OpNode*> rewritten;
    for (OpNode& node : graph_.nodes) {
      const auto call = node.outputs.empty() ? calls_.end() : calls_.find(node.outputs.front());
      if (call == calls_.end() && op_graph::is_of_type(&node, "Conv ConvTranspose Gemm")) rewritten.push_back(&node);
      for (std::size_t i = 0; call != calls_.end() && i < node.inputs.size(); ++i) {
        if (values_.contains(node.inputs[i])) by_call[call->second].push_back({&node, i});
      }
    }
    for (const auto& [call, readings] : by_call) match(call, readings);
    drop_used_keys();
    for (OpNode* node : rewritten) restore_rewritten(*node);
    for (op_graph::Initializer& each : graph_.initializers) {
      if (!each.trainable && values_.contains(each.name)) each.trainable = folded_biases_.contains(each.name);
    }
    undo_expansions();
  }

 private:
  [[nodiscard]] bool comes_from(const std::string& name, const std::string& key) const {
    return sources_.contains(name) && sources_.at(name).contains(key);
  }
  [[nodiscard]] bool comes_from_parameter(const std::string& name) const {
    return sources_.contains(name) &&
           std::ranges::any_of(sources_.at(name), [&](const std::string& key) { return is_parameter_.at(key); });
  }

  /// Lets a node read a copy of its initializer. All who ask for the same `owner` share theirs.
  void read_copy(const op_graph::Reading& reading, const std::string& owner, bool trainable) {
    std::string& input = reading.node->inputs[reading.input];
    const bool is_unfolded = is_parameter_.contains(input) && is_parameter_.contains(owner) && !values_.contains(owner);
    const std::string name = is_unfolded ? owner : fmt::format("{}#{}", input, owner);
    if (copies_.insert(name).second) graph_.initializers.push_back({name, values_.at(input), trainable});
    input = name;
  }

  /// Pairs the initializers that the nodes of one call read with its arguments: by name, and the rest by their order.
  void match(const Names& call, std::vector<op_graph::Reading> readings) {
    const auto input_of = [](const op_graph::Reading& each) -> const std::string& {
      return each.node->inputs[each.input];
    };
    Names merged_away;
    std::string folded_away;
    for (const std::string& argument : call | std::views::drop(1)) {
      const auto key = keys_.find(argument);
      const auto own = std::ranges::find_if(readings, [&](const op_graph::Reading& each) {
        return key == keys_.end() ? input_of(each) == argument : comes_from(input_of(each), key->second);
      });
      if (own != readings.end()) {
        readings.erase(own);
      } else if (key != keys_.end()) {
        merged_away.push_back(key->second);
      } else if (!computed_.contains(argument)) {
        folded_away = argument;
      }
    }
    // The constants that a call adds come first, or are single numbers.
    if (readings.size() > merged_away.size()) {
      std::erase_if(readings, [&](const op_graph::Reading& each) {
        return values_.at(input_of(each)).rank() == 0 && !sources_.contains(input_of(each));
      });
    }
    const std::size_t added = readings.size() - std::min(readings.size(), merged_away.size());
    for (std::size_t i = 0; i < readings.size(); ++i) {
      const std::string& name = input_of(readings[i]);
      if (i >= added) {
        read_copy(readings[i], merged_away[i - added], is_parameter_.at(merged_away[i - added]));
      } else if (comes_from_parameter(name) && op_graph::is_uniform(values_.at(name))) {
        const bool is_parameter = !folded_away.empty() && !is_parameter_.contains(name);
        read_copy(readings[i], is_parameter ? folded_away : "constant", is_parameter);
      }
    }
  }

  void drop_used_keys() {
    std::set<std::string> used;
    for (const auto& [output, call] : calls_) {
      for (const std::string& argument : call) {
        if (keys_.contains(argument)) used.insert(keys_.at(argument));
      }
    }
    for (const auto& [name, keys] : sources_) used.insert(keys.begin(), keys.end());
    std::erase_if(unused_, [&](const auto& entry) { return used.contains(entry.second); });
  }

  /// The first key that nothing accounts for, and that differs from this one only in its numbers. It then counts as
  /// used.
  std::string take_unused(const std::string& like) {
    const auto found = unused_.lower_bound(without_digits(like));
    return found != unused_.end() && found->first == without_digits(like) ? unused_.extract(found).mapped() : "";
  }

  /// The optimizer's own nodes quote no call. It makes them when it drops a bias of zeros, or folds a batch
  /// normalization.
  void restore_rewritten(OpNode& node) {
    if (node.inputs.size() < 2 || !is_parameter_.contains(node.inputs[1]) || !values_.contains(node.inputs[1])) return;
    const Tensor kernel = values_.at(node.inputs[1]);
    std::string key = node.inputs[1];
    if (!rewritten_kernels_.insert(key).second) {
      if (const std::string copy = take_unused(key); !copy.empty())
        read_copy({&node, 1}, key = copy, is_parameter_.at(copy));
    }
    if (node.inputs.size() > 2) {
      if (is_parameter_.at(key)) folded_biases_.insert(node.inputs[2]);
      return;
    }
    const std::string bias = key.substr(0, key.rfind("weight")) + "bias";
    if (!is_parameter_.contains(bias) || values_.contains(bias) || kernel.rank() < 2 || node.type == "ConvTranspose")
      return;
    const Config* transposed = node.attributes.find("transB");
    const bool outputs_first = node.type == "Conv" || (transposed != nullptr && *transposed == Config(1));
    if (copies_.insert(bias).second)
      graph_.initializers.push_back(
          {bias, zeros({kernel.dim(outputs_first ? 0 : 1)}, kernel.dtype()), is_parameter_.at(bias)});
    node.inputs.push_back(bias);
  }

  /// A parameter that is repeated for each sample, such as a class token, is folded with its repeats.
  void undo_expansions() {
    std::vector<op_graph::Initializer> shapes;
    for (op_graph::Initializer& each : graph_.initializers) {
      if (!each.trainable.value_or(false) || is_parameter_.contains(each.name) ||
          !(each.name.starts_with("expand") || each.name.starts_with("repeat")))
        continue;
      const Shape whole = each.value.shape();
      for (int axis = 0; axis + 1 < whole.rank(); ++axis) {
        const Tensor first = slice(each.value, axis, {0, 1});
        if (all(first == each.value).item<bool>()) each.value = first;
      }
      if (each.value.shape() == whole) continue;
      shapes.push_back({each.name + "#shape", tensor(Integers(whole.begin(), whole.end()))});
      graph_.nodes.push_back(added_node("Expand", {each.name + "#once", shapes.back().name}, each.name));
      each.name += "#once";
    }
    graph_.initializers.insert(graph_.initializers.end(), shapes.begin(), shapes.end());
  }

  OpGraph& graph_;
  std::map<std::string, std::string> keys_;               ///< The key in the state_dict of each argument that has one.
  std::map<std::string, bool> is_parameter_;              ///< For each key.
  std::multimap<std::string, std::string> unused_;        ///< Keys, by what they are without their numbers.
  std::map<std::string, Tensor> values_;                  ///< The file's floating initializers.
  std::map<std::string, std::set<std::string>> sources_;  ///< The keys that each of those is made of.
  std::map<std::string, Names> calls_;                    ///< By the first output of a node.
  std::set<std::string> computed_;                        ///< The results that were not folded.
  std::set<std::string> copies_;
  std::set<std::string> rewritten_kernels_;
  std::set<std::string> folded_biases_;
};

}  // namespace

bool follow_dynamo_metadata(OpGraph& graph, const Message& message) {
  const std::string_view signature =
      metadata_entry(message, GraphField::metadata, "pkg.torch.export.ExportedProgram.graph_signature");
  if (signature.empty()) return false;
  DynamoParameters(graph, message, signature).restore();
  return true;
}

}  // namespace tinyml::detail::onnx
