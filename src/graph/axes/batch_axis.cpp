#include "graph/axes/batch_axis.hpp"

#include <algorithm>

#include "graph/axes/axis_analysis.hpp"
#include "graph/tracing.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail {
namespace {

/// The trace that stands for all samples has at least so many. Its constants grow with it.
constexpr std::int64_t least_whole_samples = 129;

Graph trace_samples(FunctionRef<Tensors(TensorSpan)> function, std::span<const TensorSpec> batch, std::int64_t count) {
  Signature signature;
  for (const TensorSpec& spec : batch) signature.emplace_back(TensorSpec{spec.dtype, spec.shape.with(0, count)});
  return trace_call(function, signature).graph;
}

}  // namespace

FirstAxis first_axis_of(FunctionRef<Tensors(TensorSpan)> function, std::span<const TensorSpec> batch, bool any_size) {
  const EagerScope eager;
  const std::int64_t size = batch.front().shape.front();
  AxisQuestion question{.whole = {}, .whole_entries = size, .part = {}, .part_entries = size};
  question.inputs.assign(batch.size(), {.kind = AxisFlow::Kind::along});
  bool assigns = false;
  try {
    question.whole = question.part = trace_samples(function, batch, size);
    assigns = !question.part.assignments.empty();
    if (any_size) {
      question.whole_entries = std::max(2 * size + 1, least_whole_samples);
      question.whole = trace_samples(function, batch, question.whole_entries);
      // For a lone sample, code may rightly leave out an op that has nothing to do.
      if (size == 1) question.part = trace_samples(function, batch, question.part_entries = 2);
    }
  } catch (const Error&) {
    return assigns ? FirstAxis::one_size : FirstAxis::not_proven;
  }
  const AxisAnswer answer = follow_axis(std::move(question));
  const auto has_samples = [](const AxisFlow& flow) {
    return flow.kind == AxisFlow::Kind::along && flow.place.axis == 0;
  };
  return !answer.obstacle && std::ranges::all_of(answer.outputs, has_samples) ? FirstAxis::apart
                                                                              : FirstAxis::not_proven;
}

}  // namespace tinyml::detail
