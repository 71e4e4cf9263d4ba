// The kernels of the reductions.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/arrays/reduce.hpp"
#include "backends/cpu/kernels/arrays/typed_folds.hpp"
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
    if (kind_ >= ReduceKind::argmax || largest || kind_ == ReduceKind::min)
      return largest ? find_extreme(x, count, stride, std::less_equal())
                     : find_extreme(x, count, stride, std::greater_equal());
    Wide value = value_;
    for (std::int64_t i = 0; i < count; ++i) {
      const Wide next = static_cast<Wide>(x[i * stride]);
      if (kind_ == ReduceKind::sum || kind_ == ReduceKind::mean) {
        value = static_cast<Wide>(static_cast<WrappingSum<Wide>>(value) + static_cast<WrappingSum<Wide>>(next));
      } else if (kind_ == ReduceKind::prod) {
        value = static_cast<Wide>(static_cast<WrappingSum<Wide>>(value) * static_cast<WrappingSum<Wide>>(next));
      } else if (kind_ == ReduceKind::any) {
        value = value != 0 || next != 0 ? 1 : 0;
      } else {
        value = value != 0 && next != 0 ? 1 : 0;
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
  /// The first NaN wins.
  template <typename T, typename Loses>
  void find_extreme(const T* x, std::int64_t count, std::int64_t stride, Loses loses) {
    if (count == 0) return;
    T best = seen_ == 0 ? x[0] : static_cast<T>(value_);
    for (std::int64_t i = 0; i < count; ++i) {
      if (loses(x[i * stride], best)) [[likely]]
        continue;
      if (std::isnan(best)) break;
      best = x[i * stride];
      index_ = seen_ + i;
    }
    value_ = static_cast<Wide>(best);
    seen_ += count;
  }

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

/// Where the reduced axes are adjacent, and the dtype has a vector loop. Returns false otherwise.
bool reduce_in_vectors(ReduceKind kind, const Axes& axes, const KernelCall& call) {
  const Shape& shape = call.input().shape();
  const kernels::TypedFold fold = kernels::typed_fold(kind, call.input().dtype());
  if (fold.run == nullptr || call.input().size() == 0 || axes.empty()) return false;
  const auto [first, last] = std::ranges::minmax(axes);
  const std::int64_t inner = shape.slice(static_cast<int>(last) + 1).elements();
  const std::int64_t length = call.input().size() / call.output().size();
  if (shape.slice(static_cast<int>(first)).elements() != length * inner) return false;
  call.workers.for_ranges(
      call.output().size(), 2 + 0.2 * static_cast<double>(length),
      [&](IndexRange part) {
        std::array<double, kernels::most_folds> results;  // NOLINT(*-member-init)
        for (std::int64_t at = part.begin, count = 0; at < part.end; at += count) {
          count = std::min({kernels::most_folds, part.end - at, inner == 1 ? part.end : inner - at % inner});
          const std::int64_t start = at / inner * length * inner + at % inner;
          fold.run(call.input().data<std::byte>() + start * size_of(call.input().dtype()), inner == 1 ? length : 1,
                   length, inner, results.data(), count);
          for (std::int64_t i = 0; kind == ReduceKind::mean && i < count; ++i)
            results.data()[i] /= static_cast<double>(length);
          copy_elements({{fold.result, {count}}, {1}, results.data()}, call.output().dtype(),
                        call.output().data<std::byte>() + at * size_of(call.output().dtype()));
        }
      },
      inner == 1 ? 1 : 64);
  return true;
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
              if (reduce_in_vectors(kind, reduced, call)) return;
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
