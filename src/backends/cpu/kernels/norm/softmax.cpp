// Softmax and its relatives. Each formula is written once, over two layouts: a long row lies along the vector lanes,
// and short rows are turned so that each has a lane of its own, which wastes no lanes and needs no sums across them.
#include "backends/cpu/kernels/norm/softmax.hpp"

#include <algorithm>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/norm/softmax.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/vector_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace simd {

/// Shorter rows are turned.
constexpr std::int64_t long_row = 16;

struct RowAlongLanes {
  std::int64_t floats;

  [[nodiscard]] HWY_INLINE Floats read(const float* row, std::int64_t at, float rest) const {
    return load_first(row + at, floats - at, rest);
  }
  HWY_INLINE void write(Floats values, float* row, std::int64_t at) const {
    store_first(values, row + at, floats - at);
  }
  static HWY_INLINE Floats largest(Floats parts) { return hn::MaxOfLanes(FloatTag(), parts); }
  static HWY_INLINE Floats total(Floats parts) { return hn::SumOfLanes(FloatTag(), parts); }
};

struct RowInEachLane {
  std::int64_t floats;

  static HWY_INLINE Floats read(const float* rows, std::int64_t at, float /*rest*/) { return load(rows + at); }
  static HWY_INLINE void write(Floats values, float* rows, std::int64_t at) { store(values, rows + at); }
  static HWY_INLINE Floats largest(Floats partial) { return partial; }
  static HWY_INLINE Floats total(Floats partial) { return partial; }
};

/// It may miss a NaN, which then shows in the sum of exponentials.
template <typename Row>
HWY_INLINE Floats row_peak(Row row, const float* a) {
  Floats peak = splat(-infinity);
  for (std::int64_t i = 0; i < row.floats; i += lanes) peak = hn::Max(peak, row.read(a, i, -infinity));
  return row.largest(peak);
}

template <typename Row>
HWY_INLINE Floats row_sum(Row row, const float* a) {
  Floats sum = splat(0);
  for (std::int64_t i = 0; i < row.floats; i += lanes) sum = hn::Add(sum, row.read(a, i, 0));
  return row.total(sum);
}

/// The sum of exp(a - peak). The terms go to `terms` unless it is null.
template <typename Row>
HWY_INLINE Floats row_exp_sum(Row row, const float* a, Floats peak, float* terms) {
  Floats sum = splat(0);
  for (std::int64_t i = 0; i < row.floats; i += lanes) {
    const Floats term = exp(hn::Sub(row.read(a, i, -infinity), peak));
    if (terms != nullptr) row.write(term, terms, i);
    sum = hn::Add(sum, term);
  }
  return row.total(sum);
}

template <typename Row>
HWY_INLINE void softmax_gradient_row(RowFunction function, Row row, const float* y, const float* dy, float* dx) {
  if (function == RowFunction::log_softmax_grad) {
    const Floats sum = row_sum(row, dy);
    for (std::int64_t i = 0; i < row.floats; i += lanes) {
      row.write(hn::NegMulAdd(exp(row.read(y, i, 0)), sum, row.read(dy, i, 0)), dx, i);
    }
    return;
  }
  Floats dot = splat(0);
  for (std::int64_t i = 0; i < row.floats; i += lanes) dot = hn::MulAdd(row.read(y, i, 0), row.read(dy, i, 0), dot);
  dot = row.total(dot);
  for (std::int64_t i = 0; i < row.floats; i += lanes) {
    row.write(hn::Mul(row.read(y, i, 0), hn::Sub(row.read(dy, i, 0), dot)), dx, i);
  }
}

