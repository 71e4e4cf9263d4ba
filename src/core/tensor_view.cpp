#include "tinyml/core/tensor_view.hpp"

#include "platform/checked_math.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml {

std::int64_t TensorSpec::bytes() const {
  std::int64_t result = 0;
  if (detail::product_overflows(size(), size_of(dtype), result)) {
    throw ShapeError("a tensor of {} has more bytes than 64 bits can count", *this);
  }
  return result;
}

bool TensorView::is_contiguous() const {
  std::int64_t step = 1;
  bool matches = true;
  for (int axis = spec.rank() - 1; axis >= 0; --axis) {
    matches = matches && (spec.shape[axis] == 1 || strides[axis] == step);
    step *= spec.shape[axis];
  }
  return matches || step == 0;
}

std::string to_string(const TensorSpec& spec) { return fmt::format("{}{}", spec.dtype, spec.shape); }

}  // namespace tinyml
