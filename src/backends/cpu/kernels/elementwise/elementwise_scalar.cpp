// Elementwise functions that have no vector loop: plain loops over short pieces of rows, which need no heap.
#include <algorithm>
#include <array>

#include "backends/cpu/kernels/elementwise/elementwise.hpp"
#include "core/strided.hpp"

namespace tinyml::kernels {
namespace {

template <typename Wide>
void widen_piece(const TensorView& input, std::int64_t offset, std::int64_t stride, std::span<Wide> piece) {
  visit_dtype(input.dtype(), [&]<typename T>() {
    const T* source = input.data<T>() + offset;
    if (stride == 0) return std::fill(piece.begin(), piece.end(), static_cast<Wide>(*source));
    if constexpr (std::is_same_v<T, Wide>) {
      if (stride == 1) return static_cast<void>(std::copy_n(source, piece.size(), piece.begin()));
    }
    for (std::size_t i = 0; i < piece.size(); ++i)
      piece[i] = static_cast<Wide>(source[static_cast<std::int64_t>(i) * stride]);
  });
}

template <typename Wide>
void narrow_piece(std::span<const Wide> piece, const OutputView& output, std::int64_t offset) {
  visit_dtype(output.dtype(), [&]<typename T>() {
    T* destination = output.data<T>() + offset;
    for (const Wide value : piece) *destination++ = static_cast<T>(value);
  });
}

template <typename Wide>
void run_pieces(const detail::ScalarFormula& formula, std::span<const TensorView> inputs, const OutputView& output,
                const detail::StridedWalk<3>& walk, IndexRange range) {
  constexpr std::int64_t piece_length = 64;
  std::array<std::array<Wide, piece_length>, 3> pieces{};
  const std::int64_t length = walk.row_length();
  std::int64_t row_start = range.begin / length * length;
  walk.for_rows(range.begin / length, (range.end + length - 1) / length, [&](const auto& offsets) {
    const std::int64_t end = std::min(length, range.end - row_start);
    for (std::int64_t column = std::max<std::int64_t>(0, range.begin - row_start); column < end;
         column += piece_length) {
      const auto count = static_cast<std::size_t>(std::min(piece_length, end - column));
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::int64_t stride = walk.row_stride(i);
        widen_piece<Wide>(inputs[i], offsets[i] + column * stride, stride, {pieces[i].data(), count});
      }
      if constexpr (std::is_integral_v<Wide>) {
        formula.whole_pieces(pieces[0].data(), pieces[1].data(), pieces[2].data(), count);
      } else {
        for (std::size_t j = 0; j < count; ++j) pieces[0][j] = formula.real(pieces[0][j], pieces[1][j], pieces[2][j]);
      }
      narrow_piece<Wide>({pieces[0].data(), count}, output, row_start + column);
    }
    row_start += length;
  });
}

}  // namespace

void run_scalar(ElementFunction function, std::span<const TensorView> inputs, const OutputView& output,
                Workers workers) {
  std::array<Strides, 3> strides;
  strides.fill(Shape::filled(output.shape().rank(), 0));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    strides[i] = detail::broadcast_strides(inputs[i].shape(), inputs[i].strides, output.shape());
  }
  const detail::StridedWalk<3> walk(output.shape(), strides);
  const detail::ScalarFormula& formula = detail::row_of(function).formula;
  const auto run = [&](IndexRange range) {
    if (is_floating(inputs.back().dtype())) return run_pieces<double>(formula, inputs, output, walk, range);
    run_pieces<std::int64_t>(formula, inputs, output, walk, range);
  };
  workers.for_ranges(output.size(), 4, run, 64);
}

}  // namespace tinyml::kernels
