#include "io/tfjs/control/tensor_list.hpp"

#include <algorithm>

#include "io/tfjs/graph/graph_rules.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/graph/tensor_array.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

// As a value, a list is a sequence: nothing, which tells it from a complex tensor; a tensor of its dtype, which is
// [0, element shape...] or else a scalar; its rows or nothing; and its separate elements.
constexpr std::size_t form_place = 1;
constexpr std::size_t rows_place = 2;
constexpr std::size_t first_item_place = 3;

TensorList::StatedShape if_concrete(const TensorList::StatedShape& shape) {
  return shape && shape->is_concrete() ? shape : std::nullopt;
}

}  // namespace

TensorList::TensorList(DType dtype, const StatedShape& shape, std::int64_t count)
    : dtype_(dtype), shape_(if_concrete(shape)) {
  resize(count);
}

TensorList::TensorList(const Value& value) {
  if (!is_list(value)) throw TypeError("expected a list of tensors, got a tensor");
  const std::vector<Value>& parts = value.items();
  dtype_ = parts[form_place].dtype();
  if (parts[form_place].rank() > 0) shape_ = parts[form_place].shape().slice(1);
  if (parts[rows_place].defined()) rows_ = parts[rows_place].stored();
  LoadBudget::spend(std::ssize(parts), sizeof(Value));
  items_.assign(parts.begin() + first_item_place, parts.end());
}

bool TensorList::is_list(const Value& value) {
  return value.is_sequence() && value.items().size() >= first_item_place && !value.items().front().defined();
}

op_graph::Value TensorList::value() const {
  std::vector<Value> parts{Value(), zeros(shape_ ? concatenate(Shape{0}, *shape_) : Shape(), dtype_), rows_};
  parts.insert(parts.end(), items_.begin(), items_.end());
  return Value::sequence(std::move(parts));
}

void TensorList::resize(std::int64_t count) {
  if (count < 0) throw ValueError("expected a list of 0 or more elements, got {}", count);
  if (count == size()) return;
  separate_rows();
  LoadBudget::spend(std::max<std::int64_t>(count - size(), 0), sizeof(Value));
  items_.resize(static_cast<std::size_t>(count));
}

op_graph::Value TensorList::get(std::int64_t index, const StatedShape& shape) const {
  require_index(index);
  if (rows_.defined()) return take(rows_, index, 0);
  if (const Value& item = items_[static_cast<std::size_t>(index)]; item.defined()) return item;
  const StatedShape blank = blank_shape(shape);
  if (!blank) throw ShapeError("element {} of the list was never written, and its shape is not known", index);
  return zeros(*blank, dtype_);
}

op_graph::Value TensorList::get(const Tensor& index, const StatedShape& shape) const {
  if (index.has_value()) return get(index.item<std::int64_t>(), shape);
  return gather(reshape(index, {}), shape);
}

Tensor TensorList::gather(const Tensor& indices, const StatedShape& shape) const {
  if (!indices.has_value()) return take(traced_rows(shape), past_end_if_negative(indices, size()), 0);
  LoadBudget::spend(indices.size(), sizeof(Value));
  TensorList picked(dtype_, shape_);
  for (const std::int64_t index : indices.to_vector<std::int64_t>()) {
    require_index(index);
    if (!rows_.defined()) picked.items_.push_back(items_[static_cast<std::size_t>(index)]);
  }
  return rows_.defined() ? take(rows_, indices, 0)
                         : picked.rows(picked.blank_shape(shape) ? shape : blank_shape(shape));
}

void TensorList::set(std::int64_t index, const Value& element, bool grows) {
  require_element({element.dtype(), element.shape()});
  if (grows && index >= size()) resize(index + 1);
  require_index(index);
  separate_rows();
  items_[static_cast<std::size_t>(index)] = element;
}

void TensorList::set(const Tensor& index, const Value& element, bool grows) {
  if (index.has_value() || grows) return set(index.item<std::int64_t>(), element, grows);
  require_element({element.dtype(), element.shape()});
  const Tensor before = traced_rows(element.shape());
  if (before.shape().slice(1) != element.shape()) throw TraceError("the elements of a traced list differ in shape");
  set_rows(TensorArray::unstack(before).write(past_end_if_negative(index, size()), element.tensor()).stack());
}

TensorList::StatedShape TensorList::common_shape(const StatedShape& shape) const {
  if (rows_.defined()) return rows_.shape().slice(1);
  const StatedShape blank = blank_shape(shape);
  const auto fits = [&](const Value& item) { return !item.defined() || item.shape() == blank; };
  return std::ranges::all_of(items_, fits) ? blank : std::nullopt;
}

Tensor TensorList::rows(const StatedShape& shape) const {
  if (rows_.defined()) return rows_;
  const StatedShape common = common_shape(shape);
  if (!common) {
    throw ShapeError("the list cannot be stacked: {}", blank_shape(shape)
                                                           ? "its elements differ in shape"
                                                           : "no element was written, and their shape is not known");
  }
  if (std::ranges::none_of(items_, &Value::defined)) return zeros(concatenate(Shape{size()}, *common), dtype_);
  Tensors all;
  for (std::int64_t index = 0; index < size(); ++index) all.push_back(get(index, common).tensor());
  return stack(all);
}

Tensor TensorList::traced_rows(const StatedShape& shape) const {
  if (!common_shape(shape)) throw TraceError("the elements of a traced list need one shape that is known");
  return rows(shape);
}

void TensorList::set_rows(const Tensor& rows) {
  if (rows.rank() == 0) throw ShapeError("expected a tensor whose rows are the list's elements, got a scalar");
  require_element({rows.dtype(), rows.shape().slice(1)});
  rows_ = rows;
  items_.clear();
}

TensorList::StatedShape TensorList::blank_shape(const StatedShape& shape) const {
  if (shape_) return shape_;
  const auto written = std::ranges::find_if(items_, &Value::defined);
  return written != items_.end() ? written->shape() : if_concrete(shape);
}

void TensorList::require_element(const TensorSpec& element) const {
  if (element.dtype != dtype_) throw TypeError("the list holds {}, got {}", dtype_, element);
  if (shape_ && element.shape != *shape_)
    throw ShapeError("the list's elements have the shape {}, got {}", *shape_, element.shape);
}

void TensorList::require_index(std::int64_t index) const {
  if (index < 0 || index >= size()) throw IndexError("index {} is outside a list of {} elements", index, size());
}

void TensorList::separate_rows() {
  if (!rows_.defined()) return;
  LoadBudget::spend(size(), sizeof(Value));
  const Tensors each = unstack(rows_);
  items_.assign(each.begin(), each.end());
  rows_ = {};
}

}  // namespace tinyml::detail::tfjs
