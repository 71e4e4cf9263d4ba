// `cond`, `while_loop`, `scan` and `map`: each runs on the host, or traces a node.
#include "tinyml/graph/control_flow.hpp"

#include <algorithm>
#include <limits>

#include "autograd/backward.hpp"
#include "graph/control/break_target.hpp"
#include "graph/control/subtrace.hpp"
#include "support/lists.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

/// One side of a `cond`, before it is known which variables the other side assigns.
struct BranchTrace {
  TracedBranch branch;
  SpecList results;
  std::vector<GraphBuilder::VariableUse> variables;
};

BranchTrace trace_branch(GraphBuilder& parent, FunctionRef<Tensors()> call) {
  GraphBuilder builder(parent);
  const ModesGuard guard(builder.tracing_modes());
  for (const Tensor& result : call()) builder.graph().outputs.push_back(builder.value_of(result));
  const SpecList results = builder.graph().specs_of(builder.graph().outputs);
  BranchTrace trace{{std::move(builder.graph()), builder.captures()}, results, builder.variables()};
  for (const GraphBuilder::VariableUse& use : trace.variables) trace.branch.operands.push_back(use.initial);
  return trace;
}

void require_same_results(const SpecList& if_true, const SpecList& if_false) {
  if (if_true.size() != if_false.size()) {
    throw TraceError("cond: the branches return {} and {} tensors; make them return as many", if_true.size(),
                     if_false.size());
  }
  for (std::size_t k = 0; k < if_true.size(); ++k) {
    if (if_true[k] == if_false[k]) continue;
    throw TraceError("cond: result {} is {} if true and {} if false; give it one shape and dtype in both branches", k,
                     if_true[k], if_false[k]);
  }
}

/// Adds to each side an output for each variable that either assigns, and returns those variables.
Variables output_assignments(std::array<BranchTrace, 2>& sides) {
  Variables assigned;
  for (const BranchTrace& side : sides) {
    for (const GraphBuilder::VariableUse& use : side.variables) {
      if (use.assigned == no_index || std::ranges::count(assigned, use.variable.id(), &Variable::id) != 0) continue;
      assigned.push_back(use.variable);
      for (BranchTrace& each : sides) {
        Graph& graph = each.branch.graph;
        const auto own = std::ranges::find(each.variables, use.variable.id(),
                                           [](const GraphBuilder::VariableUse& other) { return other.variable.id(); });
        if (own != each.variables.end() && own->assigned != no_index) {
          graph.outputs.push_back(own->assigned);
        } else {
          graph.outputs.push_back(graph.add_value(use.variable.spec()));
          each.branch.operands.push_back({use.initial.outer, graph.outputs.back()});
        }
      }
    }
  }
  return assigned;
}

std::int64_t scan_length(std::string_view who, TensorSpan xs, std::optional<std::int64_t> length) {
  if (length && *length < 0) throw ValueError("{}: expected a length of 0 or more, got {}", who, *length);
  for (const Tensor& x : xs) {
    if (x.rank() == 0) throw ShapeError("{}: expected tensors with a first axis to go along, got a scalar", who);
    if (!x.shape().is_concrete()) throw TraceError("{}: cannot go along a symbolic tensor; call it in a layer", who);
    if (length && x.dim(0) != *length) {
      throw ShapeError("{}: expected {} entries on the first axis of each tensor, got {}", who, *length, x.shape());
    }
    length = x.dim(0);
  }
  if (!length) throw ValueError("{}: there is no tensor to go along, and no length", who);
  return *length;
}

/// The stacks of a scan that takes no step. Their shapes come from a trace that is thrown away.
Tensors empty_stacks(Carried& carry, TensorSpan xs, FunctionRef<Tensors(TensorSpan)> step) {
  GraphBuilder discarded;
  const ModesGuard guard(discarded.tracing_modes());
  const auto entry_of = [&](const Tensor& x) { return discarded.add_input({x.dtype(), x.shape().slice(1)}); };
  const Tensors entries = transformed(xs, entry_of);
  carry.save();
  Tensors stacks = step(entries);
  carry.restore();
  for (Tensor& stack : stacks) stack = zeros(concatenate(Shape{0}, stack.shape()), stack.dtype());
  return stacks;
}

