// `copy_strided`. A transposition of elements of 4 or 8 bytes goes through register tiles.
#include <algorithm>
#include <cstring>

#include "core/backend.hpp"
#include "core/strided.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/arrays/copy.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/transpose.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

/// to[column][row] = from[row][column]. It only moves bits, so it serves int32 too.
void transpose_matrix(const float* from, std::int64_t from_stride, float* to, std::int64_t to_stride, std::int64_t rows,
                      std::int64_t columns) {
  const hn::ScalableTag<float> d;
  const std::int64_t lanes = static_cast<std::int64_t>(hn::Lanes(d));
  std::int64_t done = 0;
  // Three rows are the planes of a colour image, which no square tile fits.
  for (; rows == 3 && to_stride == 3 && done + lanes <= columns; done += lanes) {
    const float* first = from + done;
    hn::StoreInterleaved3(hn::LoadU(d, first), hn::LoadU(d, first + from_stride), hn::LoadU(d, first + 2 * from_stride),
                          d, to + 3 * done);
  }
  transpose_in_tiles<hn::MaxLanes(hn::ScalableTag<float>())>(from + done, from_stride, to + done * to_stride, to_stride,
                                                             rows, columns - done);
}

void transpose_doubles(const double* from, std::int64_t from_stride, double* to, std::int64_t to_stride,
                       std::int64_t rows, std::int64_t columns) {
  constexpr std::size_t lanes = HWY_HAVE_FLOAT64 ? hn::MaxLanes(hn::CappedTag<double, 4>()) : 1;
  transpose_in_tiles<lanes>(from, from_stride, to, to_stride, rows, columns);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {
HWY_EXPORT(transpose_matrix);
HWY_EXPORT(transpose_doubles);

namespace {

using CopyWalk = detail::StridedWalk<2>;

/// A few channels of a pixel take less time to copy than `memcpy` takes to start.
inline void copy_bytes(const std::byte* from, std::size_t count, std::byte* to) {
  constexpr std::size_t piece = 16;
  if (count > 2048 && count <= 16384) {
    // From here on `memcpy` takes a string instruction, which is slow to start.
    constexpr std::size_t line = 64;
    for (std::size_t done = 0; done + line < count; done += line) std::memcpy(to + done, from + done, line);
    std::memcpy(to + count - line, from + count - line, line);
    return;
  }
  if (count < piece || count > 12 * piece) {
    std::memcpy(to, from, count);
    return;
  }
  for (std::size_t done = 0; done < count; done += piece) {
    const std::size_t at = std::min(done, count - piece);
    std::memcpy(to + at, from + at, piece);
  }
}

template <typename Bits>
inline void copy_row(const Bits* from, std::int64_t from_stride, Bits* to, std::int64_t to_stride, std::int64_t count) {
  if (from_stride == 1 && to_stride == 1) {
    copy_bytes(reinterpret_cast<const std::byte*>(from), static_cast<std::size_t>(count) * sizeof(Bits),
               reinterpret_cast<std::byte*>(to));
  } else if (to_stride == 1) {
    detail::copy_row<Bits>(from, from_stride, to, count);
  } else {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, sizeof(Bits));
  }
}

template <typename Bits>
void copy_rows(const CopyWalk& walk, const void* source, void* destination, Workers workers) {
  const Bits* from = static_cast<const Bits*>(source);
  Bits* to = static_cast<Bits*>(destination);
  const std::int64_t length = walk.row_length();
  const std::int64_t from_stride = walk.row_stride(0);
  const std::int64_t to_stride = walk.row_stride(1);
  const double element_nanoseconds = to_stride == 1 && (from_stride == 0 || from_stride == 1) ? 0.1 : 0.5;
  if (walk.rows() == 1) {
    const auto copy_part = [&](IndexRange part) {
      copy_row(from + part.begin * from_stride, from_stride, to + part.begin * to_stride, to_stride, part.size());
    };
    workers.for_ranges(length, element_nanoseconds, copy_part, 64);
    return;
  }
  workers.for_ranges(walk.rows(), 4 + element_nanoseconds * static_cast<double>(length), [&](IndexRange rows) {
    walk.for_rows(rows.begin, rows.end, [&](const CopyWalk::Offsets& offsets) {
      copy_row(from + offsets[0], from_stride, to + offsets[1], to_stride, length);
    });
  });
}

/// Whether the elements lie in pairs that can be moved as one, as the parts of complex numbers do.
bool moves_in_pairs(const CopyWalk& walk, const void* source, const void* destination) {
  const auto is_even = [](std::int64_t stride) { return stride % 2 == 0; };
  const auto addresses = reinterpret_cast<std::uintptr_t>(source) | reinterpret_cast<std::uintptr_t>(destination);
  return walk.row_length() == 2 && addresses % 8 == 0 && std::ranges::all_of(walk.strides, [&](const Strides& strides) {
           return strides.back() == 1 && std::ranges::all_of(strides.slice(0, -1), is_even);
         });
}

/// The source is dense along `axis`, and the destination along the last axis.
template <typename T, typename Transpose>
void copy_transposing(CopyWalk walk, int axis, Transpose transpose, const void* source, void* destination,
                      Workers workers) {
  const T* const from = static_cast<const T*>(source);
  T* const to = static_cast<T*>(destination);
  const std::int64_t rows = walk.row_length();
  const std::int64_t columns = walk.shape[axis];
  const std::int64_t from_stride = walk.row_stride(0);
  const std::int64_t to_stride = walk.strides[1][axis];
  // The walk now steps through strips of columns, the last of which may be narrower.
  constexpr std::int64_t strip = 64;
  const std::int64_t strips = (columns + strip - 1) / strip;
  walk.shape[axis] = 1;
  const double strip_nanoseconds = 10 + 0.2 * static_cast<double>(rows * std::min(strip, columns));
  workers.for_ranges(walk.rows() * strips, strip_nanoseconds, [&](IndexRange part) {
    for (std::int64_t item = part.begin; item < part.end; ++item) {
      const std::int64_t matrix = item / strips;
      const std::int64_t column = item % strips * strip;
      walk.for_rows(matrix, matrix + 1, [&](const CopyWalk::Offsets& offsets) {
        transpose(from + offsets[0] + column, from_stride, to + offsets[1] + column * to_stride, to_stride, rows,
                  std::min(strip, columns - column));
      });
    }
  });
}

}  // namespace

}  // namespace tinyml::kernels

