#include "core/execute.hpp"

#include <algorithm>

#include "core/tensor_data.hpp"
#include "platform/float_mode.hpp"
#include "platform/fork.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {

bool uses_kernel(const Op& op, SpecSpan inputs) { return active_kernels() == Kernels::tuned && op.has_kernel(inputs); }

TensorList execute(const Op& op, TensorSpan inputs, SpecSpan input_specs, SpecSpan output_specs) {
  const bool has_work =
      std::any_of(output_specs.begin(), output_specs.end(), [](const TensorSpec& spec) { return spec.size() != 0; });

  if (!inputs.empty() && output_specs.size() == 1 && has_work) {
    const TensorView& source = inputs.front().view();
    if (const std::optional<Layout> layout = op.view(source)) {
      const std::byte* const start = source.data<std::byte>() + layout->offset * size_of(source.dtype());
      return {make_view(inputs.front(), {output_specs.front(), layout->strides, start})};
    }
  }

  TensorList outputs;
  PooledVector<OutputView> output_views;
  outputs.reserve(output_specs.size());
  output_views.reserve(output_specs.size());
  for (const TensorSpec& spec : output_specs) {
    outputs.push_back(allocate_tensor(spec));
    output_views.push_back({spec, writable(outputs.back())});
  }
  if (!has_work) return outputs;

  const bool tuned = uses_kernel(op, input_specs);
  const bool takes_strides = tuned && op.traits().strided_inputs;
  TensorList copies;
  PooledVector<TensorView> input_views;
  input_views.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    if (takes_strides || input.view().is_contiguous()) {
      input_views.push_back(input.view());
    } else {
      input_views.push_back(copies.emplace_back(input.contiguous()).view());
    }
  }

  if (tuned) {
    const Workers workers(num_threads());
    const Block scratch(static_cast<std::size_t>(op.scratch_bytes(input_specs, workers)));
    const FlushDenormals flush;
    op.run({input_views, output_views, scratch.data(), workers});
  } else {
    const ForkGuard fork_guard;  // References lock BLAS.
    op.reference({.inputs = input_views, .outputs = output_views});
  }
  return outputs;
}

}  // namespace tinyml::detail
