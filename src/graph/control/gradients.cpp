// The gradient of a loop is a loop over the same steps in reverse, and that of a branch is a branch.
//
// The forward subgraph is reopened, and the backward one is traced as if inside it. What that captures is what the
// forward node has to keep, so the node gets further outputs: a stack for a loop, a plain value for a branch.
#include <algorithm>

#include "autograd/backward.hpp"
#include "graph/control/loop_editor.hpp"
#include "graph/control/subtrace.hpp"
#include "graph/run/control_steps.hpp"
#include "support/lists.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

using ValueFlags = std::vector<bool>;

bool passes_gradients(const GraphNode& node) {
  return node.kind == GraphNode::Kind::op && !node.op->traits().no_gradient;
}

/// Flags the floating values that depend on flagged ones.
void flag_dependents(const Graph& graph, ValueFlags& flags) {
  for (const GraphNode& node : graph.nodes) {
    if (!passes_gradients(node) || std::ranges::none_of(node.inputs, [&](ValueId v) { return flags[v]; })) continue;
    for (const ValueId value : node.outputs) flags[value] = is_floating(graph.specs[value].dtype);
  }
}

/// Flags the floating values that flagged ones depend on.
void flag_sources(const Graph& graph, ValueFlags& flags) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!passes_gradients(*node) || std::ranges::none_of(node->outputs, [&](ValueId v) { return flags[v]; })) continue;
    for (const ValueId value : node->inputs) flags[value] = is_floating(graph.specs[value].dtype);
  }
}

/// The node that a `vjp` is called for, as it is now: an earlier gradient may have given it more outputs.
class ForwardNode {
 public:
  explicit ForwardNode(const Backward& backward) : backward_(backward), builder_(maker_of(backward.output())) {
    const ValueId first = builder_.value_of(backward.output());
    while (node().outputs.empty() || node().outputs.front() != first) ++index_;
  }

  [[nodiscard]] Graph& graph() const { return builder_.graph(); }
  [[nodiscard]] GraphNode& node() const { return graph().nodes[index_]; }

  /// Undefined if the target does not use that output.
  [[nodiscard]] Tensor gradient(std::size_t output) const {
    const bool given = output < backward_.gradients.size() && !is_zeros_view(backward_.gradient(output));
    return given ? backward_.gradient(output) : Tensor();
  }

  /// All outputs. The tapes that still record see them as a new call, so that they can differentiate the new ones.
  [[nodiscard]] Tensors publish_outputs() const {
    Tensors outputs = transformed(node().outputs, [&](ValueId value) { return builder_.placeholder_for(value); });
    for (TapeHook* tape = modes().tape; tape != nullptr; tape = tape->outer) {
      tape->record(*node().op, backward_.inputs, outputs, node().info);
    }
    return outputs;
  }

 private:
  static GraphBuilder& maker_of(const Tensor& output) {
    if (GraphBuilder::current() == nullptr)
      throw TraceError("the gradient of a traced loop or branch is taken after its trace");
    return GraphBuilder::current()->maker_of(output);
  }

  const Backward& backward_;
  GraphBuilder& builder_;
  std::size_t index_ = 0;
};

/// Whether the gradient that is being made may itself be differentiated.
bool is_differentiated_again() { return modes().tape != nullptr || GraphBuilder::current()->is_under_tape(); }

/// Traces the reverse pass over one subgraph.
class BackwardTrace {
 public:
  explicit BackwardTrace(const Graph& graph) : forward_(graph), backward_(forward_), tensors_(graph.specs.size()) {
    backward_.set_under_tape(is_differentiated_again());
    for (const ValueId value : graph.inputs) tensors_[value] = forward_.placeholder_for(value);
    for (const GraphNode& node : graph.nodes) {
      if (node.kind == GraphNode::Kind::constant) tensors_[node.outputs.front()] = node.constant;
      if (node.kind != GraphNode::Kind::op) continue;
      for (const ValueId value : node.outputs) tensors_[value] = forward_.placeholder_for(value);
      if (passes_gradients(node))
        entries_.push_back(
            {node.op, elements_at(tensors_, node.inputs), elements_at(tensors_, node.outputs), node.info});
    }
  }

