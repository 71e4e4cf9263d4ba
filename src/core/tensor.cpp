#include "tinyml/core/tensor.hpp"

#include "core/strided.hpp"
#include "core/tensor_data.hpp"
#include "core/variables/variable_data.hpp"
#include "platform/fork.hpp"
#include "recording/phase.hpp"

namespace tinyml {

bool Tensor::has_value() const { return detail::TensorAccess::data(*this).has_value; }

const TensorSpec& Tensor::spec() const { return detail::TensorAccess::data(*this).view.spec; }

const TensorView& Tensor::view() const& {
  if (has_value()) return data_->view;
  if (data_->symbol != nullptr) {
    throw TraceError("a symbolic tensor, {}, has no values; make a Model from it and call that on data", spec());
  }
  throw TraceError(
      "a traced tensor, {}, has no values; return it from the function and read the result, or branch on it with "
      "tinyml::cond and loop with tinyml::loop",
      spec());
}

std::shared_ptr<const void> Tensor::kept_elements() const {
  // These were unpacked for this reader alone, who will take the pointer for the variable's own.
  if (data_->is_variable_value && data_.use_count() == 1) {
    const detail::ForkGuard fork_guard;
    if (const auto variable = data_->origin->variable.lock()) static_cast<void>(variable->try_load());
  }
  return data_;
}

Tensor::~Tensor() = default;

Tensor Tensor::contiguous() const {
  if (!has_value() || view().is_contiguous()) return *this;
  const detail::WholePhase phase(detail::phases::copy, size());
  // The copy keeps the id: to a tape it is the same value.
  const Tensor copy = detail::owned_alias(*this);
  auto data = std::allocate_shared<detail::TensorData>(detail::PoolAllocator<detail::TensorData>{}, *copy.data_);
  data->id = data_->id;
  data->annotations = data_->annotations;
  data->origin = data_->origin;
  return detail::TensorAccess::wrap(std::move(data));
}

void Tensor::read_item(DType as, void* destination) const {
  const TensorView& elements = view();
  if (elements.size() != 1) throw ShapeError("item: expected one element, got the shape {}", shape());
  detail::copy_elements({{dtype(), {}}, {}, elements.pointer}, as, destination);
}

void Tensor::read_at(const Shape& index, DType as, void* destination) const {
  const TensorView& elements = view();
  if (index.rank() != rank()) throw IndexError("at: expected {} indices for {}, got {}", rank(), shape(), Axes(index));
  std::int64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    const std::int64_t length = shape()[axis];
    if (index[axis] < -length || index[axis] >= length) {
      throw IndexError("at: the index {} is outside the shape {}", Axes(index), shape());
    }
    offset += (index[axis] < 0 ? index[axis] + length : index[axis]) * elements.strides[axis];
  }
  detail::copy_elements({{dtype(), {}}, {}, elements.data<std::byte>() + offset * size_of(dtype())}, as, destination);
}

void Tensor::read_all(DType as, void* destination) const {
  const detail::WholePhase phase(detail::phases::read, size());
  detail::copy_elements(view(), as, destination);
}

const void* Tensor::contiguous_pointer(DType as) const {
  const TensorView& elements = view();
  if (as != dtype()) throw TypeError("values: asked for {}, but the tensor is {}; to_vector converts", as, spec());
  if (!elements.is_contiguous()) throw StateError("values: the tensor is a view with gaps; call contiguous() first");
  return elements.pointer;
}

}  // namespace tinyml
