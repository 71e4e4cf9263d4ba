#include "core/execute.hpp"

#include "core/float_mode.hpp"
#include "core/tensor_data.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {

bool uses_kernel(const Op& op, Specs inputs) { return active_kernels() == Kernels::tuned && op.has_kernel(inputs); }

TensorList execute(const Op& op, TensorSpan inputs, Specs input_specs, Specs output_specs, Execution& record) {
  for (const TensorSpec& spec : output_specs) record.output_bytes += spec.bytes();

  if (!inputs.empty() && output_specs.size() == 1 && record.output_bytes != 0) {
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
  if (record.output_bytes == 0) return outputs;

  const bool tuned = uses_kernel(op, input_specs);
  const bool takes_strides = tuned && op.traits().strided_inputs;
  std::int64_t temporary_bytes = 0;
  TensorList copies;
  PooledVector<TensorView> input_views;
  input_views.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    if (takes_strides || input.view().is_contiguous()) {
      input_views.push_back(input.view());
    } else {
      input_views.push_back(copies.emplace_back(input.contiguous()).view());
      temporary_bytes += input.spec().bytes();
    }
  }

  if (tuned) {
    const Workers workers(num_threads());
    const Block scratch(static_cast<std::size_t>(op.scratch_bytes(input_specs, workers)));
    temporary_bytes += static_cast<std::int64_t>(scratch.bytes());
    const FlushDenormals flush;
    op.run({input_views, output_views, scratch.data(), workers});
  } else {
    op.reference({.inputs = input_views, .outputs = output_views});
  }
  record.residual_bytes = record.output_bytes;
  record.requested_bytes = record.peak_bytes = record.output_bytes + temporary_bytes;
  return outputs;
}

}  // namespace tinyml::detail
