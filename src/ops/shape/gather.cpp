// The ops that read or add at the positions that a tensor of indices names.
#include <algorithm>
#include <array>
#include <cstring>

#include "autograd/sparse_rows.hpp"
#include "core/tensor_data.hpp"
#include "ops/axis_rules.hpp"
#include "ops/shape/gather_ops.hpp"
#include "ops/shape/rearrange.hpp"
#include "platform/unroll.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {
namespace {

using detail::GatherOp, detail::index_scratch_bytes, detail::resolve_indices, detail::ScatterAddOp;
using IndexList = std::vector<std::int64_t>;

void require_integer_indices(std::string_view who, const TensorSpec& indices) {
  if (!is_integer(indices.dtype)) throw TypeError("{}: expected integer indices, got {}; cast them", who, indices);
}

IndexList resolved_indices(std::string_view who, const TensorView& indices, std::int64_t size, bool are_ids = false) {
  IndexList resolved(static_cast<std::size_t>(indices.size()));
  resolve_indices(who, indices, size, resolved.data(), are_ids);
  return resolved;
}

Shape gathered_shape(const Shape& x, int axis, const Shape& indices) {
  return concatenate(concatenate(x.slice(0, axis), indices), x.slice(axis + 1));
}

/// For each axis of what is gathered from `x` along `axis`, the rule with its place in `x` and in the indices.
AxisRules gathering_rules(const TensorSpec& x, int axis, const TensorSpec& indices) {
  AxisRules rules = detail::apart_axes(x.rank() - 1 + indices.rank());
  for (AxisRule& rule : rules) {
    const int at = rule.output_axis(0);
    if (at >= axis + indices.rank()) {
      rule.input_axes = {at + 1 - indices.rank()};
    } else if (at >= axis) {
      rule.input_axes = {AxisRule::none, at - axis};
    }
  }
  return rules;
}

/// output = base + updates[i] at each positions[i]; a null base is zeros.
void add_at_positions(const TensorView* base, const TensorView& updates, const detail::Positions& positions,
                      const OutputView& output) {
  detail::visit_wide(output.dtype(), [&]<typename T>() {
    // Integers wrap around, which is defined only for unsigned ones.
    using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    xt::xarray<T> sums(detail::xtensor_shape(output.shape()), T{0});
    if (base != nullptr) sums = detail::load<T>(*base);
    const xt::xarray<T> values = detail::load<T>(updates);
    for (std::size_t i = 0; i < values.size(); ++i) {
      T& sum = sums.flat(static_cast<std::size_t>(positions.flat(i)));
      sum = static_cast<T>(static_cast<Sum>(sum) + static_cast<Sum>(values.flat(i)));
    }
    detail::store(output, sums);
  });
}

Shape along_axis_shape(const Shape& x, int axis, const Shape& indices) {
  if (x.rank() != indices.rank()) {
    throw ShapeError("take_along_axis: expected indices with as many axes as {}, got {}", x, indices);
  }
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis && x[other] != indices[other] && x[other] != 1 && indices[other] != 1) {
      throw ShapeError("take_along_axis: {} and indices {} do not broadcast beside axis {}", x, indices, axis);
    }
  }
  return broadcast_shapes("take_along_axis", x.with(axis, 1), indices);
}

/// The position in x of each element that take_along_axis reads, for the references.
detail::Positions along_axis_positions(const Shape& x, int axis, const TensorView& indices) {
  const Shape shape = along_axis_shape(x, axis, indices.shape());
  const IndexList entries = resolved_indices("take_along_axis", indices, x[axis]);
  const detail::Positions in_x = detail::positions_of(x);
  const detail::Positions in_indices = detail::positions_of(indices.shape());
  detail::Positions result = detail::positions_of(shape);
  for (std::int64_t& position : result.storage()) {
    Shape index = shape;
    for (int each = shape.rank() - 1; each >= 0; --each) {
      index[each] = position % shape[each];
      position /= shape[each];
    }
    // `element` broadcasts along axes of size 1.
    index[axis] = entries[static_cast<std::size_t>(in_indices.element(index.begin(), index.end()))];
    position = in_x.element(index.begin(), index.end());
  }
  return result;
}