  [[nodiscard]] GraphBuilder& forward() { return forward_; }
  [[nodiscard]] GraphBuilder& backward() { return backward_; }

  /// Adds an input to the backward graph, which is a term of the gradient of a forward value.
  [[nodiscard]] ValueId add_seed(ValueId value) {
    targets_.push_back(tensors_[value]);
    return backward_.value_of(seeds_.emplace_back(backward_.add_input(tensors_[value].spec())));
  }

  /// The backward values that are the gradients of these forward inputs.
  [[nodiscard]] std::vector<ValueId> run(const std::vector<ValueId>& sources) {
    const ModesGuard guard(backward_.tracing_modes());
    const Tensors gradients = backpropagate(entries_, targets_, seeds_, elements_at(tensors_, sources));
    if (!backward_.variables().empty()) {
      throw TraceError("a gradient inside a traced loop or branch uses the variable '{}'; make that an input of its op",
                       backward_.variables().front().variable.name());
    }
    std::vector<ValueId> values;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      values.push_back(backward_.value_of(gradients[i].defined() ? gradients[i] : zeros_like(tensors_[sources[i]])));
    }
    return values;
  }

 private:
  GraphBuilder forward_;
  GraphBuilder backward_;
  Tensors tensors_;
  std::vector<TapeEntry> entries_;
  Tensors targets_;
  Tensors seeds_;
};

class LoopGradient {
 public:
  explicit LoopGradient(const Backward& backward)
      : backward_(backward), forward_(backward), loop_(open_loop(forward_.node())), trace_(loop_.body) {}

  [[nodiscard]] Tensors run() {
    require_no_stash();
    find_relevant_values();
    trace_body();
    Tensors gradients(backward_.inputs.size());
    if (results_.empty()) return gradients;
    keep_forward_values();
    const Tensors outputs = emit();
    for (std::size_t i = 0; i < results_.size(); ++i) gradients[results_[i].input] = outputs[i];
    return gradients;
  }

 private:
  /// The gradient of one input of the forward node.
  struct Result {
    std::size_t input;
    Tensor initial;  ///< Undefined for a sequence, whose gradient is a stack.
    ValueId current = no_index;
    bool sums = false;
    ValueId next = no_index;
  };
  /// An input of the backward body, and the output of the forward node that it is the entries of.
  struct Kept {
    std::size_t output;
    ValueId entry;
  };

  // The body's inputs are the node's, but with the index in place of the first two.
  [[nodiscard]] ValueId inner_input(std::size_t input) const { return loop_.body.inputs[input - 1]; }
  [[nodiscard]] std::size_t first_sequence() const { return 2 + loop_.carried.size(); }
  [[nodiscard]] std::size_t first_invariant() const { return first_sequence() + loop_.sequences.size(); }
  [[nodiscard]] std::size_t first_stack() const { return 1 + loop_.carried.size(); }
  [[nodiscard]] bool is_relevant(ValueId value) const { return active_[value] && useful_[value]; }

  void require_no_stash() const {
    for (const LoopParts::Link& link : loop_.sequences) {
      if (!is_stash(forward_.graph().specs[link.outer])) continue;
      throw StateError(
          "a second derivative through a loop needs a bound on its steps; give while_loop "
          "maximum_iterations, or give loop a number as its count and end it with break_if");
    }
  }

