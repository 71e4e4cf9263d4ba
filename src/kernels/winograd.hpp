// 3x3 convolution by Winograd's F(4x4, 3x3), which takes a quarter of the multiply-adds. It rounds about three times as
// much as a plain sum, and an input that is not finite spoils its whole 4x4 tile.
#pragma once
#include <cstddef>
#include <cstdint>

#include "kernels/conv_shape.hpp"
#include "kernels/epilogue.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// Whether it applies to the shape and saves time. With `transforms_filter`, that is done on every call and counts.
[[nodiscard]] bool winograd_is_faster(const ConvShape& shape, bool transforms_filter);

[[nodiscard]] std::int64_t winograd_filter_floats(const ConvShape& shape);
/// With `flipped`, the shape is `reversed` and the filter is that of the original.
void winograd_filter(const ConvShape& shape, const float* filter, bool flipped, float* transformed, Workers workers);

[[nodiscard]] std::int64_t winograd_scratch_bytes(const ConvShape& shape, Workers workers);
void winograd_convolve(const ConvShape& shape, const float* x, const float* transformed, float* y,
                       const Epilogue& epilogue, std::byte* scratch, Workers workers);

[[nodiscard]] std::int64_t winograd_filter_gradient_scratch_bytes(const ConvShape& shape, Workers workers);
void winograd_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter,
                              std::byte* scratch, Workers workers);

}  // namespace tinyml::kernels
