// Vector loops for single elementwise functions and casts, on the dtypes that programs do not compute in.
#pragma once
#include <cstdint>

#include "ops/elementwise/elementwise_op.hpp"

namespace tinyml::kernels {

/// Every loop takes a multiple of so many elements.
inline constexpr std::int64_t most_loop_lanes = 64;

struct TypedLoop {
  /// On contiguous arrays, each of its own dtype. `count` is a multiple of `lanes`, and `result` may be an argument.
  /// The arguments past the function's arity repeat the last one.
  void (*run)(const void* a, const void* b, const void* c, void* result, std::int64_t count) = nullptr;
  std::int64_t lanes = 1;  ///< A power of two.
};

/// `dtype` is that of the last input. `run` is null if the active instruction set has no such loop.
[[nodiscard]] TypedLoop typed_loop(const detail::Elementwise& op, DType dtype);

}  // namespace tinyml::kernels
