#include "ops/reduce/reduction_ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "backends/cpu/kernels/arrays/reduce.hpp"
#include "ops/axis_rules.hpp"
#include "ops/reference.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

using ReduceKind = ReduceOp::Kind;

struct ReductionNames {
  std::string_view op;
  std::string_view function;
};

const ReductionNames& names_of(ReduceKind kind) {
  static constexpr std::array<ReductionNames, 9> names = {{{"Sum", "sum"},
                                                           {"Mean", "mean"},
                                                           {"Prod", "prod"},
                                                           {"Max", "max"},
                                                           {"Min", "min"},
                                                           {"Any", "any"},
                                                           {"All", "all"},
                                                           {"ArgMax", "argmax"},
                                                           {"ArgMin", "argmin"}}};
  return names.at(static_cast<std::size_t>(kind));
}

/// The sizes and strides of a row-major array's kept axes, and of its reduced ones.
struct ReductionAxes {
  ReductionAxes(const Shape& shape, const Axes& axes) {
    const Strides strides = contiguous_strides(shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      (axes.contains(axis) ? reduced : kept).push_back(shape[axis]);
      (axes.contains(axis) ? reduced_strides : kept_strides).push_back(strides[axis]);
    }
  }

  Shape kept{};
  Strides kept_strides{};
  Shape reduced{};
  Strides reduced_strides{};
};

/// Integers wrap around, which is defined only for unsigned ones.
template <typename Wide>
using WrappingSum = std::conditional_t<std::is_integral_v<Wide>, std::uint64_t, Wide>;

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

template <typename Wide>
void write_reduced(const OutputView& output, std::int64_t index, Wide value) {
  visit_dtype(output.dtype(), [&]<typename T>() { output.data<T>()[index] = static_cast<T>(value); });
}

template <typename Wide>
Wide reduce_row(ReduceKind kind, const Wide* first, const Wide* last) {
  using Sum = WrappingSum<Wide>;
  const auto is_true = [](Wide value) { return value != 0; };
  if (kind == ReduceKind::any) return std::any_of(first, last, is_true);
  if (kind == ReduceKind::all) return std::all_of(first, last, is_true);
  if (kind == ReduceKind::prod) return static_cast<Wide>(std::accumulate(first, last, Sum{1}, std::multiplies<Sum>()));
  if (kind == ReduceKind::sum || kind == ReduceKind::mean) {
    const Wide total = static_cast<Wide>(std::accumulate(first, last, Sum{0}, std::plus<Sum>()));
    return kind == ReduceKind::mean ? total / static_cast<Wide>(last - first) : total;
  }
  const bool largest = kind == ReduceKind::max || kind == ReduceKind::argmax;
  const Wide* best = std::find_if(first, last, [](Wide value) { return std::isnan(value); });
  if (best == last) best = largest ? std::max_element(first, last) : std::min_element(first, last);
  return kind >= ReduceKind::argmax ? static_cast<Wide>(best - first) : *best;
}

template <typename Wide>
void reduce_reference(ReduceKind kind, const ReductionAxes& axes, const KernelCall& call) {
  const TensorView kept_first{{call.input().dtype(), concatenate(axes.kept, axes.reduced)},
                              concatenate(axes.kept_strides, axes.reduced_strides),
                              call.input().pointer};
  const std::int64_t length = axes.reduced.elements();
  const xt::xtensor<Wide, 2> rows = load<Wide>(kept_first, axes.kept.elements(), length);
  for (std::int64_t row = 0; row < axes.kept.elements(); ++row) {
    write_reduced(call.output(), row, reduce_row(kind, rows.data() + row * length, rows.data() + (row + 1) * length));
  }
}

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

}  // namespace

std::string_view ReduceOp::name() const { return names_of(kind).op; }

Config ReduceOp::attributes() const { return Config::object({{"axes", axes}, {"keepdims", keepdims}}); }

Axes ReduceOp::reduced_axes(int rank) const {
  const Axes given = normalize_axes(names_of(kind).function, axes, rank);
  Axes result;
  for (int axis = 0; axis < rank; ++axis) {
    if (given.empty() || given.contains(axis)) result.push_back(axis);
  }
  return result;
}

TensorSpec ReduceOp::infer(SpecSpan inputs) const {
  const TensorSpec& x = inputs[0];
  const Axes reduced = reduced_axes(x.rank());
  TensorSpec result{x.dtype, {}};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (keepdims || !reduced.contains(axis)) result.shape.push_back(reduced.contains(axis) ? 1 : x.shape[axis]);
  }
  const std::int64_t length = ReductionAxes(x.shape, reduced).reduced.elements();
  const bool gives_index = kind >= Kind::argmax;
  if (length == 0 && (gives_index || kind == Kind::max || kind == Kind::min)) {
    throw ShapeError("{}: axes {} of {} hold no element", names_of(kind).function, reduced, x.shape);
  }
  if (gives_index && length > std::numeric_limits<std::int32_t>::max()) {
    throw ShapeError("{}: axes {} of {} are too long for an int32 index", names_of(kind).function, reduced, x.shape);
  }
  if (kind == Kind::mean && !is_floating(x.dtype)) throw TypeError("mean: expected a floating dtype, got {}", x);
  if (kind == Kind::sum || kind == Kind::prod) result.dtype = promote(x.dtype, DType::int32);
  if (kind >= Kind::any) result.dtype = gives_index ? DType::int32 : DType::boolean;
  return result;
}

