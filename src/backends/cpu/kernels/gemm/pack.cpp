#include "backends/cpu/kernels/gemm/pack.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gemm/pack.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::lanes;

/// One panel's rows, from a matrix whose rows have no gaps.
void copy_panel_rows(const Matrix& matrix, std::int64_t rows, std::int64_t width, float* packed) {
  const std::int64_t last_start = round_up(width, lanes) - lanes;
  const partial::FirstLanes last(width - last_start);
  for (std::int64_t row = 0; row < rows; ++row, packed += last_start + lanes) {
    const float* const source = matrix.data + row * matrix.row_stride;
    for (std::int64_t j = 0; j < last_start; j += lanes) partial::store(partial::load(source + j), packed + j);
    partial::store(last.load(source + last_start), packed + last_start);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Four floats from each of the places `source`, `source + step`, ..., one place for each 128 bits.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* source, std::int64_t step) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, source);
  } else {
    const hn::Half<Tag> half;
    constexpr auto quads = static_cast<std::int64_t>(hn::MaxLanes(Tag()) / 8);
    return hn::Combine(tag, load_quads(half, source + quads * step, step), load_quads(half, source, step));
  }
}

/// Four rows of one vector of columns, from a matrix whose columns have no gaps.
HWY_INLINE void transpose_four_rows(const float* source, std::int64_t column_stride, float* packed,
                                    std::int64_t width) {
  const partial::FloatTag tag;
  const Floats c0 = load_quads(tag, source, 4 * column_stride);
  const Floats c1 = load_quads(tag, source + column_stride, 4 * column_stride);
  const Floats c2 = load_quads(tag, source + 2 * column_stride, 4 * column_stride);
  const Floats c3 = load_quads(tag, source + 3 * column_stride, 4 * column_stride);
  const Floats low_even = hn::InterleaveLower(tag, c0, c2);
  const Floats low_odd = hn::InterleaveLower(tag, c1, c3);
  const Floats high_even = hn::InterleaveUpper(tag, c0, c2);
  const Floats high_odd = hn::InterleaveUpper(tag, c1, c3);
  partial::store(hn::InterleaveLower(tag, low_even, low_odd), packed);
  partial::store(hn::InterleaveUpper(tag, low_even, low_odd), packed + width);
  partial::store(hn::InterleaveLower(tag, high_even, high_odd), packed + 2 * width);
  partial::store(hn::InterleaveUpper(tag, high_even, high_odd), packed + 3 * width);
}
#endif

/// One panel, from a matrix with any strides.
void gather_panel(const Matrix& matrix, std::int64_t rows, std::int64_t width, float* packed) {
  const std::int64_t padded = round_up(width, lanes);
  for (std::int64_t j = 0; j < padded; j += lanes) {
    const Matrix columns = matrix.from(0, j);
    const std::int64_t count = std::min(lanes, width - j);
    std::int64_t row = 0;
#if HWY_TARGET != HWY_SCALAR
    if (matrix.row_stride == 1 && count == lanes) {
      for (; row + 4 <= rows; row += 4) {
        transpose_four_rows(columns.data + row, columns.column_stride, packed + row * padded + j, padded);
      }
    }
#endif
    for (; row < rows; ++row) {
      float* const destination = packed + row * padded + j;
      partial::store(partial::splat(0), destination);
      for (std::int64_t i = 0; i < count; ++i) destination[i] = *columns.from(row, i).data;
    }
  }
}

}  // namespace

void pack_panels_loop(const Matrix& matrix, std::int64_t rows, const Panels& panels, IndexRange chosen, float* packed) {
  const auto panel_start = [&](std::int64_t panel) {
    return packed + (panels.start(panel) - panels.start(chosen.begin)) * rows;
  };
  if (matrix.column_stride != 1) {
    for (std::int64_t p = chosen.begin; p < chosen.end; ++p) {
      gather_panel(matrix.from(0, panels.start(p)), rows, panels.width(p), panel_start(p));
    }
    return;
  }
  // A few rows across all panels at a time: reads then run along the rows, where the hardware prefetches.
  constexpr std::int64_t band = 8;
  for (std::int64_t row = 0; row < rows; row += band) {
    for (std::int64_t p = chosen.begin; p < chosen.end; ++p) {
      copy_panel_rows(matrix.from(row, panels.start(p)), std::min(band, rows - row), panels.width(p),
                      panel_start(p) + row * panels.padded_width(p));
    }
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(pack_panels_loop);

void pack_panels(const Matrix& matrix, std::int64_t rows, const Panels& panels, IndexRange chosen, float* packed) {
  TINYML_DISPATCH(pack_panels_loop)(matrix, rows, panels, chosen, packed);
}

void pack_matrix(const Matrix& matrix, std::int64_t rows, const Panels& panels, float* packed, Workers workers) {
  if (panels.count() == 0) return;
  constexpr double nanoseconds_per_element = 0.1;
  workers.for_ranges(panels.count(), nanoseconds_per_element * static_cast<double>(rows * panels.padded_width(0)),
                     [&](IndexRange chosen) {
                       pack_panels(matrix, rows, panels, chosen, packed + rows * panels.start(chosen.begin));
                     });
}

}  // namespace tinyml::kernels
#endif
