#include "ops/shape/scatter_ops.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <numeric>
#include <vector>

#include "ops/axis_rules.hpp"
#include "ops/shape/gather_ops.hpp"
#include "ops/shape/rearrange.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {
namespace detail {
namespace {

struct SumRepeatedRows {
  static constexpr std::string_view name = "SumRepeatedRows";
  static constexpr OpTraits traits{.checks_values = true, .no_gradient = true};
  std::int64_t size;

  [[nodiscard]] Config attributes() const { return Config::object({{"size", size}}); }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {inputs[0].size()}; }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }

  /// Adds row i to the output's row `last_of(i)`.
  static void add_rows(const KernelCall& call, FunctionRef<std::int64_t(std::int64_t)> last_of) {
    const std::int64_t width = call.input().shape()[1];
    visit_dtype(call.input().dtype(), [&]<typename T>() {
      std::fill_n(call.output().data<T>(), call.output().size(), T{0});
      for (std::int64_t i = 0; i < call.input(1).size(); ++i) {
        const T* const row = call.input().data<T>() + i * width;
        T* const sums = call.output().data<T>() + last_of(i) * width;
        for (std::int64_t c = 0; c < width; ++c) sums[c] = merged(Merge::add, sums[c], row[c]);
      }
    });
  }

  void reference(const KernelCall& call) const {
    std::vector<std::int64_t> indices(static_cast<std::size_t>(call.input(1).size()));
    resolve_indices("take", call.input(1), size, indices.data());
    std::map<std::int64_t, std::int64_t> last;
    for (std::int64_t i = 0; const std::int64_t index : indices) last[index] = i++;
    add_rows(call, [&](std::int64_t i) { return last.at(indices[static_cast<std::size_t>(i)]); });
  }

  static std::int64_t slots_for(std::int64_t count) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * count)));
  }
  static std::int64_t scratch_bytes(SpecSpan inputs, Workers /*workers*/) {
    return (inputs[1].size() + slots_for(inputs[1].size())) * size_of(DType::int64);
  }
  /// Finds the last place of each index with a hash table, so that nothing depends on the size of the table.
  void run(const KernelCall& call) const {
    const std::int64_t count = call.input(1).size();
    const std::int64_t* const indices = resolve_indices("take", call.input(1), size, call.scratch);
    std::int64_t* const slots = reinterpret_cast<std::int64_t*>(call.scratch) + count;
    const auto mask = static_cast<std::uint64_t>(slots_for(count) - 1);
    std::fill_n(slots, mask + 1, -1);
    const auto slot_of = [&](std::int64_t i) -> std::int64_t& {
      std::uint64_t at = static_cast<std::uint64_t>(indices[i]) * 0x9E3779B97F4A7C15U >> 32U & mask;
      while (slots[at] >= 0 && indices[slots[at]] != indices[i]) at = (at + 1) & mask;
      return slots[at];
    };
    for (std::int64_t i = 0; i < count; ++i) slot_of(i) = i;
    add_rows(call, slot_of);
  }
};

struct PositionsFrom : WithoutArithmetic {
  static constexpr std::string_view name = "Positions";
  static constexpr OpTraits traits{.checks_values = true, .no_gradient = true};
  std::string_view who;
  std::int64_t length;
  std::int64_t size;
  bool from_end;

  [[nodiscard]] Config attributes() const {
    return Config::object({{"length", length}, {"size", size}, {"from_end", from_end}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    if (!is_integer(inputs[0].dtype)) throw TypeError("{}: expected an integer offset, got {}", who, inputs[0]);
    if (!inputs[0].shape.is_concrete() || inputs[0].size() != 1)
      throw ShapeError("{}: expected one offset, got the shape {}", who, inputs[0].shape);
    return {DType::int64, {length}};
  }
  void run(const KernelCall& call) const {
    std::int64_t given = 0;
    copy_elements(call.input(), DType::int64, &given);
    const std::int64_t start = given < 0 && from_end ? given + size : given;
    if (start < 0 || start > size - length)
      throw IndexError("{}: {} entries from {} on do not fit into an axis of {}", who, length, given, size);
    std::iota(call.output().data<std::int64_t>(), call.output().data<std::int64_t>() + length, start);
  }
  void reference(const KernelCall& call) const { run(call); }
  /// It checks nothing.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const {
    const Tensor given = cast(reshape(inputs[0], {1}), DType::int32);
    return {cast(where(given < 0, given + size, given) + arange(length, DType::int32), DType::int64)};
  }
};

/// A mask with one element for each index, lined up with the updates of a scatter along `axis` of `x`.
Tensor along_updates(const Tensor& mask, const Tensor& x, int axis, const Shape& indices) {
  return reshape(mask, concatenate(indices, Shape::filled(x.rank() - axis - 1, 1)));
}

}  // namespace

TensorSpec ScatterOp::infer(SpecSpan inputs) const {
  const Shape expected = GatherOp{axis, false}.infer(inputs.first(2)).shape;
  if (inputs[2].shape != expected)
    throw ShapeError("scatter_update: expected updates of shape {}, got {}", expected, inputs[2].shape);
  return inputs[0];
}

