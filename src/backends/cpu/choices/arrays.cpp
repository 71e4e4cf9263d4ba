// The kernels that pick, blend, pool or transform the elements of tables, images and signals.
#include <cstring>

#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/arrays/gather.hpp"
#include "backends/cpu/kernels/arrays/scatter.hpp"
#include "backends/cpu/kernels/image/pool.hpp"
#include "backends/cpu/kernels/image/resample.hpp"
#include "backends/cpu/kernels/image/suppress.hpp"
#include "backends/cpu/kernels/image/warp.hpp"
#include "backends/cpu/kernels/signal/fourier.hpp"
#include "ops/image/resize_op.hpp"
#include "ops/image/suppression_op.hpp"
#include "ops/nn/pooling_ops.hpp"
#include "ops/shape/gather_ops.hpp"
#include "ops/shape/rearrange.hpp"

namespace tinyml::detail::cpu {
namespace {

kernels::IndexedRows indexed_rows(std::string_view who, const Shape& table, int axis, const KernelCall& call,
                                  bool are_ids) {
  return {table.slice(0, axis).elements(), table[axis], table.slice(axis + 1).elements(), call.input(1).size(),
          resolve_indices(who, call.input(1), table[axis], call.scratch, are_ids)};
}

Kernel choose_gather(const GatherOp& op, SpecSpan inputs, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    const TensorView& x = call.input(0);
    kernels::gather_rows(indexed_rows(op.who(), x.shape(), op.axis, call, op.is_embedding), size_of(x.dtype()),
                         x.pointer, call.output().pointer, call.workers);
  };
  return {.name = "gather_rows", .scratch_bytes = index_scratch_bytes(inputs[1]), .run = run};
}

Kernel choose_scatter(const ScatterOp& op, SpecSpan inputs, Workers /*workers*/) {
  const std::int64_t kept_bytes = op.of_variable ? kernels::kept_rows_bytes(inputs[2].bytes()) : 0;
  const auto run = [op, kept_bytes](const KernelCall& call) {
    const OutputView& table = call.output();
    KernelCall behind_kept = call;
    behind_kept.scratch += kept_bytes;
    const kernels::IndexedRows picked = indexed_rows(op.merge == Merge::add ? "scatter_add" : "scatter_update",
                                                     table.shape(), op.axis, behind_kept, false);
    const bool in_place = table.pointer == call.input().pointer;
    if (!in_place) copy_into(call.input(), table, call.workers);
    if (op.of_variable)
      kernels::keep_rows(picked, size_of(table.dtype()), in_place ? table.pointer : nullptr, call.scratch,
                         call.workers);
    kernels::merge_rows(picked, op.merge, table.dtype(), call.input(2).pointer, table.pointer);
  };
  return {.name = "scatter_rows",
          .scratch_bytes = kept_bytes + index_scratch_bytes(inputs[1]),
          .overwrites = 1U,
          .run = run,
          .undo = op.of_variable ? kernels::restore_rows : nullptr};
}

/// For the dtypes that have no vector code, and for rows of one element.
Kernel scalar_scatter_add(const ScatterAddOp& op, SpecSpan inputs) {
  const auto run = [&op](const KernelCall& call) {
    const OutputView& table = call.output();
    const kernels::IndexedRows picked = indexed_rows("scatter_add", table.shape(), op.axis, call, false);
    if (op.zeros_shape) {
      std::memset(table.pointer, 0, static_cast<std::size_t>(table.spec.bytes()));
    } else if (table.pointer != call.input(2).pointer) {
      copy_into(call.input(2), table, call.workers);
    }
    kernels::merge_rows(picked, Merge::add, table.dtype(), call.input().pointer, table.pointer);
  };
  return {.name = "scatter_rows", .scratch_bytes = index_scratch_bytes(inputs[1]), .overwrites = 1U << 2U, .run = run};
}

Kernel choose_scatter_add(const ScatterAddOp& op, SpecSpan inputs, Workers /*workers*/) {
  const bool along_last_axis = inputs[0].rank() == op.axis + inputs[1].rank();
  if (inputs[0].dtype != DType::float32 || along_last_axis) return scalar_scatter_add(op, inputs);
  const auto run = [&op](const KernelCall& call) {
    kernels::scatter_add_rows(indexed_rows("scatter_add", call.output().shape(), op.axis, call, false),
                              op.zeros_shape ? nullptr : input_floats(call, 2), input_floats(call), output_floats(call),
                              call.workers);
  };
  return {
      .name = "scatter_add_rows", .scratch_bytes = index_scratch_bytes(inputs[1]), .overwrites = 1U << 2U, .run = run};
}

template <typename Pool>
Kernel choose_pool(const Pool& op, SpecSpan inputs, Workers /*workers*/) {
  const auto run = [geometry = pool_geometry(Pool::name, op.window, inputs[0].shape)](const KernelCall& call) {
    kernels::pool({geometry, std::is_same_v<Pool, AvgPool>, false, input_floats(call), nullptr, output_floats(call)},
                  call.workers);
  };
  return {.name = "pool", .run = run};
}

Kernel choose_max_pool_gradient(const MaxPoolGrad& op, SpecSpan inputs, Workers /*workers*/) {
  const PoolGeometry geometry = pool_geometry(MaxPoolGrad::name, op.window, inputs[0].shape);
  const auto run = [geometry, positive_only = op.relu_input](const KernelCall& call) {
    kernels::pool({geometry, false, positive_only, input_floats(call, 0), input_floats(call, 1), output_floats(call)},
                  call.workers);
  };
  return {.name = "pool", .overwrites = geometry.halves() ? 1U : 0U, .run = run};
}

Kernel choose_average_pool_gradient(const AvgPoolGrad& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  // The op holds the size of the whole batch, of which a call may have only a part.
  const auto run = [&op](const KernelCall& call) {
    const PoolGeometry geometry = pool_geometry(AvgPoolGrad::name, op.window, call.output().shape());
    kernels::pool({.geometry = geometry, .average = true, .dy = input_floats(call), .result = output_floats(call)},
                  call.workers);
  };
  return {.name = "pool", .run = run};
}

Kernel choose_resize(const ResizeAxis& op, SpecSpan inputs, Workers /*workers*/) {
  const Shape& shape = inputs[0].shape;
  const kernels::ResampleProblem problem{.outer = shape.slice(0, op.axis).elements(),
                                         .inputs = op.filter->inputs,
                                         .outputs = op.filter->outputs(),
                                         .inner = shape.slice(op.axis + 1).elements(),
                                         .starts = op.filter->starts.data(),
                                         .taps = op.filter->taps.data()};
  return {.name = "resample", .run = [problem](const KernelCall& call) {
            kernels::resample(problem, input_floats(call), output_floats(call), call.workers);
          }};
}

Kernel choose_warp(const ProjectiveTransform& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  return {.name = "warp",
          .run = [&op, warp = op.transposed ? kernels::warp_gradient : kernels::warp<float>](const KernelCall& call) {
            warp(op.problem(call), input_floats(call), output_floats(call), call.workers);
          }};
}

bool is_double_warp(const ProjectiveTransform& op, SpecSpan inputs) {
  return Takes::some_float64(inputs) && !op.transposed;
}

Kernel choose_double_warp(const ProjectiveTransform& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  return {.name = "warp", .run = [&op](const KernelCall& call) {
            kernels::warp(op.problem(call), input_doubles(call), output_doubles(call), call.workers);
          }};
}

Kernel choose_suppression(const SuppressionOp& op, SpecSpan inputs, Workers workers) {
  const Shape& scores = inputs[1].shape;
  const kernels::SuppressionProblem problem{scores[2], op.infer(inputs).shape[2], static_cast<float>(op.most_overlap),
                                            op.score_to_exceed, op.centred};
  const int shards = workers.shards_for(5 * static_cast<double>(scores.elements()), scores[0] * scores[1]);
  const auto run = [problem, shards](const KernelCall& call) {
    const Shape& shape = call.output().shape();
    call.workers.run(shards, [&](int shard) {
      const IndexRange rows = shard_range(shape[0] * shape[1], shard, shards);
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        kernels::suppress(problem, input_floats(call, 0) + row / shape[1] * problem.count * 4,
                          input_floats(call, 1) + row * problem.count,
                          call.output().data<std::int32_t>() + row * shape[2],
                          call.scratch + shard * problem.scratch_bytes());
      }
    });
  };
  return {.name = "suppress", .scratch_bytes = shards * problem.scratch_bytes(), .run = run};
}

Kernel choose_fourier(const Fourier& op, SpecSpan inputs, Workers workers) {
  return {.name = "fourier",
          .scratch_bytes = kernels::fourier_scratch_bytes(op, inputs[0], workers),
          .run = [op](const KernelCall& call) { kernels::fourier(op, call); }};
}

}  // namespace

void add_array_kernels(KernelTable& table) {
  table.add<Takes::anything, choose_gather, choose_scatter, choose_scatter_add, choose_fourier>();
  table.add<Takes::float32, choose_pool<MaxPool>, choose_pool<AvgPool>, choose_max_pool_gradient,
            choose_average_pool_gradient, choose_resize, choose_warp, choose_suppression>();
  table.add<is_double_warp, choose_double_warp>();
}

}  // namespace tinyml::detail::cpu
