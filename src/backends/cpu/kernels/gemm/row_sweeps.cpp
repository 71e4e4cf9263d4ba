#include "backends/cpu/kernels/gemm/row_sweeps.hpp"

#include <algorithm>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gemm/row_sweeps.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

using partial::Floats;
using partial::lanes;

void dot_rows_loop(const float* matrix, std::int64_t row_stride, std::int64_t rows, const float* vector,
                   std::int64_t length, float* result, const Epilogue& epilogue) {
  for (std::int64_t i = 0; i < rows; ++i) {
    const float* const row = matrix + i * row_stride;
    Floats even = partial::splat(0);
    Floats odd = even;
    std::int64_t k = 0;
    for (; k + 2 * lanes <= length; k += 2 * lanes) {
      even = hn::MulAdd(partial::load(row + k), partial::load(vector + k), even);
      odd = hn::MulAdd(partial::load(row + k + lanes), partial::load(vector + k + lanes), odd);
    }
    for (; k < length; k += lanes) {
      const partial::FirstLanes some(std::min(lanes, length - k));
      even = hn::MulAdd(some.load(row + k), some.load(vector + k), even);
    }
    result[i] = epilogue.apply(hn::GetLane(hn::SumOfLanes(partial::FloatTag(), hn::Add(even, odd))), i, 0);
  }
}

void copy_gated_loop(const float* source, const float* gate, float* destination, std::int64_t count) {
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    partial::store(partial::gated(partial::load(source + i), partial::load(gate + i)), destination + i);
  }
  if (i == count) return;
  const partial::FirstLanes rest(count - i);
  rest.store(partial::gated(rest.load(source + i), rest.load(gate + i)), destination + i);
}

void add_row_loop(const float* source, float* destination, std::int64_t count) {
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    partial::store(hn::Add(partial::load(source + i), partial::load(destination + i)), destination + i);
  }
  for (; i < count; ++i) destination[i] += source[i];
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(dot_rows_loop);
HWY_EXPORT(copy_gated_loop);
HWY_EXPORT(add_row_loop);

void dot_rows(const float* matrix, std::int64_t row_stride, std::int64_t rows, const float* vector, std::int64_t length,
              float* result, const Epilogue& epilogue) {
  TINYML_DISPATCH(dot_rows_loop)(matrix, row_stride, rows, vector, length, result, epilogue);
}

void copy_gated(const float* source, const float* gate, float* destination, std::int64_t count) {
  TINYML_DISPATCH(copy_gated_loop)(source, gate, destination, count);
}

void add_row(const float* source, float* destination, std::int64_t count) {
  TINYML_DISPATCH(add_row_loop)(source, destination, count);
}

}  // namespace tinyml::kernels
#endif
