// Reads the ops of keras.ops.image that sample at computed places, or compare images.
#include <cmath>
#include <limits>
#include <numbers>

#include "io/keras/ops/image_ops.hpp"
#include "io/keras/saved_form.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::keras {
namespace {

Tensor as_real_pixels(const Tensor& x) { return is_floating(x.dtype()) ? x : cast(x, DType::float32); }

Tensor in_pixel_dtype(const Tensor& values, DType dtype) {
  return cast(is_floating(dtype) ? values : round(values), dtype);
}

// Keras's "mirror" turns at the outer edge of the last pixel without repeating it, and so reads beyond the axis.
Tensor index_within(const Tensor& index, std::int64_t size, const std::string& mode) {
  if (is_among(mode, "constant nearest")) return clip(index, 0, size - 1);
  if (mode == "wrap") return mod(index, size);
  if (!is_among(mode, "reflect mirror")) throw ValueError("the fill mode '{}' is not supported", mode);
  const Tensor place = mod(abs(index), 2 * size);
  return where(place < size, place, 2 * size - (mode == "reflect" ? 1 : 0) - place);
}

Tensor sampling_kernel(const std::string& method, const Tensor& distance) {
  const Tensor& x = distance;
  if (is_among(method, "linear bilinear trilinear")) return maximum(1 - x, 0);
  if (is_among(method, "cubic bicubic tricubic"))
    return where(x >= 2, 0, where(x >= 1, ((2.5 - 0.5 * x) * x - 4) * x + 2, (1.5 * x - 2.5) * x * x + 1));
  if (!is_among(method, "lanczos3 lanczos5")) throw ValueError("the method '{}' is not supported", method);
  const double radius = method == "lanczos3" ? 3 : 5;
  const Tensor angle = std::numbers::pi * maximum(x, 1e-3);
  return where(x > radius, 0, where(x > 1e-3, radius * sin(angle) * sin(angle / radius) / square(angle), 1));
}

// The cross products of vectors on the last axis.
Tensor crossed(const Tensor& a, const Tensor& b) {
  return roll(a, -1, -1) * roll(b, 1, -1) - roll(a, 1, -1) * roll(b, -1, -1);
}

// The four corners [..., 4, 2], each as (x, y, 1).
Tensors homogeneous_corners(const Tensor& points) {
  if (points.rank() < 2 || points.rank() > 3 || points.dim(-2) != 4 || points.dim(-1) != 2)
    throw ShapeError("expected four points, of shape [4, 2] or [batch, 4, 2], got {}", points.shape());
  const Tensor wide = cast(points, DType::float64);
  return unstack(concatenate({wide, ones(wide.shape().with(wide.rank() - 1, 1), DType::float64)}, -1), -2);
}

}  // namespace

Tensor read_map_coordinates(OpArguments& arguments) {
  const Tensor x = arguments.x();
  const Tensor coordinates = as_real_pixels(arguments.tensor({1, "coordinates"}));
  const std::int64_t order = arguments.integer({-1, "order"}, 1);
  const Config named_mode = arguments.value({-1, "fill_mode"});
  const std::string mode = named_mode.is_null() ? "constant" : named_mode.as_string();
  const double fill = arguments.real({-1, "fill_value"}, 0);
  if (order != 0 && order != 1) throw ValueError("expected the order 0 or 1, got {}", order);
  if (coordinates.rank() < 2 || coordinates.dim(0) != x.rank())
    throw ShapeError("expected coordinates for each axis of {}, got the shape {}", x.shape(), coordinates.shape());
  const Tensors places = unstack(coordinates, 0);
  const Tensor elements = cast(flatten(x), coordinates.dtype());
  Tensor total = zeros({}, coordinates.dtype());
  for (std::int64_t corner = 0; corner < std::int64_t{1} << (order * x.rank()); ++corner) {
    LoadBudget::spend_steps();
    Tensor position = zeros({}, DType::int64);
    Tensor weight = ones({}, coordinates.dtype());
    Tensor inside = scalar(true);
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Tensor& place = places[static_cast<std::size_t>(axis)];
      const bool above = (corner >> axis & 1) != 0;
      const Tensor whole = order == 0 ? round(place) : floor(place);
      if (order == 1) weight = weight * (above ? place - whole : 1 - (place - whole));
      const Tensor index = cast(whole, DType::int64) + (above ? 1 : 0);
      if (mode == "constant") inside = inside && index >= 0 && index < x.dim(axis);
      // An index beyond its axis must not reach the next row.
      position =
          position * x.dim(axis) + take(arange(x.dim(axis), DType::int64), index_within(index, x.dim(axis), mode));
    }
    total = total + weight * where(inside, take(elements, position), fill);
  }
  return in_pixel_dtype(total, x.dtype());
}