Cost ReduceOp::cost(SpecSpan inputs, SpecSpan outputs) const {
  if (kind == Kind::any || kind == Kind::all) return {};
  return {std::max<std::int64_t>(0, inputs[0].size() - (kind == Kind::mean ? 0 : outputs[0].size()))};
}

void ReduceOp::reference(const KernelCall& call) const {
  const ReductionAxes split(call.input().shape(), reduced_axes(call.input().spec.rank()));
  if (is_floating(call.input().dtype())) {
    reduce_reference<double>(kind, split, call);
  } else {
    reduce_reference<std::int64_t>(kind, split, call);
  }
}

std::int64_t ReduceOp::scratch_bytes(SpecSpan inputs, Workers workers) const {
  if (!FoldPasses::apply_to(kind, inputs[0])) return 0;
  const FoldPasses plan(kind, inputs[0].shape, reduced_axes(inputs[0].rank()));
  std::int64_t most = 0;
  for (std::size_t i = 0; i < plan.count; ++i) {
    most = std::max(most, kernels::fold_scratch_floats(plan.passes[i], workers));
  }
  return (plan.between_floats() + most) * size_of(DType::float32);
}

void ReduceOp::run(const KernelCall& call) const {
  const TensorView& x = call.input();
  const Axes reduced = reduced_axes(x.spec.rank());
  if (!FoldPasses::apply_to(kind, x.spec)) {
    visit_dtype(x.dtype(), [&]<typename T>() { reduce_each<T>(kind, ReductionAxes(x.shape(), reduced), call); });
    return;
  }
  const FoldPasses plan(kind, x.shape(), reduced);
  float* between = reinterpret_cast<float*>(call.scratch);
  float* partials = between + plan.between_floats();
  const float* source = x.data<float>();
  for (std::size_t i = 0; i + 1 < plan.count; ++i) {
    kernels::fold_axis(plan.passes[i], source, between, partials, call.workers);
    source = between;
    between += plan.passes[i].outer * plan.passes[i].inner;
  }
  kernels::fold_axis(plan.passes[plan.count - 1], source, call.output().data<float>(), partials, call.workers);
}

AxisRules ReduceOp::axis_rules(SpecSpan inputs) const {
  const Axes reduced = reduced_axes(inputs[0].rank());
  AxisRules rules = apart_axes(inputs[0].rank(), reduced);
  for (int kept = 0; AxisRule & rule : rules) {
    if (!keepdims) rule.output_axes = {kept++};
    rule.runs_in_parts = rule.input_axis(0) == 0;
  }
  if (kind == Kind::sum && reduced.contains(0))
    rules.push_back({.input_axes = {0}, .summed_outputs = {0}, .runs_in_parts = true});
  return rules;
}

Tensors ReduceOp::vjp(const Backward& backward) const {
  const Tensor& x = backward.input();
  const Axes reduced = reduced_axes(x.rank());
  // A scalar broadcasts as it is.
  const auto restore = [&](const Tensor& y) { return keepdims || y.rank() == 0 ? y : expand_dims(y, reduced); };
  const Tensor gradient = restore(backward.gradient());
  if (kind == Kind::sum) return {broadcast_to(gradient, x.shape())};
  if (kind == Kind::mean) {
    const double length = static_cast<double>(ReductionAxes(x.shape(), reduced).reduced.elements());
    return {broadcast_to(gradient * (1 / length), x.shape())};
  }
  if (kind == Kind::prod) {
    // The product of the other elements, without dividing by a zero: with x = 1 at the zeros, it is the quotient times
    // the other zeros, whose sum stands for their product when there is one. That keeps the second gradient right.
    const Tensor is_zero = x == 0;
    const Tensor nonzero = where(is_zero, 1, x);
    const Tensor zero = where(is_zero, x, 0);
    const Tensor other_zeros = sum(is_zero, reduced, {.keepdims = true}) - is_zero;
    const Tensor zero_factor =
        where(other_zeros == 0, 1, where(other_zeros == 1, sum(zero, reduced, {.keepdims = true}) - zero, 0));
    return {gradient * prod(nonzero, reduced, {.keepdims = true}) / nonzero * zero_factor};
  }
  const Tensor chosen = cast(x == restore(backward.output()), x.dtype());
  return {chosen * (gradient / sum(chosen, reduced, {.keepdims = true}))};
}

}  // namespace tinyml::detail