AxisRules ScatterOp::axis_rules(SpecSpan inputs) const {
  const std::array as_added{inputs[2], inputs[1], inputs[0]};
  AxisRules rules = ScatterAddOp{axis, std::nullopt}.axis_rules(as_added);
  for (AxisRule& rule : rules) std::swap(rule.input_axes[0], rule.input_axes[2]);
  return rules;
}

void ScatterOp::reference(const KernelCall& call) const {
  const AxisSplit x(call.output().shape(), axis);
  const std::int64_t count = call.input(1).size();
  std::vector<std::int64_t> indices(static_cast<std::size_t>(count));
  resolve_indices("scatter_update", call.input(1), x.size, indices.data());
  std::memcpy(call.output().pointer, call.input().pointer, static_cast<std::size_t>(call.output().spec.bytes()));
  visit_dtype(call.output().dtype(), [&]<typename T>() {
    for (std::int64_t i = 0; i < call.input(2).size(); ++i) {
      const std::int64_t entry = indices[static_cast<std::size_t>(i / x.inner % count)];
      T& kept = call.output().data<T>()[(i / x.inner / count * x.size + entry) * x.inner + i % x.inner];
      kept = merged(merge, kept, call.input(2).data<T>()[i]);
    }
  });
}

Tensors ScatterOp::vjp(const Backward& backward) const {
  if (merge != Merge::replace) throw ValueError("a scatter with the reduction mul, max or min has no gradient");
  const Tensor& gradient = backward.gradient();
  const Tensor& indices = backward.input(1);
  Tensors gradients(3);
  if (backward.needs(0)) gradients[0] = scatter_update(gradient, indices, zeros({}, gradient.dtype()), axis);
  if (backward.needs(2)) {
    const Tensor stays = sum_repeated_rows(ones({indices.size(), 1}), flatten(indices), gradient.dim(axis)) > 0;
    gradients[2] = where(along_updates(stays, gradient, axis, indices.shape()), take(gradient, indices, axis), 0);
  }
  return gradients;
}

Tensors ScatterOp::decompose(TensorSpan inputs) const {
  const Tensor& x = inputs[0];
  const Tensor& indices = inputs[1];
  if (axis != 0) {
    const int count = indices.rank();
    const Tensor updates = moveaxis(inputs[2], axis_range(axis, axis + count), axis_range(0, count));
    return {moveaxis(apply(ScatterOp{0, merge}, {moveaxis(x, axis, 0), indices, updates}), 0, axis)};
  }
  if (merge != Merge::replace || indices.size() == 0 || x.size() == 0) return {};
  // Each row looks for the last index that names it.
  const Tensor named = reshape(cast(indices, DType::int32), {-1, 1});
  const Tensor rows = where(named < 0, named + x.dim(0), named);
  const Tensor last = max(where(rows == arange(x.dim(0), DType::int32), cumsum(rows * 0 + 1, 0), 0), 0);
  const Tensor updates = take(reshape(inputs[2], x.shape().with(0, -1)), maximum(last - 1, 0), 0);
  return {where(along_updates(last > 0, x, 0, {x.dim(0)}), updates, x)};
}

Tensor sum_repeated_rows(const Tensor& rows, const Tensor& indices, std::int64_t size) {
  return apply(SumRepeatedRows{size}, {rows, indices});
}

Tensor positions_from(std::string_view who, const Tensor& start, std::int64_t length, std::int64_t size, bool from_end,
                      const CallSite& site) {
  if (length < 0 || length > size) {
    throw ShapeError("{}: expected a length from 0 to that of the axis, with neither open; got {} and {}", who, length,
                     size);
  }
  return apply(PositionsFrom{{}, who, length, size, from_end}, start, site);
}

}  // namespace detail

Tensor scatter_update(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis, const CallSite& site) {
  const int along = normalize_axis("scatter_update", axis, x.rank());
  return apply(detail::ScatterOp{along},
               {x, indices, detail::updates_for("scatter_update", x, indices, updates, along, site)}, site);
}

Tensor dynamic_slice(const Tensor& x, const Tensor& start, std::int64_t length, int axis, const CallSite& site) {
  const int along = normalize_axis("dynamic_slice", axis, x.rank());
  return take(x, detail::positions_from("dynamic_slice", start, length, x.dim(along), true, site.unnamed()), along,
              site);
}

Tensor dynamic_update_slice(const Tensor& x, const Tensor& start, const Tensor& updates, int axis,
                            const CallSite& site) {
  constexpr std::string_view who = "dynamic_update_slice";
  const int along = normalize_axis(who, axis, x.rank());
  if (updates.rank() != x.rank())
    throw ShapeError("{}: expected updates with as many axes as {}, got {}", who, x.shape(), updates.shape());
  const Tensor positions = detail::positions_from(who, start, updates.dim(along), x.dim(along), true, site.unnamed());
  return apply(detail::ScatterOp{along}, {x, positions, detail::updates_for(who, x, positions, updates, along, site)},
               site);
}

}  // namespace tinyml