Tensor read_scale_and_translate(OpArguments& arguments) {
  const Tensor x = arguments.x();
  const Shape shape = arguments.value({1, "output_shape"}).as_shape();
  Tensor y = as_real_pixels(x);
  const Tensor scales = cast(arguments.tensor({2, "scale"}), y.dtype());
  const Tensor shifts = cast(arguments.tensor({3, "translation"}), y.dtype());
  const Axes axes = arguments.axes({-1, "spatial_dims"});
  const std::string method = arguments.value({-1, "method"}).as_string();
  const bool antialias = arguments.value({-1, "antialias"}) != false;
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = normalize_axis("spatial_dims", axes[i], x.rank());
    const Tensor step = 1 / scales[i];
    const Tensor places = (arange(shape.at(axis), y.dtype()) + 0.5 - shifts[i]) * step - 0.5;
    const Tensor distances = abs(places - expand_dims(arange(x.dim(axis), y.dtype()), 1));
    const Tensor weights = sampling_kernel(method, antialias ? distances / maximum(step, 1) : distances);
    const Tensor totals = sum(weights, 0);
    const Tensor counts = abs(totals) > 1000.0 * std::numeric_limits<float>::epsilon() && places >= -0.5 &&
                          places <= static_cast<double>(x.dim(axis)) - 0.5;
    y = moveaxis(tensordot(y, where(counts, weights / where(counts, totals, 1), 0), Axes(axis), Axes(0)), -1, axis);
  }
  return is_floating(x.dtype()) ? y : in_pixel_dtype(clip(y, min(x), max(x)), x.dtype());
}

Tensor read_ssim(OpArguments& arguments) {
  const bool channels_first = arguments.value({-1, "data_format"}) == "channels_first";
  const auto batch_of = [&](const Tensor& given) {
    if (given.rank() < 3 || given.rank() > 4 || !is_floating(given.dtype()))
      throw ValueError("expected real images of rank 3 or 4, got {}", given.spec());
    const Tensor images = given.rank() == 3 ? expand_dims(given, 0) : given;
    return channels_first ? moveaxis(images, 1, -1) : images;
  };
  const Tensor first = arguments.tensor({0, "image1 img1"});
  const Tensor a = batch_of(first);
  const Tensor b = batch_of(arguments.tensor({1, "image2 img2"}));
  const double range = arguments.real({2, "max_val"}, 1);
  const double c1 = std::pow(arguments.real({-1, "k1"}, 0.01) * range, 2);
  const double c2 = std::pow(arguments.real({-1, "k2"}, 0.03) * range, 2);
  const Tensor bell =
      gaussian_bell(arguments.integer({-1, "filter_size"}, 11), arguments.real({-1, "filter_sigma"}, 1.5));
  const Tensor window = expand_dims(expand_dims(bell, 1) * bell, 2);
  const auto local = [&](const Tensor& x) { return filtered_channels(x, window, Padding::valid); };
  const Tensor mean_a = local(a);
  const Tensor mean_b = local(b);
  const Tensor product = 2 * mean_a * mean_b;
  const Tensor squares = square(mean_a) + square(mean_b);
  const Tensor structure = (2 * local(a * b) - product + c2) / (local(square(a) + square(b)) - squares + c2);
  const Tensor similarity = mean((product + c1) / (squares + c1) * structure, {1, 2, 3});
  return first.rank() == 3 ? squeeze(similarity, 0) : similarity;
}

Tensor read_perspective_transform(OpArguments& arguments, const Tensor& images) {
  const Tensors from = homogeneous_corners(arguments.tensor({1, "start_points"}));
  const Tensors to = homogeneous_corners(arguments.tensor({2, "end_points"}));
  // Each term takes one of the first three corners to its place, and its factor takes the fourth to its own.
  Tensor matrix = zeros({}, DType::float64);
  for (std::size_t i = 0; i < 3; ++i) {
    const auto side = [&](const Tensors& corners) { return crossed(corners[(i + 1) % 3], corners[(i + 2) % 3]); };
    const auto share = [&](const Tensors& corners) { return sum(side(corners) * corners[3], -1, {.keepdims = true}); };
    matrix = matrix + expand_dims(from[i] * share(from) / share(to), -1) * expand_dims(side(to), -2);
  }
  const Tensor entries = flatten(matrix, -2);
  return warped_images(arguments, images, slice(entries, -1, {0, 8}) / slice(entries, -1, {8, 9}));
}

}  // namespace tinyml::detail::keras
