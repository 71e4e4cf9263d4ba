#include "support/check_axis_rules.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "core/backend.hpp"
#include "graph/control/control_ops.hpp"
#include "graph/trace/tracing.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {
namespace {

constexpr std::int64_t most_elements_for_rules = 4000;

Tensors outputs_of(const detail::Op& op, const Tensors& inputs) {
  const detail::TensorList outputs = detail::apply_op(op, inputs, {});
  return {outputs.begin(), outputs.end()};
}

class RuleCheck {
 public:
  RuleCheck(const detail::Op& op, const Tensors& inputs, const Tensors& outputs, const AxisRule& rule)
      : op_(op), inputs_(inputs), outputs_(outputs), rule_(rule) {}

  /// Empty if the rule holds.
  std::string fault(std::mt19937& generator) {
    if (rule_.kind == AxisRule::Kind::regrouped) {
      expect(flatten(outputs_[0]), flatten(inputs_[0]), "the order of the elements");
      return fault_;
    }
    std::int64_t entries = -1;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (rule_.input_axis(i) == AxisRule::none) continue;
      if (entries >= 0 && entries != inputs_[i].dim(rule_.input_axis(i))) return "its inputs differ in size";
      entries = inputs_[i].dim(rule_.input_axis(i));
    }
    if (entries < 0) entries = outputs_[0].dim(rule_.output_axis(0));
    if (entries < 2) return "";
    const auto changed = static_cast<std::int64_t>(generator() % entries);
    change_entry(entries, changed, (changed + 1 + static_cast<std::int64_t>(generator() % (entries - 1))) % entries);
    if (rule_.runs_in_parts && !rule_.holds_size && rule_.input_axis(0) != AxisRule::none)
      run_in_two_parts(std::max<std::int64_t>(changed, 1));
    return fault_;
  }

 private:
  void expect(const Tensor& actual, const Tensor& expected, std::string_view what, double tolerance = 1e-6) {
    const std::string mismatch = describe_mismatch(actual, expected, tolerance);
    if (fault_.empty() && !mismatch.empty()) fault_ = fmt::format("{}: {}", what, mismatch);
  }

  template <typename Change>
  Tensors run_with(const Change& change) const {
    Tensors inputs = inputs_;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (rule_.input_axis(i) != AxisRule::none) inputs[i] = change(inputs[i], rule_.input_axis(i));
    }
    return outputs_of(op_, inputs);
  }

  [[nodiscard]] bool may_read(std::int64_t output, std::int64_t input) const {
    if (rule_.kind == AxisRule::Kind::apart) return input == output;
    if (rule_.kind == AxisRule::Kind::running) return input <= output;
    const std::int64_t first = rule_.window.stride * (output / rule_.window.spread) + rule_.window.first;
    return input >= first && input < first + rule_.window.count;
  }

  /// The entry takes the values of another, which are as valid as its own, be they indices or a matrix to invert.
  void change_entry(std::int64_t entries, std::int64_t changed, std::int64_t source) {
    std::vector<std::int64_t> order(static_cast<std::size_t>(entries));
    std::iota(order.begin(), order.end(), 0);
    order[static_cast<std::size_t>(changed)] = source;
    const Tensors moved = run_with([&](const Tensor& x, int axis) { return take(x, tensor(order), axis); });
    for (std::size_t k = 0; k < moved.size(); ++k) {
      const int axis = rule_.output_axis(k);
      if (axis == AxisRule::none) {
        if (rule_.kind == AxisRule::Kind::window && !may_read(0, changed))
          expect(moved[k], outputs_[k], fmt::format("entry {} moves the output", changed));
        continue;
      }
      std::vector<std::int64_t> still;
      for (std::int64_t i = 0; i < moved[k].dim(axis); ++i) {
        if (!may_read(i, changed)) still.push_back(i);
      }
      if (!still.empty()) {
        expect(take(moved[k], tensor(still), axis), take(outputs_[k], tensor(still), axis),
               fmt::format("entry {} moves others of output {}", changed, k));
      }
      if (rule_.kind == AxisRule::Kind::apart && !rule_.draws)
        expect(take(moved[k], changed, axis), take(moved[k], source, axis), "equal entries differ in the output");
    }
  }

  void run_in_two_parts(std::int64_t cut) {
    const RuntimeGuard guard;
    set_kernels(Kernels::tuned);
    if (!detail::cpu_backend().kernel_for(op_, specs_of_tensors(inputs_), Workers(1)).tuned) return;
    const Tensors whole = outputs_of(op_, inputs_);
    const Tensors first = run_with([&](const Tensor& x, int axis) { return slice(x, axis, {.stop = cut}); });
    const Tensors second = run_with([&](const Tensor& x, int axis) { return slice(x, axis, {.start = cut}); });
    for (std::size_t k = 0; k < whole.size(); ++k) {
      const int axis = rule_.output_axis(k);
      // A part may take another method, or add in another order.
      expect(axis == AxisRule::none ? first[k] + second[k] : concatenate({first[k], second[k]}, axis), whole[k],
             "two parts against the whole", 1e-3);
    }
  }

  static SpecList specs_of_tensors(const Tensors& tensors) {
    SpecList specs;
    for (const Tensor& x : tensors) specs.push_back(x.spec());
    return specs;
  }

  const detail::Op& op_;
  const Tensors& inputs_;
  const Tensors& outputs_;
  const AxisRule& rule_;
  std::string fault_;
};

}  // namespace

std::vector<std::string> find_axis_rule_faults(const OpUnderTest& function, const Tensors& inputs) {
  const RuntimeGuard guard;
  set_kernels(Kernels::reference);
  const auto is_large = [](const Tensor& x) { return x.size() > most_elements_for_rules; };
  if (std::ranges::any_of(inputs, is_large)) return {};
  detail::Signature signature;
  for (const Tensor& input : inputs) signature.emplace_back(input.spec());
  const detail::Graph graph =
      detail::trace_call([&](TensorSpan x) { return function(x.to_vector()); }, signature).graph;

  std::vector<std::string> faults;
  std::mt19937 generator(static_cast<unsigned>(graph.specs.size()));
  Tensors values(graph.specs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  for (const detail::GraphNode& node : graph.nodes) {
    if (node.kind == detail::GraphNode::Kind::constant) values[node.outputs.front()] = node.constant;
    if (node.kind == detail::GraphNode::Kind::variable) values[node.outputs.front()] = node.variable.value();
    if (node.kind != detail::GraphNode::Kind::op || is_control(node) || node.op->traits().stateful) continue;
    Tensors operands;
    for (const detail::ValueId value : node.inputs) operands.push_back(values[value]);
    if (!std::ranges::all_of(operands, &Tensor::defined)) continue;
    const Tensors outputs = outputs_of(*node.op, operands);
    for (std::size_t k = 0; k < outputs.size(); ++k) values[node.outputs[k]] = outputs[k];
    if (std::ranges::any_of(outputs, is_large)) continue;
    for (const AxisRule& rule : node.op->axis_rules(graph.specs_of(node.inputs))) {
      const std::string fault = RuleCheck(*node.op, operands, outputs, rule).fault(generator);
      if (!fault.empty())
        faults.push_back(fmt::format("the rule of {} for axis {}: {}", node.op->name(), rule.output_axis(0), fault));
    }
  }
  return faults;
}

}  // namespace tinyml::testing
