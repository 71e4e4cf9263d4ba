// The one check that every op passes:
//
//   check_op([](const Tensor& x, const Tensor& y) { return x * y; }, {uniform_data({3, 17}), uniform_data({17}, 2)});
//
// It compares the tuned kernels with the reference (on each instruction set, with one thread and with several, and on
// strided inputs), a compiled graph with the eager result, and the gradient with float64 finite differences. The
// gradient's own kernels and graph get the same comparisons, and each op's axis rules are checked. Expected values are
// still the test's own job.
#pragma once
#include <cstddef>
#include <functional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml::testing {

struct CheckOptions {
  /// Between two implementations: |a - b| <= tolerance * (|b| + the root mean square of the tensor b).
  double tolerance = 2e-5;
  /// Whether to check the gradient, for each floating input and through each floating output.
  bool gradient = true;
  /// Floating inputs that have no gradient, by position. They are still widened for finite differences.
  std::vector<int> constant_inputs{};
  /// Whether to check the gradient of the gradient by finite differences too.
  bool second_order = false;
  /// Between the float64 gradient and central differences.
  double gradient_tolerance = 1e-5;
  /// The step of those differences. Inputs must be further than this from any kink.
  double step = 1e-6;
  /// Off for large inputs, to check only the gradient's kernels.
  bool finite_differences = true;
};

/// A function under test. It must be deterministic, and for the gradient check it must take float64 too, so pass every
/// floating tensor as an input. It converts from a callable that takes `const Tensors&`, or one to five `const Tensor&`
/// and perhaps a CallSite, and that returns Tensor or Tensors. Parameters may not be `auto`.
class OpUnderTest {
 public:
  template <typename Callable>
    requires(!std::is_same_v<Callable, OpUnderTest>)
  OpUnderTest(Callable callable)
      : call_([callable = std::move(callable)](const Tensors& inputs) { return invoke<1>(callable, inputs); }) {}

  [[nodiscard]] Tensors operator()(const Tensors& inputs) const { return call_(inputs); }

 private:
  template <std::size_t>
  using Argument = const Tensor&;

  template <std::size_t Count, typename Callable>
  static Tensors invoke(const Callable& callable, const Tensors& inputs) {
    static_assert(Count <= 5, "check_op takes a callable on `const Tensors&`, or on one to five `const Tensor&`");
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      if constexpr (std::is_invocable_v<const Callable&, const Tensors&>) {
        return Tensors{callable(inputs)};
      } else if constexpr (std::is_invocable_v<const Callable&, Argument<I>...>) {
        return Tensors{callable(inputs.at(I)...)};
      } else if constexpr (std::is_invocable_v<const Callable&, Argument<I>..., CallSite>) {
        return Tensors{callable(inputs.at(I)..., CallSite{})};
      } else {
        return invoke<Count + 1>(callable, inputs);
      }
    }(std::make_index_sequence<Count>{});
  }

  std::function<Tensors(const Tensors&)> call_;
};

/// Fails the current test, naming the caller's line, for each check that `op` does not pass.
void check_op(const OpUnderTest& op, const Tensors& inputs, const CheckOptions& options = {},
              SourceLocation caller = {});

/// What `check_op` would report.
[[nodiscard]] std::vector<std::string> find_op_faults(const OpUnderTest& op, const Tensors& inputs,
                                                      const CheckOptions& options = {});

/// Puts back the threads, kernels and instruction set when it goes.
class RuntimeGuard {
 public:
  RuntimeGuard() = default;
  RuntimeGuard(const RuntimeGuard&) = delete;
  RuntimeGuard& operator=(const RuntimeGuard&) = delete;
  ~RuntimeGuard() {
    set_num_threads(threads_);
    set_kernels(kernels_);
    set_instruction_set(instruction_set_);
  }

 private:
  int threads_ = num_threads();
  Kernels kernels_ = active_kernels();
  std::string instruction_set_ = instruction_set();
};

}  // namespace tinyml::testing
