// Convolution with one channel and one filter, as in filtering an image. There are no channels to fill the lanes.
#pragma once
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// Also asks for several lines, with no stride and at least a vector across, in the input and in the output.
[[nodiscard]] bool is_plane_convolution(const ConvShape& shape);

/// Enough for either.
[[nodiscard]] std::int64_t plane_scratch_bytes(const ConvShape& shape, Workers workers);
/// With `flipped`, the shape is `reversed` and the filter is that of the original. It takes no addend.
void convolve_plane(const ConvShape& shape, const float* x, const float* filter, bool flipped, float* y,
                    const Epilogue& epilogue, std::byte* scratch, Workers workers);
void plane_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch,
                           Workers workers);

}  // namespace tinyml::kernels
