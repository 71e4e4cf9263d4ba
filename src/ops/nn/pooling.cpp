#include "tinyml/ops/pooling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "ops/nn/pooling_ops.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml {
namespace detail {
namespace {

TensorSpec pooled_spec(std::string_view who, const PoolWindow& window, const TensorSpec& input) {
  const PoolGeometry g = pool_geometry(who, window, input.shape);
  const Shape spatial = Shape{g.depth.output, g.height.output, g.width.output}.slice(-window.pool_size.rank());
  return {input.dtype, concatenate(concatenate(Shape{g.batch}, spatial), Shape{g.channels})};
}

/// The most elements of the input that one window holds.
std::int64_t pool_window_elements(const PoolWindow& window, const Shape& input) {
  std::int64_t elements = 1;
  for (int axis = 0; axis < window.pool_size.rank(); ++axis)
    elements *= std::min(window.pool_size[axis], input[axis + 1]);
  return elements;
}

using WindowElements = std::vector<std::size_t>;

/// Calls `visit` with the row-major position of each output element, and those of the input elements in its window.
void for_each_pool_window(const PoolWindow& window, const Shape& input,
                          FunctionRef<void(std::size_t, const WindowElements&)> visit) {
  const PoolGeometry g = pool_geometry("pool", window, input);
  const std::int64_t pixels = g.batch * g.depth.output * g.height.output * g.width.output;
  WindowElements elements;
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
    const std::int64_t plane = pixel / g.width.output / g.height.output;
    const IndexRange depth = g.depth.covered(plane % g.depth.output);
    const IndexRange height = g.height.covered(pixel / g.width.output % g.height.output);
    const IndexRange width = g.width.covered(pixel % g.width.output);
    elements.clear();
    for (std::int64_t d = depth.begin; d < depth.end; ++d) {
      for (std::int64_t h = height.begin; h < height.end; ++h) {
        for (std::int64_t w = width.begin; w < width.end; ++w) {
          const std::int64_t row = (plane / g.depth.output * g.depth.input + d) * g.height.input + h;
          elements.push_back(static_cast<std::size_t>((row * g.width.input + w) * g.channels));
        }
      }
    }
    for (std::int64_t channel = 0; channel < g.channels; ++channel) {
      visit(static_cast<std::size_t>(pixel * g.channels + channel), elements);
      for (std::size_t& element : elements) ++element;
    }
  }
}

/// The position of the first NaN, or else of the first maximum.
template <typename T>
std::size_t first_maximum(const xt::xarray<T>& x, const WindowElements& elements) {
  std::size_t best = elements.front();
  for (const std::size_t i : elements) {
    if (!std::isnan(x.flat(best)) && !(x.flat(i) <= x.flat(best))) best = i;
  }
  return best;
}

/// Calls `visit(output, input)` for each pair of positions that the gradient passes between.
void for_each_pool_route(const MaxPoolGrad& op, const TensorView& input,
                         FunctionRef<void(std::size_t, std::size_t)> visit) {
  const xt::xarray<double> x = load<double>(input);
  for_each_pool_window(op.window, input.shape(), [&](std::size_t output, const WindowElements& elements) {
    const std::size_t best = first_maximum(x, elements);
    if (op.relu_input ? x.flat(best) > 0 : !std::isnan(x.flat(best))) visit(output, best);
  });
}

template <typename T>
xt::xarray<T> pool_zeros(const OutputView& output) {
  return xt::xarray<T>(xtensor_shape(output.shape()), T{0});
}

}  // namespace

PoolGeometry pool_geometry(std::string_view who, const PoolWindow& window, const Shape& input) {
  const int spatial = window.pool_size.rank();
  std::array<PoolAxis, 3> axes{};
  for (int axis = 0; axis < spatial; ++axis) {
    const std::int64_t size = window.pool_size[axis];
    const WindowPlacement placed = place_window(who, input[axis + 1], size, window.strides[axis], 1, window.padding);
    const int slot = 3 - spatial + axis;
    axes.at(static_cast<std::size_t>(slot)) = {input[axis + 1], placed.outputs, size, window.strides[axis],
                                               placed.pad_before};
  }
  return {input.front(), axes[0], axes[1], axes[2], input.back()};
}

AxisRules PoolWindow::axis_rules(const Shape& input) const {
  AxisRules rules{apart_along(0), apart_along(input.rank() - 1)};
  for (int axis = 0; axis < pool_size.rank(); ++axis) {
    const WindowPlacement placed = place_window("pool", input[axis + 1], pool_size[axis], strides[axis], 1, padding);
    rules.push_back(window_along(axis + 1, {-placed.pad_before, pool_size[axis], strides[axis]}));
  }
  return in_parts(std::move(rules));
}

Config PoolWindow::attributes() const {
  return Config::object({{"pool_size", pool_size}, {"strides", strides}, {"padding", to_string(padding)}});
}

Cost Pooling::cost(SpecSpan inputs, SpecSpan outputs) const {
  return {pool_window_elements(window, inputs[0].shape) * outputs[0].size()};
}

TensorSpec MaxPool::infer(SpecSpan inputs) const { return pooled_spec("max_pool", window, inputs[0]); }

void MaxPool::reference(const KernelCall& call) const {
  visit_wide(call.input().dtype(), [&]<typename T>() {
    const xt::xarray<T> x = load<T>(call.input());
    xt::xarray<T> y = pool_zeros<T>(call.output());
    for_each_pool_window(window, call.input().shape(), [&](std::size_t output, const WindowElements& elements) {
      y.flat(output) = x.flat(first_maximum(x, elements));
    });
    store(call.output(), y);
  });
}

