// Softmax, log-softmax and the cross-entropies on logits, with their gradients.
#include "backends/cpu/kernels/norm/softmax.hpp"

#include <algorithm>
#include <numeric>

#include "ops/axis_rules.hpp"
#include "ops/elementwise/promotion.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/losses.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

using RowMatrix = xt::xtensor<double, 2>;

/// `input` as a matrix whose rows span its last `axes` axes.
RowMatrix load_rows(const TensorView& input, int axes) {
  const int leading = input.shape().rank() - axes;
  return detail::load<double>(input, input.shape().slice(0, leading).elements(),
                              input.shape().slice(leading).elements());
}

/// The same for a kernel, with `input` as its array `a`.
kernels::RowArrays row_arrays(const TensorView& input, int axes) {
  std::int64_t columns = 1;
  for (int axis = input.shape().rank() - axes; axis < input.shape().rank(); ++axis) columns *= input.shape()[axis];
  return {.rows = input.size() / columns, .columns = columns, .a = input.data<float>()};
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

Tensor sum_last_axes(const Tensor& x, int count) {
  Axes axes;
  for (int axis = -count; axis < 0; ++axis) axes.push_back(axis);
  return sum(x, axes, {.keepdims = true});
}

/// All inputs have the axes before the `spanned` last ones of the first.
AxisRules rules_of_rows(SpecSpan inputs, int spanned) {
  return detail::in_parts(detail::apart_axes(inputs[0].rank() - spanned, {}, inputs.size()));
}

/// (y, dy) -> dx, where y is the output of a Softmax with the same attributes.
struct SoftmaxGrad {
  int axes = 1;
  bool logarithm = false;

  [[nodiscard]] std::string_view name() const { return logarithm ? "LogSoftmaxGrad" : "SoftmaxGrad"; }
  [[nodiscard]] Config attributes() const { return Config::object({{"axes", axes}}); }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {4 * inputs[0].size()}; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const { return rules_of_rows(inputs, axes); }
  static bool can_overwrite(std::size_t /*input*/) { return true; }

  void reference(const KernelCall& call) const {
    const RowMatrix y = load_rows(call.input(0), axes);
    const RowMatrix dy = load_rows(call.input(1), axes);
    detail::store(call.output(), logarithm ? difference_of(dy, product_of(exp_of(y), row_sums(dy)))
                                           : product_of(y, difference_of(dy, row_sums(product_of(y, dy)))));
  }
  void run(const KernelCall& call) const {
    kernels::RowArrays arrays = row_arrays(call.input(0), axes);
    arrays.b = call.input(1).data<float>();
    arrays.result = call.output().data<float>();
    kernels::softmax_rows(logarithm ? kernels::RowFunction::log_softmax_grad : kernels::RowFunction::softmax_grad,
                          arrays, call.workers);
  }
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    const Tensor& y = backward.input(0);
    const Tensor& dy = backward.input(1);
    const Tensor& g = backward.gradient();
    if (logarithm) {
      const Tensor weighted = g * exp(y);
      return {-weighted * sum_last_axes(dy, axes), g - sum_last_axes(weighted, axes)};
    }
    return {g * (dy - sum_last_axes(y * dy, axes)) - dy * sum_last_axes(g * y, axes), apply(*this, {y, g})};
  }
};

struct Softmax {
  int axes = 1;  ///< How many of the last axes it spans.
  bool logarithm = false;

  [[nodiscard]] std::string_view name() const { return logarithm ? "LogSoftmax" : "Softmax"; }
  [[nodiscard]] Config attributes() const { return Config::object({{"axes", axes}}); }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {5 * inputs[0].size()}; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const { return rules_of_rows(inputs, axes); }
  static bool can_overwrite(std::size_t /*input*/) { return true; }

  void reference(const KernelCall& call) const {
    const RowMatrix logs = log_softmax_of(load_rows(call.input(), axes));
    detail::store(call.output(), logarithm ? logs : exp_of(logs));
  }
  void run(const KernelCall& call) const {
    kernels::RowArrays arrays = row_arrays(call.input(), axes);
    arrays.result = call.output().data<float>();
    kernels::softmax_rows(logarithm ? kernels::RowFunction::log_softmax : kernels::RowFunction::softmax, arrays,
                          call.workers);
  }
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    return {apply(SoftmaxGrad{axes, logarithm}, {backward.output(), backward.gradient()})};
  }
};

/// Moves `axes` to the end if they are not there, and back afterwards.
Tensor softmax_over(const Tensor& x, const Axes& axes, bool logarithm, const CallSite& site) {
  const std::string_view who = logarithm ? "log_softmax" : "softmax";
  if (x.rank() == 0) throw ShapeError("{}: expected at least one axis, got a scalar", who);
  const Axes chosen = normalize_axes(who, axes, x.rank());
  const Softmax op{chosen.empty() ? x.rank() : chosen.rank(), logarithm};
  if (std::ranges::all_of(chosen, [&](std::int64_t axis) { return axis >= x.rank() - op.axes; })) {
    return apply(op, x, site);
  }
  Axes last;
  for (int axis = -op.axes; axis < 0; ++axis) last.push_back(axis);
  return moveaxis(apply(op, moveaxis(x, chosen, last, site.unnamed()), site), last, chosen, site.unnamed());
}

/// The class in `row`. Throws IndexError unless it is one of `classes`.
std::int64_t class_of(const TensorView& labels, std::int64_t row, std::int64_t classes) {
  const double label =
      visit_dtype(labels.dtype(), [&]<typename T>() { return static_cast<double>(labels.data<T>()[row]); });
  if (!(label >= 0 && label < static_cast<double>(classes))) {
    throw IndexError("sparse_softmax_cross_entropy: label {} at position {} is outside [0, {}), the logits' classes",
                     label, row, classes);
  }
  return static_cast<std::int64_t>(label);
}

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

