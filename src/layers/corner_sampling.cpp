// Also has the image layers of TensorFlow.js, which are made of it.
#include "layers/corner_sampling.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml::detail {
namespace {

double in_precision(double value, DType dtype) { return dtype == DType::float32 ? static_cast<float>(value) : value; }

Tensor axis_from_corner(const Tensor& x, int axis, std::int64_t size, const CornerSampling& sampling) {
  const std::int64_t last = x.dim(axis) - 1;
  const std::int64_t shared = sampling.align_corners && size > 1 ? 1 : 0;
  const double scale =
      in_precision(static_cast<double>(x.dim(axis) - shared) / static_cast<double>(size - shared), sampling.precision);
  LoadBudget::spend(size, 2 * sizeof(std::int64_t) + sizeof(double));
  std::vector<std::int64_t> below;
  std::vector<std::int64_t> above;
  std::vector<double> shares;
  for (std::int64_t i = 0; i < size; ++i) {
    const double place = in_precision(static_cast<double>(i) * scale, sampling.precision);
    const double whole = sampling.nearest && sampling.align_corners ? std::round(place) : place;
    below.push_back(std::min(static_cast<std::int64_t>(whole), last));
    above.push_back(std::min(below.back() + 1, last));
    shares.push_back(place - static_cast<double>(below.back()));
  }
  Tensor first = take(x, tensor(below), axis);
  if (sampling.nearest) return first;
  const Tensor weights = cast(tensor(shares, Shape::filled(x.rank() - axis, 1).with(0, size)), x.dtype());
  return first + (take(x, tensor(above), axis) - first) * weights;
}

// It takes the nearest pixels of a box whose ends are float32 fractions of the axis, so it may skip or repeat one.
Tensor tfjs_crop_of_axis(const Tensor& x, int axis, std::int64_t start, std::int64_t size) {
  const auto fraction = [&](std::int64_t place) {
    return in_precision(static_cast<double>(place) / static_cast<double>(x.dim(axis)), DType::float32);
  };
  const double from = fraction(start);
  const double to = fraction(start + size);
  const auto last = static_cast<double>(x.dim(axis) - 1);
  LoadBudget::spend(size, sizeof(std::int64_t));
  std::vector<std::int64_t> places;
  for (std::int64_t i = 0; i < size; ++i) {
    const double place =
        size > 1 ? from * last + static_cast<double>(i) * ((to - from) * last / static_cast<double>(size - 1))
                 : (from + to) / 2 * last;
    if (place <= last) places.push_back(std::llround(place));
  }
  // What rounding puts beyond the last pixel is 0.
  std::vector<PadWidth> beyond(static_cast<std::size_t>(x.rank()));
  beyond[static_cast<std::size_t>(axis)].after = size - std::ssize(places);
  const Tensor inside = take(x, tensor(places), axis);
  return std::ssize(places) == size ? inside : pad(inside, beyond);
}

}  // namespace

Tensor resize_from_corner(const Tensor& images, const Shape& size, const CornerSampling& sampling) {
  Tensor y = images;
  for (const int axis : {1, 2}) {
    const std::int64_t wanted = size.at(axis - 1);
    if (wanted < 1 || wanted > (1 << 23)) throw ValueError("cannot resize to {}", Axes(size));
    y = axis_from_corner(y, axis, wanted, sampling);
  }
  return y;
}

Tensor bilinear_as_tfjs(const Tensor& images, const Shape& size) { return resize_from_corner(images, size, {}); }

Tensor center_crop_as_tfjs(const Tensor& images, std::int64_t height, std::int64_t width) {
  if (images.dim(1) < height || images.dim(2) < width) return bilinear_as_tfjs(images, {height, width});
  const std::int64_t spare = images.dim(2) - width;
  const Tensor rows = tfjs_crop_of_axis(images, 1, (images.dim(1) - height) / 2, height);
  return tfjs_crop_of_axis(rows, 2, spare == 1 ? 1 : spare / 2, width);
}

}  // namespace tinyml::detail
