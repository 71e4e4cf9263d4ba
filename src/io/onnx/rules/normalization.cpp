// The normalizations.
#include "io/onnx/rules/rules.hpp"
#include "ops/nn/centring.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

double epsilon_of(const NodeCall& call) { return call.real("epsilon", 1e-5); }

/// `x` times input 1 plus input 2, if there is one; they are given `shape` first, unless it is empty.
Value scaled_and_shifted(const NodeCall& call, const Value& x, const Shape& shape = {}) {
  Values operands = x;
  for (const std::size_t input : {1U, 2U}) {
    if (call.has(input)) operands.push_back(shape.empty() ? call.value(input) : call.value(input).reshaped(shape));
  }
  return broadcasting(operands, [](const Tensors& t) { return t.size() > 2 ? t[0] * t[1] + t[2] : t[0] * t.at(1); });
}

/// The shape that broadcasts along axis 1 of `x`.
Shape along_channels(const Value& x) { return Shape::filled(x.rank() - 1, 1).with(0, x.dim(1)); }

/// With mean 0 and variance 1 over the axes from `first` on.
Value standardized(const NodeCall& call, const Value& x, int first) {
  const Axes axes = x.stored_axes(Axes(all_axes(x.rank()).slice(first)));
  if (axes.empty()) throw ShapeError("expected more than {} axes, got {}", first, x.shape());
  const Tensor centred = minus_mean(x.stored(), axes);
  return x.like(centred * rsqrt(mean(square(centred), axes, {.keepdims = true}) + epsilon_of(call)));
}

/// The file says which statistics are used, and `fit` does not change that.
Values lower_batch_normalization(const NodeCall& call) {
  const Value& x = call.value();
  if (!call.flag("spatial", true) && call.value(1).rank() > 1) {  // Each position has statistics of its own.
    const Tensor scale = call.tensor(1) * rsqrt(call.tensor(4) + epsilon_of(call));
    return (x.tensor() - call.tensor(3)) * scale + call.tensor(2);
  }
  const BatchNormOptions options{x.stored_axis(1), epsilon_of(call)};
  if (!call.flag("training_mode"))
    return x.like(batch_norm(x.stored(), call.tensor(1), call.tensor(2), call.tensor(3), call.tensor(4), options));
  const BatchNormResult result = batch_norm_training(x.stored(), call.tensor(1), call.tensor(2), options);
  const double momentum = call.real("momentum", 0.9);
  return {x.like(result.output), call.tensor(3) * momentum + result.mean * (1 - momentum),
          call.tensor(4) * momentum + result.variance * (1 - momentum)};
}

Values lower_instance_normalization(const NodeCall& call) {
  return scaled_and_shifted(call, standardized(call, call.value(), 2), along_channels(call.value()));
}

Values lower_group_normalization(const NodeCall& call) {
  const Value& x = call.value();
  const std::int64_t groups = call.positive("num_groups");
  pin_sizes(Shape{groups, x.dim(1), x.dim(1) / groups});
  const Value grouped =
      standardized(call, x.reshaped(concatenate(Shape{x.dim(0), groups, x.dim(1) / groups}, x.shape().slice(2))), 2);
  // Before opset 21, there is one scale to a group.
  if (call.value(1).stored().size() != x.dim(1))
    return scaled_and_shifted(call, grouped, along_channels(grouped)).reshaped(x.shape());
  return scaled_and_shifted(call, grouped.reshaped(x.shape()), along_channels(x));
}

Values lower_layer_normalization(const NodeCall& call) {
  const int first = normalize_axis(call.node.type, call.integer("axis", -1), call.value().rank());
  const Value x = first + 1 == call.value().rank() ? call.value() : Value(call.tensor());
  const Axes axes = x.stored_axes(Axes(all_axes(x.rank()).slice(first)));
  const double epsilon = epsilon_of(call);
  const Shape sizes = x.shape().slice(first);
  const bool fused = call.value(1).shape() == sizes && (!call.has(2) || call.value(2).shape() == sizes);
  const Tensor gamma = fused ? call.tensor(1) : Tensor();
  const Value y = x.like(call.node.type == "RMSNormalization"
                             ? rms_norm(x.stored(), gamma, {axes, epsilon})
                             : layer_norm(x.stored(), gamma, fused ? call.optional(2) : Tensor(), {axes, epsilon}));
  Values results = fused ? y : scaled_and_shifted(call, y);
  if (call.wants(1) || call.wants(2)) {
    results.push_back(x.like(mean(x.stored(), axes, {.keepdims = true})));
    results.push_back(x.like(rsqrt(var(x.stored(), axes, {.keepdims = true}) + epsilon)));
  }
  return results;
}

Values lower_mean_variance_normalization(const NodeCall& call) {
  const Value& x = call.value();
  const Axes axes = x.stored_axes(call.has("axes") ? to_axes(call.integers("axes")) : Axes{0, 2, 3});
  const Tensor centred = minus_mean(x.stored(), axes);
  return x.like(centred / (sqrt(mean(square(centred), axes, {.keepdims = true})) + 1e-9));
}

Values lower_lp_normalization(const NodeCall& call) {
  const Value& x = call.value();
  return x.like(divide_no_nan(x.stored(), norm(x.stored(), x.stored_axis(call.integer("axis", -1)),
                                               {.ord = call.real("p", 2), .keepdims = true})));
}

Values lower_lrn(const NodeCall& call) {
  const Value& x = call.value();
  const int axis = x.stored_axis(1);
  const std::int64_t size = call.positive("size");
  const std::int64_t before = std::min((size - 1) / 2, x.dim(1));
  const std::int64_t after = std::min(size / 2, x.dim(1));
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  widths[static_cast<std::size_t>(axis)] = {before, after};
  const Tensor squares = pad(square(x.stored()), widths);
  Tensor total = slice(squares, axis, {0, x.dim(1)});
  for (std::int64_t first = 1; first <= before + after; ++first)
    total += slice(squares, axis, {first, first + x.dim(1)});
  return x.like(x.stored() *
                power(total * (call.real("alpha", 1e-4) / static_cast<double>(size)) + call.real("bias", 1),
                      -call.real("beta", 0.75)));
}

}  // namespace

OpRules normalization_rules() {
  const OpRules rules{
      {"BatchNormalization", lower_batch_normalization, "epsilon momentum spatial training_mode", "...ff"},
      {"GroupNormalization", lower_group_normalization, "epsilon num_groups stash_type"},
      {"InstanceNormalization", lower_instance_normalization, "epsilon"},
      {"LRN", lower_lrn, "alpha beta bias size"},
      {"LayerNormalization", lower_layer_normalization, "axis epsilon stash_type"},
      {"LpNormalization", lower_lp_normalization, "axis p"},
      {"MeanVarianceNormalization", lower_mean_variance_normalization, "axes"},
      {"RMSNormalization", lower_layer_normalization, "axis epsilon stash_type"},
  };
  return keeping_sizes_open(rules, "LRN");
}

}  // namespace tinyml::detail::onnx
