#include "io/safetensors/axis_links.hpp"

#include <algorithm>

#include "graph/control/control_ops.hpp"
#include "io/keras/saved_form.hpp"
#include "ops/nn/recurrent_ops.hpp"
#include "ops/products/convolution_op.hpp"
#include "ops/reduce/reduction_ops.hpp"

namespace tinyml::detail::torch {
namespace {

bool is_op_among(const GraphNode& node, std::string_view names) {
  return node.kind == GraphNode::Kind::op && node.op->is_builtin() && keras::is_among(node.op->name(), names);
}

bool only_reshapes(const GraphNode& node) { return is_op_among(node, "Reshape Flatten Unflatten ExpandDims Squeeze"); }

/// Adds the links of one op: those of its axis rules, and those that the rules have no word for.
class OpLinker {
 public:
  OpLinker(const Graph& graph, const GraphNode& node, std::vector<AxisLink>& links)
      : graph_(graph), node_(node), links_(links) {}

  void link() {
    if (only_reshapes(node_)) return add(Kind::reshaped, {input(0, 0), output(0)});
    if (const auto* convolution = node_.as<Convolution>()) return link_channels(*convolution);
    if (works_on_images(node_)) return add(Kind::same, {input(0, -1), output(-1)});
    if (const auto* recurrent = node_.as<Recurrent>()) return link_kernels(*recurrent);
    if (is_op_among(node_, "MergeLora")) return link_each_axis();
    link_rules();
    if (is_op_among(node_, "MatMul")) return add(Kind::same, {input(0, -1), input(1, -2)});
    if (is_op_among(node_, "LayerNorm RmsNorm"))
      return add(Kind::same, {input(0, -1), input(1, 0), input(2, 0), output(-1)});
    if (is_op_among(node_, "Softmax LogSoftmax Dropout")) {
      link_each_axis();
    } else if (is_op_among(node_, "Concat")) {
      link_parts();
    } else if (node_.as<ReduceOp>() == nullptr) {
      link_rest();
    }
  }

 private:
  using Kind = AxisLink::Kind;
  using End = AxisLink::End;

  [[nodiscard]] int rank(ValueId value) const { return graph_.specs[value].rank(); }
  [[nodiscard]] End end_at(ValueId value, int axis) const { return {value, axis < 0 ? axis + rank(value) : axis}; }
  [[nodiscard]] End input(std::size_t index, int axis) const { return end_at(node_.inputs[index], axis); }
  [[nodiscard]] End output(int axis) const { return end_at(node_.outputs[0], axis); }

  void add(Kind kind, const std::vector<End>& ends) {
    if (kind == Kind::same) linked_.insert(linked_.end(), ends.begin(), ends.end());
    if (ends.size() > 1) links_.push_back({kind, ends});
  }

  /// The axes of these values that keep no order so far.
  [[nodiscard]] std::vector<End> loose_axes(std::span<const ValueId> values) const {
    std::vector<End> loose;
    for (const ValueId value : values) {
      for (int axis = 0; axis < rank(value); ++axis) {
        const auto is_it = [&](const End& end) { return end.value == value && end.axis == axis; };
        if (std::ranges::none_of(linked_, is_it)) loose.push_back({value, axis});
      }
    }
    return loose;
  }

  void link_rules() {
    const SpecList specs = graph_.specs_of(node_.inputs);
    for (const AxisRule& rule : node_.op->axis_rules(specs)) {
      if (rule.kind != AxisRule::Kind::apart) continue;
      std::vector<End> ends;
      for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
        if (rule.input_axis(i) != AxisRule::none) ends.push_back(input(i, rule.input_axis(i)));
      }
      for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
        if (rule.output_axis(i) != AxisRule::none) ends.push_back({node_.outputs[i], rule.output_axis(i)});
      }
      add(Kind::same, ends);
    }
  }

  void link_each_axis() {
    for (int axis = 0; axis < rank(node_.inputs[0]); ++axis) add(Kind::same, {input(0, axis), output(axis)});
  }

  void link_channels(const Convolution& op) {
    if (op.depthwise) return add(Kind::same, {input(0, -1), input(1, -2), output(-1)});
    const bool transposed = op.result != Convolution::Result::output;
    add(op.groups == 1 ? Kind::same : Kind::resized, {input(0, -1), input(1, transposed ? -1 : -2)});
    add(op.groups == 1 ? Kind::same : Kind::resized, {output(-1), input(1, transposed ? -2 : -1)});
  }

