#include "graph/axes/batch_axis.hpp"

#include <algorithm>

#include "graph/axes/axis_analysis.hpp"
#include "graph/trace/tracing.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/nn/recurrent_ops.hpp"
#include "ops/products/convolution_op.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail {
namespace {

/// The constants of a trace may grow with its samples. All of them are traced only while those take less than this.
constexpr std::int64_t most_constant_bytes = std::int64_t{16} << 20;
/// A first trace of at most so many shows how fast they grow, and most obstacles.
constexpr std::int64_t first_traced_samples = 129;

Graph trace_samples(FunctionRef<Tensors(TensorSpan)> function, std::span<const TensorSpec> batch, std::int64_t count) {
  Signature signature;
  for (const TensorSpec& spec : batch) signature.emplace_back(TensorSpec{spec.dtype, spec.shape.with(0, count)});
  return trace_call(function, signature).graph;
}

std::int64_t constant_bytes(const Graph& graph) {
  std::int64_t bytes = 0;
  for (const GraphNode& node : graph.nodes)
    bytes += node.kind == GraphNode::Kind::constant ? node.constant.spec().bytes() : 0;
  return bytes;
}

FirstAxis first_axis_in(Graph whole, std::int64_t samples, const Graph& part, std::int64_t size) {
  const std::vector<AxisFlow> inputs(part.inputs.size(), {.kind = AxisFlow::Kind::along});
  const AxisAnswer answer = follow_axis({std::move(whole), samples, part, size, inputs});
  if (answer.obstacle) {
    const GraphNode& node = answer.obstacle->node;
    const bool walks =
        node.as<Recurrent>() != nullptr || node.as<Convolution>() != nullptr || node.as<Attention>() != nullptr;
    return walks ? FirstAxis::sequence : FirstAxis::not_proven;
  }
  const auto has_samples = [](const AxisFlow& flow) {
    return flow.kind == AxisFlow::Kind::along && flow.place.axis == 0;
  };
  return std::ranges::all_of(answer.outputs, has_samples) ? FirstAxis::apart : FirstAxis::not_proven;
}

}  // namespace

FirstAxis first_axis_of(FunctionRef<Tensors(TensorSpan)> function, std::span<const TensorSpec> batch,
                        std::int64_t samples) {
  const EagerScope eager;
  const std::int64_t size = batch.front().shape.front();
  if (size == 0 || samples == 0) return FirstAxis::not_proven;
  bool assigns = false;
  try {
    const Graph part = trace_samples(function, batch, size);
    if (samples == size) return first_axis_in(part, size, part, size);
    assigns = !part.assignments.empty();
    const std::int64_t first = std::min(samples, std::max(first_traced_samples, size + 1));
    Graph whole = trace_samples(function, batch, first);
    assigns = false;
    const std::int64_t growth = (constant_bytes(whole) - constant_bytes(part)) / (first - size);
    const FirstAxis verdict = first_axis_in(std::move(whole), first, part, size);
    const std::int64_t most = growth > 0 ? std::min(samples, most_constant_bytes / growth) : samples;
    if (verdict != FirstAxis::apart || most <= first) return verdict;
    return first_axis_in(trace_samples(function, batch, most), most, part, size);
  } catch (const Error&) {
    return assigns ? FirstAxis::one_size : FirstAxis::not_proven;
  }
}

}  // namespace tinyml::detail