Tensors scan_eagerly(std::string_view who, TensorSpan xs, std::size_t length, FunctionRef<Tensors(TensorSpan)> step,
                     bool reverse, const CallSite& site) {
  const std::vector<Tensors> sequences =
      transformed(xs, [&](const Tensor& x) { return unstack(x, 0, site.unnamed()); });
  std::vector<Tensors> results;
  const LoopScope names;
  for (std::size_t done = 0; done < length; ++done) {
    names.next_iteration();
    const std::size_t position = reverse ? length - 1 - done : done;
    const Tensors ys = step(transformed(sequences, [&](const Tensors& sequence) { return sequence[position]; }));
    if (done == 0) results.assign(ys.size(), Tensors(length));
    if (ys.size() != results.size()) {
      throw ShapeError("{}: the first step gave {} tensors, and a later one {}", who, results.size(), ys.size());
    }
    for (std::size_t k = 0; k < ys.size(); ++k) results[k][position] = ys[k];
  }
  return transformed(results, [&](const Tensors& entries) { return stack(entries, 0, site.unnamed()); });
}

}  // namespace

std::optional<Tensors> run_cond(const Tensor& predicate, FunctionRef<void(bool)> branch, FunctionRef<Tensors()> results,
                                const CallSite& site) {
  const BreakTarget no_break;
  const Tensor truth = single_truth("cond: the predicate", predicate, site);
  GraphBuilder* const parent = GraphBuilder::current();
  if (parent == nullptr || truth.has_value()) {
    branch(truth.item<bool>());
    return std::nullopt;
  }
  const auto trace_side = [&](bool side) {
    return trace_branch(*parent, [&] {
      branch(side);
      return results();
    });
  };
  std::array<BranchTrace, 2> sides{trace_side(true), trace_side(false)};
  require_same_results(sides[0].results, sides[1].results);
  const Variables assigned = output_assignments(sides);
  Tensors outputs = emit_cond(truth, {std::move(sides[0].branch), std::move(sides[1].branch)}, {}, site);
  const std::size_t count = outputs.size() - assigned.size();
  for (std::size_t k = 0; k < assigned.size(); ++k) assigned[k].assign(outputs[count + k]);
  outputs.resize(count);
  return outputs;
}

void run_while(Carried& state, FunctionRef<Tensor()> condition, FunctionRef<void()> body, const WhileOptions& options,
               const CallSite& site) {
  const std::int64_t most = options.maximum_iterations.value_or(std::numeric_limits<std::int64_t>::max());
  if (most < 0) throw ValueError("while_loop: expected maximum_iterations of 0 or more, got {}", most);
  const BreakTarget no_break;
  const auto holds = [&] { return single_truth("while_loop: the condition", condition(), site); };
  const Tensor enter = holds();
  GraphBuilder* const parent = GraphBuilder::current();
  if (parent == nullptr) {
    const LoopScope names;
    bool proceed = enter.item<bool>();
    for (std::int64_t done = 0; proceed && done < most; ++done) {
      names.next_iteration();
      body();
      proceed = holds().item<bool>();
    }
    return;
  }
  const auto trace = [&] {
    BodyTrace pass("while_loop", *parent, state, tensors_of(state));
    body();
    const ValueId proceed = pass.builder().value_of(holds());
    BodyTrace::Result result = pass.finish();
    result.parts.proceed = proceed;
    return result;
  };
  emit_loop(trace(), state, scalar(most), enter, {}, 0, site);
}

Tensors run_scan(std::string_view who, Carried& carry, TensorSpan xs, FunctionRef<Tensors(TensorSpan)> step,
                 const ScanOptions& options, const CallSite& site) {
  const BreakTarget no_break;
  const std::int64_t length = scan_length(who, xs, options.length);
  GraphBuilder* const parent = GraphBuilder::current();
  if (parent == nullptr) {
    return length == 0 ? empty_stacks(carry, xs, step)
                       : scan_eagerly(who, xs, static_cast<std::size_t>(length), step, options.reverse, site);
  }
  const auto trace = [&] {
    BodyTrace pass(who, *parent, carry, tensors_of(carry));
    const Tensors entries = transformed(xs, [&](const Tensor& x) { return pass.add_sequence(x); });
    BodyTrace::Result result = pass.finish(step(entries));
    result.parts.reverse = options.reverse;
    return result;
  };
  return emit_loop(trace(), carry, scalar(length), scalar(true), xs, length, site);
}

}  // namespace tinyml::detail
