// Softmax, log-softmax and the cross-entropies on logits, with their gradients.
#include <algorithm>
#include <numeric>

#include "ops/elementwise/promotion.hpp"
#include "ops/nn/softmax_ops.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/losses.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace detail {
namespace {

using RowMatrix = xt::xtensor<double, 2>;

/// `input` as a matrix whose rows span its last `axes` axes.
RowMatrix load_rows(const TensorView& input, int axes) {
  const int leading = input.shape().rank() - axes;
  return detail::load<double>(input, input.shape().slice(0, leading).elements(),
                              input.shape().slice(leading).elements());
}

/// Each row's sum, in each of its columns.
RowMatrix row_sums(RowMatrix x) {
  for (double* row = x.data(); row != x.data() + x.size(); row += x.shape(1)) {
    std::fill_n(row, x.shape(1), std::accumulate(row, row + x.shape(1), 0.0));
  }
  return x;
}

RowMatrix exp_of(const RowMatrix& x) { return xt::exp(x); }
RowMatrix product_of(const RowMatrix& a, const RowMatrix& b) { return a * b; }
RowMatrix difference_of(const RowMatrix& a, const RowMatrix& b) { return a - b; }

RowMatrix log_softmax_of(const RowMatrix& x) {
  RowMatrix peaks = x;
  for (double* row = peaks.data(); row != peaks.data() + peaks.size(); row += x.shape(1)) {
    std::fill_n(row, x.shape(1), double{*std::max_element(row, row + x.shape(1))});
  }
  const RowMatrix shifted = difference_of(x, peaks);
  return difference_of(shifted, xt::log(row_sums(exp_of(shifted))));
}

Tensor sum_last_axes(const Tensor& x, int count) { return sum(x, detail::axis_range(-count, 0), {.keepdims = true}); }

/// The labels of a cross-entropy's call as rows of probabilities.
RowMatrix dense_labels(const KernelCall& call, bool sparse) {
  if (!sparse) return load_rows(call.input(1), 1);
  RowMatrix labels = load_rows(call.input(0), 1);
  labels.fill(0);
  const std::int64_t classes = call.input(0).shape().back();
  for (std::int64_t row = 0; row < call.input(1).size(); ++row) {
    labels.data()[row * classes + class_of(call.input(1), row, classes)] = 1;
  }
  return labels;
}

/// Class numbers as bool rows like `logits`. That of a label out of range is all false.
Tensor labelled_classes(const Tensor& labels, const Tensor& logits) {
  return expand_dims(floor(cast(labels, logits.dtype())), -1) == arange(logits.dim(-1), logits.dtype());
}

}  // namespace

std::int64_t class_of(const TensorView& labels, std::int64_t row, std::int64_t classes) {
  const double label =
      visit_dtype(labels.dtype(), [&]<typename T>() { return static_cast<double>(labels.data<T>()[row]); });
  if (!(label >= 0 && label < static_cast<double>(classes))) {
    throw IndexError("sparse_softmax_cross_entropy: label {} at position {} is outside [0, {}), the logits' classes",
                     label, row, classes);
  }
  return static_cast<std::int64_t>(label);
}

void SoftmaxGrad::reference(const KernelCall& call) const {
  const RowMatrix y = load_rows(call.input(0), axes);
  const RowMatrix dy = load_rows(call.input(1), axes);
  detail::store(call.output(), logarithm ? difference_of(dy, product_of(exp_of(y), row_sums(dy)))
                                         : product_of(y, difference_of(dy, row_sums(product_of(y, dy)))));
}

Tensors SoftmaxGrad::vjp(const Backward& backward) const {
  const Tensor& y = backward.input(0);
  const Tensor& dy = backward.input(1);
  const Tensor& g = backward.gradient();
  if (logarithm) {
    const Tensor weighted = g * exp(y);
    return {-weighted * sum_last_axes(dy, axes), g - sum_last_axes(weighted, axes)};
  }
  return {g * (dy - sum_last_axes(y * dy, axes)) - dy * sum_last_axes(g * y, axes), apply(*this, {y, g})};
}

Tensors SoftmaxGrad::decompose(TensorSpan inputs) const {
  const Tensor& y = inputs[0];
  const Tensor& dy = inputs[1];
  return {logarithm ? dy - exp(y) * sum_last_axes(dy, axes) : y * (dy - sum_last_axes(y * dy, axes))};
}

void Softmax::reference(const KernelCall& call) const {
  const RowMatrix logs = log_softmax_of(load_rows(call.input(), axes));
  detail::store(call.output(), logarithm ? logs : exp_of(logs));
}

Tensors Softmax::decompose(TensorSpan inputs) const {
  if (inputs[0].size() == 0) return {inputs[0]};
  const Tensor shifted = inputs[0] - max(inputs[0], axis_range(-axes, 0), {.keepdims = true});
  const Tensor powers = exp(shifted);
  const Tensor total = sum_last_axes(powers, axes);
  return {logarithm ? shifted - log(total) : powers / total};
}

Tensors Softmax::vjp(const Backward& backward) const {
  return {apply(SoftmaxGrad{*this}, {backward.output(), backward.gradient()})};
}

void CrossEntropyGrad::reference(const KernelCall& call) const {
  const RowMatrix labels = dense_labels(call, sparse);
  const RowMatrix probabilities = exp_of(log_softmax_of(load_rows(call.input(0), 1)));
  const RowMatrix slopes = difference_of(product_of(probabilities, row_sums(labels)), labels);
  detail::store(call.output(), product_of(slopes, load_rows(call.input(2), 0)));
}

