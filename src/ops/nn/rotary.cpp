// Rotary position embedding, from elementwise ops that a graph fuses.
#include "tinyml/ops/rotary.hpp"

#include <cmath>

#include "core/sizes/open_sizes.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {

RotaryAngles rotary_angles(const Tensor& positions, std::int64_t width, const RotaryAnglesOptions& options,
                           const CallSite& site) {
  if (width < 2 || width % 2 != 0) throw ValueError("rotary_angles: expected an even, positive width, got {}", width);
  if (!(options.max_wavelength > 0))
    throw ValueError("rotary_angles: expected a positive max_wavelength, got {}", options.max_wavelength);
  if (!is_floating(options.dtype)) throw TypeError("rotary_angles: expected a floating dtype, got {}", options.dtype);
  const CallSite step = site.unnamed();
  TensorBuilder rates({width / 2}, DType::float64);
  for (double pair = 0; double& rate : rates.values<double>())
    rate = std::pow(options.max_wavelength, -2 * pair++ / static_cast<double>(width));
  const Tensor angles = multiply(expand_dims(cast(positions, options.dtype, step), -1, step),
                                 cast(std::move(rates).build(), options.dtype, step), site);
  return {cos(angles, step), sin(angles, step)};
}

Tensor rotary_embedding(const Tensor& x, const RotaryAngles& angles, const RotaryOptions& options,
                        const CallSite& site) {
  if (!is_floating(x.dtype())) throw TypeError("rotary_embedding: expected a floating dtype, got {}", x.dtype());
  const Shape& table = angles.cos.shape();
  const auto fits = [](std::int64_t size, std::int64_t wanted) {
    return size == 1 || size == wanted || size == open_dim || wanted == open_dim;
  };
  if (x.rank() != 4 || (table.rank() != 2 && table.rank() != 3) || angles.sin.shape() != table || table.back() < 1 ||
      2 * table.back() > x.dim(3) || !fits(table.at(-2), x.dim(1)) ||
      (table.rank() == 3 && !fits(table[0], x.dim(0)))) {
    throw ShapeError(
        "rotary_embedding: expected x [batch, steps, heads, width], and cosines and sines [steps, pairs] or [batch, "
        "steps, pairs] with at most width / 2 pairs, got {}, {} and {}",
        x.shape(), table, angles.sin.shape());
  }
  const CallSite step = site.unnamed();
  const std::int64_t pairs = table.back();
  detail::pin_sizes(Shape{pairs, x.dim(3)});
  const Tensor cosines = expand_dims(cast(angles.cos, x.dtype(), step), -2, step);
  const Tensor sines = expand_dims(cast(angles.sin, x.dtype(), step), -2, step);
  const Tensor a = slice(x, 3, options.interleaved ? Slice{0, 2 * pairs, 2} : Slice{0, pairs}, step);
  const Tensor b = slice(x, 3, options.interleaved ? Slice{1, 2 * pairs, 2} : Slice{pairs, 2 * pairs}, step);
  Tensors parts{subtract(multiply(a, cosines, step), multiply(b, sines, step), step),
                add(multiply(a, sines, step), multiply(b, cosines, step), step)};
  if (options.interleaved) parts = {flatten(stack(parts, 4, step), 3, 4, step)};
  if (2 * pairs < x.dim(3)) parts.push_back(slice(x, 3, {2 * pairs}, step));
  return concatenate(parts, 3, site);
}

}  // namespace tinyml
