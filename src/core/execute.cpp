#include "core/execute.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/tensor_data.hpp"
#include "platform/clock.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {

TensorList execute(const Op& op, TensorSpan inputs, SpecSpan input_specs, SpecSpan output_specs, OpReport* report) {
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

  const Workers workers(num_threads());
  const Kernel kernel = active_backend().kernel_for(op, input_specs, workers);
  if (report != nullptr) report->kernel = kernel.label();
  TensorList copies;
  PooledVector<TensorView> input_views;
  input_views.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    if (kernel.strided_inputs || input.view().is_contiguous()) {
      input_views.push_back(input.view());
    } else {
      const std::uint64_t start = report == nullptr ? 0 : read_ticks();
      input_views.push_back(copies.emplace_back(input.contiguous()).view());
      if (report != nullptr) report->copy_ticks += read_ticks() - start;
    }
  }

  // Scratch memory is given back at once, so only a block that is large by itself counts against a load.
  if (kernel.scratch_bytes > std::int64_t{64} << 20) LoadBudget::spend(kernel.scratch_bytes);
  const Block scratch(static_cast<std::size_t>(kernel.scratch_bytes));
  StepContext context;
  run_step(kernel, {input_views, output_views, scratch.data(), workers}, nullptr, context);
  return outputs;
}

}  // namespace tinyml::detail