  void find_relevant_values() {
    const Graph& body = loop_.body;
    active_ = useful_ = ValueFlags(body.specs.size(), false);
    for (std::size_t input = 2; input < backward_.inputs.size(); ++input)
      active_[inner_input(input)] = backward_.needs(input);
    for (std::size_t output = 1; output < body.outputs.size(); ++output) {
      if (forward_.gradient(output).defined()) useful_[body.outputs[output]] = true;
    }
    for (bool changed = true; std::exchange(changed, false);) {
      flag_dependents(body, active_);
      flag_sources(body, useful_);
      for (const LoopParts::Carried& each : loop_.carried) {
        if (active_[each.next] && !active_[each.current]) changed = active_[each.current] = true;
        if (useful_[each.current] && !useful_[each.next]) changed = useful_[each.next] = true;
      }
    }
  }

  void trace_body() {
    index_ = trace_.backward().value_of(trace_.backward().add_input({DType::int32, {}}));
    // The sums come first, so that each term is added to them, and never to another term.
    for (std::size_t input = first_invariant(); input < backward_.inputs.size(); ++input) {
      if (!is_relevant(inner_input(input))) continue;
      results_.push_back({input, zeros_view(backward_.input(input).spec()), trace_.add_seed(inner_input(input)), true});
    }
    for (std::size_t k = 0; k < loop_.carried.size(); ++k) {
      const LoopParts::Carried& each = loop_.carried[k];
      const Tensor last = forward_.gradient(1 + k);
      if (!active_[each.current] || (!useful_[each.current] && !last.defined())) continue;
      results_.push_back(
          {2 + k, last.defined() ? last : zeros_view(loop_.body.specs[each.next]), trace_.add_seed(each.next)});
    }
    for (std::size_t k = 0; k < loop_.stacks.size(); ++k) {
      const Tensor gradient = forward_.gradient(first_stack() + k);
      if (gradient.defined() && active_[loop_.stacks[k].inner]) {
        sequences_.push_back({gradient, trace_.add_seed(loop_.stacks[k].inner)});
      }
    }
    for (std::size_t input = first_sequence(); input < first_invariant(); ++input) {
      if (is_relevant(inner_input(input))) results_.push_back({input, {}});
    }
    const auto sources = transformed(results_, [&](const Result& result) { return inner_input(result.input); });
    const std::vector<ValueId> gradients = trace_.run(sources);
    for (std::size_t i = 0; i < results_.size(); ++i) results_[i].next = gradients[i];
  }

  /// How many entries the kept values need; none if they go into stashes, which grow with the steps.
  [[nodiscard]] std::optional<std::int64_t> capacity() const {
    const std::optional<std::int64_t> entries = entries_of(loop_, forward_.graph());
    const Tensor& count = backward_.input(0);
    if (!count.has_value() || count.item<std::int64_t>() >= INT32_MAX) return entries;
    // A limit on a loop that ends by itself may be far above its steps.
    if (!entries && loop_.proceed != no_index && !is_differentiated_again()) return std::nullopt;
    return std::clamp<std::int64_t>(count.item<std::int64_t>(), 0, entries.value_or(INT32_MAX));
  }

  /// Finds an outer source for each value that the backward body captured.
  void keep_forward_values() {
    const std::optional<std::int64_t> entries = capacity();
    const std::vector<ValueId> inputs = loop_.body.inputs;
    for (const GraphBuilder::Capture& capture : trace_.backward().captures()) {
      if (capture.outer.has_value()) {
        invariants_.push_back(capture);
        continue;
      }
      const ValueId value = trace_.forward().value_of(capture.outer);
      const auto input = static_cast<std::size_t>(std::ranges::find(inputs, value) - inputs.begin()) + 1;
      if (value == loop_.index) {
        replace_uses(trace_.backward().graph(), capture.value, index_);
      } else if (input >= first_sequence() && input < backward_.inputs.size()) {
        (input < first_invariant() ? sequences_ : invariants_).push_back({backward_.input(input), capture.value});
      } else {
        kept_.push_back({first_stack() + stack_of(value, capture.outer.spec(), entries), capture.value});
      }
    }
    loop_.body = std::move(trace_.forward().graph());
    close_loop(LoopParts(loop_), forward_.graph(), forward_.node());
  }

