#include "support/check_op.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "support/check_axis_rules.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::testing {
namespace {

using Faults = std::vector<std::string>;

/// Gives the gradient `weights[i]` to input i. It stands in for sum(output * weights), so that the check of one op
/// depends on no other. Only its gradient is used, and so its value is 0.
struct GradientSeed {
  static constexpr std::string_view name = "GradientSeed";
  Tensors weights;

  TensorSpec infer(SpecSpan /*inputs*/) const { return {DType::float32, {}}; }
  void reference(const KernelCall& call) const { *call.output().data<float>() = 0; }
  Tensors vjp(const Backward& /*backward*/) const { return weights; }
};

/// The same values for float32 and float64, and other ones for each `seed`.
Tensor probe_like(const Tensor& x, std::size_t seed) { return uniform_data(x.shape(), 1000 + seed, -1, 1, x.dtype()); }

bool is_differentiable(const Tensor& x) { return x.defined() && is_floating(x.dtype()); }

/// The gradients for `sources` of the sum of op's outputs, each weighted by `probe_like`.
OpUnderTest gradient_of(const OpUnderTest& op, const std::vector<std::size_t>& sources) {
  return [op, sources](const Tensors& inputs) {
    GradientTape tape;
    Tensors arguments = inputs;
    Tensors watched;
    for (const std::size_t i : sources) watched.push_back(arguments[i] = detail::watched_alias(tape, inputs[i]));
    const Tensors outputs = op(arguments);
    Tensors targets;
    GradientSeed seed;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!is_differentiable(outputs[i])) continue;
      targets.push_back(outputs[i]);
      seed.weights.push_back(probe_like(outputs[i], i));
    }
    return tape.gradient(tinyml::apply(std::move(seed), targets), watched);
  };
}

/// Of the finite elements.
double root_mean_square(const Tensor& x) {
  if (!is_differentiable(x) || x.size() == 0) return 0;
  double squares = 0;
  for (const double value : x.to_vector<double>()) squares += std::isfinite(value) ? value * value : 0;
  return std::sqrt(squares / static_cast<double>(x.size()));
}

void compare_implementations(std::string_view what, const OpUnderTest& op, const Tensors& inputs, double tolerance,
                             Faults& faults) {
  const RuntimeGuard guard;
  set_kernels(Kernels::reference);
  const Tensors expected = op(inputs);
  std::vector<double> scales;
  // The floor is for results that are 0 but for rounding, as the gradient of a softmax of one element is.
  for (const Tensor& each : expected) scales.push_back(std::max(root_mean_square(each), 0.01));

  // Results are kept, or the allocator would hand a kernel memory that holds the right values already.
  std::vector<Tensors> kept;
  const auto compare = [&](std::string_view how, const Tensors& actual) {
    kept.push_back(actual);
    if (actual.size() != expected.size()) {
      faults.push_back(fmt::format("{}, {}: got {} tensors, expected {}", what, how, actual.size(), expected.size()));
      return;
    }
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const std::string mismatch = describe_mismatch(actual[i], expected[i], tolerance, scales[i]);
      if (!mismatch.empty()) faults.push_back(fmt::format("{} {}, {}: {}", what, i, how, mismatch));
    }
  };

  set_kernels(Kernels::tuned);
  const std::vector<std::string> sets = instruction_sets();
  set_num_threads(1);
  for (const std::string& set : sets) {
    set_instruction_set(set);
    compare(fmt::format("{} kernel on 1 thread", set), op(inputs));
  }
  set_num_threads(3);
  for (const std::string& set : sets) {
    set_instruction_set(set);
    compare(fmt::format("{} kernel on 3 threads", set), op(inputs));
  }
  set_instruction_set(sets.front());

  Tensors strided;
  for (const Tensor& input : inputs) strided.push_back(strided_copy(input));
  compare("strided inputs", op(strided));

  const GraphFunction graph([&](TensorSpan traced) { return op(traced.to_vector()); });
  compare("traced", TensorSpan(graph.run(inputs)).to_vector());
  compare("traced, second run on strided inputs", TensorSpan(graph.run(strided)).to_vector());
}

