// Pooling over 1 to 3 spatial axes. Shapes are given with the channels last.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/pooling.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

enum class PoolingKind : std::uint8_t { max, average };

struct PoolingOptions {
  Sizes pool_size = 2;
  Sizes strides{};  ///< By default, `pool_size`.
  Padding padding = Padding::valid;
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("pool_size", pool_size);
    option("strides", strides);
    option("padding", padding);
    option("data_format", data_format);
  }
};

/// The maximum or the mean of each window, in which padding does not count: [batch, spatial..., channels] ->
/// [batch, spatial'..., channels].
class PoolingLayer : public detail::Spatial<PoolingOptions> {
 public:
  PoolingLayer(const Options& options, int rank, PoolingKind kind);

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return axes_.with_channels_last(x, dtype(), [&](const Tensor& input) {
      const PoolOptions window{options_.pool_size, options_.strides, options_.padding};
      return kind_ == PoolingKind::max ? max_pool(input, window) : average_pool(input, window);
    });
  }

  PoolingKind kind_;
};
using MaxPooling1D = Handle<detail::Member<PoolingLayer, 1, PoolingKind::max>>;
using MaxPooling2D = Handle<detail::Member<PoolingLayer, 2, PoolingKind::max>>;
using MaxPooling3D = Handle<detail::Member<PoolingLayer, 3, PoolingKind::max>>;
using AveragePooling1D = Handle<detail::Member<PoolingLayer, 1, PoolingKind::average>>;
using AveragePooling2D = Handle<detail::Member<PoolingLayer, 2, PoolingKind::average>>;
using AveragePooling3D = Handle<detail::Member<PoolingLayer, 3, PoolingKind::average>>;

struct GlobalPoolingOptions {
  DataFormat data_format = DataFormat::channels_last;
  bool keepdims = false;  ///< The spatial axes stay, with size 1.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("data_format", data_format);
    option("keepdims", keepdims);
  }
};

/// [batch, spatial..., channels] -> [batch, channels]. The average of a sequence leaves out its masked steps.
class GlobalPoolingLayer : public detail::Spatial<GlobalPoolingOptions> {
 public:
  GlobalPoolingLayer(const Options& options, int rank, PoolingKind kind);

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const ReduceOptions reduce{.keepdims = options_.keepdims};
    if (kind_ == PoolingKind::max) return max(x, axes_.all(), reduce);
    const Tensor mask = mask_of(x);
    if (axes_.rank != 1 || !mask.defined()) return mean(x, axes_.all(), reduce);
    const Tensor weights = expand_dims(cast(mask, dtype()), axes_.channels());
    return sum(x * weights, axes_.all(), reduce) / sum(weights, axes_.all(), reduce);
  }

  PoolingKind kind_;
};
using GlobalMaxPooling1D = Handle<detail::Member<GlobalPoolingLayer, 1, PoolingKind::max>>;
using GlobalMaxPooling2D = Handle<detail::Member<GlobalPoolingLayer, 2, PoolingKind::max>>;
using GlobalMaxPooling3D = Handle<detail::Member<GlobalPoolingLayer, 3, PoolingKind::max>>;
using GlobalAveragePooling1D = Handle<detail::Member<GlobalPoolingLayer, 1, PoolingKind::average>>;
using GlobalAveragePooling2D = Handle<detail::Member<GlobalPoolingLayer, 2, PoolingKind::average>>;
using GlobalAveragePooling3D = Handle<detail::Member<GlobalPoolingLayer, 3, PoolingKind::average>>;

struct AdaptivePoolingOptions {
  Sizes output_size{};
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("output_size", output_size);
    option("data_format", data_format);
  }
};

/// Pooling with the windows that give `output_size`: [batch, spatial..., channels] -> [batch, output_size...,
/// channels]. Along an axis, output i covers the inputs from floor(i * inputs / outputs) up to ceil((i + 1) * inputs /
/// outputs).
class AdaptivePoolingLayer : public detail::Spatial<AdaptivePoolingOptions> {
 public:
  AdaptivePoolingLayer(const Options& options, int rank, PoolingKind kind);

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    Tensor y = x;
    for (int i = 0; i < axes_.rank; ++i) y = pool_axis(y, axes_[i], options_.output_size[i]);
    return y;
  }

  [[nodiscard]] Tensor pool_axis(const Tensor& x, int axis, std::int64_t outputs) const;

  PoolingKind kind_;
};
using AdaptiveMaxPooling1D = Handle<detail::Member<AdaptivePoolingLayer, 1, PoolingKind::max>>;
using AdaptiveMaxPooling2D = Handle<detail::Member<AdaptivePoolingLayer, 2, PoolingKind::max>>;
using AdaptiveMaxPooling3D = Handle<detail::Member<AdaptivePoolingLayer, 3, PoolingKind::max>>;
using AdaptiveAveragePooling1D = Handle<detail::Member<AdaptivePoolingLayer, 1, PoolingKind::average>>;
using AdaptiveAveragePooling2D = Handle<detail::Member<AdaptivePoolingLayer, 2, PoolingKind::average>>;
using AdaptiveAveragePooling3D = Handle<detail::Member<AdaptivePoolingLayer, 3, PoolingKind::average>>;

}  // namespace tinyml::layers