Tensors MaxPool::vjp(const Backward& backward) const {
  return {apply(MaxPoolGrad{window}, {backward.input(), backward.gradient()})};
}

Cost MaxPoolGrad::cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
  return {(pool_window_elements(window, inputs[0].shape) + 1) * inputs[1].size()};
}

void MaxPoolGrad::reference(const KernelCall& call) const {
  const xt::xarray<double> dy = load<double>(call.input(1));
  xt::xarray<double> dx = pool_zeros<double>(call.output());
  for_each_pool_route(*this, call.input(0),
                      [&](std::size_t output, std::size_t input) { dx.flat(input) += dy.flat(output); });
  store(call.output(), dx);
}

Tensors MaxPoolGrad::vjp(const Backward& backward) const {
  if (!backward.needs(1)) return {};
  return {Tensor(), apply(MaxPoolGradGrad{*this}, {backward.input(0), backward.gradient()})};
}

void MaxPoolGradGrad::reference(const KernelCall& call) const {
  const xt::xarray<double> values = load<double>(call.input(1));
  xt::xarray<double> picked = pool_zeros<double>(call.output());
  for_each_pool_route(transposed, call.input(0),
                      [&](std::size_t output, std::size_t input) { picked.flat(output) = values.flat(input); });
  store(call.output(), picked);
}

Tensors MaxPoolGradGrad::vjp(const Backward& backward) const {
  if (!backward.needs(1)) return {};
  return {Tensor(), apply(transposed, {backward.input(0), backward.gradient()})};
}

TensorSpec AvgPool::infer(SpecSpan inputs) const {
  if (!is_floating(inputs[0].dtype)) throw TypeError("average_pool: expected a floating dtype, got {}", inputs[0]);
  return pooled_spec("average_pool", window, inputs[0]);
}

void AvgPool::reference(const KernelCall& call) const {
  const xt::xarray<double> x = load<double>(call.input());
  xt::xarray<double> y = pool_zeros<double>(call.output());
  for_each_pool_window(window, call.input().shape(), [&](std::size_t output, const WindowElements& elements) {
    for (const std::size_t i : elements) y.flat(output) += x.flat(i);
    y.flat(output) /= static_cast<double>(elements.size());
  });
  store(call.output(), y);
}

Tensors AvgPool::vjp(const Backward& backward) const {
  return {tinyml::apply(AvgPoolGrad{window, backward.input().shape()}, backward.gradient())};
}

Cost AvgPoolGrad::cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
  return {2 * pool_window_elements(window, input_shape) * inputs[0].size()};
}

void AvgPoolGrad::reference(const KernelCall& call) const {
  const xt::xarray<double> dy = load<double>(call.input());
  xt::xarray<double> dx = pool_zeros<double>(call.output());
  for_each_pool_window(window, input_shape, [&](std::size_t output, const WindowElements& elements) {
    for (const std::size_t i : elements) dx.flat(i) += dy.flat(output) / static_cast<double>(elements.size());
  });
  store(call.output(), dx);
}

Tensors AvgPoolGrad::vjp(const Backward& backward) const {
  return {tinyml::apply(AvgPool{{window}}, backward.gradient())};
}

}  // namespace detail

namespace {

/// Pools `x`, which must have `spatial` spatial axes; 0 allows any number.
template <typename Op>
Tensor pooled(std::string_view who, const Tensor& x, const PoolOptions& options, int spatial, const CallSite& site) {
  const int axes = x.rank() - 2;
  if (spatial != 0 && axes != spatial) {
    throw ShapeError("{}: expected [batch, {} spatial axes, channels], got {}", who, spatial, x.shape());
  }
  if (axes < 1 || axes > 3) {
    throw ShapeError("{}: expected [batch, 1 to 3 spatial axes, channels], got {}", who, x.shape());
  }
  if (options.padding == Padding::causal) throw ValueError("{}: expected padding 'valid' or 'same', got 'causal'", who);
  const Shape size = options.pool_size.per_axis("pool_size", axes);
  const Shape strides = options.strides.empty() ? size : options.strides.per_axis("strides", axes);
  return apply(Op{{{size, strides, options.padding}}}, x, site);
}

}  // namespace

Tensor max_pool(const Tensor& x, const PoolOptions& options, const CallSite& site) {
  return pooled<detail::MaxPool>("max_pool", x, options, 0, site);
}

Tensor max_pool1d(const Tensor& x, const PoolOptions& options, const CallSite& site) {
  return pooled<detail::MaxPool>("max_pool1d", x, options, 1, site);
}

Tensor max_pool2d(const Tensor& x, const PoolOptions& options, const CallSite& site) {
  return pooled<detail::MaxPool>("max_pool2d", x, options, 2, site);
}

Tensor max_pool3d(const Tensor& x, const PoolOptions& options, const CallSite& site) {
  return pooled<detail::MaxPool>("max_pool3d", x, options, 3, site);
}

Tensor average_pool(const Tensor& x, const PoolOptions& options, const CallSite& site) {
  return pooled<detail::AvgPool>("average_pool", x, options, 0, site);
}

Tensor average_pool1d(const Tensor& x, const PoolOptions& options, const CallSite& site) {
  return pooled<detail::AvgPool>("average_pool1d", x, options, 1, site);
}

Tensor average_pool2d(const Tensor& x, const PoolOptions& options, const CallSite& site) {
  return pooled<detail::AvgPool>("average_pool2d", x, options, 2, site);
}

Tensor average_pool3d(const Tensor& x, const PoolOptions& options, const CallSite& site) {
  return pooled<detail::AvgPool>("average_pool3d", x, options, 3, site);
}

}  // namespace tinyml