/// Compares each gradient with central differences along random directions, which any wrong element changes.
void compare_with_differences(std::string_view what, const OpUnderTest& op, const Tensors& inputs,
                              const std::vector<std::size_t>& sources, const CheckOptions& options, Faults& faults) {
  const RuntimeGuard guard;
  set_kernels(Kernels::reference);
  const Tensors gradients = gradient_of(op, sources)(inputs);
  for (std::size_t s = 0; s < sources.size(); ++s) {
    const Tensor& source = inputs[sources[s]];
    if (gradients[s].spec() != source.spec()) {
      faults.push_back(
          fmt::format("{} of input {}: expected {}, got {}", what, sources[s], source.spec(), gradients[s].spec()));
      continue;
    }
    const std::vector<double> gradient = gradients[s].to_vector<double>();
    for (std::size_t trial = 0; trial < 2; ++trial) {
      const std::vector<double> direction = probe_like(source, 100 + 2 * s + trial).to_vector<double>();
      const auto moved = [&](double step) {
        std::vector<double> values = source.to_vector<double>();
        for (std::size_t i = 0; i < values.size(); ++i) values[i] += step * direction[i];
        Tensors arguments = inputs;
        arguments[sources[s]] = tensor(values, source.shape());
        return op(arguments);
      };
      const Tensors above = moved(options.step);
      const Tensors below = moved(-options.step);
      double numeric = 0;
      for (std::size_t o = 0; o < above.size(); ++o) {
        if (!is_differentiable(above[o])) continue;
        const std::vector<double> weights = probe_like(above[o], o).to_vector<double>();
        const std::vector<double> high = above[o].to_vector<double>();
        const std::vector<double> low = below[o].to_vector<double>();
        for (std::size_t i = 0; i < weights.size(); ++i) {
          if (high[i] != low[i]) numeric += weights[i] * (high[i] - low[i]) / (2 * options.step);
        }
      }
      double analytic = 0;
      double squares = 0;
      for (std::size_t i = 0; i < gradient.size(); ++i) {
        analytic += gradient[i] * direction[i];
        squares += gradient[i] * gradient[i];
      }
      if (!std::isfinite(analytic) ||
          !(std::abs(analytic - numeric) <= options.gradient_tolerance * (0.01 + std::sqrt(squares)))) {
        faults.push_back(
            fmt::format("{} of input {}: the slope along a random direction is {}, but finite differences "
                        "give {}",
                        what, sources[s], analytic, numeric));
        break;
      }
    }
  }
}

}  // namespace

std::vector<std::string> find_op_faults(const OpUnderTest& op, const Tensors& inputs, const CheckOptions& options) {
  Faults faults = find_axis_rule_faults(op, inputs);
  compare_implementations("output", op, inputs, options.tolerance, faults);

  std::vector<std::size_t> sources;
  Tensors wide;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool floating = is_floating(inputs[i].dtype());
    const std::vector<int>& constants = options.constant_inputs;
    if (floating && std::count(constants.begin(), constants.end(), static_cast<int>(i)) == 0) sources.push_back(i);
    wide.push_back(floating ? converted(inputs[i], DType::float64) : inputs[i]);
  }
  if (!options.gradient || sources.empty()) return faults;
  const Tensors outputs = op(inputs);
  if (std::none_of(outputs.begin(), outputs.end(), is_differentiable)) return faults;

  const OpUnderTest gradient = gradient_of(op, sources);
  compare_implementations("gradient", gradient, inputs, options.tolerance, faults);
  for (const std::string& fault : find_axis_rule_faults(gradient, inputs)) faults.push_back(fault);
  if (options.finite_differences) compare_with_differences("gradient", op, wide, sources, options, faults);
  if (options.second_order) compare_with_differences("second gradient", gradient, wide, sources, options, faults);
  return faults;
}

void check_op(const OpUnderTest& op, const Tensors& inputs, const CheckOptions& options, SourceLocation caller) {
  std::string specs;
  for (const Tensor& input : inputs) specs += fmt::format(" {}", input.spec());
  INFO(fmt::format("check_op at {}:{} on{}", caller.file, caller.line, specs));
  std::string faults;
  CHECK_NOTHROW([&] {
    for (const std::string& fault : find_op_faults(op, inputs, options)) faults += fault + "\n";
  }());
  if (!faults.empty()) FAIL_CHECK(faults);
}

}  // namespace tinyml::testing
