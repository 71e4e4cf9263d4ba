// Projective warps of images. A warp is linear in the image, so its gradient is its transpose.
#include "backends/cpu/kernels/image/warp.hpp"
#include "ops/axis_rules.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/image.hpp"

namespace tinyml {
namespace {

kernels::WarpProblem::Edge warp_edge(FillMode mode) {
  using Edge = kernels::WarpProblem::Edge;
  switch (mode) {
    case FillMode::reflect: return Edge::reflect;
    case FillMode::wrap: return Edge::wrap;
    case FillMode::nearest: return Edge::nearest;
    case FillMode::constant: break;
  }
  return Edge::constant;
}

// The inputs are floating images and float32 transforms.
struct ProjectiveTransform {
  AffineTransformOptions options{};
  bool transposed = false;

  [[nodiscard]] std::string_view name() const {
    return transposed ? "ImageProjectiveTransformGrad" : "ImageProjectiveTransform";
  }
  [[nodiscard]] Config attributes() const {
    return Config::object({{"interpolation", to_string(options.interpolation)},
                           {"fill_mode", to_string(options.fill_mode)},
                           {"fill_value", options.fill_value}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    const Shape& images = inputs[0].shape;
    const Shape& transforms = inputs[1].shape;
    if (images.rank() != 3 && images.rank() != 4) {
      throw ShapeError("affine_transform: expected images [batch, height, width, channels] or one image, got {}",
                       images);
    }
    const Shape each{images.slice(0, -3).elements(), 8};
    if (transforms != Shape{8} && transforms != Shape{1, 8} && transforms != each) {
      throw ShapeError("affine_transform: transforms must have shape [8] or {} for images of shape {}, got {}", each,
                       images, transforms);
    }
    return inputs[0];
  }
  // For each pixel, the projection; for each element, a multiply-add with each of four pixels.
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan) const {
    const std::int64_t blend = options.interpolation == Interpolation::bilinear ? 8 : 0;
    return {14 * inputs[0].shape.slice(0, -1).elements() + blend * inputs[0].size()};
  }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) {
    AxisRules rules{detail::apart_along(inputs[0].rank() - 1)};
    if (inputs[0].rank() == 4) rules.push_back(detail::apart_along(0, inputs[1].size() == 8 ? 1 : 2));
    return rules;
  }
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    const ProjectiveTransform adjoint{{options.interpolation, options.fill_mode, 0}, !transposed};
    return {apply(adjoint, {backward.gradient(), backward.input(1)})};
  }

  [[nodiscard]] kernels::WarpProblem problem(const KernelCall& call) const {
    const Shape& shape = call.input().shape();
    return {.batch = shape.slice(0, -3).elements(),
            .height = shape.at(-3),
            .width = shape.at(-2),
            .channels = shape.at(-1),
            .bilinear = options.interpolation == Interpolation::bilinear,
            .edge = warp_edge(options.fill_mode),
            .fill_value = static_cast<float>(options.fill_value),
            .transforms = call.input(1).data<float>(),
            .transform_stride = call.input(1).size() == 8 ? 0 : 8};
  }
  void reference(const KernelCall& call) const {
    const kernels::WarpProblem p = problem(call);
    const xt::xtensor<double, 3> x = detail::load<double>(call.input(), p.batch, p.height * p.width, p.channels);
    xt::xtensor<double, 3> y(x.shape(), 0.0);
    for (std::int64_t image = 0; image < p.batch; ++image) {
      for (std::int64_t pixel = 0; pixel < p.height * p.width; ++pixel) {
        const kernels::WarpSample sample = kernels::warp_sample(p, image, pixel / p.width, pixel % p.width);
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
  void run(const KernelCall& call) const {
    const auto kernel = transposed ? kernels::warp_gradient : kernels::warp;
    kernel(problem(call), call.input().data<float>(), call.output().data<float>(), call.workers);
  }
};

}  // namespace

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
  return apply(ProjectiveTransform{options},
               {is_floating(images.dtype()) ? images : cast(images, DType::float32, inner),
                transforms.dtype() == DType::float32 ? transforms : cast(transforms, DType::float32, inner)},
               site);
}

}  // namespace tinyml
