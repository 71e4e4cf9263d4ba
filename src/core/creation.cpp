#include "tinyml/core/creation.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/strided.hpp"
#include "core/tensor_data.hpp"
#include "recording/phase.hpp"

namespace tinyml {

TensorBuilder::TensorBuilder(const Shape& shape, DType dtype) : tensor_(detail::allocate_tensor({dtype, shape})) {}

std::span<std::byte> TensorBuilder::bytes() {
  return {static_cast<std::byte*>(detail::writable(tensor_)), static_cast<std::size_t>(tensor_.spec().bytes())};
}

OutputView TensorBuilder::view() { return {tensor_.spec(), detail::writable(tensor_)}; }

void detail::require_count(std::size_t count, const Shape& shape) {
  if (count != static_cast<std::size_t>(shape.elements())) {
    throw ShapeError("tensor: the shape {} needs {} values, got {}", shape, shape.elements(), count);
  }
}

Tensor detail::copy_from(const void* values, std::size_t count, const TensorSpec& spec) {
  require_count(count, spec.shape);
  const WholePhase phase(phases::fill, spec.shape.elements());
  Tensor result = allocate_tensor(spec);
  if (count != 0) std::memcpy(writable(result), values, static_cast<std::size_t>(spec.bytes()));
  return result;
}

Tensor full(const Shape& shape, double value, DType dtype) {
  TensorBuilder result(shape, dtype);
  const detail::WholePhase phase(detail::phases::fill, shape.elements());
  visit_dtype(dtype, [&]<typename T>() {
    T element{};
    detail::copy_elements({{DType::float64, {}}, {}, &value}, dtype, &element);
    const std::span<T> values = result.values<T>();
    std::fill(values.begin(), values.end(), element);
  });
  return std::move(result).build();
}

Tensor arange(double start, double stop, double step, DType dtype) {
  const double count = std::max(std::ceil((stop - start) / step), 0.0);
  if (step == 0 || !std::isfinite(step) || !(count < 0x1p62)) {
    throw ValueError("arange: expected finite bounds and a step that is not 0, got {}, {} and {}", start, stop, step);
  }
  const detail::WholePhase phase(detail::phases::fill, static_cast<std::int64_t>(count));
  TensorBuilder exact({static_cast<std::int64_t>(count)}, DType::float64);
  const std::span<double> values = exact.values<double>();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = start + static_cast<double>(i) * step;
  Tensor doubles = std::move(exact).build();
  if (dtype == DType::float64) return doubles;
  TensorBuilder result(doubles.shape(), dtype);
  detail::copy_elements(doubles.view(), dtype, result.view().pointer);
  return std::move(result).build();
}

Tensor arange(std::int64_t count, DType dtype) { return arange(0, static_cast<double>(count), 1, dtype); }

Tensor eye(std::int64_t rows, std::int64_t columns, DType dtype) {
  Tensor result = zeros({rows, columns}, dtype);
  const bool one = true;
  detail::copy_elements({{DType::boolean, {std::min(rows, columns)}}, {0}, &one}, dtype, detail::writable(result),
                        {columns + 1});
  return result;
}

}  // namespace tinyml
