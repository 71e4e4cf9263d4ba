// A weight's gradient is the sum over the steps of transpose(a) g. Each of those is a thin product that sweeps over the
// whole sum; with a and g stacked, they are one deep product after the loop. The sum of g for a bias follows.
#include <algorithm>

#include "graph/passes/loop_passes.hpp"
#include "graph/passes/products.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/reduce/reduction_ops.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

/// With more rows, a step's own product is deep enough, and the stacks would only cost memory.
constexpr std::int64_t most_rows_to_batch = 32;

class SummedProductBatcher {
 public:
  SummedProductBatcher(LoopEditor& loop, std::int64_t steps) : loop_(loop), body_(loop.body), steps_(steps) {}

  /// Products come first, since a bias's gradient moves only if they have stacked what it sums.
  void run() {
    for (const auto move : {&SummedProductBatcher::move_product, &SummedProductBatcher::move_column_sum}) {
      for (LoopParts::Carried& each : loop_.carried) {
        while (each.sums && move_one_term(each, move)) loop_.update_body();
      }
    }
  }

 private:
  /// `add` adds what `maker` gives to `partial`, on the way from the current value of `sum` to its next.
  struct Term {
    LoopParts::Carried& sum;
    ValueId partial;
    GraphNode& add;
    GraphNode& maker;
  };

  /// The matrix that `value` is the transpose of, or `no_index`.
  [[nodiscard]] ValueId untransposed(const ValueUses& uses, ValueId value) const {
    const GraphNode& node = body_.nodes[uses.producer[value]];
    if (node.kind != GraphNode::Kind::op || node.inputs.size() != 1) return no_index;
    const TensorSpec& from = body_.specs[node.inputs.front()];
    if (from.rank() != 2 || body_.specs[value].shape != Shape{from.shape[1], from.shape[0]}) return no_index;
    const std::optional<Layout> layout = view_of_row_major(*node.op, from);
    return layout && layout->offset == 0 && layout->strides == Strides{1, from.shape[1]} ? node.inputs.front()
                                                                                         : no_index;
  }

  using Move = bool (SummedProductBatcher::*)(const ValueUses&, const Term&);

  bool move_one_term(LoopParts::Carried& sum, Move move) {
    const ValueUses uses(body_);
    for (ValueId partial = sum.current; uses.sole_consumer(partial) != no_index;) {
      GraphNode& add = body_.nodes[uses.sole_consumer(partial)];
      const auto* op = add.as<Elementwise>();
      if (op == nullptr || op->function != Elementwise::Function::add) return false;
      const ValueId term = add.inputs[0] == partial ? add.inputs[1] : add.inputs[0];
      if (body_.specs[term] == body_.specs[partial] && uses.sole_consumer(term) != no_index &&
          (this->*move)(uses, {sum, partial, add, body_.nodes[uses.producer[term]]})) {
        return true;
      }
      partial = add.outputs.front();
    }
    return false;
  }

  bool move_product(const ValueUses& uses, const Term& term) {
    const GraphNode& product = term.maker;
    if (product.as<MatMul>() == nullptr || !is_float_product(body_, product) || body_.specs[term.partial].rank() != 2)
      return false;
    const ValueId left = untransposed(uses, product.inputs[0]);
    if (left == no_index || body_.specs[left].shape.front() > most_rows_to_batch) return false;
    const LoopParts::Link* sequence = LoopEditor::find(loop_.sequences, left);
    const ValueId lefts =
        sequence != nullptr && ends_with_the_loop(sequence->outer) ? sequence->outer : stack_of(left).outer;
    LoopParts::Link& rights = stack_of(product.inputs[1]);
    move_after(term, rights, {lefts, rights.outer},
               [](TensorSpan x) { return matmul(transpose(flatten(x[0], 0, 1)), flatten(x[1], 0, 1)); });
    return true;
  }