/// Returns the row's result, for a function that has one.
template <typename Row>
HWY_INLINE Floats compute_row(RowFunction function, Row row, const float* a, const float* b, Floats scale,
                              float* result) {
  if (function == RowFunction::softmax_grad || function == RowFunction::log_softmax_grad) {
    softmax_gradient_row(function, row, a, b, result);
    return scale;
  }
  const Floats peak = row_peak(row, a);
  const Floats sum = row_exp_sum(row, a, peak, function == RowFunction::log_softmax ? nullptr : result);
  if (function == RowFunction::softmax) {
    const Floats factor = hn::Div(scale, sum);
    for (std::int64_t i = 0; i < row.floats; i += lanes) row.write(hn::Mul(row.read(result, i, 0), factor), result, i);
    return scale;
  }
  if (function == RowFunction::cross_entropy_grad) {
    const Floats factor = hn::Div(row_sum(row, b), sum);
    for (std::int64_t i = 0; i < row.floats; i += lanes) {
      row.write(hn::Mul(hn::MulSub(row.read(result, i, 0), factor, row.read(b, i, 0)), scale), result, i);
    }
    return scale;
  }
  // The peak is subtracted first: added to the logarithm, a large one would swallow it.
  const Floats log_sum = log(sum);
  if (function == RowFunction::log_softmax) {
    for (std::int64_t i = 0; i < row.floats; i += lanes) {
      row.write(hn::Sub(hn::Sub(row.read(a, i, 0), peak), log_sum), result, i);
    }
    return scale;
  }
  if (function == RowFunction::log_sum_exp_minus) return hn::Add(hn::Sub(peak, scale), log_sum);
  Floats loss = splat(0);
  for (std::int64_t i = 0; i < row.floats; i += lanes) {
    const Floats label = row.read(b, i, 0);
    const Floats surprise = hn::Add(hn::Sub(peak, row.read(a, i, 0)), log_sum);
    loss = hn::MulAdd(label, hn::IfThenZeroElse(hn::Eq(label, splat(0)), surprise), loss);
  }
  return row.total(loss);
}

void compute_long_rows(RowFunction function, const RowArrays& arrays, IndexRange rows) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::int64_t start = row * arrays.columns;
    const Floats row_result = compute_row(function, RowAlongLanes{arrays.columns}, arrays.a + start,
                                          arrays.b == nullptr ? nullptr : arrays.b + start,
                                          splat(arrays.scale == nullptr ? 1 : arrays.scale[row]),
                                          arrays.result == nullptr ? nullptr : arrays.result + start);
    if (arrays.row_result != nullptr) arrays.row_result[row] = hn::GetLane(row_result);
  }
}

/// Lanes past `rows` repeat the last row.
HWY_INLINE void turn_rows(const float* from, std::int64_t rows, std::int64_t columns, float* to) {
  const auto row = hn::Min(hn::Iota(IntTag(), 0), hn::Set(IntTag(), static_cast<std::int32_t>(rows - 1)));
  const auto starts = hn::Mul(row, hn::Set(IntTag(), static_cast<std::int32_t>(columns)));
  for (std::int64_t column = 0; column < columns; ++column) {
    store(hn::GatherIndex(FloatTag(), from + column, starts), to + column * lanes);
  }
}

void compute_short_rows(RowFunction function, const RowArrays& arrays, IndexRange range) {
  alignas(64) float a[long_row * lanes];
  alignas(64) float b[long_row * lanes];
  const std::int64_t columns = arrays.columns;
  for (std::int64_t first = range.begin; first < range.end; first += lanes) {
    const std::int64_t rows = std::min(lanes, range.end - first);
    turn_rows(arrays.a + first * columns, rows, columns, a);
    if (arrays.b != nullptr) turn_rows(arrays.b + first * columns, rows, columns, b);
    const Floats scale = arrays.scale == nullptr ? splat(1) : load_first(arrays.scale + first, rows);
    const Floats row_results =
        compute_row(function, RowInEachLane{columns * lanes}, a, b, scale, arrays.result == nullptr ? nullptr : a);
    if (arrays.row_result != nullptr) store_first(row_results, arrays.row_result + first, rows);
    if (arrays.result == nullptr) continue;
    float* to = arrays.result + first * columns;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) *to++ = a[column * lanes + row];
    }
  }
}

}  // namespace simd

void softmax_range(RowFunction function, const RowArrays& arrays, IndexRange rows) {
  if (arrays.columns < simd::long_row && arrays.rows >= 4) {
    simd::compute_short_rows(function, arrays, rows);
  } else {
    simd::compute_long_rows(function, arrays, rows);
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(softmax_range);

void softmax_rows(RowFunction function, const RowArrays& arrays, Workers workers) {
  workers.for_ranges(
      arrays.rows, 10 + 0.7 * static_cast<double>(arrays.columns),
      [&](IndexRange rows) { TINYML_DISPATCH(softmax_range)(function, arrays, rows); }, arrays.columns < 16 ? 16 : 1);
}

}  // namespace tinyml::kernels
#endif
