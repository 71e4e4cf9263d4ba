// Feeds a typed loop with blocks of its inputs. A stretch that is contiguous is read where it is; any other goes
// through a buffer.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "backends/cpu/kernels/elementwise/elementwise.hpp"
#include "backends/cpu/kernels/elementwise/typed_loops.hpp"
#include "core/strided.hpp"

namespace tinyml::kernels {
namespace {

constexpr std::int64_t typed_block = 4 * most_loop_lanes;
struct alignas(64) TypedBuffer : std::array<std::byte, typed_block * sizeof(double)> {};

class TypedSource {
 public:
  TypedSource(const TensorView& input, const Shape& shape, TypedBuffer& buffer)
      : data_(input.data<std::byte>()),
        bytes_(size_of(input.dtype())),
        walk_(shape, {detail::broadcast_strides(input.shape(), input.strides, shape)}),
        buffer_(buffer) {}

  [[nodiscard]] bool is_dense() const { return walk_.shape.rank() == 1 && walk_.row_stride(0) == 1; }

  /// The elements [first, first + count), and after them copies of the first up to `padded`.
  const void* read(std::int64_t first, std::int64_t count, std::int64_t padded) {
    if (count == padded && is_dense()) return data_ + first * bytes_;
    const std::int64_t length = walk_.row_length();
    const std::int64_t stride = walk_.row_stride(0);
    if (first < row_start_ || first >= row_start_ + length) {
      row_start_ = first / length * length;
      walk_.for_rows(first / length, first / length + 1, [&](const auto& row) { row_ = data_ + row[0] * bytes_; });
      repeated_ = 0;
    }
    std::int64_t column = first - row_start_;
    if (column + count <= length && stride == 1 && count == padded) return row_ + column * bytes_;
    if (column + count <= length && stride == 0) {
      if (repeated_ < padded) detail::copy_row(row_, 0, buffer_.data(), repeated_ = padded, bytes_);
      return buffer_.data();
    }
    repeated_ = 0;
    std::int64_t done = 0;
    walk_.for_rows(first / length, (first + count - 1) / length + 1, [&](const detail::StridedWalk<1>::Offsets& row) {
      const std::byte* from = data_ + (row[0] + column * stride) * bytes_;
      const std::int64_t run = std::min(count - done, length - std::exchange(column, 0));
      detail::copy_row(from, stride, buffer_.data() + done * bytes_, run, bytes_);
      done += run;
    });
    if (padded > count) detail::copy_row(buffer_.data(), 0, buffer_.data() + count * bytes_, padded - count, bytes_);
    return buffer_.data();
  }

 private:
  const std::byte* data_;
  std::int64_t bytes_;
  detail::StridedWalk<1> walk_;
  std::span<std::byte> buffer_;
  std::int64_t row_start_ = 0;  ///< The first element of the row that was read last.
  const std::byte* row_ = data_;
  std::int64_t repeated_ = 0;  ///< The copies of a single element that the buffer holds.
};

void run_typed_range(const TypedLoop& loop, std::span<const TensorView> inputs, const OutputView& output,
                     IndexRange range) {
  std::array<TypedBuffer, 3> buffers;  // NOLINT(*-member-init): clearing them takes time.
  std::array<std::optional<TypedSource>, 3> sources;
  bool dense = true;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    dense &= sources[i].emplace(inputs[i], output.shape(), buffers[i]).is_dense();
  const std::int64_t bytes = size_of(output.dtype());
  for (std::int64_t first = range.begin, count = 0; first < range.end; first += count) {
    // A ragged end is a block of its own, wholly in buffers.
    count = dense ? range.end - first : std::min(typed_block, range.end - first);
    if (count > most_loop_lanes) count &= -loop.lanes;
    const std::int64_t padded = (count + loop.lanes - 1) & -loop.lanes;
    std::array<const void*, 3> values{};
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = sources[i] ? sources[i]->read(first, count, padded) : values[i - 1];
    std::byte* const to = output.data<std::byte>() + first * bytes;
    std::array<std::byte, most_loop_lanes * sizeof(double)> ragged;  // NOLINT(*-member-init)
    loop.run(values[0], values[1], values[2], count == padded ? to : ragged.data(), padded);
    if (count != padded) std::memcpy(to, ragged.data(), static_cast<std::size_t>(count * bytes));
  }
}

}  // namespace

void run_typed(const detail::Elementwise& op, std::span<const TensorView> inputs, const OutputView& output,
               Workers workers) {
  const DType dtype = inputs.back().dtype();
  const TypedLoop loop = typed_loop(op, dtype);
  if (loop.run == nullptr) {
    if (op.function == ElementFunction::cast) return detail::copy_elements(inputs[0], op.cast_to, output.pointer);
    return run_scalar(op.function, inputs, output, workers);
  }
  const double nanoseconds = (0.15 + nanoseconds_per_element(op.function)) * static_cast<double>(size_of(dtype)) / 4;
  workers.for_ranges(
      output.size(), nanoseconds, [&](IndexRange range) { run_typed_range(loop, inputs, output, range); },
      most_loop_lanes);
}

}  // namespace tinyml::kernels
