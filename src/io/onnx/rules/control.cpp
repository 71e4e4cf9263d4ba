// If, Loop and Scan. What is known while the graph is traced is decided then; the rest becomes a node with subgraphs.
// Where neither works, TraceError is thrown, and the model runs eagerly.
#include <algorithm>

#include "io/onnx/rules/rules.hpp"
#include "io/op_graph/branches.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

using op_graph::as_tensors, op_graph::as_values;

/// The body takes {step, condition, carried...} and gives {condition, carried..., entries of the stacks...}.
class LoopNode {
 public:
  explicit LoopNode(const NodeCall& call)
      : call_(call), body_(call.graph("body")), carried_(std::max<std::size_t>(call.inputs.size(), 2) - 2) {
    if (body_.outputs.size() <= carried_)
      throw ValueError("the body must give a condition and {} carried values, but has {} outputs", carried_,
                       body_.outputs.size());
    if (!call.has(0) && !call.has(1))
      throw ValueError("the loop has neither a count nor a condition, so it never ends");
  }

  [[nodiscard]] Values run() const {
    if (modes().tracer == nullptr) return unrolled();
    try {
      return stacks() == 0 ? as_while_loop() : as_scan();
    } catch (const TraceError&) {
      return unrolled();  // As when a shape depends on the step.
    }
  }

 private:
  [[nodiscard]] std::size_t stacks() const { return body_.outputs.size() - 1 - carried_; }
  [[nodiscard]] std::span<const Value> initial() const { return std::span(call_.inputs).last(carried_); }
  [[nodiscard]] Tensor first_condition() const { return call_.has(1) ? reshape(call_.tensor(1), {}) : scalar(true); }
  [[nodiscard]] std::int64_t count() const {
    return call_.has(0) ? call_.integer(0) : std::numeric_limits<std::int64_t>::max();
  }

  /// The body's condition counts even if the loop has none among its inputs, as it does in ONNX Runtime.
  [[nodiscard]] Values step(const Tensor& index, std::span<const Value> state) const {
    Values arguments{Value(index), Value(scalar(true))};
    arguments.insert(arguments.end(), state.begin(), state.end());
    Values results = call_.run(body_, arguments);
    results[0] = reshape(results[0].tensor(), {});
    return results;
  }

  [[nodiscard]] Values unrolled() const {
    Values state(initial().begin(), initial().end());
    std::vector<Tensors> entries(stacks());
    bool goes_on = first_condition().item<bool>();
    for (std::int64_t index = 0, most = count(); goes_on && index < most; ++index) {
      const Values results = step(scalar(index), state);
      goes_on = results[0].tensor().item<bool>();
      std::ranges::copy(std::span(results).subspan(1, carried_), state.begin());
      for (std::size_t i = 0; i < stacks(); ++i) entries[i].push_back(results[1 + carried_ + i].tensor());
    }
    for (std::size_t i = 0; i < stacks(); ++i) {
      const op_graph::Port& port = body_.outputs[1 + carried_ + i];
      Shape empty = concatenate(Shape{0}, port.shape.value_or(Shape()));
      std::ranges::replace(empty, open_dim, 0);
      state.emplace_back(entries[i].empty() ? zeros(empty, port.dtype.value_or(DType::float32)) : stack(entries[i]));
    }
    return state;
  }

  [[nodiscard]] Values as_while_loop() const {
    Tensors state = as_tensors(initial());
    state.insert(state.begin(), {scalar(std::int64_t{0}), first_condition()});
    const auto goes_on = [&](const Tensors& now) {
      return call_.has(0) ? now[1] && now[0] < reshape(call_.tensor(0), {}) : now[1];
    };
    const auto advance = [&](const Tensors& now) {
      Tensors next = as_tensors(step(now[0], Values(now.begin() + 2, now.end())));
      next.insert(next.begin(), now[0] + 1);
      return next;
    };
    state = while_loop(goes_on, advance, state);
    return Values(state.begin() + 2, state.end());
  }

  /// Stacks need a number of steps that is known ahead.
  [[nodiscard]] Values as_scan() const {
    if (!first_condition().item<bool>() || count() < 1 || count() > std::numeric_limits<std::int32_t>::max())
      throw TraceError("the number of steps is not known");
    const auto advance = [&](const Tensors& now, const Tensor& index) {
      const Tensors results = as_tensors(step(index, as_values(now)));
      if (!results[0].item<bool>()) throw TraceError("the loop ends early");
      const auto entries = results.begin() + 1 + std::ssize(now);
      return std::pair(Tensors(results.begin() + 1, entries), Tensors(entries, results.end()));
    };
    const auto [last, stacked] = scan(advance, as_tensors(initial()), arange(count(), DType::int64));
    return as_values(last, stacked);
  }

  const NodeCall& call_;
  const OpGraph& body_;
  std::size_t carried_;
};

/// `operands` are the initial states, then the sequences.
Tensors scanned(const NodeCall& call, const Tensors& operands) {
  const OpGraph& body = call.graph("body");
  const std::int64_t states = std::ssize(operands) - call.positive("num_scan_inputs");
  if (states < 0 || std::ssize(body.outputs) < states)
    throw ValueError("num_scan_inputs does not fit {} inputs and {} outputs", operands.size(), body.outputs.size());
  const auto entry = [&](std::string_view attribute, std::size_t index) {
    return call.has(attribute) ? call.integers(attribute).at(index) : 0;
  };
  Tensors sequences(operands.begin() + states, operands.end());
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    sequences[i] = moveaxis(sequences[i], {entry("scan_input_axes", i)}, 0);
    if (entry("scan_input_directions", i) != 0 || entry("directions", i) != 0) sequences[i] = flip(sequences[i], 0);
  }
  const auto advance = [&](const Tensors& now, const Tensors& entries) {
    const Tensors results = as_tensors(call.run(body, as_values(now, entries)));
    return std::pair(Tensors(results.begin(), results.begin() + states),
                     Tensors(results.begin() + states, results.end()));
  };
  auto [results, stacks] = scan(advance, Tensors(operands.begin(), operands.begin() + states), sequences);
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    results.push_back(moveaxis(entry("scan_output_directions", i) != 0 ? flip(stacks[i], 0) : stacks[i], 0,
                               {entry("scan_output_axes", i)}));
  }
  return results;
}

Values lower_scan(const NodeCall& call) {
  if (call.node.version > 8) return as_values(scanned(call, as_tensors(call.inputs)));
  // In opset 8, all has a batch axis, and the first input is the lengths.
  if (call.has(0)) throw ValueError("a Scan of opset 8 with sequence_lens is not supported");
  const std::int64_t batch = call.value(1).dim(0);
  std::vector<Tensors> rows(call.node.outputs.size());
  for (std::int64_t row = 0; row < batch; ++row) {
    Tensors operands = as_tensors(std::span(call.inputs).subspan(1));
    for (Tensor& operand : operands) operand = operand[row];
    const Tensors results = scanned(call, operands);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(results.at(i));
  }
  return as_values(transformed(rows, [](const Tensors& each) { return stack(each); }));
}

}  // namespace

OpRules control_rules() {
  const OpRules rules{
      {"If", op_graph::lower_if},
      {"Loop", [](const NodeCall& call) { return LoopNode(call).run(); }},
      {"Scan", lower_scan,
       "directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions"},
  };
  return keeping_sizes_open(rules, "Loop Scan");
}

}  // namespace tinyml::detail::onnx
