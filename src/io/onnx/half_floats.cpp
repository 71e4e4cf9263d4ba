#include "io/onnx/half_floats.hpp"

#include "io/onnx/rules/rules.hpp"
#include "io/onnx/schema.hpp"

namespace tinyml::detail::onnx {
namespace {

/// The 16-bit type that a node casts to, or 0.
std::int64_t half_cast_type(const OpNode& node) {
  const Config* to = node.type == "Cast" && node.outputs.size() == 1 ? node.attributes.find("to") : nullptr;
  return to != nullptr && to->is_number() && is_half_type(to->as_integer()) ? to->as_integer() : 0;
}

OpNode cast_node(const std::string& from, const std::string& to, std::int64_t type) {
  return added_node("Cast", {from}, to, Config::object({{"to", type}}));
}

/// Finds the type of each value from that of its node's inputs, and turns a CastLike to 16 bits into a Cast.
void follow_half_types(OpGraph& graph, HalfTypes& types) {
  static const std::set<std::string_view> give_other_types{
      "ArgMax",  "ArgMin",         "Cast",  "Equal",       "Greater",     "GreaterOrEqual",
      "IsInf",   "IsNaN",          "Less",  "LessOrEqual", "Multinomial", "NonMaxSuppression",
      "NonZero", "SequenceLength", "Shape", "Size"};
  for (OpNode& node : graph.nodes) {
    for (const auto& [name, inner] : node.graphs) follow_half_types(*inner, types);
    const std::size_t model = node.type == "Where" || node.type == "CastLike" ? 1 : 0;
    if (node.outputs.empty() || model >= node.inputs.size()) continue;
    const auto found = types.find(node.inputs[model]);
    if (found != types.end() && node.type == "CastLike")
      node = cast_node(node.inputs[0], node.outputs[0], found->second);
    if (half_cast_type(node) != 0) {
      types[node.outputs[0]] = half_cast_type(node);
    } else if (found != types.end() && !give_other_types.contains(node.type)) {
      types[node.outputs[0]] = found->second;
    }
  }
}

using Renamed = std::map<std::string, std::string>;

void rename_value(std::string& name, const Renamed& renamed) {
  if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
}

/// Lets each node read the float32 form of a value. A Cast takes one of `narrow`, which have 16 bits, as it is.
void read_widened(OpGraph& graph, Renamed& widened, std::set<std::string>& narrow, bool outermost) {
  Names made;
  for (const OpNode& node : graph.nodes) {
    if (half_cast_type(node) != 0) made.push_back(node.outputs[0]);
  }
  for (const op_graph::Port& input : graph.inputs) {
    if (input.narrow_type != 0) made.push_back(input.name);
  }
  std::set<std::string> defined;
  for (const OpNode& node : graph.nodes) defined.insert(node.outputs.begin(), node.outputs.end());
  for (const std::string& name : made) {
    narrow.insert(name);
    widened[name] = name + "/float32";
    // A file that we wrote has the Cast already.
    if (!defined.contains(widened[name]))
      graph.nodes.push_back(cast_node(name, widened[name], type_of_dtype(DType::float32)));
  }
  for (OpNode& node : graph.nodes) {
    for (std::string& input : node.inputs) {
      if (node.type != "Cast" || !narrow.contains(input)) rename_value(input, widened);
    }
    for (const auto& [name, inner] : node.graphs) read_widened(*inner, widened, narrow, false);
  }
  if (outermost) return;
  for (op_graph::Port& output : graph.outputs) rename_value(output.name, widened);
  for (const std::string& name : made) widened.erase(name);  // Another branch may have the same names.
}

}  // namespace

void widen_half_floats(OpGraph& graph, HalfTypes declared) {
  follow_half_types(graph, declared);
  if (declared.empty()) return;
  std::set<std::string> narrow;
  for (op_graph::Port& input : graph.inputs) {
    if (declared.contains(input.name)) input.narrow_type = declared.at(*narrow.insert(input.name).first);
  }
  for (const OpNode& node : graph.nodes) {
    if (half_cast_type(node) != 0) narrow.insert(node.outputs[0]);
  }
  // An output that is computed in float32 leaves its name to a Cast.
  Renamed unrounded;
  for (op_graph::Port& output : graph.outputs) {
    if (!declared.contains(output.name) || output.dtype.value_or(DType::float32) != DType::float32) continue;
    output.narrow_type = declared.at(output.name);
    if (!narrow.contains(output.name)) unrounded[output.name] = output.name + "/unrounded";
  }
  for (OpNode& node : graph.nodes) {
    for (std::string& output : node.outputs) rename_value(output, unrounded);
  }
  for (op_graph::Initializer& initializer : graph.initializers) rename_value(initializer.name, unrounded);
  Renamed widened = unrounded;
  read_widened(graph, widened, narrow, true);
  for (const auto& [output, source] : unrounded) graph.nodes.push_back(cast_node(source, output, declared.at(output)));
  op_graph::link(graph);
}

}  // namespace tinyml::detail::onnx
