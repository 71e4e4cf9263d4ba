#include "ops/shape/rearrange.hpp"

#include <cstring>
#include <numeric>

#include "tinyml/core/detail/nested_values.hpp"

namespace tinyml::detail {

void require_broadcasts_to(std::string_view who, const Shape& from, const Shape& to) {
  bool fits = from.rank() <= to.rank();
  for (int back = 1; fits && back <= from.rank(); ++back) fits = from.at(-back) == 1 || from.at(-back) == to.at(-back);
  if (!fits) throw ShapeError("{}: cannot broadcast {} to {}", who, from, to);
}

Positions positions_of(const Shape& shape) {
  Positions positions = Positions::from_shape(xtensor_shape(shape));
  std::iota(positions.data(), positions.data() + positions.size(), std::int64_t{0});
  return positions;
}

Positions pick_entries(const Positions& positions, int axis, const std::vector<std::int64_t>& entries) {
  Shape shape;
  for (const std::size_t size : positions.shape()) shape.push_back(static_cast<std::int64_t>(size));
  const AxisSplit from(shape, axis);
  Positions result = Positions::from_shape(xtensor_shape(shape.with(axis, std::ssize(entries))));
  std::int64_t* next = result.data();
  for (std::int64_t outer = 0; outer < from.outer; ++outer) {
    for (const std::int64_t entry : entries) {
      next = entry < 0 ? std::fill_n(next, from.inner, -1)
                       : std::copy_n(positions.data() + (outer * from.size + entry) * from.inner, from.inner, next);
    }
  }
  return result;
}

void fetch_positions(const TensorView& input, const Positions& positions, const OutputView& output, double fill) {
  const DType dtype = input.dtype();
  std::int64_t fill_bits = 0;
  convert_real(fill, dtype, &fill_bits);
  const std::int64_t count = output.size();
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t position = positions.data()[i];
    const void* source =
        position < 0 ? static_cast<const void*>(&fill_bits) : element_at(input.pointer, dtype, position);
    std::memcpy(element_at(output.pointer, dtype, i), source, static_cast<std::size_t>(size_of(dtype)));
  }
}

void place_positions(const TensorView& input, const Positions& positions, const OutputView& output) {
  const DType dtype = input.dtype();
  const std::int64_t count = input.size();
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(element_at(output.pointer, dtype, positions.data()[i]), element_at(input.pointer, dtype, i),
                static_cast<std::size_t>(size_of(dtype)));
  }
}

}  // namespace tinyml::detail
