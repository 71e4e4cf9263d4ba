#include "support/check_flow.hpp"

#include <algorithm>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::testing {
namespace {

Tensor weighted_total(const Tensors& outputs) {
  Tensor total = scalar(0.0f);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (is_floating(outputs[k].dtype())) total += sum(outputs[k] * uniform_data(outputs[k].shape(), 90 + k, 0.5, 1.5));
  }
  return total;
}

GraphFunction graph_of(const FlowFunction& f, const Passes& passes = {}) {
  return GraphFunction([f](TensorSpan inputs) { return f(inputs.to_vector()); }, {.passes = passes});
}

void check_graph(const FlowFunction& f, const std::vector<Tensors>& input_sets, const Passes& passes) {
  const GraphFunction graph = graph_of(f, passes);
  for (std::size_t set = 0; set < input_sets.size(); ++set) {
    const Tensors expected = f(input_sets[set]);
    const GraphFunction::Results actual = graph.run(input_sets[set]);
    REQUIRE(actual.size() == expected.size());
    for (std::size_t output = 0; output < expected.size(); ++output) {
      CAPTURE(set, output);
      // Passes reorder sums over the steps.
      CHECK_THAT(actual[output], AllClose(expected[output], 1e-4));
    }
  }
  CHECK(graph.trace_count() == 1);
}

struct ReferenceKernelsScope {
  ReferenceKernelsScope() { set_kernels(Kernels::reference); }
  ReferenceKernelsScope(const ReferenceKernelsScope&) = delete;
  ReferenceKernelsScope& operator=(const ReferenceKernelsScope&) = delete;
  ~ReferenceKernelsScope() { set_kernels(Kernels::tuned); }
};

/// Along one random direction for each input.
void check_finite_differences(const FlowFunction& f, Tensors inputs) {
  std::vector<std::size_t> floating;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_floating(inputs[i].dtype())) inputs[floating.emplace_back(i)] = converted(inputs[i], DType::float64);
  }
  const GraphFunction::Results results = graph_of(with_gradients(f)).run(inputs);
  for (std::size_t k = 0; k < floating.size(); ++k) {
    const std::size_t input = floating[k];
    const Tensor direction = normal_data(inputs[input].shape(), 70 + k, DType::float64);
    const auto total_at = [&](double distance) {
      Tensors moved = inputs;
      moved[input] = inputs[input] + direction * distance;
      return weighted_total(f(moved)).item<double>();
    };
    constexpr double step = 1e-6;
    const double expected = (total_at(step) - total_at(-step)) / (2 * step);
    CAPTURE(input);
    CHECK(sum(results[results.size() - floating.size() + k] * direction).item<double>() ==
          Approx(expected).epsilon(1e-5).margin(1e-7));
  }
}

}  // namespace

FlowFunction with_gradients(const FlowFunction& f) {
  return [f](const Tensors& inputs) {
    GradientTape tape;
    Tensors sources;
    for (const Tensor& input : inputs) {
      if (is_floating(input.dtype())) tape.watch(sources.emplace_back(input));
    }
    Tensors outputs = f(inputs);
    for (const Tensor& gradient : tape.gradient(weighted_total(outputs), sources)) outputs.push_back(gradient);
    return outputs;
  };
}

void check_traced(const FlowFunction& f, const std::vector<Tensors>& input_sets) {
  for (const bool gradients : {false, true}) {
    CAPTURE(gradients);
    const FlowFunction checked = gradients ? with_gradients(f) : f;
    for (const bool optimized : {true, false}) {
      CAPTURE(optimized);
      Passes none = Passes::unfused();
      none.dead_code = none.weight_packing = false;
      check_graph(checked, input_sets, optimized ? Passes() : none);
    }
    INFO("on the reference kernels");
    const ReferenceKernelsScope reference;
    check_graph(checked, {input_sets.front()}, {});
  }
}

void check_flow(const FlowFunction& f, const std::vector<Tensors>& input_sets) {
  check_traced(f, input_sets);
  for (const Tensors& inputs : input_sets) check_finite_differences(f, inputs);
}

Trace record_graph(const FlowFunction& f, const Tensors& inputs, const Passes& passes) {
  const GraphFunction graph = graph_of(f, passes);
  static_cast<void>(graph.run(inputs));
  TraceRecorder recorder;
  static_cast<void>(graph.run(inputs));
  return recorder.finish();
}

std::int64_t runs_of(const Trace& trace, const std::string& op_type, bool own_kernel) {
  return std::ranges::count_if(trace.executions, [&](const detail::Execution& execution) {
    return execution.node->op_type == op_type && (!own_kernel || execution.fused_into == nullptr);
  });
}

}  // namespace tinyml::testing
