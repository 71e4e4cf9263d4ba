// Sampling at the points of a grid. A point reads a few pixels along each axis, and their weights multiply.
#include <algorithm>
#include <array>
#include <cmath>

#include "ops/axis_rules.hpp"
#include "ops/image/grid_sample_op.hpp"
#include "ops/image/scaled_row.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml {
namespace detail {
namespace {

template <typename T>
struct GridTap {
  std::int64_t offset;  ///< In elements, from the start of the image.
  T weight;
  T slope;  ///< Of the weight, by the point's coordinate.
};

template <typename T>
struct GridTaps {
  [[nodiscard]] const GridTap<T>* begin() const { return taps.data(); }
  [[nodiscard]] const GridTap<T>* end() const { return taps.data() + count; }

  std::array<GridTap<T>, 4> taps;
  std::size_t count = 0;
};

/// Brings a position into the image, unless there are zeros around that.
double position_inside(double position, double size, const GridSampleOptions& options) {
  if (options.fill_mode == FillMode::constant) return position;
  if (options.fill_mode == FillMode::reflect && size > 1) {
    const double margin = options.align_corners ? 0 : 0.5;
    const double span = size - 1 + 2 * margin;
    position = span - std::abs(std::fmod(std::abs(position + margin), 2 * span) - span) - margin;
  }
  return std::clamp(position, 0.0, size - 1);
}

/// The pixels of one axis that a coordinate reads, without those that are zeros.
template <typename T>
void find_grid_taps(T coordinate, std::int64_t size, std::int64_t stride, const GridSampleOptions& options,
                    GridTaps<T>& found) {
  found.count = 0;
  if (std::isnan(coordinate)) {
    found.taps[found.count++] = {0, coordinate, coordinate};
    return;
  }
  const auto pixels = static_cast<T>(size);
  const T scale = (options.align_corners ? pixels - 1 : pixels) / 2;
  constexpr auto farthest = static_cast<T>(GridSample::farthest);
  const T position =
      std::clamp((std::clamp(coordinate, -farthest, farthest) + 1) * scale - (options.align_corners ? 0 : T{0.5}),
                 -farthest, farthest);
  const auto add = [&](std::int64_t index, T weight, T slope) {
    if (index < 0 || index >= size) {
      if (options.fill_mode == FillMode::constant) return;
      index = static_cast<std::int64_t>(position_inside(static_cast<double>(index), pixels, options));
    }
    found.taps[found.count++] = {index * stride, weight, slope * scale};
  };
  if (options.interpolation == Interpolation::nearest)
    return add(std::llrint(position_inside(position, pixels, options)), 1, 0);

  auto first = static_cast<std::int64_t>(position);
  if (static_cast<T>(first) > position) --first;
  const T t = position - static_cast<T>(first);
  const T u = 1 - t;
  if (options.interpolation == Interpolation::bilinear) {
    add(first, u, -1);
    return add(first + 1, t, 1);
  }
  constexpr auto a = static_cast<T>(GridSample::cubic_slope);
  add(first - 1, a * t * u * u, a * u * (u - 2 * t));
  add(first, ((a + 2) * t - (a + 3)) * t * t + 1, (3 * (a + 2) * t - 2 * (a + 3)) * t);
  add(first + 1, ((a + 2) * u - (a + 3)) * u * u + 1, (2 * (a + 3) - 3 * (a + 2) * u) * u);
  add(first + 2, a * u * t * t, a * t * (2 * u - t));
}

template <typename T>
class GridSampler {
 public:
  GridSampler(const GridSample& op, const KernelCall& call)
      : options_(op.options),
        call_(call),
        shape_(call.input().shape()),
        strides_(contiguous_strides(shape_)),
        axes_(shape_.rank() - 2),
        channels_(shape_.back()),
        points_(call.input(1).shape().slice(1, -1).elements()),
        nanoseconds_(std::pow(op.taps(), axes_) * static_cast<double>(4 + channels_)) {}

  void sample() const {
    call_.workers.for_ranges(shape_[0] * points_, nanoseconds_, [&](IndexRange part) {
      if (axes_ != 2 || options_.interpolation != Interpolation::bilinear || channels_ > 8) return sample_any(part);
      sample_few_channels(part);
    });
  }

