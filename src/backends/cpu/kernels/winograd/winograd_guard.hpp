// Keeps outliers to their own windows. Winograd's methods mix all inputs of a tile, so one that is far larger than the
// rest, or not finite, spoils outputs that should not depend on it. Those are computed again, directly.
#pragma once
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// The outputs that share their inputs. Along the width they are a dilation apart.
struct WinogradTile {
  std::int64_t lines;  ///< 1, 2 or 4.
  std::int64_t pixels;
};

[[nodiscard]] std::int64_t mending_scratch_bytes(const ConvShape& shape, Workers workers);
/// Replaces the spoilt outputs in `y`, which may not be the addend. The filter is packed as by `pack_matrix`.
void mend_outputs(const ConvShape& shape, WinogradTile tile, const float* x, const float* packed_filter, float* y,
                  const Epilogue& epilogue, std::byte* scratch, Workers workers);

[[nodiscard]] std::int64_t filter_mending_scratch_bytes(const ConvShape& shape, Workers workers);
/// Replaces all of `dfilter` if any tap of it is spoilt.
void mend_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch,
                          Workers workers);

}  // namespace tinyml::kernels