  void link_kernels(const Recurrent& op) {
    for (std::size_t d = 0; d < op.directions; ++d) add(Kind::same, {input(0, -1), input(op.kernel_input(d), 0)});
    add(Kind::opaque, loose_axes(std::span(node_.inputs).subspan(1)));
  }

  void link_parts() {
    for (const End& whole : loose_axes(node_.outputs)) {
      std::vector<End> ends;
      for (const ValueId part : node_.inputs) ends.push_back({part, whole.axis});
      ends.push_back(whole);
      add(Kind::joined, ends);
    }
  }

  void link_rest() {
    std::vector<End> ends = loose_axes(node_.inputs);
    const std::vector<End> results = loose_axes(node_.outputs);
    const bool known = node_.op->is_builtin() && !is_control(node_);
    for (const End& from : ends) {
      if (known ? from.value != node_.inputs[0] : node_.as<Loop>() != nullptr) continue;
      for (const End& to : results) {
        if (to.axis == from.axis && rank(to.value) == rank(from.value))
          add(known ? Kind::resized : Kind::guessed, {from, to});
      }
    }
    ends.insert(ends.end(), results.begin(), results.end());
    add(Kind::opaque, ends);
  }

  const Graph& graph_;
  const GraphNode& node_;
  std::vector<AxisLink>& links_;
  std::vector<End> linked_;
};

}  // namespace

bool works_on_images(const GraphNode& node) {
  return node.as<Convolution>() != nullptr || is_op_among(node, "MaxPool AvgPool");
}

std::vector<AxisLink> axis_links_of(const Graph& graph) {
  std::vector<AxisLink> links;
  for (const GraphNode& node : graph.nodes) {
    if (node.kind == GraphNode::Kind::op) OpLinker(graph, node, links).link();
  }
  return links;
}

std::vector<GrownImage> grown_images(const Graph& graph) {
  std::vector<GrownImage> grown;
  std::vector<int> channel_axes(graph.specs.size(), 0);  // 0 for a value that is no image.
  const auto shows_order = [&](ValueId value) {
    const Shape& shape = graph.specs[value].shape;
    const int axis = channel_axes[value];
    return axis > 0 && shape[axis] > 1 && shape.with(axis, 1).slice(1).elements() > 1;
  };
  for (const GraphNode& node : graph.nodes) {
    if (works_on_images(node)) channel_axes[node.outputs[0]] = graph.specs[node.outputs[0]].rank() - 1;
    if (works_on_images(node) || only_reshapes(node) || is_op_among(node, "MatMul")) continue;
    for (const ValueId output : node.outputs) {
      const auto image = std::ranges::find_if(node.inputs, [&](ValueId input) {
        return channel_axes[input] > 0 && graph.specs[input].rank() == graph.specs[output].rank();
      });
      if (image == node.inputs.end()) continue;
      int axis = channel_axes[*image];
      if (is_op_among(node, "Transpose")) {
        const AxisRules rules = node.op->axis_rules(graph.specs_of(node.inputs));
        axis = std::ranges::find(rules, axis, [](const AxisRule& rule) { return rule.input_axis(0); })->output_axis(0);
      }
      channel_axes[output] = axis;
      if (!shows_order(output) || std::ranges::any_of(node.inputs, shows_order)) continue;
      grown.push_back({output, axis, is_op_among(node, "Concat") && graph.specs[*image].shape[axis] == 1});
    }
  }
  return grown;
}

std::vector<bool> values_of_rows(const Graph& graph) {
  std::vector<bool> of_rows(graph.specs.size());
  for (const GraphNode& node : graph.nodes) {
    if (works_on_images(node)) continue;
    const bool makes_rows = is_op_among(node, "MatMul Embedding LayerNorm RmsNorm") || node.as<Recurrent>() != nullptr;
    for (const ValueId output : node.outputs) {
      const Shape& result = graph.specs[output].shape;
      // One row for each sample, such as a gate for the channels, leaves an image as it is.
      const auto passes_rows = [&](ValueId input) {
        const Shape& shape = graph.specs[input].shape;
        return of_rows[input] && shape.rank() > 2 && shape.slice(1, -1).elements() > 1 &&
               (!only_reshapes(node) || (!result.empty() && shape.back() == result.back()));
      };
      of_rows[output] = makes_rows || std::ranges::any_of(node.inputs, passes_rows);
    }
  }
  return of_rows;
}

}  // namespace tinyml::detail::torch