/// The same for the kernels: calls `visit(i, position)` in order. It keeps the indices in `scratch`.
template <typename Visitor>
void walk_along_axis(const Shape& x, int axis, const TensorView& indices, std::byte* scratch, const Visitor& visit) {
  const Shape shape = along_axis_shape(x, axis, indices.shape());
  if (shape.elements() == 0) return;
  const std::int64_t* entries = resolve_indices("take_along_axis", indices, x[axis], scratch);
  const Strides strides = detail::contiguous_strides(x);
  const detail::StridedWalk<2> walk(shape, {detail::broadcast_strides(x.with(axis, 1), strides, shape),
                                            detail::broadcast_strides(indices.shape(), indices.strides, shape)});
  std::int64_t next = 0;
  walk.for_rows(0, walk.rows(), [&](const detail::StridedWalk<2>::Offsets& row) {
    const auto [length, first, x_step, index_step] =
        std::array{walk.row_length(), next, walk.row_stride(0), walk.row_stride(1)};
    const auto [start, stride] = std::array{row[0], strides[axis]};
    const std::int64_t* const own = entries + row[1];
    for (std::int64_t i = 0; i < length; ++i) visit(first + i, start + i * x_step + own[i * index_step] * stride);
    next += length;
  });
}

/// updates, indices -> the gradient of take_along_axis.
struct ScatterAlongAxisOp {
  static constexpr std::string_view name = "ScatterAddElements";
  int axis;
  Shape shape;

  Config attributes() const { return Config::object({{"axis", axis}, {"shape", shape}}); }
  TensorSpec infer(SpecSpan inputs) const { return {inputs[0].dtype, shape}; }
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[0].size()}; }
  void reference(const KernelCall& call) const {
    add_at_positions(nullptr, call.input(0), along_axis_positions(shape, axis, call.input(1)), call.output());
  }
  std::int64_t scratch_bytes(SpecSpan inputs, Workers /*workers*/) const { return index_scratch_bytes(inputs[1]); }
  void run(const KernelCall& call) const {
    const float* updates = call.input(0).data<float>();
    float* sums = call.output().data<float>();
    std::fill_n(sums, call.output().size(), 0.0f);
    walk_along_axis(shape, axis, call.input(1), call.scratch,
                    [&](std::int64_t i, std::int64_t position) { sums[position] += updates[i]; });
  }
  Tensors vjp(const Backward& backward) const {
    return {take_along_axis(backward.gradient(), backward.input(1), axis)};
  }
};

/// 0, 1, ... along one axis of a tensor of this rank.
Tensor ramp_along(int axis, std::int64_t size, int rank, DType dtype) {
  return reshape(arange(size, dtype), Shape::filled(rank, 1).with(axis, size));
}

struct GatherAlongAxisOp : detail::WithoutArithmetic {
  static constexpr std::string_view name = "GatherElements";
  static constexpr OpTraits traits{.checks_values = true};
  int axis;

  Config attributes() const { return Config::object({{"axis", axis}}); }
  TensorSpec infer(SpecSpan inputs) const {
    require_integer_indices("take_along_axis", inputs[1]);
    return {inputs[0].dtype, along_axis_shape(inputs[0].shape, axis, inputs[1].shape)};
  }
  AxisRules axis_rules(SpecSpan inputs) const {
    const std::array lined_up{TensorSpec{inputs[0].dtype, inputs[0].shape.with(axis, 1)}, inputs[1]};
    AxisRules rules = detail::broadcast_rules(lined_up);
    rules[static_cast<std::size_t>(axis)].input_axes.front() = AxisRule::none;
    return rules;
  }
  void reference(const KernelCall& call) const {
    detail::fetch_positions(call.input(0), along_axis_positions(call.input(0).shape(), axis, call.input(1)),
                            call.output());
  }
  std::int64_t scratch_bytes(SpecSpan inputs, Workers /*workers*/) const { return index_scratch_bytes(inputs[1]); }
  void run(const KernelCall& call) const {
    visit_dtype(call.output().dtype(), [&]<typename T>() {
      const T* x = call.input(0).data<T>();
      T* y = call.output().data<T>();
      walk_along_axis(call.input(0).shape(), axis, call.input(1), call.scratch,
                      [&](std::int64_t i, std::int64_t position) { y[i] = x[position]; });
    });
  }
  Tensors vjp(const Backward& backward) const {
    return {apply(ScatterAlongAxisOp{axis, backward.input(0).shape()}, {backward.gradient(), backward.input(1)})};
  }
  /// A `take` from the flattened input. An index that is out of range wraps around.
  Tensors decompose(TensorSpan inputs) const {
    const Tensor& x = inputs[0];
    const Strides strides = detail::contiguous_strides(x.shape());
    const DType dtype = std::in_range<std::int32_t>(x.size()) ? DType::int32 : DType::int64;
    Tensor places = cast(inputs[1], dtype) % x.dim(axis) * strides[axis];
    for (int each = 0; each < x.rank(); ++each) {
      if (each != axis) places += ramp_along(each, x.dim(each), x.rank(), dtype) * strides[each];
    }
    return {take(flatten(x), places, 0)};
  }
};

