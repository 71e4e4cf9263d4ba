// Float32 convolution and its two gradients. No size of the shape is 0. Depthwise shapes are in `depthwise.hpp`.
#pragma once
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "backends/cpu/kernels/gemm/tile.hpp"

namespace tinyml::kernels {

[[nodiscard]] inline double conv_nanoseconds(const ConvShape& shape) {
  return TileShape::nanoseconds(static_cast<double>(shape.batch * shape.output_pixels()) *
                                static_cast<double>(shape.groups * (shape.patch_size() + 8)) *
                                static_cast<double>(divide_up(shape.group_filters(), tile_shape().lanes)));
}

/// How a forward convolution reads its filter. It does not depend on the batch size.
struct PackedFilterLayout {
  std::int64_t floats;
  std::int64_t widening;
  std::int64_t scratch_floats;  ///< For packing.
};
[[nodiscard]] PackedFilterLayout packed_filter_layout(const ConvShape& shape);
void pack_filter(const ConvShape& shape, const float* filter, float* packed, float* scratch, Workers workers);

[[nodiscard]] std::int64_t convolve_scratch_bytes(const ConvShape& shape, bool filter_is_packed, Workers workers);
void convolve(const ConvShape& shape, const float* x, const float* filter, bool filter_is_packed, float* y,
              const Epilogue& epilogue, std::byte* scratch, Workers workers);

[[nodiscard]] std::int64_t input_gradient_scratch_bytes(const ConvShape& shape, Workers workers);
/// `gate`, if given, is laid out as `dx`, which is 0 wherever it is not above 0.
void conv_input_gradient(const ConvShape& shape, const float* dy, const float* filter, const float* gate, float* dx,
                         std::byte* scratch, Workers workers);

[[nodiscard]] std::int64_t filter_gradient_scratch_bytes(const ConvShape& shape, Workers workers);
void conv_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch,
                          Workers workers);

}  // namespace tinyml::kernels
