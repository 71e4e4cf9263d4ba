// Writes an op that Keras lacks as the op layers of its decomposition.
#include <algorithm>
#include <map>

#include "io/export/substitution.hpp"
#include "io/keras/describe.hpp"
#include "io/keras/ops/op_arguments.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/recognize.hpp"

namespace tinyml::detail::keras {
namespace {

using exporting::TracedGraph, exporting::TracedNode, exporting::TracedValue;

/// Its stand-ins for the open sizes are far apart, so that the two traces show whatever depends on those.
TracedValue traced_value(const TensorSpec& spec, const Tensor& constant = {}) {
  TracedValue value{.dtype = spec.dtype, .first = spec.shape, .second = spec.shape, .constant = constant};
  std::ranges::replace(value.first, open_dim, 2);
  std::ranges::replace(value.second, open_dim, 1024);
  return value;
}

class DecompositionWriter {
 public:
  DecompositionWriter(const Topology::Node& node, const std::vector<Config>& operands, const TensorSpecs& specs,
                      const Dialect& dialect)
      : name_(node.name), dialect_(dialect) {
    for (std::size_t i = 0; i < specs.size(); ++i) {
      graph_.inputs.push_back(i);
      graph_.values.push_back(traced_value(specs[i], node.inputs[i].constant));
      written_[i] = operands[i];
    }
    graph_.outputs = {graph_.values.size()};
    graph_.values.push_back(traced_value(node.outputs.front()));
    graph_.nodes = {{name_, node.op, node.op, graph_.inputs, graph_.outputs}};
  }

  /// No entries if the op has no decomposition.
  std::vector<Config> write() {
    if (!exporting::decompose_node(graph_, 0)) return {};
    for (std::size_t at = 0; at < graph_.nodes.size();) {
      try {
        const bool is_last = graph_.nodes[at].outputs == graph_.outputs;
        write_part(graph_.nodes[at], is_last ? name_ : fmt::format("{}_step_{}", name_, at));
        ++at;
      } catch (const ValueError& error) {
        if (exporting::decompose_node(graph_, at)) continue;
        throw ValueError("it needs the op {}: {}", graph_.nodes[at].op->name(), error.message());
      }
    }
    // Other layers find the result by the op's name. If no part has that, a cast to the same dtype takes it.
    if (entries_.empty() || entries_.back().at("name") != name_) {
      const TracedValue& result = graph_.values[graph_.outputs.front()];
      if (result.constant.defined()) throw ValueError("Keras has no op layer that gives a constant");
      const auto cast = OpAdapter<Elementwise>({Elementwise::Function::cast, result.dtype}).clone();
      write_part({name_, cast, cast, graph_.outputs, graph_.outputs}, name_);
    }
    return std::move(entries_);
  }

 private:
  [[nodiscard]] TensorSpec spec_of(ValueId id) const { return {graph_.values[id].dtype, graph_.values[id].shape()}; }

  [[nodiscard]] Config operand(ValueId id) const {
    if (const auto found = written_.find(id); found != written_.end()) return found->second;
    if (!graph_.values[id].is_fixed_constant()) throw ValueError("a constant of it depends on an open size");
    return numbers_of(graph_.values[id].constant);
  }

  void write_part(const TracedNode& part, const std::string& name) {
    Topology::Node node{.op = part.op, .name = name};
    for (const ValueId id : part.outputs) node.outputs.push_back(spec_of(id));
    if (exporting::builtin_name(*part.op) == "Reshape") {
      node.op = reshape_op(node.outputs.front().shape);
    } else if (part.op->attributes() != part.second_op->attributes()) {
      throw ValueError("its options depend on an open size");
    }
    const std::vector<Config> operands = transformed(part.inputs, [&](ValueId id) { return operand(id); });
    const TensorSpecs specs = transformed(part.inputs, [&](ValueId id) { return spec_of(id); });
    for (Config& entry : describe_known_op(node, operands, specs, dialect_)) entries_.push_back(std::move(entry));
    for (std::size_t i = 0; i < part.outputs.size(); ++i)
      written_[part.outputs[i]] = reference_with_spec({name, 0, static_cast<std::int64_t>(i)}, node.outputs[i]);
  }

  std::string name_;
  Dialect dialect_;
  TracedGraph graph_;
  std::map<ValueId, Config> written_;
  std::vector<Config> entries_;
};

}  // namespace

std::vector<Config> describe_op(const Topology::Node& node, const std::vector<Config>& operands,
                                const TensorSpecs& specs, const Dialect& dialect) try {
  return describe_known_op(node, operands, specs, dialect);
} catch (const ValueError&) {
  if (node.outputs.size() != 1) throw;  // They would all have to come from one op layer.
  std::vector<Config> entries = DecompositionWriter(node, operands, specs, dialect).write();
  if (entries.empty()) throw;
  return entries;
}

}  // namespace tinyml::detail::keras
