// The vector loops that the kernels for float64 and int32 are made of. Those are plainer than the ones for float32,
// which models spend their time in: they go row by row, with no packing or tiling.
#pragma once
#include <cstdint>

namespace tinyml::kernels {

/// Sums of int32 wrap around. An output may be an input.
template <typename T>
struct RowLoops {
  T (*dot)(const T* a, const T* b, std::int64_t count);
  /// y = the sum over i of weights[i] * the row at rows + i * stride.
  void (*blend)(const T* weights, const T* rows, std::int64_t stride, std::int64_t terms, T* y, std::int64_t count);
  /// y = the larger of y and x, or NaN if either is.
  void (*keep_larger)(const T* x, T* y, std::int64_t count);
};

struct DoubleRowLoops : RowLoops<double> {
  /// It may miss a NaN.
  double (*peak)(const double* x, std::int64_t count);
  double (*sum)(const double* x, std::int64_t count);
  /// The sum of (x - centre)^2.
  double (*squares)(const double* x, double centre, std::int64_t count);
  /// The sum of exp(x - peak), whose terms go to `terms` unless that is null.
  double (*exp_sum)(const double* x, double peak, double* terms, std::int64_t count);
  /// y = (x - centre) * factor + shift.
  void (*rescale)(const double* x, double centre, double factor, double shift, double* y, std::int64_t count);
  /// y = (x - centre) * factor * gamma + beta.
  void (*normalize)(const double* x, double centre, double factor, const double* gamma, const double* beta, double* y,
                    std::int64_t count);
  /// y = (x - centres) * factors + shifts.
  void (*normalize_each)(const double* x, const double* centres, const double* factors, const double* shifts, double* y,
                         std::int64_t count);
  /// y += x, and y += (x - centres)^2.
  void (*add)(const double* x, double* y, std::int64_t count);
  void (*add_squares)(const double* x, const double* centres, double* y, std::int64_t count);
  /// y += a * b.
  void (*add_products)(const double* a, const double* b, double* y, std::int64_t count);
};

/// Those of the active instruction set.
[[nodiscard]] const RowLoops<std::int32_t>& int_row_loops();
[[nodiscard]] const DoubleRowLoops& double_row_loops();

}  // namespace tinyml::kernels
