// One line of output pixels of a depthwise convolution, with the channels in the vector lanes.
#pragma once
#include <cstdint>
#include <span>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "backends/cpu/kernels/gemm/epilogue.hpp"

namespace tinyml::kernels {

/// A row of the window that is not padding: the offsets of its line in the input, and of its taps in the filter.
struct WindowRow {
  std::int64_t input;
  std::int64_t filter;
};

struct DepthwiseLine {
  ConvAxis width{};
  std::int64_t channels = 0;
  std::span<const WindowRow> rows{};
};

void depthwise_line(const DepthwiseLine& line, const float* x, const float* filter, float* y_line,
                    const Epilogue& epilogue);
/// These two add to their results.
void depthwise_line_to_input(const DepthwiseLine& line, const float* dy_line, const float* filter, float* dx);
void depthwise_line_to_filter(const DepthwiseLine& line, const float* x, const float* dy_line, float* dfilter);

}  // namespace tinyml::kernels
