// Runs one op on tensors that have values.
#pragma once
#include "core/kernel.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml::detail {

/// How an op was run.
struct OpReport {
  KernelLabel kernel{.name = view_name};
  std::uint64_t copy_ticks = 0;  ///< For inputs that had gaps.
};

/// Allocates the outputs and runs the op, unseen by tapes and traces.
[[nodiscard]] TensorList execute(const Op& op, TensorSpan inputs, SpecSpan input_specs, SpecSpan output_specs,
                                 OpReport* report = nullptr);

}  // namespace tinyml::detail
