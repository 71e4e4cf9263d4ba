// Compares two passes through the body of a loop.
#include <algorithm>
#include <cstring>

#include "autograd/backward.hpp"
#include "core/tensor_data.hpp"
#include "graph/control/subtrace.hpp"

namespace tinyml::detail {
namespace {

bool is_same_tensor(const Tensor& a, const Tensor& b) {
  if (id_of(a) == id_of(b)) return true;
  if (!a.has_value() || !b.has_value() || a.spec() != b.spec()) return false;
  if (a.size() == 0 || (is_zeros_view(a) && is_zeros_view(b))) return true;
  return std::memcmp(a.contiguous().view().pointer, b.contiguous().view().pointer,
                     static_cast<std::size_t>(a.spec().bytes())) == 0;
}

std::string node_label(const GraphNode& node) {
  if (node.kind != GraphNode::Kind::op) return "a tensor from outside";
  if (node.info == nullptr || node.info->frames.empty()) return std::string(node.op->name());
  const SourceFrame& frame = node.info->frames.back();
  return fmt::format("{} at {}:{}", node.op->name(), frame.file, frame.line);
}

std::optional<std::string> graph_difference(const Graph& a, const Graph& b);

bool is_same_op(const GraphNode& a, const GraphNode& b) {
  // As text, so that NaN equals itself.
  if (a.op->name() != b.op->name() || to_string(a.op->attributes()) != to_string(b.op->attributes())) return false;
  return std::ranges::equal(subgraphs_of(a), subgraphs_of(b),
                            [](const Graph* x, const Graph* y) { return !graph_difference(*x, *y); });
}

std::optional<std::string> graph_difference(const Graph& a, const Graph& b) {
  for (std::size_t i = 0; i < std::min(a.nodes.size(), b.nodes.size()); ++i) {
    const GraphNode& first = a.nodes[i];
    const GraphNode& second = b.nodes[i];
    if (first.kind == GraphNode::Kind::constant && second.kind == first.kind &&
        !is_same_tensor(first.constant, second.constant)) {
      return fmt::format("the constant {} becomes {}", first.constant, second.constant);
    }
    if (first.kind != second.kind || first.inputs != second.inputs || first.outputs != second.outputs ||
        a.specs_of(first.outputs) != b.specs_of(second.outputs) ||
        (first.kind == GraphNode::Kind::op && !is_same_op(first, second))) {
      return fmt::format("where the first has {}, the second has {}", node_label(first), node_label(second));
    }
  }
  if (a.nodes.size() != b.nodes.size()) return fmt::format("{} nodes become {}", a.nodes.size(), b.nodes.size());
  if (a.outputs != b.outputs) return "they carry different results";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> difference_between(const BodyTrace::Result& a, const BodyTrace::Result& b) {
  if (std::optional<std::string> difference = graph_difference(a.parts.body, b.parts.body)) return difference;
  if (!std::ranges::equal(a.assigned, b.assigned, {}, &Variable::id, &Variable::id))
    return "they assign different variables";
  for (std::size_t i = 0; i < a.invariants.size(); ++i) {
    if (!is_same_tensor(a.invariants[i], b.invariants[i])) {
      return fmt::format("a number, a variable or a tensor of {} from outside has changed", a.invariants[i].spec());
    }
  }
  return std::nullopt;
}

}  // namespace tinyml::detail
