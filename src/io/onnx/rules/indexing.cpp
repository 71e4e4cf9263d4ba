// The gathers and scatters, and the ops that select by value.
#include <algorithm>

#include "io/onnx/rules/rules.hpp"
#include "io/op_graph/selection.hpp"
#include "ops/shape/scatter_ops.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

Tensor scattered(const NodeCall& call, const Tensor& x, const Tensor& rows, const Tensor& updates) {
  const std::string reduction = call.choice("reduction", {"none", "add", "mul", "max", "min"});
  const Tensor values = sized_reshape(cast(updates, x.dtype()), x.shape().with(0, size_ratio(rows.shape())));
  if (reduction == "add") return scatter_add(x, flatten(rows), values);
  const auto merge = static_cast<Merge>(std::ranges::find(merge_names, reduction) - merge_names.begin());
  return apply(ScatterOp{0, merge}, {x, flatten(rows), values});
}

/// As int64 in [0, size). An index out of range throws, and a negative one counts from the end.
Tensor checked_indices(const Tensor& indices, std::int64_t size) { return take(sized_range(size), indices, 0); }

/// 0, 1, ... along one axis of `shape`, to be broadcast.
Tensor ramp_along(const Shape& shape, int axis) {
  return sized_reshape(sized_range(shape[axis]), Shape::filled(shape.rank(), 1).with(axis, shape[axis]));
}

Values lower_gather(const NodeCall& call) {
  const Value& x = call.value();
  const std::int64_t axis = call.integer("axis", 0);
  const Tensor indices = call.tensor(1);
  if (indices.rank() > 1) return take(x.tensor(), indices, normalize_axis("Gather", axis, x.rank()));
  if (indices.rank() == 1) return x.like(take(x.stored(), indices, x.stored_axis(axis)));
  const Tensor entry = indices.has_value() ? sized_take(x.stored(), call.sizes(1).front(), x.stored_axis(axis))
                                           : take(x.stored(), indices, x.stored_axis(axis));
  return x.like_without(entry, {axis});
}

int element_axis(const NodeCall& call) {
  const Shape x = call.value(0).shape();
  const Shape indices = call.value(1).shape();
  const int axis = normalize_axis(call.node.type, call.integer("axis", 0), x.rank());
  if (!std::ranges::equal(indices.rank() == x.rank() ? indices.with(axis, 0) : Shape(), x, std::less_equal())) {
    throw ShapeError("the indices {} do not fit into {} beside axis {}", indices, x, axis);
  }
  return axis;
}

Values lower_gather_elements(const NodeCall& call) {
  const int axis = element_axis(call);
  const Tensor indices = call.tensor(1);
  Tensor x = call.tensor(0);
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis && indices.dim(other) != x.dim(other)) x = sized_slice(x, other, {0, indices.dim(other)});
  }
  return take_along_axis(x, indices, axis);
}

/// Whether it is a view that has one value for each entry of its first axis, as where PyTorch assigns `x[rows]`.
bool is_expanded_column(const Tensor& indices) {
  if (!indices.has_value() || indices.size() == 0) return false;
  for (int axis = 1; axis < indices.rank(); ++axis) {
    if (indices.dim(axis) != 1 && indices.view().strides[axis] != 0) return false;
  }
  return true;
}

Values lower_scatter_elements(const NodeCall& call) {
  const int axis = element_axis(call);
  Tensor indices = call.tensor(1);
  if (const Value& updates = call.value(2);
      axis == 0 && is_expanded_column(indices) && updates.shape() == indices.shape() &&
      call.value().shape().slice(1) == indices.shape().slice(1) && updates.stored_axis(0) == 0) {
    while (indices.rank() > 1) indices = take(indices, 0, -1);
    return updates.like(scattered(call, call.value().in_order(updates.order()),
                                  checked_indices(indices, call.value().dim(0)), updates.stored()));
  }
  const Tensor x = call.tensor(0);
  const Strides strides = contiguous_strides(x.shape());
  Tensor offsets = scalar(std::int64_t{0});
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) offsets += ramp_along(indices.shape(), other) * strides[other];
  }
  return reshape(
      scattered(call, flatten(x), checked_indices(indices, x.dim(axis)) * strides[axis] + offsets, call.tensor(2)),
      x.shape());
}

/// `x` with the axes that index tuples address merged into one, and the row of it that each tuple means.
std::pair<Tensor, Tensor> addressed_rows(const Tensor& x, const Tensor& tuples, std::int64_t batch_axes) {
  if (batch_axes < 0 || batch_axes >= tuples.rank() || tuples.dim(-1) > x.rank() - batch_axes) {
    throw ShapeError("the indices {} do not address {} with {} batch axes", tuples.shape(), x.shape(), batch_axes);
  }
  pin_size(tuples.dim(-1));
  const int addressed = static_cast<int>(batch_axes + tuples.dim(-1));
  const Shape outer = tuples.shape().slice(0, -1);
  Tensor rows = sized_broadcast(scalar(std::int64_t{0}), outer);
  for (int axis = 0; axis < addressed; ++axis) {
    const Tensor index = axis < batch_axes ? ramp_along(outer, axis) : take(tuples, axis - batch_axes, -1);
    rows = rows * size_scalar(x.dim(axis)) + checked_indices(index, x.dim(axis));
  }
  return {sized_reshape(x, concatenate(Shape{size_ratio(x.shape().slice(0, addressed))}, x.shape().slice(addressed))),
          rows};
}