  /// Points may share pixels, so a thread takes whole images.
  void differentiate_images() const {
    call_.workers.for_ranges(shape_[0], nanoseconds_ * static_cast<double>(points_), [&](IndexRange part) {
      std::fill_n(call_.output().data<T>() + part.begin * strides_[0], part.size() * strides_[0], T{0});
      for_pixels({part.begin * points_, part.end * points_},
                 [&](std::int64_t point, std::int64_t pixel, const Tap& x, const Tap& y, const Tap& z) {
                   add_scaled(call_.input(2).data<T>() + point * channels_, x.weight * y.weight * z.weight,
                              call_.output().data<T>() + pixel);
                 });
    });
  }

  void differentiate_grid() const {
    call_.workers.for_ranges(shape_[0] * points_, nanoseconds_, [&](IndexRange part) {
      std::fill_n(call_.output().data<T>() + part.begin * axes_, part.size() * axes_, T{0});
      for_pixels(part, [&](std::int64_t point, std::int64_t pixel, const Tap& x, const Tap& y, const Tap& z) {
        const T* values = call_.input().data<T>() + pixel;
        const T* gradient = call_.input(2).data<T>() + point * channels_;
        T product = 0;
        for (std::int64_t c = 0; c < channels_; ++c) product += values[c] * gradient[c];
        T* total = call_.output().data<T>() + point * axes_;
        total[0] += product * x.slope * y.weight * z.weight;
        if (axes_ > 1) total[1] += product * x.weight * y.slope * z.weight;
        if (axes_ > 2) total[2] += product * x.weight * y.weight * z.slope;
      });
    });
  }

 private:
  using Tap = GridTap<T>;

  void sample_any(IndexRange points) const {
    std::fill_n(call_.output().data<T>() + points.begin * channels_, points.size() * channels_, T{0});
    for_pixels(points, [&](std::int64_t point, std::int64_t pixel, const Tap& x, const Tap& y, const Tap& z) {
      add_scaled(call_.input().data<T>() + pixel, x.weight * y.weight * z.weight,
                 call_.output().data<T>() + point * channels_);
    });
  }

  /// For bilinear samples of a plane, where finding the pixels takes most of the time. Few points touch the edge.
  void sample_few_channels(IndexRange points) const {
    const std::array sizes{static_cast<T>(shape_[2]), static_cast<T>(shape_[1])};
    const T inset = options_.align_corners ? 1 : 0;
    const std::int64_t channels = channels_;
    const std::int64_t row = strides_[1];
    for (std::int64_t point = points.begin, image = point / points_; point < points.end; ++point) {
      if (point == (image + 1) * points_) ++image;
      const T* coordinates = call_.input(1).data<T>() + 2 * point;
      const T across = (coordinates[0] + 1) * ((sizes[0] - inset) / 2) - (1 - inset) / 2;
      const T along = (coordinates[1] + 1) * ((sizes[1] - inset) / 2) - (1 - inset) / 2;
      if (!(across >= 0 && along >= 0 && across < sizes[0] - 1 && along < sizes[1] - 1)) {
        sample_any({point, point + 1});
        continue;
      }
      const auto left = static_cast<std::int64_t>(across);
      const auto top = static_cast<std::int64_t>(along);
      const T right = across - static_cast<T>(left);
      const T down = along - static_cast<T>(top);
      const T* x = call_.input().data<T>() + image * strides_[0] + top * row + left * channels;
      T* const y = call_.output().data<T>() + point * channels;
      for (std::int64_t c = 0; c < channels; ++c, ++x) {
        y[c] = (1 - down) * ((1 - right) * x[0] + right * x[channels]) +
               down * ((1 - right) * x[row] + right * x[row + channels]);
      }
    }
  }

  void add_scaled(const T* from, T weight, T* to) const { add_scaled_row(from, weight, channels_, to); }

