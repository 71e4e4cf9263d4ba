// Projective warps of images. A warp is linear in the image, so its gradient is its transpose.
#include <algorithm>
#include <cmath>

#include "ops/axis_rules.hpp"
#include "ops/image/warp_op.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/image.hpp"

namespace tinyml {
namespace detail {
namespace {

// Brings a position into [0, size - 1], unless the edge is constant. The periods are TensorFlow's.
float fold_position(float position, float size, FillMode edge) {
  if (edge == FillMode::constant || (position >= 0 && position <= size - 1)) return position;
  if (size <= 1) return std::isnan(position) ? position : 0;
  if (edge == FillMode::reflect) {
    const float period = 2 * size;
    position -= period * std::trunc(position / period);
    if (position < 0) {
      position = position < -size ? position + period : -position - 1;
    } else if (position >= size) {
      position = period - position - 1;
    }
  } else if (edge == FillMode::wrap) {
    position -= size * (std::trunc(position / (size - 1)) - (position < 0 ? 1.0F : 0.0F));
  }
  return std::clamp(position, 0.0F, size - 1);
}

}  // namespace

WarpSample warp_sample(const WarpProblem& problem, std::int64_t image, std::int64_t row, std::int64_t column) {
  const float height = static_cast<float>(problem.height);
  const float width = static_cast<float>(problem.width);
  const auto [across, along] = warp_position(problem, image, row, column);
  const float x = fold_position(across, width, problem.edge);
  const float y = fold_position(along, height, problem.edge);
  const bool near_image = x > -1 && x < width && y > -1 && y < height;  // False for NaN.
  if (!near_image) return {.fill_weight = 1};

  WarpSample sample;
  const auto add = [&](std::int64_t from_row, std::int64_t from_column, float weight) {
    if (weight == 0) return;  // The pixel may be NaN.
    if (from_row < 0 || from_row >= problem.height || from_column < 0 || from_column >= problem.width) {
      sample.fill_weight += weight;
    } else {
      const std::size_t next = static_cast<std::size_t>(sample.count++);
      sample.pixels[next] = from_row * problem.width + from_column;
      sample.weights[next] = weight;
    }
  };
  if (!problem.bilinear) {
    add(std::llround(y), std::llround(x), 1);
    return sample;
  }
  const std::int64_t top = y < 0 ? -1 : static_cast<std::int64_t>(y);
  const std::int64_t left = x < 0 ? -1 : static_cast<std::int64_t>(x);
  const float down = y - static_cast<float>(top);
  const float right = x - static_cast<float>(left);
  add(top, left, (1 - down) * (1 - right));
  add(top, left + 1, (1 - down) * right);
  add(top + 1, left, down * (1 - right));
  add(top + 1, left + 1, down * right);
  return sample;
}

TensorSpec ProjectiveTransform::infer(SpecSpan inputs) const {
  const Shape& images = inputs[0].shape;
  const Shape& transforms = inputs[1].shape;
  if (images.rank() != 3 && images.rank() != 4) {
    throw ShapeError("affine_transform: expected images [batch, height, width, channels] or one image, got {}", images);
  }
  const Shape each{images.slice(0, -3).elements(), 8};
  if (transforms != Shape{8} && transforms != Shape{1, 8} && transforms != each) {
    throw ShapeError("affine_transform: transforms must have shape [8] or {} for images of shape {}, got {}", each,
                     images, transforms);
  }
  return inputs[0];
}

AxisRules ProjectiveTransform::axis_rules(SpecSpan inputs) {
  AxisRules rules{detail::apart_along(inputs[0].rank() - 1)};
  if (inputs[0].rank() == 4) rules.push_back(detail::apart_along(0, inputs[1].size() == 8 ? 1 : 2));
  return rules;
}

Tensors ProjectiveTransform::vjp(const Backward& backward) const {
  const ProjectiveTransform adjoint{{options.interpolation, options.fill_mode, 0}, !transposed};
  return {apply(adjoint, {backward.gradient(), backward.input(1)})};
}

WarpProblem ProjectiveTransform::problem(const KernelCall& call) const {
  const Shape& shape = call.input().shape();
  return {.batch = shape.slice(0, -3).elements(),
          .height = shape.at(-3),
          .width = shape.at(-2),
          .channels = shape.at(-1),
          .bilinear = options.interpolation == Interpolation::bilinear,
          .edge = options.fill_mode,
          .fill_value = options.fill_value,
          .transforms = call.input(1).data<float>(),
          .transform_stride = call.input(1).size() == 8 ? 0 : 8};
}

void ProjectiveTransform::reference(const KernelCall& call) const {
  const WarpProblem p = problem(call);
  const xt::xtensor<double, 3> x = detail::load<double>(call.input(), p.batch, p.height * p.width, p.channels);
  xt::xtensor<double, 3> y(x.shape(), 0.0);
  for (std::int64_t image = 0; image < p.batch; ++image) {
    for (std::int64_t pixel = 0; pixel < p.height * p.width; ++pixel) {
      const WarpSample sample = warp_sample(p, image, pixel / p.width, pixel % p.width);
      for (std::int64_t c = 0; c < p.channels; ++c) {
        if (sample.fill_weight != 0) y(image, pixel, c) += sample.fill_weight * options.fill_value;
        for (std::size_t i = 0; i < static_cast<std::size_t>(sample.count); ++i) {
          const std::int64_t from = transposed ? pixel : sample.pixels.at(i);
          const std::int64_t to = transposed ? sample.pixels.at(i) : pixel;
          y(image, to, c) += sample.weights.at(i) * x(image, from, c);
        }
      }
    }
  }
  detail::store(call.output(), y);
}

}  // namespace detail

std::string_view to_string(FillMode mode) {
  constexpr std::array<std::string_view, 4> names = {"constant", "reflect", "wrap", "nearest"};
  return names.at(static_cast<std::size_t>(mode));
}

Tensor affine_transform(const Tensor& images, const Tensor& transforms, const AffineTransformOptions& options,
                        const CallSite& site) {
  if (options.interpolation != Interpolation::nearest && options.interpolation != Interpolation::bilinear) {
    throw ValueError("affine_transform: interpolation must be nearest or bilinear, got {}", options.interpolation);
  }
  const CallSite inner = site.unnamed();
  return apply(detail::ProjectiveTransform{options},
               {is_floating(images.dtype()) ? images : cast(images, DType::float32, inner),
                transforms.dtype() == DType::float32 ? transforms : cast(transforms, DType::float32, inner)},
               site);
}

}  // namespace tinyml
