// The reductions that `fold_axis` lacks: those of other dtypes than float32, products, `any` and `all`.
#pragma once
#include <cstdint>

#include "ops/reduce/reduction_ops.hpp"

namespace tinyml::kernels {

/// The most results of one call.
inline constexpr std::int64_t most_folds = 512;

struct TypedFold {
  /// y[i] = the fold of the `length` elements from x[i * step] on, which are `stride` apart. One of the two is 1.
  void (*run)(const void* x, std::int64_t step, std::int64_t length, std::int64_t stride, void* y,
              std::int64_t count) = nullptr;
  DType result = DType::float64;  ///< Of `y`. For `any` and `all`, truth is anything but 0.
};

/// A mean gets the sum. `run` is null if the active instruction set has no such loop.
[[nodiscard]] TypedFold typed_fold(detail::ReduceOp::Kind kind, DType dtype);

}  // namespace tinyml::kernels
