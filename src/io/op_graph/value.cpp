#include "io/op_graph/value.hpp"

#include <algorithm>
#include <optional>

#include "model/decoding/growing_cache.hpp"
#include "ops/shape/sized.hpp"
#include "support/load_budget.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::op_graph {
namespace {

Axes channels_last_order(int rank) {
  if (rank < 2) throw ShapeError("expected an input [batch, channels, ...], got one of rank {}", rank);
  Axes order{0, rank - 1};
  for (int axis = 2; axis < rank; ++axis) order.push_back(axis - 1);
  return order;
}

Tensor with_shape(const Tensor& x, const Shape& shape) { return x.shape() == shape ? x : sized_reshape(x, shape); }

/// Whether the axes that are longer than 1 come in the same sequence in both orders.
bool same_sequence(const Shape& shape, const Axes& a, const Axes& b) {
  for (int i = 0; i < shape.rank(); ++i) {
    for (int j = 0; j < i; ++j) {
      if (shape[i] != 1 && shape[j] != 1 && (a[i] < a[j]) != (b[i] < b[j])) return false;
    }
  }
  return true;
}

Shape stored_shape(const Shape& shape, const Axes& order) {
  Shape result = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) result[static_cast<int>(order[axis])] = shape[axis];
  return result;
}

/// Turns sort keys into an order; equal keys keep their sequence.
Axes order_by(const Shape& keys) {
  Axes order;
  for (int axis = 0; axis < keys.rank(); ++axis) {
    std::int64_t place = 0;
    for (int other = 0; other < keys.rank(); ++other) {
      place += keys[other] < keys[axis] || (keys[other] == keys[axis] && other < axis) ? 1 : 0;
    }
    order.push_back(place);
  }
  return order;
}

/// Each size of `shape` as factors, none of which spans two axes of `other`; nothing if there are no such factors.
std::optional<std::vector<Shape>> factors_within(const Shape& shape, const Shape& other) {
  std::vector<Shape> groups;
  std::int64_t left = 1;
  int next = 0;
  int count = 0;
  for (std::int64_t rest : shape) {
    Shape& group = groups.emplace_back();
    while (rest > 1) {
      while (left == 1) left = other[next++];
      const std::int64_t factor = std::min(rest, left);
      if (rest % factor != 0 || left % factor != 0 || ++count >= max_rank) return std::nullopt;
      group.push_back(factor);
      rest = size_ratio({rest}, {factor});
      left = size_ratio({left}, {factor});
    }
  }
  return groups;
}

/// The one whose order the others take: the largest, and of those the first that is not in the file's order.
const Value& leader_of(std::span<const Value> values) {
  if (values.empty()) throw ValueError("expected at least one input, got none");
  const auto weight = [](const Value& x) {
    return std::tuple(x.stored().size(), x.rank(), x.order() != all_axes(x.rank()));
  };
  return *std::ranges::max_element(values, {}, weight);
}

}  // namespace

Value::Value(Tensor tensor) : stored_(std::move(tensor)), order_(all_axes(stored_.defined() ? stored_.rank() : 0)) {}

Value Value::from_channels_last(const Tensor& stored) { return {stored, channels_last_order(stored.rank())}; }

Value Value::sequence(std::vector<Value> items) {
  if (std::ranges::any_of(items, &Value::is_sequence)) throw TypeError("a sequence cannot hold another sequence");
  LoadBudget::spend(std::ssize(items), sizeof(Value));
  Value value;
  value.items_ = std::make_shared<const std::vector<Value>>(std::move(items));
  return value;
}

const std::vector<Value>& Value::items() const {
  if (!is_sequence()) throw TypeError("expected a sequence, got a tensor");
  return *items_;
}

const Tensor& Value::stored() const {
  if (!stored_.defined()) throw TypeError("expected a tensor, got {}", is_sequence() ? "a sequence" : "nothing");
  return stored_;
}

Shape Value::shape() const {
  Shape result;
  for (const std::int64_t axis : order_) result.push_back(stored().dim(static_cast<int>(axis)));
  return result;
}

int Value::stored_axis(std::int64_t axis) const {
  return static_cast<int>(order_[normalize_axis("axis", axis, rank())]);
}

Axes Value::stored_axes(const Axes& axes) const {
  Axes result;
  for (const std::int64_t axis : axes) result.push_back(stored_axis(axis));
  std::ranges::sort(result);
  return result;
}

Tensor Value::tensor() const { return in_order(all_axes(rank())); }
Tensor Value::channels_last() const { return in_order(channels_last_order(rank())); }

Tensor Value::in_order(const Axes& order) const {
  if (order.rank() != rank()) throw ShapeError("expected a tensor of rank {}, got the shape {}", order.rank(), shape());
  if (same_sequence(shape(), order_, order)) return with_shape(stored_, stored_shape(shape(), order));
  return transpose(stored_, Axes(stored_shape(order_, order)));
}