  [[nodiscard]] std::size_t stack_of(ValueId value, const TensorSpec& entry, std::optional<std::int64_t> entries) {
    const auto found = std::ranges::find(loop_.stacks, value, &LoopParts::Link::inner);
    if (found != loop_.stacks.end()) return static_cast<std::size_t>(found - loop_.stacks.begin());
    const TensorSpec spec = entries ? TensorSpec{entry.dtype, concatenate(Shape{*entries}, entry.shape)} : stash_spec();
    loop_.stacks.push_back({forward_.graph().add_value(spec), value});
    return loop_.stacks.size() - 1;
  }

  [[nodiscard]] Tensors emit() {
    const Tensors outputs = forward_.publish_outputs();
    PendingLoop loop(outputs.front(), scalar(true));
    loop.parts.body = std::move(trace_.backward().graph());
    loop.parts.index = index_;
    loop.parts.reverse = !loop_.reverse;
    for (const Result& result : results_) {
      if (result.initial.defined()) {
        loop.add_carried(result.initial, result.current, result.next, result.sums);
      } else {
        loop.add_stack(result.next, backward_.input(result.input).dim(0));
      }
    }
    for (const GraphBuilder::Capture& each : sequences_) loop.add_sequence(each.outer, each.value);
    for (const Kept& each : kept_) loop.add_sequence(outputs[each.output], each.entry);
    for (const GraphBuilder::Capture& each : invariants_) loop.add_invariant(each.outer, each.value);

    // No tape follows a stash. Carrying the forward inputs along leads a tape here, where it is refused.
    const auto is_kept_in_stash = [&](const Kept& each) { return is_stash(outputs[each.output].spec()); };
    if (is_differentiated_again() && std::ranges::any_of(kept_, is_kept_in_stash)) {
      for (const Tensor& input : backward_.inputs) {
        const ValueId unused = loop.parts.body.add_value(input.spec());
        loop.add_carried(input, unused, unused);
      }
    }
    const std::size_t carried = loop.parts.carried.size();
    Tensors results = std::move(loop).emit({});
    const auto wanted = std::ranges::count_if(results_, [](const Result& result) { return result.initial.defined(); });
    results.erase(results.begin() + wanted, results.begin() + static_cast<std::ptrdiff_t>(carried));
    return results;
  }

  const Backward& backward_;
  ForwardNode forward_;
  LoopParts loop_;
  BackwardTrace trace_;
  ValueFlags active_;  ///< It depends on an input whose gradient is wanted.
  ValueFlags useful_;  ///< The target depends on it.
  ValueId index_ = no_index;
  std::vector<Result> results_;
  std::vector<GraphBuilder::Capture> sequences_;
  std::vector<GraphBuilder::Capture> invariants_;
  std::vector<Kept> kept_;
};

class CondGradient {
 public:
  explicit CondGradient(const Backward& backward)
      : backward_(backward), forward_(backward), branches_(*forward_.node().as<Cond>()->branches) {}

  [[nodiscard]] Tensors run() {
    find_relevant_operands();
    Tensors gradients(backward_.inputs.size());
    if (operands_.empty()) return gradients;
    std::array<TracedBranch, 2> sides{trace_side(0), trace_side(1)};
    close_cond(std::move(branches_), forward_.node());
    const Tensors outputs = forward_.publish_outputs();
    for (const Kept& each : kept_) sides[each.side].operands.push_back({outputs[each.output], each.value});
    const Tensors results = emit_cond(backward_.input(0), std::move(sides), starts_, {});
    for (std::size_t i = 0; i < operands_.size(); ++i) gradients[1 + operands_[i]] = results[i];
    return gradients;
  }

