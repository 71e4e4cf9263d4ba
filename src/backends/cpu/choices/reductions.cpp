// The kernels of the reductions.
#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/arrays/reduce.hpp"
#include "core/strided.hpp"
#include "ops/reduce/reduction_ops.hpp"

namespace tinyml::detail::cpu {
namespace {

using ReduceKind = ReduceOp::Kind;

/// Reduces the elements that it is shown, in order. `Wide` is double or int64.
template <typename Wide>
class RunningReduction {
 public:
  explicit RunningReduction(ReduceKind kind)
      : kind_(kind), value_(kind == ReduceKind::prod || kind == ReduceKind::all ? 1 : 0) {}

  template <typename T>
  void add(const T* x, std::int64_t count, std::int64_t stride) {
    const bool largest = kind_ == ReduceKind::max || kind_ == ReduceKind::argmax;
    Wide value = value_;
    for (std::int64_t i = 0; i < count; ++i) {
      const Wide next = static_cast<Wide>(x[i * stride]);
      if (kind_ == ReduceKind::sum || kind_ == ReduceKind::mean) {
        value = static_cast<Wide>(static_cast<WrappingSum<Wide>>(value) + static_cast<WrappingSum<Wide>>(next));
      } else if (kind_ == ReduceKind::prod) {
        value = static_cast<Wide>(static_cast<WrappingSum<Wide>>(value) * static_cast<WrappingSum<Wide>>(next));
      } else if (kind_ == ReduceKind::any) {
        value = value != 0 || next != 0 ? 1 : 0;
      } else if (kind_ == ReduceKind::all) {
        value = value != 0 && next != 0 ? 1 : 0;
      } else if (seen_ + i == 0 || (!(largest ? next <= value : next >= value) && !std::isnan(value))) {
        value = next;
        index_ = seen_ + i;
      }
    }
    value_ = value;
    seen_ += count;
  }

  [[nodiscard]] Wide result() const {
    if (kind_ >= ReduceKind::argmax) return static_cast<Wide>(index_);
    return kind_ == ReduceKind::mean ? value_ / static_cast<Wide>(seen_) : value_;
  }

 private:
  ReduceKind kind_;
  Wide value_;
  std::int64_t index_ = 0;
  std::int64_t seen_ = 0;
};

/// Any reduction of any dtype, one result at a time.
template <typename T>
void reduce_each(ReduceKind kind, const ReductionAxes& axes, const KernelCall& call) {
  const StridedWalk<1> kept(axes.kept, {axes.kept_strides});
  const StridedWalk<1> reduced(axes.reduced, {axes.reduced_strides});
  const std::int64_t rows = reduced.rows();
  const std::int64_t length = reduced.row_length();
  call.workers.for_ranges(call.output().size(), static_cast<double>(10 + rows * length), [&](IndexRange part) {
    for (std::int64_t result = part.begin; result < part.end; ++result) {
      std::int64_t offset = 0;
      std::int64_t rest = result;
      for (int axis = kept.shape.rank() - 1; axis > 0; --axis) {
        offset += rest % kept.shape[axis] * kept.strides[0][axis];
        rest /= kept.shape[axis];
      }
      offset += rest * kept.strides[0][0];
      RunningReduction<std::conditional_t<std::is_floating_point_v<T>, double, std::int64_t>> reduction(kind);
      reduced.for_rows(0, rows, [&](const StridedWalk<1>::Offsets& row) {
        reduction.add(call.input().data<T>() + offset + row[0], length, reduced.row_stride(0));
      });
      write_reduced(call.output(), result, reduction.result());
    }
  });
}

/// The passes of the float32 kernel: one for each run of adjacent reduced axes, from the first on.
struct FoldPasses {
  [[nodiscard]] static bool apply_to(ReduceKind kind, const TensorSpec& input) {
    return input.dtype == DType::float32 && input.size() != 0 && kind <= ReduceKind::min && kind != ReduceKind::prod;
  }

  FoldPasses(ReduceKind kind, Shape shape, const Axes& axes) {
    const kernels::Fold fold = kind == ReduceKind::max   ? kernels::Fold::max
                               : kind == ReduceKind::min ? kernels::Fold::min
                                                         : kernels::Fold::sum;
    for (int first = 0; first < shape.rank(); ++first) {
      if (shape[first] == 1 || !axes.contains(first)) continue;
      std::int64_t length = 1;
      int axis = first;
      for (; axis < shape.rank() && (shape[axis] == 1 || axes.contains(axis)); ++axis) {
        length *= std::exchange(shape[axis], 1);
      }
      const double scale = kind == ReduceKind::mean ? 1 / static_cast<double>(length) : 1;
      passes[count++] = {fold, shape.slice(0, first).elements(), length, shape.slice(axis).elements(), scale};
    }
    if (count == 0) passes[count++] = {fold, 1, 1, shape.elements()};
  }

  /// Scratch holds the result of each pass but the last, and after them what the kernel needs.
  [[nodiscard]] std::int64_t between_floats() const {
    std::int64_t floats = 0;
    for (std::size_t i = 0; i + 1 < count; ++i) floats += passes[i].outer * passes[i].inner;
    return floats;
  }

  std::array<kernels::FoldProblem, max_rank / 2> passes{};
  std::size_t count = 0;
};

Kernel choose_reduction(const ReduceOp& op, SpecSpan inputs, Workers workers) {
  const Axes reduced = op.reduced_axes(inputs[0].rank());
  if (!FoldPasses::apply_to(op.kind, inputs[0])) {
    return {.name = "reduce_each", .run = [kind = op.kind, reduced](const KernelCall& call) {
              const ReductionAxes axes(call.input().shape(), reduced);
              visit_dtype(call.input().dtype(), [&]<typename T>() { reduce_each<T>(kind, axes, call); });
            }};
  }
  const FoldPasses plan(op.kind, inputs[0].shape, reduced);
  std::int64_t most = 0;
  for (std::size_t i = 0; i < plan.count; ++i)
    most = std::max(most, kernels::fold_scratch_floats(plan.passes[i], workers));
  const auto run = [plan](const KernelCall& call) {
    float* between = scratch_floats(call);
    float* partials = between + plan.between_floats();
    const float* source = input_floats(call);
    for (std::size_t i = 0; i + 1 < plan.count; ++i) {
      kernels::fold_axis(plan.passes[i], source, between, partials, call.workers);
      source = between;
      between += plan.passes[i].outer * plan.passes[i].inner;
    }
    kernels::fold_axis(plan.passes[plan.count - 1], source, output_floats(call), partials, call.workers);
  };
  return {.name = "fold", .scratch_bytes = bytes_of_floats(plan.between_floats() + most), .run = run};
}

}  // namespace

void add_reduction_kernels(KernelTable& table) { table.add<Takes::anything, choose_reduction>(); }

}  // namespace tinyml::detail::cpu