Values lower_gather_nd(const NodeCall& call) {
  const Tensor x = call.tensor(0);
  const Tensor tuples = call.tensor(1);
  const std::int64_t batch_axes = call.integer("batch_dims", 0);
  if (batch_axes == 0 && x.rank() > 0 && tuples.rank() > 0 && tuples.dim(-1) == 1)
    return take(x, take(tuples, 0, -1), 0);
  const auto [table, rows] = addressed_rows(x, tuples, batch_axes);
  return take(table, rows, 0);
}

Values lower_scatter_nd(const NodeCall& call) {
  const auto [table, rows] = addressed_rows(call.tensor(0), call.tensor(1), 0);
  return sized_reshape(scattered(call, table, rows, call.tensor(2)), call.value().shape());
}

Values lower_one_hot(const NodeCall& call) {
  const std::int64_t depth = call.integer(1);
  const Tensor ids = cast(call.tensor(0), DType::int64);
  const int axis = normalize_axis("OneHot", call.integer("axis", -1), ids.rank() + 1);
  const Tensor hot = one_hot(where(ids < 0, ids + depth, ids), depth, {.axis = axis, .dtype = DType::boolean});
  return where(hot, call.tensor(2)[1], call.tensor(2)[0]);
}

Values lower_reverse_sequence(const NodeCall& call) {
  const Tensor x = call.tensor();
  const int time = normalize_axis("time_axis", call.integer("time_axis", 0), x.rank());
  const Tensor steps = ramp_along(x.shape(), time);
  const Tensor lengths = take(
      call.tensor(1), ramp_along(x.shape(), normalize_axis("batch_axis", call.integer("batch_axis", 1), x.rank())), 0);
  return take_along_axis(x, where(steps < lengths, lengths - 1 - steps, steps), time);
}

Values lower_non_zero(const NodeCall& call) {
  const Tensor x = call.value().rank() == 0 ? flatten(call.tensor()) : call.tensor();
  return stack(op_graph::true_coordinates(x));
}

Values lower_compress(const NodeCall& call) {
  const Value& x = call.value();
  const std::int64_t size = call.has("axis") ? x.dim(call.integer("axis")) : x.stored().size();
  const Tensor kept = op_graph::true_positions(slice(call.tensor(1), 0, {0, size}));
  return call.has("axis") ? x.like(take(x.stored(), kept, x.stored_axis(call.integer("axis"))))
                          : Value(take(x.tensor(), kept));
}

Values lower_unique(const NodeCall& call) {
  UniqueOptions options{.sorted = call.flag("sorted", true)};
  if (call.has("axis")) options.axis = normalize_axis("Unique", call.integer("axis"), call.value().rank());
  const Unique found = unique(call.tensor(), options);
  return {Value(found.values), cast(found.indices, DType::int64), cast(found.inverse, DType::int64),
          cast(found.counts, DType::int64)};
}

Values lower_non_max_suppression(const NodeCall& call) {
  op_graph::Suppression options{.centred = call.flag("center_point_box")};
  if (call.has(2)) options.most_boxes = call.integer(2);
  if (call.has(3)) options.most_overlap = call.reals(3).at(0);
  if (call.has(4)) options.score_to_exceed = call.reals(4).at(0);
  const Tensor kept = op_graph::kept_boxes(call.tensor(0), call.tensor(1), options);
  const Integers indices = kept.to_vector<std::int64_t>();
  Integers selected;
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    const std::int64_t row = i / kept.dim(2);
    if (indices[i] >= 0) selected.insert(selected.end(), {row / kept.dim(1), row % kept.dim(1), indices[i]});
  }
  return tensor(selected, {std::ssize(selected) / 3, 3});
}

}  // namespace

OpRules indexing_rules() {
  const OpRules rules{
      {"Compress", lower_compress, "axis", ".v"},
      {"Gather", lower_gather, "axis"},
      {"GatherElements", lower_gather_elements, "axis"},
      {"GatherND", lower_gather_nd, "batch_dims"},
      {"NonMaxSuppression", lower_non_max_suppression, "center_point_box", "vvvvv"},
      {"NonZero", lower_non_zero, "", "v"},
      {"OneHot", lower_one_hot, "axis", "fvf"},
      {"ReverseSequence", lower_reverse_sequence, "batch_axis time_axis"},
      {"Scatter", lower_scatter_elements, "axis"},
      {"ScatterElements", lower_scatter_elements, "axis reduction"},
      {"ScatterND", lower_scatter_nd, "reduction"},
      {"Unique", lower_unique, "axis sorted", "v"},
  };
  return keeping_sizes_open(rules, "Compress NonMaxSuppression NonZero Scatter ScatterElements Unique");
}

}  // namespace tinyml::detail::onnx