 private:
  /// An input of a backward branch, and the output of the forward node that it is.
  struct Kept {
    std::size_t side;
    std::size_t output;
    ValueId value;
  };

  void find_relevant_operands() {
    ValueFlags relevant(backward_.inputs.size() - 1, false);
    for (const Graph& graph : branches_.graphs) {
      ValueFlags useful(graph.specs.size(), false);
      for (std::size_t k = 0; k < graph.outputs.size(); ++k) {
        if (forward_.gradient(k).defined()) useful[graph.outputs[k]] = true;
      }
      flag_sources(graph, useful);
      for (std::size_t j = 0; j < relevant.size(); ++j) relevant[j] = relevant[j] || useful[graph.inputs[j]];
    }
    // The gradient of an operand that is updated is itself an update, which a sum would have to sweep over.
    std::vector<std::size_t> updated = branch_donors(active_backend(), branches_);
    for (std::size_t k = 0; k < updated.size(); ++k) {
      if (!forward_.gradient(k).defined()) updated[k] = no_index;
    }
    for (std::size_t j = 0; j < relevant.size(); ++j) {
      if (!relevant[j] || !backward_.needs(1 + j)) continue;
      operands_.push_back(j);
      starts_.push_back(std::ranges::count(updated, j) != 0 ? Tensor() : zeros_view(backward_.input(1 + j).spec()));
    }
  }

  [[nodiscard]] TracedBranch trace_side(std::size_t side) {
    Graph& graph = branches_.graphs[side];
    BackwardTrace trace(graph);
    TracedBranch branch;
    const std::vector<ValueId> sources = elements_at(graph.inputs, operands_);
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (starts_[i].defined()) branch.operands.push_back({starts_[i], trace.add_seed(sources[i])});
    }
    for (std::size_t k = 0; k < graph.outputs.size(); ++k) {
      if (const Tensor seed = forward_.gradient(k); seed.defined())
        branch.operands.push_back({seed, trace.add_seed(graph.outputs[k])});
    }
    trace.backward().graph().outputs = trace.run(sources);
    branch.graph = std::move(trace.backward().graph());
    graph = trace.forward().graph();

    for (const GraphBuilder::Capture& capture : trace.backward().captures()) {
      if (capture.outer.has_value()) {
        branch.operands.push_back(capture);
        continue;
      }
      const ValueId value = trace.forward().value_of(capture.outer);
      if (const auto input = std::ranges::find(graph.inputs, value); input != graph.inputs.end()) {
        branch.operands.push_back(
            {backward_.input(static_cast<std::size_t>(input - graph.inputs.begin()) + 1), capture.value});
      } else {
        kept_.push_back({side, output_of(side, value), capture.value});
      }
    }
    return branch;
  }

  /// Makes `value` an output if it is none. The other side gives zeros there.
  [[nodiscard]] std::size_t output_of(std::size_t side, ValueId value) {
    Graph& graph = branches_.graphs[side];
    const auto output = static_cast<std::size_t>(std::ranges::find(graph.outputs, value) - graph.outputs.begin());
    if (output == graph.outputs.size()) {
      Graph& other = branches_.graphs[1 - side];
      graph.outputs.push_back(value);
      other.outputs.push_back(emit_constant(other, other.nodes, zeros_view(graph.specs[value])));
      forward_.node().outputs.push_back(forward_.graph().add_value(graph.specs[value]));
    }
    return output;
  }

  const Backward& backward_;
  ForwardNode forward_;
  Branches branches_;
  std::vector<std::size_t> operands_;  ///< Those that get a gradient.
  Tensors starts_;                     ///< For each of them, the zeros that its gradient is added to, if any.
  std::vector<Kept> kept_;
};

}  // namespace

Tensors Loop::vjp(const Backward& backward) { return LoopGradient(backward).run(); }

Tensors Cond::vjp(const Backward& backward) { return CondGradient(backward).run(); }

}  // namespace tinyml::detail
