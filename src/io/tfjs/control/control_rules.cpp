// If and While. What is known while the graph is traced is decided then; the rest becomes a node with subgraphs. Where
// neither works, TraceError is thrown, and the model runs eagerly.
#include "io/tfjs/control/tensor_list.hpp"
#include "io/tfjs/graph/graph_rules.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

/// In TensorFlow, a tensor with axes is true if it has elements, whatever they are.
Tensor truth_of(const Value& x) {
  return x.rank() == 0 ? cast(x.stored(), DType::boolean) : scalar(x.stored().size() > 0);
}

Values tf_if(const NodeCall& call) {
  NodeCall with_truth = call;
  with_truth.inputs = Values(truth_of(call.value()));
  return op_graph::lower_if(with_truth);
}

/// The graphs "cond" and "body" both take the state, which starts as the node's inputs.
class WhileNode {
 public:
  explicit WhileNode(const NodeCall& call) : call_(call) {}

  [[nodiscard]] Values run() const {
    if (modes().tracer == nullptr) return unrolled(call_.inputs);
    // The first step tells the shapes of the lists' elements. If a loop is traced after all, the step is dead code.
    Values ahead = call_.inputs;
    for (int steps = 0; steps < 2; ++steps) {
      const Tensor goes_on = holds(ahead);
      if (!goes_on.has_value()) break;
      if (!goes_on.item<bool>()) return ahead;
      if (steps == 0) ahead = step(ahead);
    }
    try {
      return traced(ahead);
    } catch (const TraceError&) {
      return unrolled(ahead);  // As when a shape depends on the step.
    }
  }

 private:
  [[nodiscard]] Tensor holds(const Values& state) const {
    return truth_of(call_.run(call_.graph("cond"), state).at(0));
  }
  [[nodiscard]] Values step(const Values& state) const { return call_.run(call_.graph("body"), state); }

  [[nodiscard]] Values unrolled(Values state) const {
    while (holds(state).item<bool>()) state = step(state);
    return state;
  }

  /// `like` is a state whose lists have the shapes that all steps keep.
  [[nodiscard]] Values traced(const Values& like) const {
    const auto packed = [&](Values state) {
      for (std::size_t i = 0; i < state.size(); ++i) {
        if (TensorList::is_list(like[i]))
          state[i] = TensorList(state[i]).traced_rows(TensorList(like[i]).common_shape());
      }
      return op_graph::as_tensors(state);
    };
    const auto unpacked = [&](const Tensors& carried) {
      Values state = as_values(carried);
      for (std::size_t i = 0; i < state.size(); ++i) {
        if (!TensorList::is_list(like[i])) continue;
        TensorList list(like[i]);
        list.set_rows(carried[i]);
        state[i] = list.value();
      }
      return state;
    };
    return unpacked(while_loop([&](const Tensors& now) { return holds(unpacked(now)); },
                               [&](const Tensors& now) { return packed(step(unpacked(now))); }, packed(call_.inputs)));
  }

  const NodeCall& call_;
};

Values tf_while(const NodeCall& call) { return WhileNode(call).run(); }

}  // namespace

OpRules control_rules() {
  return {{"If", tf_if}, {"StatelessIf", tf_if}, {"While", tf_while}, {"StatelessWhile", tf_while}};
}

}  // namespace tinyml::detail::tfjs
