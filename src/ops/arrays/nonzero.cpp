// What reads all elements to answer at once: where they are not zero, and whether they are close to others.
#include <limits>

#include "core/sizes/open_sizes.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {
namespace {

template <typename T>
std::int64_t count_nonzero_elements(const T* x, std::int64_t size) {
  constexpr int block = 64;  // With a fixed length, the compiler vectorizes the loop.
  std::int64_t count = 0;
  std::int64_t i = 0;
  for (; i + block <= size; i += block) {
    std::int32_t found = 0;
    for (int j = 0; j < block; ++j) found += x[i + j] != 0 ? 1 : 0;
    count += found;
  }
  for (; i < size; ++i) count += x[i] != 0 ? 1 : 0;
  return count;
}

Tensor nonzero_positions(std::string_view who, const Tensor& x) {
  if (!x.has_value()) {
    throw TraceError(
        "{}: the shape of its result depends on the elements, which a traced tensor does not have; use where", who);
  }
  if (x.size() > std::numeric_limits<std::int32_t>::max())
    throw ShapeError("{}: int32 cannot index the elements of {}", who, x.shape());
  detail::pin_elements(x);
  const Tensor elements = x.contiguous();
  return visit_dtype(x.dtype(), [&]<typename T>() {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    const Stored* const values = elements.view().data<Stored>();
    const std::int64_t count = count_nonzero_elements(values, x.size());
    TensorBuilder result({count}, DType::int32);
    std::int32_t* const positions = result.values<std::int32_t>().data();
    // Each position is written, and stays only if it counts, so there is no branch to mispredict.
    for (std::int64_t i = 0, found = 0; found < count; ++i) {
      positions[found] = static_cast<std::int32_t>(i);
      found += values[i] != 0 ? 1 : 0;
    }
    return std::move(result).build();
  });
}

/// Writes the index along each axis of position `i` to `indices[axis * axis_step + i * position_step]`.
void unravel_positions(const Tensor& positions, const Shape& shape, std::int32_t* indices, std::int64_t axis_step,
                       std::int64_t position_step) {
  const int rank = shape.rank();
  for (const std::int32_t position : positions.values<std::int32_t>()) {
    auto rest = static_cast<std::uint32_t>(position);
    for (int axis = rank - 1; axis > 0; --axis) {
      const auto size = static_cast<std::uint32_t>(shape[axis]);
      indices[axis * axis_step] = static_cast<std::int32_t>(rest % size);
      rest /= size;
    }
    *indices = static_cast<std::int32_t>(rest);
    indices += position_step;
  }
}

}  // namespace

Tensor flatnonzero(const Tensor& x) { return nonzero_positions("flatnonzero", x); }

Tensors nonzero(const Tensor& x) {
  if (x.rank() == 0) throw ShapeError("nonzero: expected at least one axis, got a scalar");
  const Tensor positions = nonzero_positions("nonzero", x);
  if (x.rank() == 1) return {positions};
  TensorBuilder builder({x.rank(), positions.size()}, DType::int32);
  unravel_positions(positions, x.shape(), builder.values<std::int32_t>().data(), positions.size(), 1);
  const Tensor indices = std::move(builder).build();
  Tensors rows;
  const detail::EagerScope eager;
  for (int axis = 0; axis < x.rank(); ++axis) rows.push_back(indices[axis]);
  return rows;
}

Tensor argwhere(const Tensor& x) {
  const Tensor positions = nonzero_positions("argwhere", x);
  TensorBuilder indices({positions.size(), x.rank()}, DType::int32);
  if (x.rank() > 0) unravel_positions(positions, x.shape(), indices.values<std::int32_t>().data(), 1, x.rank());
  return std::move(indices).build();
}

bool allclose(const Operand& a, const Operand& b, const IsCloseOptions& options) {
  return all(isclose(a, b, options, a.location()), {}, {}, a.location()).item<bool>();
}

}  // namespace tinyml