  bool move_column_sum(const ValueUses& /*uses*/, const Term& term) {
    const auto* reduce = term.maker.as<ReduceOp>();
    if (reduce == nullptr || reduce->kind != ReduceOp::Kind::sum || reduce->axes != Axes(0) || reduce->keepdims ||
        LoopEditor::find(loop_.stacks, term.maker.inputs.front()) == nullptr) {
      return false;
    }
    LoopParts::Link& rows = stack_of(term.maker.inputs.front());
    move_after(term, rows, {rows.outer}, [](TensorSpan x) { return sum(x[0], {0, 1}); });
    return true;
  }

  /// Whether the entries past the last step are zeros or absent. Anything else could be NaN.
  [[nodiscard]] bool ends_with_the_loop(ValueId sequence) const {
    const TensorSpec& spec = loop_.outer.specs[sequence];
    if (is_stash(spec) || spec.shape.front() != steps_ ||
        std::max(sequence, loop_.count) >= loop_.outer_uses.producer.size())
      return false;
    const std::size_t forward = loop_.outer_uses.producer[loop_.count];
    const GraphNode& node = loop_.outer.nodes[forward];
    if (node.as<Loop>() == nullptr || node.outputs.front() != loop_.count) return false;
    const LoopParts& parts = *node.as<Loop>()->parts;
    if (std::count(node.outputs.end() - std::ssize(parts.stacks), node.outputs.end(), sequence) != 0) return true;
    const Tensor count = loop_.outer_constant(node.inputs[0]);
    const Tensor enter = loop_.outer_constant(node.inputs[1]);
    return parts.body.outputs.front() == no_index && count.defined() && count.item<std::int64_t>() == steps_ &&
           enter.defined() && enter.item<bool>();
  }

  /// A stack that holds `value`; valid until the next is added.
  LoopParts::Link& stack_of(ValueId value) {
    for (LoopParts::Link& link : loop_.stacks) {
      const TensorSpec& spec = loop_.outer.specs[link.outer];
      if (link.inner == value && !is_stash(spec) && spec.shape.front() == steps_) return link;
    }
    const TensorSpec& entry = body_.specs[value];
    loop_.stacks.push_back({loop_.outer.add_value({entry.dtype, concatenate(Shape{steps_}, entry.shape)}), value});
    return loop_.stacks.back();
  }

  /// Replaces the term in each step with `all_terms` of `inputs` after the loop. Profiles count it with `stack`.
  void move_after(const Term& term, LoopParts::Link& stack, std::vector<ValueId> inputs,
                  FunctionRef<Tensor(TensorSpan)> all_terms) {
    const ValueId total = std::exchange(term.sum.last, loop_.outer.add_value(body_.specs[term.partial]));
    inputs.push_back(term.sum.last);
    // What was added for an earlier term reads `total`, so this goes ahead of it.
    std::vector<GraphNode> nodes;
    static_cast<void>(emit_ops(loop_.outer, nodes, inputs, term.maker.info, "all_steps",
                               [&](TensorSpan x) { return all_terms(x) + x.back(); }));
    nodes.back().outputs = {total};
    loop_.after.insert(loop_.after.begin(), nodes.begin(), nodes.end());

    const ValueId added = term.add.outputs.front();
    stack.replace(term.maker, nodes[nodes.size() - 2].info);
    stack.replace(term.add, nodes.back().info);
    replace_uses(body_, added, term.partial);
    if (term.sum.next == added) term.sum.next = term.partial;
  }

  LoopEditor& loop_;
  Graph& body_;
  std::int64_t steps_;
};

}  // namespace

void batch_summed_products(Graph& graph) {
  edit_loops(graph, [](LoopEditor& loop) {
    if (const std::optional<std::int64_t> steps = entries_of(loop, loop.outer); steps > 1)
      SummedProductBatcher(loop, *steps).run();
    // What no step changes need not be carried.
    std::erase_if(loop.carried, [&](const LoopParts::Carried& each) {
      if (each.next != each.current) return false;
      loop.invariants.push_back({each.initial, each.current});
      emit_alias(loop.before, each.initial, each.last);
      return true;
    });
  });
}

}  // namespace tinyml::detail