Tensors CrossEntropyGrad::vjp(const Backward& backward) const {
  const Tensor& logits = backward.input(0);
  const Tensor& labels = backward.input(1);
  const Tensor& g = backward.gradient();
  const Tensor scale = expand_dims(backward.input(2), -1);
  const Tensor probabilities = apply(Softmax{}, logits);
  const Tensor centered = g - sum_last_axes(g * probabilities, 1);
  const Tensor slopes = apply(*this, {logits, labels, ones_like(backward.input(2))});
  const Tensor weight = sparse ? scale : scale * sum_last_axes(labels, 1);
  return {probabilities * centered * weight, sparse ? Tensor() : -centered * scale, sum(g * slopes, -1)};
}

Tensors CrossEntropyGrad::decompose(TensorSpan inputs) const {
  const Tensor labels = sparse ? cast(labelled_classes(inputs[1], inputs[0]), inputs[0].dtype()) : inputs[1];
  return {(apply(Softmax{}, inputs[0]) * sum_last_axes(labels, 1) - labels) * expand_dims(inputs[2], -1)};
}

TensorSpec CrossEntropy::infer(SpecSpan inputs) const {
  const std::string_view who = sparse ? "sparse_softmax_cross_entropy" : "softmax_cross_entropy";
  const Shape& logits = inputs[0].shape;
  if (logits.empty() || logits.back() == 0) {
    throw ShapeError("{}: the last axis of the logits must have at least one class, got shape {}", who, logits);
  }
  const Shape expected = sparse ? logits.slice(0, -1) : logits;
  if (inputs[1].shape != expected) {
    throw ShapeError("{}: logits of shape {} need labels of shape {}, got {}", who, logits, expected, inputs[1].shape);
  }
  return {inputs[0].dtype, logits.slice(0, -1)};
}

void CrossEntropy::reference(const KernelCall& call) const {
  const RowMatrix labels = dense_labels(call, sparse);
  const RowMatrix logs = log_softmax_of(load_rows(call.input(0), 1));
  const RowMatrix losses = row_sums(xt::where(xt::equal(labels, 0.0), 0.0, -labels * logs));
  const TensorView first_column{
      {DType::float64, {call.output().size()}}, {call.input(0).shape().back()}, losses.data()};
  detail::copy_elements(first_column, call.output().dtype(), call.output().pointer);
}

Tensors CrossEntropy::vjp(const Backward& backward) const {
  const Tensor& logits = backward.input(0);
  const Tensor& g = backward.gradient();
  Tensors gradients(2);
  if (backward.needs(0)) gradients[0] = apply(CrossEntropyGrad{sparse}, {logits, backward.input(1), g});
  if (backward.needs(1) && !sparse) gradients[1] = -expand_dims(g, -1) * log_softmax(logits);
  return gradients;
}

Tensors CrossEntropy::decompose(TensorSpan inputs) const {
  const Tensor logs = log_softmax(inputs[0]);
  // A logit of minus infinity adds nothing where its label is 0.
  if (!sparse) return {-sum(inputs[1] * where(inputs[1] == 0, 0, logs), -1)};
  // A file cannot throw, so the second term makes the loss of a label out of range infinite.
  const Tensor labelled = labelled_classes(inputs[1], inputs[0]);
  return {-sum(where(labelled, logs, 0), -1) - log(sum(cast(labelled, logs.dtype()), -1))};
}

}  // namespace detail

namespace {

/// Moves `axes` to the end if they are not there, and back afterwards.
Tensor softmax_over(const Tensor& x, const Axes& axes, bool logarithm, const CallSite& site) {
  const std::string_view who = logarithm ? "log_softmax" : "softmax";
  if (x.rank() == 0) throw ShapeError("{}: expected at least one axis, got a scalar", who);
  const Axes chosen = detail::normalize_axes(who, axes, x.rank());
  const detail::Softmax op{{chosen.empty() ? x.rank() : chosen.rank(), logarithm}};
  if (std::ranges::all_of(chosen, [&](std::int64_t axis) { return axis >= x.rank() - op.axes; })) {
    return apply(op, x, site);
  }
  const Axes last = detail::axis_range(-op.axes, 0);
  return moveaxis(apply(op, moveaxis(x, chosen, last, site.unnamed()), site), last, chosen, site.unnamed());
}

}  // namespace

Tensor softmax(const Tensor& x, const Axes& axes, const CallSite& site) {
  const Tensor logits = detail::as_real(x, site);
  Tensor y = softmax_over(logits, axes, false, site);
  if (axes.rank() != 1 || (axes[0] != -1 && axes[0] != x.rank() - 1)) return y;
  return detail::annotate(y, {.logits = logits, .squashing = detail::Squashing::softmax});
}

Tensor log_softmax(const Tensor& x, const Axes& axes, const CallSite& site) {
  return softmax_over(detail::as_real(x, site), axes, true, site);
}

Tensor softmax_cross_entropy(const Tensor& labels, const Tensor& logits, const CallSite& site) {
  const DType dtype = detail::real_dtype(promote(labels.dtype(), logits.dtype()));
  return apply(detail::CrossEntropy{}, {cast(logits, dtype, site.unnamed()), cast(labels, dtype, site.unnamed())},
               site);
}

Tensor sparse_softmax_cross_entropy(const Tensor& labels, const Tensor& logits, const CallSite& site) {
  return apply(detail::CrossEntropy{.sparse = true}, {detail::as_real(logits, site), labels}, site);
}

Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits, const CallSite& site) {
  return detail::elementwise_as(detail::real_dtype(promote(labels.dtype(), logits.dtype())),
                                detail::ElementFunction::sigmoid_cross_entropy, labels, logits, site);
}

}  // namespace tinyml