Value Value::transposed(const Axes& permutation) const {
  if (permutation.rank() != rank()) throw ShapeError("expected a permutation of {} axes, got {}", rank(), permutation);
  Axes order;
  const Axes axes = normalize_axes("transpose", permutation, rank());
  for (const std::int64_t axis : axes) order.push_back(stored_axis(axis));
  Value result(stored_, order);
  if (unrepeated_ && axes[1] == 1) result.unrepeated_ = std::make_shared<const Value>(unrepeated_->transposed(axes));
  const std::optional<std::vector<Shape>> groups =
      unmerged_ ? factors_within(shape(), unmerged_->shape()) : std::nullopt;
  if (!groups) return result;

  Shape factors;
  std::vector<int> starts{0};
  for (const Shape& group : *groups) {
    factors = concatenate(factors, group);
    starts.push_back(factors.rank());
  }
  Axes moved;
  for (const std::int64_t axis : axes) {
    const auto at = static_cast<std::size_t>(axis);
    for (int factor = starts[at]; factor < starts[at + 1]; ++factor) moved.push_back(factor);
  }
  result.unmerged_ = std::make_shared<const Value>(unmerged_->reshaped(factors).transposed(moved));
  return result;
}

Value Value::with_rows_apart() const {
  const std::optional<std::vector<Shape>> groups =
      unmerged_ && rank() == 2 ? factors_within(shape(), unmerged_->shape()) : std::nullopt;
  return groups ? reshaped(concatenate(groups->front(), Shape{dim(1)})) : *this;
}

Value Value::expanded(const Shape& shape) const {
  if (this->shape() == shape) return *this;
  Value result = like(sized_broadcast(stored_, stored_shape(shape, order_)));
  result.unexpanded_ = std::make_shared<const Value>(*this);
  return result;
}

Value Value::reshaped(const Shape& shape) const {
  const Shape from = this->shape();
  if (from == shape) return *this;
  Value result = rearranged(shape);
  if (unexpanded_ && rank() > 2 && shape.rank() == rank() - 1 && unexpanded_->shape() == from.with(2, 1) &&
      shape[0] == from[0] && shape.slice(2) == from.slice(3)) {
    result.unrepeated_ = std::make_shared<const Value>(unexpanded_->rearranged(shape.with(1, from[1])));
  }
  return result;
}

Value Value::rearranged(const Shape& shape) const {
  const Shape from = this->shape();
  if (from == shape) return *this;
  if (shape.elements() != from.elements()) throw ShapeError("cannot arrange the elements of {} as {}", from, shape);
  if (unmerged_) return unmerged_->reshaped(shape);
  if (from.elements() == 0 || same_sequence(from, order_, all_axes(rank()))) return with_shape(stored_, shape);

  // Leaving out axes of size 1, both shapes fall into groups of axes with equal products.
  Shape sizes;
  Shape keys;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] == 1) continue;
    sizes.push_back(from[axis]);
    keys.push_back(order_[axis]);
  }
  const Axes places = order_by(keys);
  Shape new_keys;
  std::int64_t key = -1;
  std::int64_t taken = 1;
  std::int64_t given = 1;
  int next = 0;
  for (const std::int64_t size : shape) {
    if (size != 1 && taken == given) {
      key = places[next];
      taken = sizes[next++];
      given = 1;
    }
    for (given = size_ratio({given, size}); taken < given; taken = size_ratio({taken, sizes[next++]})) {
      if (places[next] == places[next - 1] + 1) continue;
      Value merged = with_shape(tensor(), shape);
      merged.unmerged_ = std::make_shared<const Value>(*this);
      return merged;
    }
    new_keys.push_back(key);
  }
  const Axes order = order_by(new_keys);
  return {with_shape(stored_, stored_shape(shape, order)), order};
}

Value Value::like_without(Tensor stored, const Axes& dropped) const {
  const Axes gone = normalize_axes("axes", dropped, rank());
  Shape keys;
  for (int axis = 0; axis < rank(); ++axis) {
    if (!gone.contains(axis)) keys.push_back(order_[axis]);
  }
  return {std::move(stored), order_by(keys)};
}

Value broadcasting(std::span<const Value> operands, FunctionRef<Tensor(const Tensors&)> function) {
  int rank = 0;
  for (const Value& operand : operands) rank = std::max(rank, operand.rank());
  const auto widened = [&](const Value& x) { return concatenate(Shape::filled(rank - x.rank(), 1), x.shape()); };
  const auto widened_order = [&](const Value& x) {
    Axes order = all_axes(rank - x.rank());
    for (const std::int64_t axis : x.order()) order.push_back(axis + rank - x.rank());
    return order;
  };
  const Axes order = widened_order(leader_of(operands));
  Tensors tensors;
  for (const Value& operand : operands) {
    if (widened_order(operand) == order || operand.rank() == 0) {
      tensors.push_back(operand.stored());
    } else if (!same_sequence(widened(operand), widened_order(operand), order)) {
      tensors.push_back(operand.reshaped(widened(operand)).in_order(order));
    } else {
      // A bias [channels, 1, 1] becomes [channels], which a convolution can take into its epilogue.
      Shape shape = stored_shape(widened(operand), order);
      while (operand.rank() < rank && shape.rank() > 0 && shape[0] == 1) shape = shape.slice(1);
      tensors.push_back(with_shape(operand.stored(), shape));
    }
  }
  return {function(tensors), order};
}

Value concatenated(std::span<const Value> parts, std::int64_t axis) {
  GrowingCache* const cache = parts.size() == 2 ? GrowingCache::of(parts[0].stored()) : nullptr;
  if (cache != nullptr && parts[0].stored_axis(axis) == cache->axis())
    return parts[0].like(cache->append(parts[1].in_order(parts[0].order())));
  const Value& leader = leader_of(parts);
  Tensors tensors;
  for (const Value& part : parts) tensors.push_back(part.in_order(leader.order()));
  const int along = leader.stored_axis(axis);
  return leader.like(tensors.size() == 1 ? tensors.front() : concatenate(tensors, along));
}

}  // namespace tinyml::detail::op_graph
