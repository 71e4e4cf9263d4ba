#include "kernels/winograd.hpp"

#include "kernels/conv_widening.hpp"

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

}  // namespace tinyml::kernels
