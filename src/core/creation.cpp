#include "tinyml/core/creation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/strided.hpp"
#include "core/tensor_data.hpp"
#include "platform/unroll.hpp"
#include "recording/phase.hpp"

namespace tinyml {
namespace {

/// start, start + step, ..., each computed in float64 and then converted.
Tensor evenly_spaced(double start, double step, std::int64_t count, DType dtype, bool rounds_down) {
  const detail::WholePhase phase(detail::phases::fill, count);
  TensorBuilder result({count}, dtype);
  // Blocks of a fixed length stay in the cache, and the compiler vectorizes their loops.
  constexpr int block = 256;
  static constexpr auto ramp = [] {
    std::array<double, block> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0.0);
    return numbers;
  }();
  std::array<double, block> exact{};
  for (std::int64_t first = 0; first < count; first += block) {
    const auto offset = static_cast<double>(first);
    TINYML_UNROLL(4)
    for (int i = 0; i < block; ++i) exact.data()[i] = start + (offset + ramp.data()[i]) * step;
    const std::int64_t length = std::min<std::int64_t>(block, count - first);
    void* const destination = result.bytes().data() + first * size_of(dtype);
    const bool fits_int32 = std::max(std::abs(exact.front()), std::abs(exact.back())) < 0x1p31 - 1;
    if (length == block && dtype == DType::float32) {
      for (int i = 0; i < block; ++i) static_cast<float*>(destination)[i] = static_cast<float>(exact.data()[i]);
    } else if (length == block && dtype == DType::float64) {
      TINYML_UNROLL(4)
      for (int i = 0; i < block; ++i) static_cast<double*>(destination)[i] = exact.data()[i];
    } else if (length == block && dtype == DType::int32 && fits_int32) {
      auto* const whole = static_cast<std::int32_t*>(destination);
      for (int i = 0; i < block; ++i) whole[i] = static_cast<std::int32_t>(exact.data()[i]);
      if (!rounds_down || std::min(exact.front(), exact.back()) >= 0) continue;
      for (int i = 0; i < block; ++i) whole[i] -= whole[i] > exact.data()[i] ? 1 : 0;
    } else {
      if (rounds_down) std::ranges::transform(exact, exact.begin(), [](double value) { return std::floor(value); });
      detail::copy_elements({{DType::float64, {length}}, {1}, exact.data()}, dtype, destination);
    }
  }
  return std::move(result).build();
}

}  // namespace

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

void detail::refuse_ragged(const Shape& shape, int axis, std::int64_t length) {
  throw ShapeError("tensor: expected {} entries in each list of axis {}, as in the first, got {}", shape[axis], axis,
                   length);
}

void detail::convert_real(double value, DType dtype, void* destination) {
  copy_elements({{DType::float64, {}}, {}, &value}, dtype, destination);
}

Tensor full(const Shape& shape, double value, DType dtype) {
  TensorBuilder result(shape, dtype);
  const detail::WholePhase phase(detail::phases::fill, shape.elements());
  const std::span<std::byte> bytes = result.bytes();
  if (bytes.empty()) return std::move(result).build();
  if (value == 0 && !std::signbit(value)) {
    std::memset(bytes.data(), 0, bytes.size());
    return std::move(result).build();
  }
  std::int64_t bits = 0;
  detail::convert_real(value, dtype, &bits);
  detail::copy_row(&bits, 0, bytes.data(), shape.elements(), size_of(dtype));
  return std::move(result).build();
}

Tensor arange(double start, double stop, double step, DType dtype) {
  const double count = std::max(std::ceil((stop - start) / step), 0.0);
  if (step == 0 || !std::isfinite(step) || !(count < 0x1p62)) {
    throw ValueError("arange: expected finite bounds and a step that is not 0, got {}, {} and {}", start, stop, step);
  }
  return evenly_spaced(start, step, static_cast<std::int64_t>(count), dtype, false);
}

Tensor arange(std::int64_t count, DType dtype) { return arange(0, static_cast<double>(count), 1, dtype); }

Tensor linspace(double start, double stop, std::int64_t count, const LinspaceOptions& options) {
  if (count < 0 || !std::isfinite(stop - start)) {
    throw ValueError("linspace: expected finite bounds and a count of 0 or more, got {}, {} and {}", start, stop,
                     count);
  }
  const std::int64_t steps = std::max<std::int64_t>(options.endpoint ? count - 1 : count, 1);
  const bool rounds_down = is_integer(options.dtype);
  Tensor result = evenly_spaced(start, (stop - start) / static_cast<double>(steps), count, options.dtype, rounds_down);
  if (options.endpoint && count > 1) {
    std::byte* const last = static_cast<std::byte*>(detail::writable(result)) + (count - 1) * size_of(options.dtype);
    detail::convert_real(rounds_down ? std::floor(stop) : stop, options.dtype, last);
  }
  return result;
}

Tensor eye(std::int64_t rows, std::int64_t columns, DType dtype) { return eye(rows, columns, 0, dtype); }

Tensor eye(std::int64_t rows, std::int64_t columns, std::int64_t k, DType dtype) {
  Tensor result = zeros({rows, columns}, dtype);
  if (k <= -rows || k >= columns || result.size() == 0) return result;
  const std::int64_t row = std::max<std::int64_t>(-k, 0);
  const std::int64_t column = std::max<std::int64_t>(k, 0);
  const bool one = true;
  detail::copy_elements({{DType::boolean, {std::min(rows - row, columns - column)}}, {0}, &one}, dtype,
                        static_cast<std::byte*>(detail::writable(result)) + (row * columns + column) * size_of(dtype),
                        {columns + 1});
  return result;
}

}  // namespace tinyml
