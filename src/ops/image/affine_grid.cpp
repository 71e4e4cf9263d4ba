// A grid for `grid_sample`, as the product of the pixels' coordinates and a matrix.
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/padding.hpp"
#include "tinyml/ops/shape.hpp"
#include "tinyml/ops/warping.hpp"

namespace tinyml {

Tensor affine_grid(const Tensor& theta, const Shape& size, const AffineGridOptions& options, const CallSite& site) {
  const int axes = size.rank();
  if ((axes != 2 && axes != 3) || theta.shape().slice(1) != Shape{axes, axes + 1}) {
    throw ShapeError("affine_grid: expected theta [batch, 2, 3] with 2 sizes or [batch, 3, 4] with 3, got {} and {}",
                     theta.shape(), Axes(size));
  }
  if (!is_floating(theta.dtype())) throw TypeError("affine_grid: expected a floating dtype, got {}", theta.dtype());
  const CallSite step = site.unnamed();
  // Each row is (x, y, 1) or (x, y, z, 1).
  TensorBuilder pixels({Sizes(size).per_axis("affine_grid: size", axes).elements(), axes + 1}, DType::float64);
  double* next = pixels.values<double>().data();
  for (std::int64_t pixel = 0, count = size.elements(); pixel < count; ++pixel) {
    std::int64_t rest = pixel;
    for (int axis = axes - 1; axis >= 0; rest /= size[axis--]) {
      const auto index = static_cast<double>(rest % size[axis]);
      const auto last = static_cast<double>(size[axis] - 1);
      *next++ = !options.align_corners ? (2 * index + 1) / (last + 1) - 1 : last == 0 ? 0 : 2 * index / last - 1;
    }
    *next++ = 1;
  }
  const Tensor points = matmul(cast(std::move(pixels).build(), theta.dtype(), step), swapaxes(theta, 1, 2, step), site);
  return unflatten(points, 1, size, step);
}

}  // namespace tinyml