struct OneHotOp : detail::WithoutArithmetic {
  static constexpr std::string_view name = "OneHot";
  static constexpr OpTraits traits{.no_gradient = true};
  std::int64_t num_classes;
  int axis;
  DType dtype;

  Config attributes() const { return Config::object({{"num_classes", num_classes}, {"axis", axis}, {"dtype", dtype}}); }
  TensorSpec infer(SpecSpan inputs) const {
    require_integer_indices("one_hot", inputs[0]);
    const Shape& ids = inputs[0].shape;
    return {dtype, concatenate(concatenate(ids.slice(0, axis), Shape{num_classes}), ids.slice(axis))};
  }
  AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules = detail::apart_axes(inputs[0].rank() + 1, {axis});
    for (int own = 0; AxisRule & rule : rules) rule.input_axes = {own++};
    return rules;
  }
  Tensors decompose(TensorSpan inputs) const {
    const Tensor classes = ramp_along(axis, num_classes, inputs[0].rank() + 1, DType::int32);
    return {cast(expand_dims(inputs[0], axis) == classes, dtype)};
  }
  void reference(const KernelCall& call) const {
    const detail::AxisSplit y(call.output().shape(), axis);
    const xt::xarray<std::int64_t> ids = detail::load<std::int64_t>(call.input(), {y.outer, 1, y.inner});
    detail::store<std::int64_t>(call.output(), xt::equal(ids, detail::positions_of({y.size, 1})));
  }
  std::int64_t scratch_bytes(SpecSpan inputs, Workers /*workers*/) const { return index_scratch_bytes(inputs[0]); }
  void run(const KernelCall& call) const {
    const detail::AxisSplit y(call.output().shape(), axis);
    detail::copy_elements(call.input(), DType::int64, call.scratch);
    const std::int64_t* ids = reinterpret_cast<const std::int64_t*>(call.scratch);
    std::memset(call.output().pointer, 0, static_cast<std::size_t>(call.output().spec.bytes()));
    visit_dtype(dtype, [&]<typename T>() {
      for (std::int64_t outer = 0; outer < y.outer; ++outer) {
        for (std::int64_t inner = 0; inner < y.inner; ++inner) {
          const std::int64_t id = ids[outer * y.inner + inner];
          if (id >= 0 && id < y.size) call.output().data<T>()[(outer * y.size + id) * y.inner + inner] = T{1};
        }
      }
    });
  }
};

}  // namespace

