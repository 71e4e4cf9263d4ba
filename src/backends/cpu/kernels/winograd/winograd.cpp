#include "backends/cpu/kernels/winograd/winograd.hpp"

#include "backends/cpu/kernels/conv/conv_widening.hpp"

namespace tinyml::kernels {

const WinogradMethod* fastest_winograd(const ConvShape& shape, bool transforms_filter) {
  const auto& [depth, height, width] = shape.axes;
  if (shape.groups != 1 || depth.input != 1 || !depth.is_pointwise() || width.stride != 1 || width.window < 3)
    return nullptr;
  constexpr double worthwhile = 0.85;
  double least_work = worthwhile * Widening(shape, Widening::Lanes::filters).work();
  const WinogradMethod* fastest = nullptr;
  for (const WinogradMethod* method : {&winograd_squares, &winograd_rows}) {
    if (const std::optional<double> work = method->work(shape, transforms_filter); work && *work < least_work) {
      least_work = *work;
      fastest = method;
    }
  }
  return fastest;
}

bool may_be_causal(const ConvShape& shape) {
  const auto& [depth, height, width] = shape.axes;
  const auto looks_back = [](const ConvAxis& axis) { return axis.window > 1 && axis.pad_before >= axis.reach(1) - 1; };
  return looks_back(height) || looks_back(width) ||
         ((height.window == 1 || height.output == 1) && width.pad_before == 0);
}

void pack_filter_tap(const ConvShape& shape, const float* filter, bool flipped, std::int64_t tap, const Panels& panels,
                     std::int64_t panel, float* plain, float* copy) {
  const float* const weights = filter + (flipped ? shape.taps() - 1 - tap : tap) * shape.channels * shape.filters;
  const Matrix matrix = flipped ? Matrix{weights, shape.channels}.transposed() : Matrix{weights, shape.filters};
  pack_panels(matrix, shape.channels, panels, {panel, panel + 1}, copy);
  const std::int64_t floats = shape.channels * panels.padded_width(panel);
  std::copy_n(copy, floats, plain + shape.patch_size() * panels.start(panel) + tap * floats);
}

}  // namespace tinyml::kernels
