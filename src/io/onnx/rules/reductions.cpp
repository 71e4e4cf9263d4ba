// Reductions, and the other ops that work along axes.
#include <cmath>

#include "io/onnx/rules/rules.hpp"
#include "io/op_graph/empty_tensors.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

using op_graph::or_infinity;
using op_graph::Reduction;

Value reduced(const Value& x, const Axes& axes, bool keepdims, Reduction reduction) {
  const Tensor y = reduction(x.stored(), x.stored_axes(axes), {keepdims}, {});
  return keepdims ? x.like(y) : x.like_without(y, axes);
}

Tensor sum_of_magnitudes(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return sum(abs(x), axes, options, site);
}
Tensor sum_of_squares(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return sum(square(x), axes, options, site);
}
Tensor euclidean_norm(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return sqrt(sum(square(x), axes, options, site));
}
Tensor log_of_sum(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return log(sum(x, axes, options, site));
}

template <Reduction Function>
Values lower_reduction(const NodeCall& call) {
  const Value& x = call.value();
  const Axes axes = to_axes(listed(call, "axes", 1));
  const Value y = axes.empty() && call.flag("noop_with_empty_axes")
                      ? x.like(Function(expand_dims(x.stored(), -1), -1, {}, {}))
                      : reduced(x, axes.empty() ? all_axes(x.rank()) : axes, call.flag("keepdims", true), Function);
  return y.like(cast(y.stored(), x.dtype()));
}

template <Reduction Function>
Values lower_arg(const NodeCall& call) {
  const Value& x = call.value();
  const Axes axis{call.integer("axis", 0)};
  const bool last = call.flag("select_last_index");
  const Value found =
      reduced(last ? x.like(flip(x.stored(), x.stored_axes(axis))) : x, axis, call.flag("keepdims", true), Function);
  const Tensor index = cast(found.stored(), DType::int64);
  return found.like(last ? size_scalar(x.dim(axis[0])) - 1 - index : index);
}

Axes spatial_axes_of(const Value& x) {
  if (x.rank() < 3) throw ShapeError("expected [batch, channels, spatial...], got {}", x.shape());
  return Axes(all_axes(x.rank()).slice(2));
}

template <Reduction Function>
Values lower_global_pool(const NodeCall& call) {
  return reduced(call.value(), spatial_axes_of(call.value()), true, Function);
}

Values lower_global_lp_pool(const NodeCall& call) {
  const Value& x = call.value();
  return x.like(norm(x.stored(), x.stored_axes(spatial_axes_of(x)), {.ord = call.real("p", 2), .keepdims = true}));
}

/// Before opset 13, all axes from `axis` on count as one.
Axes softmax_axes_of(const NodeCall& call) {
  const int rank = call.value().rank();
  const bool old = call.node.version < 13;
  const int axis = normalize_axis(call.node.type, call.integer("axis", old ? 1 : -1), rank);
  return Axes(all_axes(rank).slice(axis, old ? rank : axis + 1));
}

template <Tensor (*Function)(const Tensor&, const Axes&, const CallSite&)>
Values lower_softmax(const NodeCall& call) {
  const Value& x = call.value();
  return x.like(Function(x.stored(), x.stored_axes(softmax_axes_of(call)), {}));
}

Values lower_hardmax(const NodeCall& call) {
  const Axes axes = softmax_axes_of(call);
  if (call.value().stored().size() == 0) return call.value();
  const int axis = static_cast<int>(axes.front());
  const Tensor rows = flatten(call.tensor(), axis, static_cast<int>(axes.back()));
  return reshape(one_hot(argmax(rows, axis), rows.dim(axis), {.axis = axis, .dtype = rows.dtype()}),
                 call.value().shape());
}

Values lower_cumsum(const NodeCall& call) {
  const Value& x = call.value();
  return x.like(cast(cumsum(x.stored(), x.stored_axis(call.integer(1)), {call.flag("exclusive"), call.flag("reverse")}),
                     x.dtype()));
}

Values lower_top_k(const NodeCall& call) {
  const Value& x = call.value();
  const int axis = x.stored_axis(call.integer("axis", -1));
  const std::int64_t k = call.has(1) ? call.integer(1) : call.integer("k");
  pin_size(x.stored().dim(axis));
  if (k < 0 || k > x.stored().dim(axis)) throw ValueError("k must be in [0, {}], got {}", x.stored().dim(axis), k);
  const Tensor indices = call.flag("largest", true)
                             ? swapaxes(top_k(swapaxes(x.stored(), axis, -1), k).indices, axis, -1)
                             : slice(argsort(x.stored(), axis), axis, {0, k});
  return {x.like(take_along_axis(x.stored(), indices, axis)), x.like(cast(indices, DType::int64))};
}

}  // namespace

OpRules reduction_rules() {
  constexpr std::string_view options = "axes keepdims noop_with_empty_axes";
  const OpRules rules{
      {"ArgMax", lower_arg<argmax>, "axis keepdims select_last_index"},
      {"ArgMin", lower_arg<argmin>, "axis keepdims select_last_index"},
      {"CumSum", lower_cumsum, "exclusive reverse", ".v"},
      {"GlobalAveragePool", lower_global_pool<mean>},
      {"GlobalLpPool", lower_global_lp_pool, "p"},
      {"GlobalMaxPool", lower_global_pool<max>},
      {"Hardmax", lower_hardmax, "axis"},
      {"LogSoftmax", lower_softmax<log_softmax>, "axis"},
      {"ReduceL1", lower_reduction<sum_of_magnitudes>, options, ".v"},
      {"ReduceL2", lower_reduction<euclidean_norm>, options, ".v"},
      {"ReduceLogSum", lower_reduction<log_of_sum>, options, ".v"},
      {"ReduceLogSumExp", lower_reduction<or_infinity<logsumexp, -1>>, options, ".v"},
      {"ReduceMax", lower_reduction<or_infinity<max, -1>>, options, ".v"},
      {"ReduceMean", lower_reduction<mean>, options, ".v"},
      {"ReduceMin", lower_reduction<or_infinity<min, 1>>, options, ".v"},
      {"ReduceProd", lower_reduction<prod>, options, ".v"},
      {"ReduceSum", lower_reduction<sum>, options, ".v"},
      {"ReduceSumSquare", lower_reduction<sum_of_squares>, options, ".v"},
      {"Softmax", lower_softmax<softmax>, "axis"},
      {"TopK", lower_top_k, "axis k largest sorted", ".v"},
  };
  return keeping_sizes_open(rules, "Hardmax");
}

}  // namespace tinyml::detail::onnx