namespace detail {

const std::int64_t* resolve_indices(std::string_view who, const TensorView& indices, std::int64_t size, void* memory,
                                    bool are_ids) {
  const std::span<std::int64_t> resolved(static_cast<std::int64_t*>(memory), static_cast<std::size_t>(indices.size()));
  if (indices.dtype() == DType::int32 && indices.is_contiguous()) {
    // One pass, for the usual indices.
    const auto* const given = indices.data<std::int32_t>();
    std::size_t done = 0;
    TINYML_UNROLL(4)
    for (; done < resolved.size(); ++done) {
      resolved[done] = given[done];
      if (static_cast<std::uint64_t>(resolved[done]) >= static_cast<std::uint64_t>(size)) break;
    }
    if (done == resolved.size()) return resolved.data();
  }
  if (!resolved.empty()) detail::copy_elements(indices, DType::int64, memory);
  const std::int64_t lowest = are_ids ? 0 : -size;
  for (std::int64_t& index : resolved) {
    if (index < lowest || index >= size) {
      throw IndexError("{}: expected {} in [{}, {}), got {}", who, are_ids ? "ids" : "indices", lowest, size, index);
    }
    if (index < 0) index += size;
  }
  return resolved.data();
}

Tensor updates_for(std::string_view who, const Tensor& x, const Tensor& indices, const Tensor& updates, int axis,
                   const CallSite& site) {
  require_integer_indices(who, indices.spec());
  const Shape shape = gathered_shape(x.shape(), axis, indices.shape());
  Tensor values = updates.dtype() == x.dtype() ? updates : cast(updates, x.dtype(), site.unnamed());
  if (values.shape() == shape) return values;
  if (shape.is_concrete()) require_broadcasts_to(who, values.shape(), shape);
  for (int back = 1; back <= shape.rank(); ++back) {
    // Only another tensor can say how far to repeat them along an open axis.
    if (shape.at(-back) == open_dim && (back > values.rank() || values.dim(-back) == 1))
      return where(true, values, take(x, indices, axis, site.unnamed()), site.unnamed());
  }
  return broadcast_to(values, shape, site.unnamed());
}

TensorSpec ScatterAddOp::infer(SpecSpan inputs) const {
  require_integer_indices("scatter_add", inputs[1]);
  const Shape& shape = zeros_shape ? *zeros_shape : inputs[2].shape;
  const Shape expected = gathered_shape(shape, axis, inputs[1].shape);
  if (inputs[0].shape != expected) {
    throw ShapeError("scatter_add: expected updates of shape {}, got {}", expected, inputs[0].shape);
  }
  return {inputs[0].dtype, shape};
}

AxisRules ScatterAddOp::axis_rules(SpecSpan inputs) const {
  AxisRules rules;
  if (zeros_shape) return rules;
  for (const AxisRule& read : gathering_rules(inputs[2], axis, inputs[1])) {
    const int own = read.input_axis(0);
    if (own != AxisRule::none)
      rules.push_back({.input_axes = {read.output_axis(0), AxisRule::none, own}, .output_axes = {own}});
  }
  return rules;
}

void ScatterAddOp::reference(const KernelCall& call) const {
  const Shape& shape = call.output().shape();
  const IndexList entries = resolved_indices("scatter_add", call.input(1), shape[axis]);
  add_at_positions(zeros_shape ? nullptr : &call.input(2), call.input(0),
                   detail::pick_entries(detail::positions_of(shape), axis, entries), call.output());
}

Tensors ScatterAddOp::decompose(TensorSpan inputs) const {
  if (axis == 0 || zeros_shape) return {};
  const int count = inputs[1].rank();
  const Tensor updates = moveaxis(inputs[0], axis_range(axis, axis + count), axis_range(0, count));
  return {moveaxis(scatter_add(moveaxis(inputs[2], axis, 0), inputs[1], updates), 0, axis)};
}

Tensors ScatterAddOp::vjp(const Backward& backward) const {
  Tensors gradients = {backward.needs(0) ? take(backward.gradient(), backward.input(1), axis) : Tensor(), Tensor()};
  if (!zeros_shape) gradients.push_back(backward.gradient());
  return gradients;
}

TensorSpec GatherOp::infer(SpecSpan inputs) const {
  require_integer_indices(who(), inputs[1]);
  return {inputs[0].dtype, gathered_shape(inputs[0].shape, axis, inputs[1].shape)};
}

AxisRules GatherOp::axis_rules(SpecSpan inputs) const { return gathering_rules(inputs[0], axis, inputs[1]); }

void GatherOp::reference(const KernelCall& call) const {
  const Shape& shape = call.input(0).shape();
  const IndexList entries = resolved_indices(who(), call.input(1), shape[axis], is_embedding);
  detail::fetch_positions(call.input(0), detail::pick_entries(detail::positions_of(shape), axis, entries),
                          call.output());
}

Tensors GatherOp::vjp(const Backward& backward) const {
  const Tensor sums = apply(ScatterAddOp{axis, backward.input(0).shape()}, {backward.gradient(), backward.input(1)});
  // The host may change what it has lent before the gradient is used.
  const bool is_lent =
      TensorAccess::data(backward.input(1)).borrowed || TensorAccess::data(backward.gradient()).borrowed;
  if (axis != 0 || sums.rank() != 2 || is_lent) return {sums};
  return {as_sparse(sums, {{backward.input(1), backward.gradient()}})};
}

}  // namespace detail

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis, const CallSite& site) {
  if (!axis) return take(flatten(x, 0, -1, site.unnamed()), indices, 0, site);
  return apply(GatherOp{normalize_axis("take", *axis, x.rank()), false}, {x, indices}, site);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis, const CallSite& site) {
  return apply(GatherAlongAxisOp{{}, normalize_axis("take_along_axis", axis, x.rank())}, {x, indices}, site);
}

Tensor embedding(const Tensor& table, const Tensor& ids, const CallSite& site) {
  if (table.rank() != 2) throw ShapeError("embedding: expected a table [vocab, dim], got {}", table.shape());
  return apply(GatherOp{0, true}, {table, ids}, site);
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis, const CallSite& site) {
  const int along = normalize_axis("scatter_add", axis, x.rank());
  const Tensor values = detail::updates_for("scatter_add", x, indices, updates, along, site);
  return apply(ScatterAddOp{along, std::nullopt}, {values, indices, x}, site);
}

Tensor one_hot(const Tensor& ids, std::int64_t num_classes, const OneHotOptions& options, const CallSite& site) {
  if (num_classes < 0) throw ValueError("one_hot: expected num_classes of 0 or more, got {}", num_classes);
  return apply(OneHotOp{{}, num_classes, normalize_axis("one_hot", options.axis, ids.rank() + 1), options.dtype}, ids,
               site);
}

}  // namespace tinyml
