#include "support/data.hpp"

#include <cmath>
#include <memory>
#include <numbers>
#include <utility>
#include <vector>

#include "core/strided.hpp"

namespace tinyml::testing {
namespace {

/// SplitMix64, which gives the same numbers with every standard library.
class TestBits {
 public:
  explicit TestBits(std::uint64_t seed) : state_(seed) {}

  /// In [0, 1), with 24 bits, so that float32 holds it exactly.
  double unit() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return static_cast<double>((bits ^ (bits >> 31)) >> 40) / (1 << 24);
  }

 private:
  std::uint64_t state_;
};

template <typename Next>
Tensor generate_data(const Shape& shape, DType dtype, Next next) {
  TensorBuilder result(shape, DType::float64);
  for (double& value : result.values<double>()) value = next();
  return converted(std::move(result).build(), dtype);
}

}  // namespace

Tensor uniform_data(const Shape& shape, std::uint64_t seed, double low, double high, DType dtype) {
  TestBits bits(seed);
  return generate_data(shape, dtype, [&] { return low + (high - low) * bits.unit(); });
}

Tensor normal_data(const Shape& shape, std::uint64_t seed, DType dtype) {
  TestBits bits(seed);
  return generate_data(shape, dtype, [&] {
    const double radius = std::sqrt(-2 * std::log(1 - bits.unit()));
    return radius * std::cos(2 * std::numbers::pi * bits.unit());
  });
}

Tensor integer_data(const Shape& shape, std::uint64_t seed, std::int64_t low, std::int64_t high, DType dtype) {
  TestBits bits(seed);
  return generate_data(shape, dtype, [&] {
    return static_cast<double>(low) + std::floor(static_cast<double>(high - low) * bits.unit());
  });
}

Tensor distinct_data(const Shape& shape, std::uint64_t seed, DType dtype) {
  TestBits bits(seed);
  std::vector<double> values(static_cast<std::size_t>(shape.elements()));
  const double count = static_cast<double>(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = (2 * static_cast<double>(i) + 0.5) / count - 1;
    std::swap(values[i], values[static_cast<std::size_t>(bits.unit() * static_cast<double>(i + 1))]);
  }
  return converted(tensor(values, shape), dtype);
}

Tensor converted(const Tensor& x, DType dtype) {
  TensorBuilder result(x.shape(), dtype);
  if (x.size() != 0) detail::copy_elements(x.view(), dtype, result.view().pointer);
  return std::move(result).build();
}

Tensor strided_copy(const Tensor& x) {
  if (x.size() == 0 || x.rank() == 0) return x;
  Strides strides;
  std::int64_t extent = 2;
  for (const std::int64_t size : x.shape()) {
    strides.push_back(extent);
    extent *= size;
  }
  // The gaps hold all bits set, which is NaN for the floating dtypes.
  const auto memory = std::make_shared<std::vector<std::uint8_t>>(extent * size_of(x.dtype()), std::uint8_t{0xff});
  void* first = memory->data() + (x.dim(0) - 1) * strides[0] * size_of(x.dtype());
  strides[0] = -strides[0];
  detail::copy_elements(x.view(), x.dtype(), first, strides);
  return borrow(TensorView{x.spec(), strides, first}, memory);
}

Tensor map_in_double(const Tensor& x, const std::function<double(double)>& f) {
  std::vector<double> values = x.to_vector<double>();
  for (double& value : values) value = f(value);
  return converted(tensor(values, x.shape()), x.dtype());
}

}  // namespace tinyml::testing