/// (logits, labels, the gradient of the losses) -> the gradient of the logits.
struct CrossEntropyGrad {
  bool sparse = false;

  [[nodiscard]] std::string_view name() const {
    return sparse ? "SparseSoftmaxCrossEntropyWithLogitsGrad" : "SoftmaxCrossEntropyWithLogitsGrad";
  }
  [[nodiscard]] OpTraits traits() const { return {.checks_values = sparse}; }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return rules_of_rows(inputs, 1); }
  // A softmax and the scaling; dense labels add their sum, a product and a difference.
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    return {sparse ? 6 * inputs[0].size() + inputs[1].size() : 9 * inputs[0].size()};
  }

  void reference(const KernelCall& call) const {
    const RowMatrix labels = dense_labels(call, sparse);
    const RowMatrix probabilities = exp_of(log_softmax_of(load_rows(call.input(0), 1)));
    const RowMatrix slopes = difference_of(product_of(probabilities, row_sums(labels)), labels);
    detail::store(call.output(), product_of(slopes, load_rows(call.input(2), 0)));
  }
  void run(const KernelCall& call) const {
    kernels::RowArrays arrays = row_arrays(call.input(0), 1);
    arrays.scale = call.input(2).data<float>();
    arrays.result = call.output().data<float>();
    if (!sparse) {
      arrays.b = call.input(1).data<float>();
      return kernels::softmax_rows(kernels::RowFunction::cross_entropy_grad, arrays, call.workers);
    }
    kernels::softmax_rows(kernels::RowFunction::softmax, arrays, call.workers);
    for (std::int64_t row = 0; row < arrays.rows; ++row) {
      arrays.result[row * arrays.columns + class_of(call.input(1), row, arrays.columns)] -= arrays.scale[row];
    }
  }
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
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
};

/// (logits, labels) -> losses.
struct CrossEntropy {
  bool sparse = false;

  [[nodiscard]] std::string_view name() const {
    return sparse ? "SparseSoftmaxCrossEntropyWithLogits" : "SoftmaxCrossEntropyWithLogits";
  }
  [[nodiscard]] OpTraits traits() const { return {.checks_values = sparse}; }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    const std::string_view who = sparse ? "sparse_softmax_cross_entropy" : "softmax_cross_entropy";
    const Shape& logits = inputs[0].shape;
    if (logits.empty() || logits.back() == 0) {
      throw ShapeError("{}: the last axis of the logits must have at least one class, got shape {}", who, logits);
    }
    const Shape expected = sparse ? logits.slice(0, -1) : logits;
    if (inputs[1].shape != expected) {
      throw ShapeError("{}: logits of shape {} need labels of shape {}, got {}", who, logits, expected,
                       inputs[1].shape);
    }
    return {inputs[0].dtype, logits.slice(0, -1)};
  }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return rules_of_rows(inputs, 1); }
  // A log-softmax and a negation; dense labels add a product and a sum.
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const {
    return {sparse ? 5 * inputs[0].size() + outputs[0].size() : 7 * inputs[0].size()};
  }

  void reference(const KernelCall& call) const {
    const RowMatrix labels = dense_labels(call, sparse);
    const RowMatrix logs = log_softmax_of(load_rows(call.input(0), 1));
    const RowMatrix losses = row_sums(xt::where(xt::equal(labels, 0.0), 0.0, -labels * logs));
    const TensorView first_column{
        {DType::float64, {call.output().size()}}, {call.input(0).shape().back()}, losses.data()};
    detail::copy_elements(first_column, call.output().dtype(), call.output().pointer);
  }
  void run(const KernelCall& call) const {
    kernels::RowArrays arrays = row_arrays(call.input(0), 1);
    arrays.row_result = call.output().data<float>();
    if (!sparse) {
      arrays.b = call.input(1).data<float>();
      return kernels::softmax_rows(kernels::RowFunction::cross_entropy, arrays, call.workers);
    }
    for (std::int64_t row = 0; row < arrays.rows; ++row) {
      arrays.row_result[row] = arrays.a[row * arrays.columns + class_of(call.input(1), row, arrays.columns)];
    }
    arrays.scale = arrays.row_result;
    kernels::softmax_rows(kernels::RowFunction::log_sum_exp_minus, arrays, call.workers);
  }
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    const Tensor& logits = backward.input(0);
    const Tensor& g = backward.gradient();
    Tensors gradients(2);
    if (backward.needs(0)) gradients[0] = apply(CrossEntropyGrad{sparse}, {logits, backward.input(1), g});
    if (backward.needs(1) && !sparse) gradients[1] = -expand_dims(g, -1) * log_softmax(logits);
    return gradients;
  }
};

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
  return apply(CrossEntropy{}, {cast(logits, dtype, site.unnamed()), cast(labels, dtype, site.unnamed())}, site);
}

Tensor sparse_softmax_cross_entropy(const Tensor& labels, const Tensor& logits, const CallSite& site) {
  return apply(CrossEntropy{.sparse = true}, {detail::as_real(logits, site), labels}, site);
}

Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits, const CallSite& site) {
  return detail::elementwise_as(detail::real_dtype(promote(labels.dtype(), logits.dtype())),
                                kernels::ElementFunction::sigmoid_cross_entropy, labels, logits, site);
}

}  // namespace tinyml
