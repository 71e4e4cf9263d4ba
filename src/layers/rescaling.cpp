// The options of Rescaling and Normalization, and the statistics of `adapt`.
#include "tinyml/layers/rescaling.hpp"

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {

layers::Numbers OptionCodec<layers::Numbers>::read(const Config& config) {
  // As doubles, plain numbers are written again as they were read.
  if (config.is_number()) return config.as_real();
  if (config.is_list() && !config.as_list().empty() && config.as_list().front().is_number()) {
    return tensor(OptionCodec<std::vector<double>>::read(config));
  }
  return OptionCodec<Tensor>::read(config);
}

namespace layers {

Numbers::Numbers(double number) : tensor_(scalar(number)) {}
Numbers::Numbers(std::initializer_list<double> numbers) : tensor_(tinyml::tensor(numbers)) {}

RescalingLayer::RescalingLayer(const Options& options) : Configured("rescaling", options) {
  require_option(options.scale.tensor().defined(), "scale", "a number or a list of them", {});
  require_option(options.offset.tensor().defined(), "offset", "a number or a list of them", {});
  set_supports_masking(true);
}

NormalizationLayer::NormalizationLayer(const Options& options) : Configured("normalization", options) {
  const Tensor& given_mean = options.mean.tensor();
  const Tensor& given_variance = options.variance.tensor();
  if (given_mean.defined() != given_variance.defined()) {
    throw ValueError("{}: give both mean and variance, or neither", name());
  }
  set_supports_masking(true);
}

Axes NormalizationLayer::kept_axes(int rank) const { return detail::sorted_axes(options_.axis, rank); }

void NormalizationLayer::require_fit(const Shape& sizes) const {
  for (const Tensor& statistic : {options_.mean.tensor(), options_.variance.tensor()}) {
    if (statistic.size() != 1 && broadcast_shapes("mean and variance", statistic.shape(), sizes) != sizes) {
      throw ShapeError("mean and variance must broadcast to {}, the sizes of axes {}, got {}", sizes, options_.axis,
                       statistic.shape());
    }
  }
}

Tensor NormalizationLayer::spread(const Tensor& statistic, int rank) const {
  if (statistic.size() == 1) return reshape(statistic, {});
  return detail::along_axes(statistic, Axes(kept_axes(rank).slice(-statistic.rank())), rank);
}

void NormalizationLayer::accumulate(Moments& moments, const Tensor& batch) {
  if (fixed()) throw StateError("{}: cannot adapt, since the options fix the mean and the variance", name());
  const Axes kept = kept_axes(batch.rank());
  const bool has_batch_axis = batch.rank() > 0 && !kept.contains(0);
  // Builds the layer, or checks the sizes against its weights.
  output_specs({{batch.dtype(), has_batch_axis ? batch.shape().with(0, open_dim) : batch.shape()}});
  if (batch.size() == 0) return;

  // With one axis more, there is always one to reduce.
  const Tensor x = expand_dims(cast(batch, dtype()), 0);
  Axes reduced = 0;
  for (int axis = 0; axis < batch.rank(); ++axis) {
    if (!kept.contains(axis)) reduced.push_back(axis + 1);
  }
  const std::int64_t count = batch.size() / mean_.size();
  // A large mean is rounded by a good part of the deviation, so the moments are taken around it.
  const Tensor estimate = tinyml::mean(x, reduced, {.keepdims = true});
  const Tensor shifted = x - estimate;
  const Tensor rest = cast(tinyml::mean(shifted, reduced), DType::float64);
  const Tensor batch_mean = cast(squeeze(estimate, reduced), DType::float64) + rest;
  const Tensor batch_squares =
      maximum(cast(tinyml::mean(square(shifted), reduced), DType::float64) - square(rest), 0) * count;
  if (moments.count == 0) {
    moments = {count, batch_mean, batch_squares};
    return;
  }
  // Chan's formula for the moments of two sets together.
  const double share = static_cast<double>(count) / static_cast<double>(moments.count + count);
  const Tensor step = batch_mean - moments.mean;
  moments.mean += step * share;
  moments.squares += batch_squares + square(step) * (share * static_cast<double>(moments.count));
  moments.count += count;
}

void NormalizationLayer::assign(const Moments& moments) {
  if (moments.count == 0) throw ValueError("{}: cannot adapt to data that has no samples", name());
  mean_.assign(cast(moments.mean, dtype()));
  variance_.assign(cast(moments.squares / moments.count, dtype()));
  count_.assign(scalar(moments.count));
}

}  // namespace layers
}  // namespace tinyml
