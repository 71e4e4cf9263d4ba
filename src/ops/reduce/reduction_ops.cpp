#include "ops/reduce/reduction_ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "ops/axis_rules.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"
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

Tensors ReduceOp::decompose(TensorSpan inputs) const {
  const Tensor& x = inputs[0];
  const Axes reduced = reduced_axes(x.rank());
  if ((kind != Kind::argmax && kind != Kind::argmin) || (reduced.rank() == 1 && x.dtype() != DType::boolean)) return {};
  const Tensor rows = flatten(moveaxis(x, reduced, axis_range(-reduced.rank(), 0)), -std::max(reduced.rank(), 1));
  const Tensor found = apply(ReduceOp{kind, -1}, cast(rows, promote(x.dtype(), DType::int32)));
  return {keepdims && !reduced.empty() ? expand_dims(found, reduced) : found};
}

Cost ReduceOp::cost(SpecSpan inputs, SpecSpan outputs) const {
  if (kind == Kind::any || kind == Kind::all) return {};
  return {std::max<std::int64_t>(0, inputs[0].size() - (kind == Kind::mean ? 0 : outputs[0].size()))};
}

void ReduceOp::reference(const KernelCall& call) const {
  const ReductionAxes split(call.input().shape(), reduced_axes(call.input().spec.rank()));
  if (is_floating(call.input().dtype())) return reduce_reference<double>(kind, split, call);
  reduce_reference<std::int64_t>(kind, split, call);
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
