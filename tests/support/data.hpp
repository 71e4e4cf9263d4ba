// Seeded test data. It does not use tinyml::random, so a fault there cannot hide another.
#pragma once
#include <cstdint>
#include <functional>

#include "tinyml/core/creation.hpp"

namespace tinyml::testing {

/// Uniform in [low, high).
[[nodiscard]] Tensor uniform_data(const Shape& shape, std::uint64_t seed = 1, double low = -1, double high = 1,
                                  DType dtype = DType::float32);
/// Standard normal.
[[nodiscard]] Tensor normal_data(const Shape& shape, std::uint64_t seed = 1, DType dtype = DType::float32);
/// Whole numbers in [low, high).
[[nodiscard]] Tensor integer_data(const Shape& shape, std::uint64_t seed, std::int64_t low, std::int64_t high,
                                  DType dtype = DType::int32);
/// Evenly spaced values in (-1, 1), shuffled. None is 0 and no two are equal, so finite differences meet no kink of
/// max or relu.
[[nodiscard]] Tensor distinct_data(const Shape& shape, std::uint64_t seed = 1, DType dtype = DType::float32);

/// The values of `x` in another dtype, without an op.
[[nodiscard]] Tensor converted(const Tensor& x, DType dtype);
/// The values of `x` in memory that has gaps and is column-major, with the first axis reversed.
[[nodiscard]] Tensor strided_copy(const Tensor& x);
/// `f` of each element, computed in double and stored in the dtype of `x`: for expected values.
[[nodiscard]] Tensor map_in_double(const Tensor& x, const std::function<double(double)>& f);

}  // namespace tinyml::testing
