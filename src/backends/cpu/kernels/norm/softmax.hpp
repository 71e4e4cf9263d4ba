// Softmax and its relatives over the rows of contiguous float32 matrices.
#pragma once
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

enum class RowFunction : std::uint8_t {
  softmax,             ///< result = softmax(a) * scale
  log_softmax,         ///< result = log_softmax(a)
  softmax_grad,        ///< result = a * (b - sum(a * b))
  log_softmax_grad,    ///< result = b - exp(a) * sum(b)
  cross_entropy,       ///< row_result = -sum(b * log_softmax(a))
  cross_entropy_grad,  ///< result = (softmax(a) * sum(b) - b) * scale
  log_sum_exp_minus,   ///< row_result = log(sum(exp(a))) - scale
};

/// Null stands for an array that the function does not have. `result` may be `a`, and `row_result` may be `scale`.
struct RowArrays {
  std::int64_t rows = 0;
  std::int64_t columns = 0;      ///< At least 1.
  const float* a = nullptr;      ///< [rows, columns]
  const float* b = nullptr;      ///< [rows, columns]
  const float* scale = nullptr;  ///< [rows]; all ones if it is null.
  float* result = nullptr;       ///< [rows, columns]
  float* row_result = nullptr;   ///< [rows]
};

void softmax_rows(RowFunction function, const RowArrays& arrays, Workers workers);

}  // namespace tinyml::kernels
