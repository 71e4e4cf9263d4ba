// What the ops behind the built-in metrics share. Each is one plain loop that sums in float64 and never allocates, so
// it is its own reference.
#pragma once
#include <algorithm>

#include "tinyml/core/apply.hpp"

namespace tinyml::detail {

template <typename Definition>
struct MetricOp {
  static constexpr OpTraits traits{.no_gradient = true};

  [[nodiscard]] bool has_kernel(SpecSpan /*inputs*/) const { return true; }
  void run(const KernelCall& call) const { static_cast<const Definition&>(*this).reference(call); }
};

/// One element of a contiguous view of any dtype.
[[nodiscard]] inline double element_as_double(const TensorView& view, std::int64_t index) {
  return visit_dtype(view.dtype(), [&]<typename T>() { return static_cast<double>(view.data<T>()[index]); });
}

/// The output of an op that adds to the float64 state in its first input, filled with that state.
[[nodiscard]] inline double* carried_state(const KernelCall& call) {
  double* const state = call.output().data<double>();
  if (state != call.input().pointer) std::copy_n(call.input().data<double>(), call.input().size(), state);
  return state;
}

/// Weights whose shape is exactly some leading axes of `values`, so that each covers one run of them; 1 if undefined.
[[nodiscard]] Tensor run_weights(std::string_view who, const Tensor& weights, const Shape& values);

}  // namespace tinyml::detail