  /// Calls `visit(point, the pixel's offset, x, y, z)` for each pixel that each of the points reads.
  template <typename Visitor>
  void for_pixels(IndexRange points, const Visitor& visit) const {
    std::array<GridTaps<T>, 3> taps{};
    for (GridTaps<T>& each : taps) each.taps[each.count++] = {0, 1, 0};
    for (std::int64_t point = points.begin; point < points.end; ++point) {
      const T* coordinates = call_.input(1).data<T>() + point * axes_;
      for (int i = 0; i < axes_; ++i)
        find_grid_taps(coordinates[i], shape_[axes_ - i], strides_[axes_ - i], options_, taps.data()[i]);
      const std::int64_t image = point / points_ * strides_[0];
      for (const Tap& z : taps[2]) {
        for (const Tap& y : taps[1]) {
          for (const Tap& x : taps[0]) visit(point, image + z.offset + y.offset + x.offset, x, y, z);
        }
      }
    }
  }

  GridSampleOptions options_;
  const KernelCall& call_;
  Shape shape_;
  Strides strides_;
  int axes_;
  std::int64_t channels_;
  std::int64_t points_;  ///< Of each image.
  double nanoseconds_;   ///< For each point.
};

template <typename T>
void run_grid_sample(const GridSample& op, const KernelCall& call) {
  const GridSampler<T> sampler(op, call);
  switch (op.result) {
    case GridSample::Result::samples: return sampler.sample();
    case GridSample::Result::images_gradient: return sampler.differentiate_images();
    case GridSample::Result::grid_gradient: return sampler.differentiate_grid();
  }
}

}  // namespace

TensorSpec GridSample::infer(SpecSpan inputs) const {
  const Shape& images = inputs[0].shape;
  const Shape& grid = inputs[1].shape;
  if (images.rank() < 3 || images.rank() > 5 || grid.rank() < 2 || grid[0] != images[0] ||
      grid.back() != images.rank() - 2 || images.slice(1, -1).elements() == 0) {
    throw ShapeError(
        "grid_sample: expected images [batch, 1 to 3 axes that are not empty, channels] and a grid [batch, points..., "
        "the number of those axes], got {} and {}",
        images, grid);
  }
  if (result == Result::samples) return {inputs[0].dtype, grid.with(-1, images.back())};
  return inputs[result == Result::images_gradient ? 0 : 1];
}

Cost GridSample::cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
  const std::int64_t pixels = Shape::filled(inputs[0].rank() - 2, taps()).elements();
  return {inputs[1].shape.with(-1, 2 * pixels * (inputs[0].shape.back() + 1)).elements()};
}

AxisRules GridSample::axis_rules(SpecSpan inputs) const {
  AxisRules rules = in_parts({apart_along(0, inputs.size())});
  if (result != Result::samples) return rules;
  const int last = inputs[1].rank() - 1;
  for (int axis = 1; axis < last; ++axis)
    rules.push_back({.input_axes = {AxisRule::none, axis}, .output_axes = {axis}});
  rules.push_back({.input_axes = {inputs[0].rank() - 1}, .output_axes = {last}});
  return rules;
}

Tensors GridSample::vjp(const Backward& backward) const {
  if (result != Result::samples) throw ValueError("grid_sample: its gradient cannot be differentiated again");
  const Tensors inputs{backward.input(0), backward.input(1), backward.gradient()};
  return {backward.needs(0) ? tinyml::apply(GridSample{options, Result::images_gradient}, inputs) : Tensor(),
          backward.needs(1) ? tinyml::apply(GridSample{options, Result::grid_gradient}, inputs) : Tensor()};
}

void GridSample::run(const KernelCall& call) const {
  call.input().dtype() == DType::float32 ? run_grid_sample<float>(*this, call) : run_grid_sample<double>(*this, call);
}

}  // namespace detail

Tensor grid_sample(const Tensor& images, const Tensor& grid, const GridSampleOptions& options, const CallSite& site) {
  using enum Interpolation;
  if (options.interpolation != nearest && options.interpolation != bilinear && options.interpolation != bicubic)
    throw ValueError("grid_sample: interpolation must be nearest, bilinear or bicubic, got {}", options.interpolation);
  if (options.fill_mode == FillMode::wrap)
    throw ValueError("grid_sample: fill_mode must be constant, nearest or reflect, got {}", options.fill_mode);
  if (!is_floating(images.dtype())) throw TypeError("grid_sample: expected floating images, got {}", images.dtype());
  return apply(detail::GridSample{options}, {images, cast(grid, images.dtype(), site.unnamed())}, site);
}

}  // namespace tinyml
