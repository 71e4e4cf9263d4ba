// A value of an imported graph: a tensor whose axes may be stored in another order than the file has them.
//
// This is how layout changes disappear. A Transpose only changes the order that is noted here, an op that does not
// care works on the stored tensor, and elements move only when an op needs an order that they are not in.
#pragma once
#include <memory>
#include <span>
#include <vector>

#include "ops/axis_rules.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail::op_graph {

class Value {
 public:
  /// Stands for an input that is left out.
  Value() = default;
  Value(Tensor tensor);
  /// Axis i of the value is axis `order[i]` of `stored`.
  Value(Tensor stored, const Axes& order) : stored_(std::move(stored)), order_(order) {}
  /// The value [batch, channels, spatial...] of a tensor [batch, spatial..., channels].
  [[nodiscard]] static Value from_channels_last(const Tensor& stored);
  /// A list of tensors, which is no tensor itself.
  [[nodiscard]] static Value sequence(std::vector<Value> items);

  [[nodiscard]] bool defined() const { return stored_.defined() || is_sequence(); }
  [[nodiscard]] bool is_sequence() const { return items_ != nullptr; }
  /// Throws TypeError unless it is a sequence.
  [[nodiscard]] const std::vector<Value>& items() const;

  // The rest throws TypeError for a sequence.

  [[nodiscard]] const Tensor& stored() const;
  [[nodiscard]] const Axes& order() const { return order_; }
  [[nodiscard]] DType dtype() const { return stored().dtype(); }
  [[nodiscard]] int rank() const { return stored().rank(); }
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] std::int64_t dim(std::int64_t axis) const { return stored().dim(stored_axis(axis)); }
  /// Where an axis of the value is in the stored tensor. A negative one counts from the end. Throws ShapeError.
  [[nodiscard]] int stored_axis(std::int64_t axis) const;
  [[nodiscard]] Axes stored_axes(const Axes& axes) const;

  /// With the axes in the file's order.
  [[nodiscard]] Tensor tensor() const;
  /// [batch, channels, spatial...] as [batch, spatial..., channels].
  [[nodiscard]] Tensor channels_last() const;
  /// The tensor that would be stored for this value in another order.
  [[nodiscard]] Tensor in_order(const Axes& order) const;

  /// The value of a tensor that is stored in the same order as this one.
  [[nodiscard]] Value like(Tensor stored) const { return {std::move(stored), order_}; }
  [[nodiscard]] Value transposed(const Axes& permutation) const;
  /// `shape` has no -1. The stored order stays, unless it separates axes that are merged. Even then, a later reshape
  /// that parts them again finds the elements where they were, and the copy is dead code.
  [[nodiscard]] Value reshaped(const Shape& shape) const;
  /// Broadcast to a shape of its own rank.
  [[nodiscard]] Value expanded(const Shape& shape) const;
  /// If its entries along axis 1 were made by repeating each of another value's in turn, as the heads of keys are in
  /// grouped attention, that value. Otherwise this one.
  [[nodiscard]] Value without_repeats() const { return unrepeated_ ? *unrepeated_ : *this; }
  /// For a matrix whose rows were merged from such axes, the value with those axes apart. Otherwise this one.
  [[nodiscard]] Value with_rows_apart() const;
  /// The value of a tensor that is stored in this order but lacks these axes of the value, as after a reduction.
  [[nodiscard]] Value like_without(Tensor stored, const Axes& dropped) const;

 private:
  [[nodiscard]] Value rearranged(const Shape& shape) const;

  Tensor stored_;
  Axes order_;
  std::shared_ptr<const Value> unmerged_;  // The same elements in the same sequence, before a reshape copied them.
  std::shared_ptr<const Value> unexpanded_;
  std::shared_ptr<const Value> unrepeated_;
  std::shared_ptr<const std::vector<Value>> items_;
};

/// The inputs or outputs of a node. One value or tensor converts to it.
struct Values : std::vector<Value> {
  using vector::vector;
  Values(Value value) { push_back(std::move(value)); }
  Values(Tensor tensor) { emplace_back(std::move(tensor)); }
};

/// 0, 1, ..., rank - 1.
[[nodiscard]] inline Axes all_axes(int rank) { return axis_range(0, rank); }

/// Applies a function that broadcasts to the operands, in the stored order of the largest one.
[[nodiscard]] Value broadcasting(std::span<const Value> operands, FunctionRef<Tensor(const Tensors&)> function);

/// Joins values along one of their axes, in the stored order of the largest one.
[[nodiscard]] Value concatenated(std::span<const Value> parts, std::int64_t axis);

}  // namespace tinyml::detail::op_graph
