// The float64 kernels of the normalizations, of softmax and of the cross-entropies. Their gradients run as references.
#include <algorithm>
#include <cmath>

#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/wide/row_loops.hpp"
#include "ops/nn/normalization_ops.hpp"
#include "ops/nn/softmax_ops.hpp"
#include "ops/shape/rearrange.hpp"

namespace tinyml::detail::cpu {
namespace {

/// Calls `visit(loops, row, its first element, its length)` for the rows that span the last `axes` axes of input 0.
template <typename Visitor>
void for_double_rows(const KernelCall& call, int axes, double element_nanoseconds, const Visitor& visit) {
  const std::int64_t width = call.input().shape().slice(-axes).elements();
  const kernels::DoubleRowLoops& loops = kernels::double_row_loops();
  call.workers.for_ranges(call.input().size() / width, 20 + element_nanoseconds * static_cast<double>(width),
                          [&](IndexRange rows) {
                            for (std::int64_t row = rows.begin; row < rows.end; ++row)
                              visit(loops, row, input_doubles(call) + row * width, width);
                          });
}

Kernel choose_double_softmax(const Softmax& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    for_double_rows(call, op.axes, 2, [&](const auto& loops, std::int64_t row, const double* x, std::int64_t width) {
      double* const y = output_doubles(call) + row * width;
      const double peak = loops.peak(x, width);
      const double sum = loops.exp_sum(x, peak, op.logarithm ? nullptr : y, width);
      op.logarithm ? loops.rescale(x, peak, 1, -std::log(sum), y, width) : loops.rescale(y, 0, 1 / sum, 0, y, width);
    });
  };
  return {.name = "softmax_rows", .overwrites = Kernel::any_input, .run = run};
}

Kernel choose_double_cross_entropy(const CrossEntropy& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    double* const losses = output_doubles(call);
    const std::int64_t classes = call.input().shape().back();
    for (std::int64_t row = 0; op.sparse && row < call.output().size(); ++row)
      losses[row] = input_doubles(call)[row * classes + class_of(call.input(1), row, classes)];
    for_double_rows(call, 1, 2, [&](const auto& loops, std::int64_t row, const double* x, std::int64_t width) {
      const double peak = loops.peak(x, width);
      const double log_sum = std::log(loops.exp_sum(x, peak, nullptr, width));
      double loss = op.sparse ? peak - losses[row] + log_sum : 0;
      const double* const labels = op.sparse ? nullptr : input_doubles(call, 1) + row * width;
      for (std::int64_t i = 0; labels != nullptr && i < width; ++i) {
        if (labels[i] != 0) loss += labels[i] * (peak - x[i] + log_sum);
      }
      losses[row] = loss;
    });
  };
  return {.name = "softmax_rows", .run = run};
}

Kernel choose_double_layer_norm(const LayerNorm& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    for_double_rows(call, 1, 0.6, [&](const auto& loops, std::int64_t row, const double* x, std::int64_t width) {
      const auto count = static_cast<double>(width);
      const double mean = op.subtract_mean ? loops.sum(x, width) / count : 0;
      const double inverse = 1 / std::sqrt(loops.squares(x, mean, width) / count + op.epsilon);
      loops.normalize(x, mean, inverse, input_doubles(call, 1), input_doubles(call, 2),
                      output_doubles(call) + row * width, width);
    });
  };
  return {.name = "layer_norm", .overwrites = 1, .run = run};
}

/// The scratch memory has room for a number for each channel.
void normalize_channels(const KernelCall& call, const AxisSplit& split, double epsilon, const double* mean,
                        const double* variance) {
  const kernels::DoubleRowLoops& loops = kernels::double_row_loops();
  auto* const gains = reinterpret_cast<double*>(call.scratch);
  const double* const beta = input_doubles(call, 2);
  for (std::int64_t c = 0; c < split.size; ++c) gains[c] = input_doubles(call, 1)[c] / std::sqrt(variance[c] + epsilon);
  const std::int64_t width = split.size * split.inner;
  call.workers.for_ranges(split.outer, 5 + 0.4 * static_cast<double>(width), [&](IndexRange rows) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const double* const x = input_doubles(call) + row * width;
      double* const y = output_doubles(call) + row * width;
      if (split.inner == 1) loops.normalize_each(x, mean, gains, beta, y, width);
      for (std::int64_t c = 0; split.inner > 1 && c < split.size; ++c)
        loops.rescale(x + c * split.inner, mean[c], gains[c], beta[c], y + c * split.inner, split.inner);
    }
  });
}

Kernel choose_double_batch_norm(const BatchNormInference& op, SpecSpan inputs, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    normalize_channels(call, {call.input().shape(), op.axis}, op.epsilon, input_doubles(call, 3),
                       input_doubles(call, 4));
  };
  return {.name = "batch_norm", .scratch_bytes = inputs[1].bytes(), .overwrites = 1, .run = run};
}

Kernel choose_double_batch_norm_training(const BatchNormTraining& op, SpecSpan inputs, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    const kernels::DoubleRowLoops& loops = kernels::double_row_loops();
    const AxisSplit split(call.input().shape(), op.axis);
    double* const mean = output_doubles(call, 1);
    double* const variance = output_doubles(call, 2);
    for (double* const moment : {mean, variance}) {
      std::fill_n(moment, split.size, 0.0);
      for (std::int64_t row = 0; row < split.outer; ++row) {
        const double* x = input_doubles(call) + row * split.size * split.inner;
        if (split.inner == 1)
          moment == mean ? loops.add(x, mean, split.size) : loops.add_squares(x, mean, variance, split.size);
        for (std::int64_t c = 0; split.inner > 1 && c < split.size; ++c, x += split.inner)
          moment[c] += moment == mean ? loops.sum(x, split.inner) : loops.squares(x, mean[c], split.inner);
      }
      for (std::int64_t c = 0; c < split.size; ++c) moment[c] /= static_cast<double>(split.outer * split.inner);
    }
    normalize_channels(call, split, op.epsilon, mean, variance);
  };
  return {.name = "batch_norm", .scratch_bytes = inputs[1].bytes(), .run = run};
}

}  // namespace

void add_wide_normalization_kernels(KernelTable& table) {
  table.add<Takes::some_float64, choose_double_softmax, choose_double_cross_entropy, choose_double_layer_norm,
            choose_double_batch_norm, choose_double_batch_norm_training>();
}

}  // namespace tinyml::detail::cpu
