// The options of the normalization layers, and batch renormalization.
#include "tinyml/layers/normalization.hpp"

#include <algorithm>
#include <cmath>

#include "layers/base/replica.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/batch_normalization.hpp"
#include "tinyml/layers/masking.hpp"

namespace tinyml {

Config OptionCodec<layers::RenormClipping>::write(const layers::RenormClipping& clipping) {
  return write_options(clipping);
}

layers::RenormClipping OptionCodec<layers::RenormClipping>::read(const Config& config) {
  return config.is_null() ? layers::RenormClipping{} : read_options<layers::RenormClipping>("renorm_clipping", config);
}

namespace layers {
namespace {

/// Null unless the statistics are to be summed over several replicas.
const detail::Replica* synchronized_replica(const BatchNormalizationOptions& options) {
  const detail::Replica* const replica = detail::Replica::current;
  return options.synchronized && replica != nullptr && replica->count > 1 ? replica : nullptr;
}

/// Sums all but the channels' axis of each tensor, over the replicas too if there is one.
Tensors channel_totals(Tensors values, int channels, const detail::Replica* replica) {
  Axes others;
  for (int axis = 0; axis < values.front().rank(); ++axis) {
    if (axis != channels) others.push_back(axis);
  }
  for (Tensor& x : values) x = sum(x, others);
  return replica == nullptr ? values : replica->all_reduce(values);
}

/// By the moments of the `count` values of each channel that `kept` marks, or without it of all. They are taken around
/// a first estimate of the mean, whose rounding then does not count.
BatchNormResult normalize_by_totals(const Tensor& x, const Tensor& kept, const Operand& count, const Tensor& gamma,
                                    const Tensor& beta, const BatchNormOptions& options,
                                    const detail::Replica* replica) {
  const int channels = normalize_axis("axis", options.axis, x.rank());
  const auto counted = [&](const Tensor& values) { return kept.defined() ? where(kept, values, 0) : values; };
  const Tensor estimate = divide(channel_totals({counted(stop_gradient(x))}, channels, replica).front(), count);
  const Tensor shifted = x - detail::along_axes(estimate, Axes{channels}, x.rank());
  const Tensor offsets = counted(shifted);
  const Tensors totals = channel_totals({offsets, square(offsets)}, channels, replica);
  const Tensor rest = divide(totals[0], count);
  const Tensor variance = maximum(divide(totals[1], count) - square(rest), 0);
  return {batch_norm(shifted, gamma, beta, rest, variance, options), estimate + rest, variance};
}

}  // namespace

void RenormClipping::describe(OptionVisitor& option) {
  if (option.reading() || rmax) option("rmax", rmax);
  if (option.reading() || rmin) option("rmin", rmin);
  if (option.reading() || dmax) option("dmax", dmax);
}

BatchNormalizationLayer::BatchNormalizationLayer(const Options& options)
    : Standardizing("batch_normalization", options) {
  require_option(options.momentum >= 0 && options.momentum <= 1, "momentum", "from 0 to 1", options.momentum);
  require_option(options.epsilon >= 0, "epsilon", "at least 0", options.epsilon);
  require_option(options.renorm_momentum >= 0 && options.renorm_momentum <= 1, "renorm_momentum", "from 0 to 1",
                 options.renorm_momentum);
  const RenormClipping& bounds = options.renorm_clipping;
  require_option(bounds.dmax.value_or(0) >= 0 && (!bounds.rmin || !bounds.rmax || *bounds.rmin <= *bounds.rmax),
                 "renorm_clipping", "such that rmin <= rmax and dmax >= 0", write_options(bounds));
  set_supports_masking(true);
}

void BatchNormalizationLayer::build_renorm(const Shape& shape) {
  const Initializer deviation = [variance = options_.moving_variance_initializer](const Shape& sizes, DType type) {
    return sqrt(variance(sizes, type));
  };
  moving_stddev_ = add_weight("moving_stddev", shape, deviation, {.trainable = false});
  renorm_mean_ = add_weight("renorm_mean", shape, options_.moving_mean_initializer, {.trainable = false});
  renorm_stddev_ = add_weight("renorm_stddev", shape, deviation, {.trainable = false});
}

double BatchNormalizationLayer::values_per_channel(const Tensor& x) const {
  const auto own = static_cast<double>(x.shape().with(options_.axis, 1).elements());
  const detail::Replica* const replica = synchronized_replica(options_);
  if (replica == nullptr) return own;
  return own * static_cast<double>(replica->share.global_rows) /
         static_cast<double>(std::max<std::int64_t>(replica->share.rows, 1));
}

BatchNormResult BatchNormalizationLayer::normalize_batch(const Tensor& x, const Tensor& gamma,
                                                         const Tensor& beta) const {
  const BatchNormOptions norm{options_.axis, options_.epsilon};
  const detail::Replica* const replica = synchronized_replica(options_);
  if (replica == nullptr) return batch_norm_training(x, gamma, beta, norm);
  return normalize_by_totals(x, {}, values_per_channel(x), gamma, beta, norm, replica);
}

Tensor BatchNormalizationLayer::normalize_unmasked(const Tensor& x, const Tensor& mask) const {
  const int channels = normalize_axis("axis", options_.axis, x.rank());
  const detail::Replica* const replica = synchronized_replica(options_);
  const Tensor kept = broadcast_to(detail::mask_of_rank(mask, x.rank()), x.shape());
  const Tensor count = channel_totals({cast(kept, dtype())}, channels, replica).front() + 1e-7;
  const BatchNormResult batch =
      normalize_by_totals(x, kept, count, detail::value_if_any(gamma_), detail::value_if_any(beta_),
                          {options_.axis, options_.epsilon}, replica);
  follow(moving_mean_, batch.mean, options_.momentum);
  follow(moving_variance_, batch.variance, options_.momentum);
  return batch.output;
}

Tensor BatchNormalizationLayer::renormalize(const Tensor& x) const {
  const BatchNormResult batch = normalize_batch(x, {}, {});
  const Tensor batch_mean = stop_gradient(batch.mean);
  const Tensor deviation = sqrt(stop_gradient(batch.variance) + options_.epsilon);

  const RenormClipping& bounds = options_.renorm_clipping;
  const Tensor usual_deviation = maximum(renorm_stddev_, std::sqrt(options_.epsilon));
  Tensor r = deviation / usual_deviation;
  Tensor d = (batch_mean - renorm_mean_) / usual_deviation;
  if (bounds.rmin) r = maximum(r, *bounds.rmin);
  if (bounds.rmax) r = minimum(r, *bounds.rmax);
  if (bounds.dmax) d = clip(d, -*bounds.dmax, *bounds.dmax);

  follow(renorm_mean_, batch_mean, options_.renorm_momentum);
  follow(renorm_stddev_, deviation, options_.renorm_momentum);
  follow(moving_mean_, batch_mean, options_.momentum);
  follow(moving_stddev_, deviation, options_.momentum);
  moving_variance_.assign(maximum(square(moving_stddev_) - options_.epsilon, 0));

  if (options_.scale) {
    r *= gamma_;
    d *= gamma_;
  }
  if (options_.center) d += beta_;
  return batch.output * detail::along_axes(r, options_.axis, x.rank()) + detail::along_axes(d, options_.axis, x.rank());
}

LayerNormalizationLayer::LayerNormalizationLayer(const Options& options)
    : Standardizing("layer_normalization", options) {
  require_option(!options.axis.empty(), "axis", "at least one axis", Config::list());
  require_option(options.epsilon >= 0, "epsilon", "at least 0", options.epsilon);
  set_supports_masking(true);
}

GroupNormalizationLayer::GroupNormalizationLayer(const Options& options)
    : Standardizing("group_normalization", options) {
  require_option(options.groups > 0 || options.groups == -1, "groups", "positive, or -1", options.groups);
  require_option(options.epsilon >= 0, "epsilon", "at least 0", options.epsilon);
  set_supports_masking(true);
}

void GroupNormalizationLayer::require_groups(const Shape& input) const {
  if (normalize_axis("axis", options_.axis, input.rank()) == 0) {
    throw ShapeError("axis {} is the batch axis of an input of shape {}", options_.axis, input);
  }
  const std::int64_t channels = input.at(options_.axis);
  if (channels == 0 || channels % options_.groups != 0) {
    throw ShapeError("{} groups do not divide the {} channels of an input of shape {}", options_.groups, channels,
                     input);
  }
}

RMSNormalizationLayer::RMSNormalizationLayer(const Options& options) : Configured("rms_normalization", options) {
  require_option(!options.axis.empty(), "axis", "at least one axis", Config::list());
  require_option(options.epsilon >= 0, "epsilon", "at least 0", options.epsilon);
}

UnitNormalizationLayer::UnitNormalizationLayer(const Options& options) : Configured("unit_normalization", options) {
  require_option(!options.axis.empty(), "axis", "at least one axis", Config::list());
  set_supports_masking(true);
}

}  // namespace layers
}  // namespace tinyml
