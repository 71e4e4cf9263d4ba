// Resizing, one axis at a time. Along an axis it is a sparse matrix, and its gradient is the transposed one.
#include <memory>

#include "ops/axis_rules.hpp"
#include "ops/image/resize_op.hpp"
#include "ops/shape/rearrange.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/image.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace detail {

AxisRules ResizeAxis::axis_rules(SpecSpan inputs) const {
  AxisRules rules = detail::apart_axes(inputs[0].rank(), {axis});
  const std::int64_t size = inputs[0].shape[axis];
  if (options.interpolation == Interpolation::nearest && !transposed && filter->outputs() % size == 0) {
    rules.push_back(detail::window_along(axis, {.spread = filter->outputs() / size}));
    rules.back().holds_size = true;
  }
  return rules;
}

Tensors ResizeAxis::vjp(const Backward& backward) const {
  const ResizeAxis adjoint{axis, options, !transposed, std::make_shared<detail::ResizeFilter>(filter->transposed())};
  return {apply(adjoint, backward.gradient())};
}

Tensors ResizeAxis::decompose(TensorSpan inputs) const {
  // The matrix is what the op makes of the identity.
  const Tensor matrix = [&] {
    const EagerScope eager;
    return apply(ResizeAxis{1, options, transposed, filter}, eye(filter->inputs, filter->inputs, inputs[0].dtype()));
  }();
  return {swapaxes(matmul(swapaxes(inputs[0], axis, -1), matrix), axis, -1)};
}

void ResizeAxis::reference(const KernelCall& call) const {
  const AxisSplit split(call.input().shape(), axis);
  const xt::xtensor<double, 3> x = load<double>(call.input(), split.outer, split.size, split.inner);
  xt::xtensor<double, 3> y({x.shape(0), static_cast<std::size_t>(filter->outputs()), x.shape(2)}, 0.0);
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (std::size_t output = 0; output < y.shape(1); ++output) {
      const auto taps = filter->taps.begin();
      for (const ResampleTap& tap : std::span(taps + filter->starts[output], taps + filter->starts[output + 1])) {
        for (std::int64_t i = 0; i < split.inner; ++i) y(outer, output, i) += tap.weight * x(outer, tap.index, i);
      }
    }
  }
  detail::store(call.output(), y);
}

}  // namespace detail

std::string_view to_string(Interpolation interpolation) {
  constexpr std::array<std::string_view, 8> names = {"nearest",  "bilinear", "bicubic",  "area",
                                                     "lanczos3", "lanczos5", "gaussian", "mitchellcubic"};
  return names.at(static_cast<std::size_t>(interpolation));
}

Tensor resize(const Tensor& images, const Shape& size, const ResizeOptions& options, const CallSite& site) {
  if ((images.rank() != 3 && images.rank() != 4) || images.dim(-3) == 0 || images.dim(-2) == 0) {
    throw ShapeError("resize: expected images [batch, height, width, channels] or one image, with pixels, got {}",
                     images.shape());
  }
  // Positions are floats, which above this cannot tell neighbouring pixels apart.
  constexpr std::int64_t largest = std::int64_t{1} << 23;
  if (size.rank() != 2 || std::min(size[0], size[1]) < 1 || std::max(size[0], size[1]) > largest) {
    throw ValueError("resize: size must be a height and a width in [1, {}], got {}", largest, to_string(Axes(size)));
  }

  // These two filters blur even at the same size.
  const bool blurs =
      options.interpolation == Interpolation::gaussian || options.interpolation == Interpolation::mitchellcubic;
  Tensor y = is_floating(images.dtype()) ? images : cast(images, DType::float32, site.unnamed());
  // The pass along the width has the shorter vectors, so it goes where there are fewer rows.
  const int first = size[0] < images.dim(-3) ? 0 : 1;
  for (const int which : {first, 1 - first}) {
    const int axis = images.rank() - 3 + which;
    if (y.dim(axis) == size[which] && !blurs) continue;
    const auto filter =
        std::make_shared<detail::ResizeFilter>(detail::resize_filter(y.dim(axis), size[which], options));
    y = apply(detail::ResizeAxis{axis, options, false, filter}, y, site);
  }
  return y;
}

}  // namespace tinyml
