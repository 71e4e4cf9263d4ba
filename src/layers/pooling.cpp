// The options of the pooling layers, and the windows of adaptive pooling.
#include "tinyml/layers/pooling.hpp"

namespace tinyml::layers {
namespace {

std::string pooling_name(std::string_view prefix, PoolingKind kind, int rank) {
  return fmt::format("{}{}_pooling{}d", prefix, kind == PoolingKind::max ? "max" : "average", rank);
}

}  // namespace

PoolingLayer::PoolingLayer(const Options& options, int rank, PoolingKind kind)
    : Spatial(pooling_name("", kind, rank), options, rank), kind_(kind) {
  options_.pool_size = detail::per_axis(*this, "pool_size", options.pool_size, rank);
  options_.strides =
      detail::per_axis(*this, "strides", options.strides.empty() ? options.pool_size : options.strides, rank);
  require_option(options.padding != Padding::causal, "padding", "valid or same", to_string(options.padding));
}

GlobalPoolingLayer::GlobalPoolingLayer(const Options& options, int rank, PoolingKind kind)
    : Spatial(pooling_name("global_", kind, rank), options, rank), kind_(kind) {}

AdaptivePoolingLayer::AdaptivePoolingLayer(const Options& options, int rank, PoolingKind kind)
    : Spatial(pooling_name("adaptive_", kind, rank), options, rank), kind_(kind) {
  options_.output_size = detail::per_axis(*this, "output_size", options.output_size, rank);
}

Tensor AdaptivePoolingLayer::pool_axis(const Tensor& x, int axis, std::int64_t outputs) const {
  const auto reduce = [&](const Tensor& windows) {
    return kind_ == PoolingKind::max ? max(windows, axis) : mean(windows, axis);
  };
  const std::int64_t inputs = x.dim(axis);
  if (inputs % outputs == 0) {
    const Shape after = x.shape().slice(x.rank() + axis + 1);
    return reduce(reshape(x, concatenate(concatenate(x.shape().slice(0, axis), {outputs, inputs / outputs}), after)));
  }
  Tensors pooled;
  for (std::int64_t i = 0; i < outputs; ++i) {
    pooled.push_back(reduce(slice(x, axis, {i * inputs / outputs, ((i + 1) * inputs + outputs - 1) / outputs})));
  }
  return stack(pooled, axis);
}

}  // namespace tinyml::layers
