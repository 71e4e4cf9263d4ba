#include "tinyml/graph/tensor_array.hpp"

#include <array>
#include <cstring>

#include "autograd/backward.hpp"
#include "graph/control/array_write.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {
namespace detail {

/// A persistent tree: a write copies one path, and shares the rest with the array that it was made from. The digits of
/// a position, lowest first, lead to its node. A missing node or tensor stands for zeros.
struct ElementTree {
  static constexpr std::size_t fanout = 8;

  Tensor element;
  std::array<std::shared_ptr<const ElementTree>, fanout> children;
};

namespace {

using TreePointer = std::shared_ptr<const ElementTree>;

TreePointer tree_with(const TreePointer& tree, std::size_t position, const Tensor& value) {
  ElementTree copy = tree == nullptr ? ElementTree() : *tree;
  if (position == 0) {
    copy.element = value;
  } else {
    TreePointer& child = copy.children[position % ElementTree::fanout];
    child = tree_with(child, position / ElementTree::fanout, value);
  }
  return std::make_shared<const ElementTree>(std::move(copy));
}

Tensor element_of(const ElementTree* tree, std::size_t position, const TensorSpec& spec) {
  for (; tree != nullptr && position != 0; position /= ElementTree::fanout) {
    tree = tree->children[position % ElementTree::fanout].get();
  }
  return tree != nullptr && tree->element.defined() ? tree->element : zeros(spec.shape, spec.dtype);
}

/// Inside a body, and after a `break_if`, an index is checked only if its line runs.
bool is_known_now(const Tensor& index) {
  return index.has_value() && (modes().tracer == nullptr || modes().tracer->folds_constants);
}

std::int64_t array_position(std::int64_t index, std::int64_t capacity) {
  if (index < -capacity || index >= capacity) {
    throw IndexError("TensorArray: the index {} is outside the capacity of {}", index, capacity);
  }
  return index < 0 ? index + capacity : index;
}

}  // namespace

std::int64_t integer_in(const TensorView& view) {
  return visit_dtype(view.dtype(), [&]<typename T>() { return static_cast<std::int64_t>(*view.data<T>()); });
}

Tensor single_integer(std::string_view what, const Tensor& x, const CallSite& site) {
  if (!is_integer(x.dtype())) throw TypeError("{} must be an integer, got {}; cast it", what, x.spec());
  if (x.size() != 1) throw ShapeError("{} must have one element, got the shape {}", what, x.shape());
  return x.rank() == 0 ? x : reshape(x, {}, site.unnamed());
}

void ArrayWrite::run(const KernelCall& call) {
  const TensorView& array = call.input(0);
  const std::int64_t position = array_position(integer_in(call.input(1)), array.shape().front());
  auto* const result = call.output().data<std::byte>();
  if (result != array.pointer) std::memcpy(result, array.pointer, static_cast<std::size_t>(array.spec.bytes()));
  const std::int64_t bytes = call.input(2).spec.bytes();
  std::memcpy(result + position * bytes, call.input(2).pointer, static_cast<std::size_t>(bytes));
}

Tensors ArrayWrite::vjp(const Backward& backward) {
  // The read comes first, so that the write can be in place.
  const Tensor& index = backward.input(1);
  Tensors gradients(3);
  if (backward.needs(2)) gradients[2] = take(backward.gradient(), index, 0);
  if (backward.needs(0))
    gradients[0] = apply(ArrayWrite{}, {backward.gradient(), index, zeros_like(backward.input(2))});
  return gradients;
}

Tensor& TensorArrayAccess::stacked(TensorArray& array) {
  array.stacked_ = array.stack();
  array.elements_ = nullptr;
  return array.stacked_;
}

}  // namespace detail

TensorArray::TensorArray(std::int64_t capacity, const Shape& element_shape, DType dtype)
    : capacity_(capacity), element_{dtype, element_shape} {
  if (capacity < 0) throw ShapeError("TensorArray: expected a capacity of 0 or more, got {}", capacity);
  static_cast<void>(TensorSpec{dtype, concatenate(Shape{capacity}, element_shape)}.bytes());
}

TensorArray TensorArray::unstack(const Tensor& x, const CallSite& site) {
  if (x.rank() == 0) throw ShapeError("TensorArray::unstack: expected at least one axis, got a scalar");
  TensorArray array(x.dim(0), x.shape().slice(1), x.dtype());
  array.stacked_ = x;
  if (detail::modes().tracer == nullptr) array.separate_elements(site);
  return array;
}

TensorArray& TensorArray::write(const Tensor& index, const Tensor& value, const CallSite& site) {
  const Tensor position = detail::single_integer("TensorArray: an index", index, site);
  if (detail::is_known_now(position)) return write(position.item<std::int64_t>(), value, site);
  require_element(value);
  Tensor& stacked = detail::TensorArrayAccess::stacked(*this);
  stacked = apply(detail::ArrayWrite{}, {stacked, position, value}, site);
  return *this;
}

TensorArray& TensorArray::write(std::int64_t index, const Tensor& value, const CallSite& site) {
  const std::int64_t position = position_of(index);
  require_element(value);
  if (stacked_.defined() && detail::modes().tracer != nullptr) {
    stacked_ = apply(detail::ArrayWrite{}, {stacked_, scalar(position), value}, site);
  } else {
    separate_elements(site);
    elements_ = detail::tree_with(elements_, static_cast<std::size_t>(position), value);
  }
  return *this;
}

Tensor TensorArray::read(const Tensor& index, const CallSite& site) const {
  const Tensor position = detail::single_integer("TensorArray: an index", index, site);
  if (detail::is_known_now(position)) return read(position.item<std::int64_t>(), site);
  return take(stack(site.unnamed()), position, 0, site);
}

Tensor TensorArray::read(std::int64_t index, const CallSite& site) const {
  const std::int64_t position = position_of(index);
  if (!stacked_.defined()) return detail::element_of(elements_.get(), static_cast<std::size_t>(position), element_);
  // In a graph, a view would keep the array from being written in place.
  return take(stacked_, scalar(position), 0, site);
}

Tensor TensorArray::stack(const CallSite& site) const {
  if (stacked_.defined()) return stacked_;
  if (elements_ == nullptr) return detail::zeros_view({element_.dtype, concatenate(Shape{capacity_}, element_.shape)});
  Tensors all;
  all.reserve(static_cast<std::size_t>(capacity_));
  for (std::int64_t position = 0; position < capacity_; ++position) all.push_back(read(position));
  return tinyml::stack(all, 0, site);
}

std::int64_t TensorArray::position_of(std::int64_t index) const { return detail::array_position(index, capacity_); }

void TensorArray::require_element(const Tensor& value) const {
  if (value.spec() == element_) return;
  if (value.dtype() != element_.dtype) throw TypeError("TensorArray: it holds {}, got {}", element_, value.spec());
  throw ShapeError("TensorArray: it holds {}, got {}", element_, value.spec());
}

void TensorArray::separate_elements(const CallSite& site) {
  if (!stacked_.defined()) return;
  const Tensors entries = tinyml::unstack(stacked_, 0, site);
  for (std::size_t i = 0; i < entries.size(); ++i) elements_ = detail::tree_with(elements_, i, entries[i]);
  stacked_ = {};
}

}  // namespace tinyml
