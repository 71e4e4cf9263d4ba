// Float32 convolution with one filter for each channel, and its gradients. No size of the shape is 0.
#pragma once
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// Enough for any of the three.
[[nodiscard]] std::int64_t depthwise_scratch_bytes(const ConvShape& shape, Workers workers);

/// Takes only the bias and the clamp of `epilogue`.
void convolve_depthwise(const ConvShape& shape, const float* x, const float* filter, float* y, const Epilogue& epilogue,
                        std::byte* scratch, Workers workers);
void depthwise_input_gradient(const ConvShape& shape, const float* dy, const float* filter, float* dx,
                              std::byte* scratch, Workers workers);
void depthwise_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter,
                               std::byte* scratch, Workers workers);

}  // namespace tinyml::kernels
