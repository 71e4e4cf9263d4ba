// Layers that normalize each sample by its own statistics, the same in training and at inference.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/normalization_base.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/normalization.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

struct LayerNormalizationOptions {
  Axes axis = -1;
  double epsilon = 1e-3;
  bool center = true;  ///< Whether there is a beta.
  bool scale = true;   ///< Whether there is a gamma.
  Initializer beta_initializer = initializers::Zeros{};
  Initializer gamma_initializer = initializers::Ones{};
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  Constraint beta_constraint{};
  Constraint gamma_constraint{};
  bool rms_scaling = false;  ///< An old option of Keras's: divides by the deviation, without centring or a beta.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("axis", axis);
    detail::describe_gamma_and_beta(option, *this);
    if (option.reading() || rms_scaling) option("rms_scaling", rms_scaling);
  }
};

/// Standardizes over `axis`, then scales and shifts by weights that have the sizes of those axes.
class LayerNormalizationLayer final : public detail::Standardizing<LayerNormalizationOptions> {
 public:
  explicit LayerNormalizationLayer(const Options& options);

 private:
  void build(const Shape& input) override {
    require_rank(input, input.rank());
    Shape shape;
    for (const std::int64_t axis : detail::sorted_axes(options_.axis, input.rank())) {
      shape.push_back(require_axis(input, static_cast<int>(axis)));
    }
    add_gamma_and_beta(shape, options_.scale || options_.rms_scaling, options_.center && !options_.rms_scaling);
  }

  Tensor call(const Tensor& input, const CallContext& /*context*/) const override {
    const Tensor x = cast(input, dtype());
    if (options_.rms_scaling) {
      const Tensor variance = var(x, options_.axis, {.keepdims = true});
      return x * rsqrt(variance + options_.epsilon) * detail::along_axes(gamma_, options_.axis, x.rank());
    }
    return layer_norm(x, detail::value_if_any(gamma_), detail::value_if_any(beta_), {options_.axis, options_.epsilon});
  }
};
using LayerNormalization = Handle<LayerNormalizationLayer>;

struct GroupNormalizationOptions {
  std::int64_t groups = 32;  ///< It divides the channels; -1 gives each its own, which is instance normalization.
  int axis = -1;             ///< That of the channels.
  double epsilon = 1e-3;
  bool center = true;  ///< Whether there is a beta.
  bool scale = true;   ///< Whether there is a gamma.
  Initializer beta_initializer = initializers::Zeros{};
  Initializer gamma_initializer = initializers::Ones{};
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  Constraint beta_constraint{};
  Constraint gamma_constraint{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("groups", groups);
    option("axis", axis);
    detail::describe_gamma_and_beta(option, *this);
  }
};

/// Standardizes each group of channels over all of a sample, then scales and shifts each channel.
class GroupNormalizationLayer final : public detail::Standardizing<GroupNormalizationOptions> {
 public:
  explicit GroupNormalizationLayer(const Options& options);

 private:
  void build(const Shape& input) override {
    require_rank(input, input.rank());
    const Shape shape{require_axis(input, options_.axis)};
    require_groups(input);
    add_gamma_and_beta(shape, options_.scale, options_.center);
  }

  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    // [batch, the axes before the channels, groups, the rest]
    const int axis = normalize_axis("axis", options_.axis, x.rank());
    const std::int64_t groups = options_.groups == -1 ? x.dim(axis) : options_.groups;
    const Shape grouped{x.dim(0), x.shape().slice(1, axis).elements(), groups,
                        x.shape().slice(axis).elements() / groups};
    Tensor y = reshape(layer_norm(reshape(cast(x, dtype()), grouped), {}, {}, {{1, 3}, options_.epsilon}), x.shape());
    if (options_.scale) y *= detail::along_axes(gamma_, axis, x.rank());
    if (options_.center) y += detail::along_axes(beta_, axis, x.rank());
    return y;
  }

  void require_groups(const Shape& input) const;
};
using GroupNormalization = Handle<GroupNormalizationLayer>;

struct RMSNormalizationOptions {
  Axes axis = -1;
  double epsilon = 1e-6;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("axis", axis);
    option("epsilon", epsilon);
  }
};

/// Divides by the root mean square over `axis`, then multiplies by a weight that has the sizes of those axes.
class RMSNormalizationLayer final : public detail::Configured<RMSNormalizationOptions> {
 public:
  explicit RMSNormalizationLayer(const Options& options);

  [[nodiscard]] const Variable& scale() const { return scale_; }

 private:
  void build(const Shape& input) override {
    require_rank(input, input.rank());
    Shape shape;
    for (const std::int64_t axis : detail::sorted_axes(options_.axis, input.rank())) {
      shape.push_back(require_axis(input, static_cast<int>(axis)));
    }
    scale_ = add_weight("scale", shape, initializers::Ones{});
  }

  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return rms_norm(cast(x, dtype()), scale_, {options_.axis, options_.epsilon});
  }

  Variable scale_;
};
using RMSNormalization = Handle<RMSNormalizationLayer>;

struct UnitNormalizationOptions {
  Axes axis = -1;
  std::string name{};
  bool trainable = true;
  double epsilon = 1e-12;  ///< A shorter vector is divided by this, not by its length. Keras 2 has 1e-6.

  void describe(OptionVisitor& option) {
    detail::describe_axes(option, "axis", axis);
    if (option.reading() || epsilon != UnitNormalizationOptions().epsilon) option("epsilon", epsilon);
  }
};

/// Scales to a Euclidean length of 1 over `axis`. Zeros stay zeros.
class UnitNormalizationLayer final : public detail::Configured<UnitNormalizationOptions> {
 public:
  explicit UnitNormalizationLayer(const Options& options);

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const Tensor squares = sum(square(cast(x, dtype())), options_.axis, {.keepdims = true});
    return x * rsqrt(maximum(squares, options_.epsilon * options_.epsilon));
  }
};
using UnitNormalization = Handle<UnitNormalizationLayer>;

}  // namespace tinyml::layers
