// The product of a sequence's entry and a weight needs no earlier step, so one product before the loop can do it for
// all. That pays when a step has too few rows to fill the kernel's tiles, and it costs a round trip through memory.
#include <algorithm>

#include "graph/passes/loop_passes.hpp"
#include "graph/passes/products.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/recognize.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

constexpr std::int64_t most_rows_to_lift = 8;

class InputProductLifter {
 public:
  InputProductLifter(LoopEditor& loop, std::int64_t steps)
      : loop_(loop), body_(loop.body), uses_(loop.body), steps_(steps) {}

  void run() {
    std::vector<std::vector<GraphNode>> replacements(body_.nodes.size());
    for (std::size_t index = 0; index < body_.nodes.size(); ++index) {
      GraphNode& node = body_.nodes[index];
      if (node.as<MatMul>() == nullptr || !is_float_product(body_, node)) continue;
      const LoopParts::Link* weights = LoopEditor::find(loop_.invariants, node.inputs[1]);
      const Shape& left = body_.specs[node.inputs[0]].shape;
      if (weights == nullptr || body_.specs[weights->inner].rank() != 2 || left.rank() >= max_rank ||
          left.slice(0, -1).elements() > most_rows_to_lift) {
        continue;
      }
      if (is_known_ahead(node.inputs[0])) {
        lift(node, weights->outer);
      } else {
        split(node, weights->outer, replacements[index]);
      }
    }
    std::vector<GraphNode> nodes;
    for (std::size_t index = 0; index < body_.nodes.size(); ++index) {
      nodes.insert(nodes.end(), replacements[index].begin(), replacements[index].end());
      nodes.push_back(std::move(body_.nodes[index]));
    }
    body_.nodes = std::move(nodes);
  }

 private:
  [[nodiscard]] bool is_fixed(ValueId value) const {
    return LoopEditor::find(loop_.invariants, value) != nullptr || constant_in(body_, uses_, value).defined();
  }

  /// An entry of a sequence, or a few elementwise ops, such as dropout's, on entries and invariants.
  [[nodiscard]] bool is_known_ahead(ValueId value, int depth = 4) const {
    if (const LoopParts::Link* link = LoopEditor::find(loop_.sequences, value))
      return !is_stash(loop_.outer.specs[link->outer]);
    const GraphNode& node = body_.nodes[uses_.producer[value]];
    if (depth == 0 || node.as<Elementwise>() == nullptr || uses_.sole_consumer(value) == no_index) return false;
    const auto is_entry = [&](ValueId input) {
      return body_.specs[input].rank() == body_.specs[value].rank() && is_known_ahead(input, depth - 1);
    };
    return std::ranges::any_of(node.inputs, is_entry) &&
           std::ranges::all_of(node.inputs, [&](ValueId input) { return is_fixed(input) || is_entry(input); });
  }

  /// The outer value that has `value` for every step. The body's nodes that made it go to `lifted`.
  ValueId for_all_steps(ValueId value, LoopParts::Link& lifted) {
    if (const LoopParts::Link* link = LoopEditor::find(loop_.sequences, value)) {
      if (uses_.sole_consumer(value) != no_index) {
        lifted.replaced.insert(lifted.replaced.end(), link->replaced.begin(), link->replaced.end());
      }
      if (loop_.outer.specs[link->outer].shape.front() == steps_) return link->outer;
      return emit_ops(loop_.outer, loop_.before, {link->outer}, loop_.info,
                      fmt::format("steps_{}", loop_.before.size()),
                      [&](TensorSpan x) { return slice(x[0], 0, {0, steps_}); });
    }
    GraphNode& node = body_.nodes[uses_.producer[value]];
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs)
      inputs.push_back(is_fixed(input) ? loop_.outside(uses_, input) : for_all_steps(input, lifted));
    const ValueId result = emit_ops(loop_.outer, loop_.before, inputs, node.info, "all_steps",
                                    [&](TensorSpan x) { return apply_op(*node.op, x, {}).front(); });
    lifted.replace(node, loop_.before.back().info);
    return result;
  }

  void lift(GraphNode& product, ValueId weights) {
    LoopParts::Link lifted;
    const ValueId left = for_all_steps(product.inputs[0], lifted);
    lifted.outer = emit_ops(loop_.outer, loop_.before, {left, weights}, product.info, "all_steps",
                            [](TensorSpan x) { return matmul(x[0], x[1]); });
    lifted.inner = product.outputs.front();
    lifted.replace(product, loop_.before.back().info);
    loop_.sequences.push_back(lifted);
  }

  /// concatenate(x, h) W is x W[:n] + h W[n:], of which the first can be lifted. x may also come last.
  void split(GraphNode& product, ValueId weights, std::vector<GraphNode>& nodes) {
    const ValueId joined = product.inputs[0];
    GraphNode& concat = body_.nodes[uses_.producer[joined]];
    if (concat.kind != GraphNode::Kind::op || concat_axis(*concat.op) != body_.specs[joined].rank() - 1 ||
        concat.inputs.size() < 2 || uses_.sole_consumer(joined) == no_index) {
      return;
    }
    std::vector<ValueId> rest = concat.inputs;
    const bool first = is_known_ahead(rest.front());
    const ValueId ahead = first ? rest.front() : rest.back();
    if (!is_known_ahead(ahead)) return;
    rest.erase(first ? rest.begin() : rest.end() - 1);
    const std::int64_t width = body_.specs[ahead].shape.back();
    const std::int64_t cut = first ? width : body_.specs[joined].shape.back() - width;
    const Slice head{0, cut};
    const Slice tail{.start = cut};

    LoopParts::Link lifted;
    const ValueId left = for_all_steps(ahead, lifted);
    lifted.outer = emit_ops(loop_.outer, loop_.before, {left, weights}, product.info, "all_steps",
                            [&](TensorSpan x) { return matmul(x[0], slice(x[1], 0, first ? head : tail)); });
    lifted.inner = body_.add_value(TensorSpec(body_.specs[product.outputs.front()]));
    loop_.sequences.push_back(lifted);
    const ValueId other_weights = emit_ops(loop_.outer, loop_.before, {weights}, product.info, "weights",
                                           [&](TensorSpan x) { return slice(x[0], 0, first ? tail : head); });

    rest.insert(rest.begin(), {lifted.inner, loop_.add_invariant(other_weights)});
    static_cast<void>(emit_ops(body_, nodes, rest, product.info, "each_step", [](TensorSpan x) {
      return matmul(x.size() == 3 ? x[2] : concatenate(x.subspan(2), -1), x[1]) + x[0];
    }));
    nodes.back().outputs = product.outputs;
    GraphNode& smaller = nodes[nodes.size() - 2];
    smaller.info = std::exchange(product.info, nullptr);
    smaller.absorb(product);
    smaller.absorb(concat);
  }

  LoopEditor& loop_;
  Graph& body_;
  ValueUses uses_;
  std::int64_t steps_;
};

}  // namespace

void lift_input_products(Graph& graph) {
  edit_loops(graph, [](LoopEditor& loop) {
    std::optional<std::int64_t> steps = entries_of(loop, loop.outer);
    const Tensor count = loop.outer_constant(loop.count);
    if (steps && count.defined()) steps = std::min(*steps, count.item<std::int64_t>());
    if (steps > 1) InputProductLifter(loop, *steps).run();
  });
}

}  // namespace tinyml::detail
