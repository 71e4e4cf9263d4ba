// Convolution on copies of a few patches at a time. It is slower than reading them in place, but it takes any set of
// output pixels, and its memory does not grow with the padding.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "backends/cpu/kernels/gemm/tile.hpp"

namespace tinyml::kernels {

/// How many patches are copied at a time, at most.
inline constexpr std::int64_t gathered_pixels = tile_row_multiple;

/// The room for those patches, in whole cache lines.
[[nodiscard]] inline std::int64_t gathered_floats(const ConvShape& shape) {
  return round_up(gathered_pixels * shape.taps() * shape.channels, 16);
}

/// Computes the given output pixels, which are counted over the whole batch. Each group of the filter is packed as by
/// `pack_matrix`.
void convolve_pixels(const ConvShape& shape, const float* x, std::span<const std::int64_t> pixels,
                     const float* packed_filter, float* y, const Epilogue& epilogue, float* patches);

/// Whether a padded copy of the input would be far larger than the patches in it, as with a huge dilation.
[[nodiscard]] bool has_scattered_patches(const ConvShape& shape);

/// Enough for any of the three.
[[nodiscard]] std::int64_t gathered_scratch_bytes(const ConvShape& shape, Workers workers);
void convolve_gathered(const ConvShape& shape, const float* x, const float* filter, float* y, const Epilogue& epilogue,
                       std::byte* scratch, Workers workers);
/// `gate`, if given, is laid out as `dx`, which is 0 wherever it is not above 0.
void gathered_input_gradient(const ConvShape& shape, const float* dy, const float* filter, const float* gate, float* dx,
                             std::byte* scratch, Workers workers);
void gathered_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter,
                              std::byte* scratch, Workers workers);

}  // namespace tinyml::kernels
