// Layers for the branches of residual blocks. Keras has them beside its ConvNeXt and its InceptionResNetV2.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml::layers {

struct LayerScaleOptions {
  double init_values = 1e-6;
  std::int64_t projection_dim = 0;  ///< The number of channels.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("init_values", init_values);
    option("projection_dim", projection_dim);
  }
};

/// Multiplies each channel by a learnt factor: [..., projection_dim] -> [..., projection_dim].
class LayerScaleLayer final : public detail::Configured<LayerScaleOptions> {
 public:
  explicit LayerScaleLayer(const Options& options) : Configured("layer_scale", options) {
    require_option(options.projection_dim > 0, "projection_dim", "positive", options.projection_dim);
  }

  /// [projection_dim]
  [[nodiscard]] const Variable& gamma() const { return gamma_; }

 private:
  void build(const Shape& /*input*/) override {
    gamma_ = add_weight("gamma", {options_.projection_dim}, initializers::Constant{options_.init_values});
  }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return x * gamma_; }

  Variable gamma_;
};
using LayerScale = Handle<LayerScaleLayer>;

struct StochasticDepthOptions {
  double drop_path_rate = 0;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("drop_path_rate", drop_path_rate); }
};

/// In training, zeroes each sample whole with probability `drop_path_rate` and scales up the rest. Otherwise the
/// identity.
class StochasticDepthLayer final : public detail::Configured<StochasticDepthOptions> {
 public:
  explicit StochasticDepthLayer(const Options& options)
      : Configured("stochastic_depth", options), seeds_(add_seed_generator()) {
    require_option(options.drop_path_rate >= 0 && options.drop_path_rate <= 1, "drop_path_rate", "from 0 to 1",
                   options.drop_path_rate);
  }

 private:
  void build(const Shape& input) override { require_min_rank(input, 1); }
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (!context.training || options_.drop_path_rate == 0) return x;
    const Shape by_sample = Shape::filled(x.rank(), 1).with(0, open_dim);
    return dropout(x, {.rate = options_.drop_path_rate, .noise_shape = by_sample, .seed = seeds_});
  }

  SeedGenerator seeds_;
};
using StochasticDepth = Handle<StochasticDepthLayer>;

struct ScaledSumOptions {
  double scale = 1;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("scale", scale); }
};

/// inputs[0] + scale * inputs[1].
class ScaledSumLayer final : public detail::Configured<ScaledSumOptions> {
 public:
  explicit ScaledSumLayer(const Options& options) : Configured("custom_scale_layer", options) {}

 private:
  Tensors call_all(TensorSpan inputs, const CallContext& /*context*/) const override {
    if (inputs.size() != 2) throw ValueError("expected 2 inputs, got {}", inputs.size());
    return {inputs[0] + inputs[1] * options_.scale};
  }
};
using CustomScaleLayer = Handle<ScaledSumLayer>;

}  // namespace tinyml::layers
