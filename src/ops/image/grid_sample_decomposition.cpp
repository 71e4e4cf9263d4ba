// `grid_sample` as gathers and elementwise ops.
#include "ops/image/grid_sample_op.hpp"
#include "ops/shape/counted_entries.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail {
namespace {

/// One of the pixels that each point reads.
struct GatheredTap {
  Tensor index;
  Tensor weight;
  Tensor is_outside;  ///< Undefined unless the outside is zeros.
};

Tensor positions_inside(Tensor position, double size, const GridSampleOptions& options) {
  if (options.fill_mode == FillMode::reflect && size > 1) {
    const double margin = options.align_corners ? 0 : 0.5;
    const double span = size - 1 + 2 * margin;
    position = span - abs(abs(position + margin) % (2 * span) - span) - margin;
  }
  return clip(position, 0, size - 1);
}

std::vector<GatheredTap> taps_along(const Tensor& coordinate, double size, const GridSampleOptions& options) {
  const auto near = [](const Tensor& x) { return clip(x, -GridSample::farthest, GridSample::farthest); };
  const Tensor position =
      near(options.align_corners ? (near(coordinate) + 1) * ((size - 1) / 2) : (coordinate + 1) * (size / 2) - 0.5);
  const bool has_zeros = options.fill_mode == FillMode::constant;
  const auto tap = [&](const Tensor& index, const Tensor& weight) -> GatheredTap {
    const Tensor inside = positions_inside(index, size, options);
    return {cast(inside, DType::int32), weight, has_zeros ? inside < index || inside > index : Tensor()};
  };
  if (options.interpolation == Interpolation::nearest)
    return {tap(round(has_zeros ? position : positions_inside(position, size, options)), position * 0 + 1)};
  const Tensor first = floor(position);
  const Tensor t = position - first;
  const Tensor u = 1 - t;
  if (options.interpolation == Interpolation::bilinear) return {tap(first, u), tap(first + 1, t)};
  constexpr double a = GridSample::cubic_slope;
  return {tap(first - 1, a * t * u * u), tap(first, ((a + 2) * t - (a + 3)) * t * t + 1),
          tap(first + 1, ((a + 2) * u - (a + 3)) * u * u + 1), tap(first + 2, a * u * t * t)};
}

}  // namespace

Tensors GridSample::decompose(TensorSpan inputs) const {
  const Tensor& images = inputs[0];
  const Tensor& grid = inputs[1];
  if (result != Result::samples || images.size() == 0 || grid.size() == 0) return {};
  const int axes = images.rank() - 2;
  std::vector<GatheredTap> taps;
  for (int axis = 1; axis <= axes; ++axis) {
    const Tensor coordinate = slice(grid, -1, {axes - axis, axes - axis + 1});
    const std::vector<GatheredTap> along = taps_along(coordinate, static_cast<double>(images.dim(axis)), options);
    std::vector<GatheredTap> combined;
    for (const GatheredTap& outer : taps) {
      for (const GatheredTap& inner : along)
        combined.push_back({outer.index * images.dim(axis) + inner.index, outer.weight * inner.weight,
                            outer.is_outside.defined() ? outer.is_outside || inner.is_outside : Tensor()});
    }
    taps = axis == 1 ? along : combined;
  }
  const Tensor rows = flatten(images, 0, axes);
  const Tensor first_rows = reshape(counted_entries(grid, 0) - 1, Shape::filled(grid.rank(), 1).with(0, -1)) *
                            images.shape().slice(1, -1).elements();
  Tensor total;
  for (const auto& [index, weight, is_outside] : taps) {
    Tensor term = take(rows, squeeze(index + first_rows, -1), 0) * weight;
    if (is_outside.defined()) term = where(is_outside, 0, term);
    total = total.defined() ? total + term : term;
  }
  return {total};
}

}  // namespace tinyml::detail