namespace tinyml::detail {

void copy_strided(const TensorView& view, void* destination, const Strides& destination_strides, Workers workers) {
  using namespace kernels;
  const Shape& shape = view.shape();
  const void* const source = view.pointer;
  std::int64_t element_bytes = size_of(view.dtype());
  if (shape.elements() == 0) return;
  CopyWalk walk(shape, {view.strides, destination_strides});
  if (element_bytes >= 4 && moves_in_pairs(walk, source, destination)) {
    std::array<Strides, 2> halved{walk.strides[0].slice(0, -1), walk.strides[1].slice(0, -1)};
    for (Strides& strides : halved) {
      for (int axis = 0; axis < strides.rank(); ++axis) strides[axis] /= 2;
    }
    walk = CopyWalk(walk.shape.slice(0, -1), halved);
    element_bytes *= 2;
  }
  if (element_bytes == 16) return copy_rows<std::array<std::uint64_t, 2>>(walk, source, destination, workers);
  if (element_bytes == 1) return copy_rows<std::uint8_t>(walk, source, destination, workers);
  static_assert(std::ranges::all_of(
                    detail::dtype_table,
                    [](const detail::DTypeTraits& row) { return row.bytes == 1 || row.bytes == 4 || row.bytes == 8; }),
                "each size of element needs its own case here");
  if (walk.row_stride(1) == 1 && walk.row_stride(0) != 0 && walk.row_stride(0) != 1 && walk.row_length() >= 3) {
    for (int axis = walk.shape.rank() - 2; axis >= 0; --axis) {
      if (walk.strides[0][axis] != 1 || walk.shape[axis] < 4) continue;
      if (element_bytes == 8)
        return copy_transposing<double>(walk, axis, &TINYML_DISPATCH(transpose_doubles), source, destination, workers);
      return copy_transposing<float>(walk, axis, &TINYML_DISPATCH(transpose_matrix), source, destination, workers);
    }
  }
  if (element_bytes == 8) return copy_rows<std::uint64_t>(walk, source, destination, workers);
  copy_rows<std::uint32_t>(walk, source, destination, workers);
}

}  // namespace tinyml::detail
#endif
