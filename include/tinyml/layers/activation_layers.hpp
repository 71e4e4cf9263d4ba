// Activations that have options or weights. `activation.hpp` has the others.
#pragma once
#include <optional>
#include <string>

#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml::layers {

struct ReLUOptions {
  std::optional<double> max_value{};
  double negative_slope = 0;
  double threshold = 0;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("max_value", max_value);
    option("negative_slope", negative_slope);
    option("threshold", threshold);
  }
};

/// min(x, max_value) above the threshold, and negative_slope * (x - threshold) elsewhere.
class ReLULayer final : public detail::Configured<ReLUOptions> {
 public:
  explicit ReLULayer(const Options& options) : Configured("re_lu", options) {
    require_option(options.max_value.value_or(0) >= 0, "max_value", "at least 0", options.max_value.value_or(0));
    require_option(options.negative_slope >= 0, "negative_slope", "at least 0", options.negative_slope);
    require_option(options.threshold >= 0, "threshold", "at least 0", options.threshold);
    set_supports_masking(true);
  }

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    // A graph fuses these two into the product or the convolution before them.
    if (options_.negative_slope == 0 && options_.threshold == 0) {
      if (!options_.max_value) return relu(x);
      if (*options_.max_value == 6) return relu6(x);
    }
    return relu(x, ReluOptions{options_.negative_slope, options_.max_value, options_.threshold});
  }
};
using ReLU = Handle<ReLULayer>;

struct LeakyReLUOptions {
  double negative_slope = 0.3;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("negative_slope", negative_slope);
    if (option.reading()) option("alpha", negative_slope);
  }
};

/// x above 0, and negative_slope * x elsewhere.
class LeakyReLULayer final : public detail::Configured<LeakyReLUOptions> {
 public:
  explicit LeakyReLULayer(const Options& options) : Configured("leaky_re_lu", options) { set_supports_masking(true); }

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return leaky_relu(x, options_.negative_slope);
  }
};
using LeakyReLU = Handle<LeakyReLULayer>;

struct PReLUOptions {
  Initializer alpha_initializer = initializers::Zeros{};
  Regularizer alpha_regularizer{};
  Constraint alpha_constraint{};
  std::optional<Axes> shared_axes{};  ///< Axes that share one slope, such as {1, 2} for an image's pixels.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("alpha_initializer", alpha_initializer);
    option("alpha_regularizer", alpha_regularizer);
    option("alpha_constraint", alpha_constraint);
    option("shared_axes", shared_axes);
  }
};

/// A leaky ReLU with a learnt slope for each element of a sample.
class PReLULayer final : public detail::Configured<PReLUOptions> {
 public:
  explicit PReLULayer(const Options& options) : Configured("p_re_lu", options) { set_supports_masking(true); }

  [[nodiscard]] const Variable& alpha() const { return alpha_; }

 private:
  void build(const Shape& input) override {
    require_rank(input, input.rank());
    const Axes shared = detail::normalize_axes("shared_axes", options_.shared_axes.value_or(Axes()), input.rank());
    Shape shape;
    for (int axis = 1; axis < input.rank(); ++axis)
      shape.push_back(shared.contains(axis) ? 1 : require_axis(input, axis));
    alpha_ = add_weight("alpha", shape, options_.alpha_initializer,
                        {.regularizer = options_.alpha_regularizer, .constraint = options_.alpha_constraint});
  }

  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return relu(x) - alpha_ * relu(-x); }

  Variable alpha_;
};
using PReLU = Handle<PReLULayer>;

struct ELUOptions {
  double alpha = 1;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("alpha", alpha); }
};

/// x above 0, and alpha * (exp(x) - 1) elsewhere.
class ELULayer final : public detail::Configured<ELUOptions> {
 public:
  explicit ELULayer(const Options& options) : Configured("elu", options) { set_supports_masking(true); }

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return elu(x, options_.alpha); }
};
using ELU = Handle<ELULayer>;

struct ThresholdedReLUOptions {
  double theta = 1;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("theta", theta); }
};

/// x above `theta`, and 0 elsewhere. It is Keras 2's; Keras 3 has a ReLU with a threshold in its place.
class ThresholdedReLULayer final : public detail::Configured<ThresholdedReLUOptions> {
 public:
  explicit ThresholdedReLULayer(const Options& options) : Configured("thresholded_re_lu", options) {
    require_option(options.theta >= 0, "theta", "at least 0", options.theta);
    set_supports_masking(true);
  }

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return where(x > options_.theta, x, 0);
  }
};
using ThresholdedReLU = Handle<ThresholdedReLULayer>;

struct SoftmaxOptions {
  Axes axis = -1;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { detail::describe_axes(option, "axis", axis); }
};

/// Probabilities over `axis`. Over one axis, the result remembers its logits, which a cross-entropy then uses.
class SoftmaxLayer final : public detail::Configured<SoftmaxOptions> {
 public:
  explicit SoftmaxLayer(const Options& options) : Configured("softmax", options) {
    require_option(!options.axis.empty(), "axis", "at least one axis", Config::list());
    set_supports_masking(true);
  }

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    // A mask with the input's rank excludes single entries. A mask of whole steps just passes through.
    if (const Tensor mask = mask_of(x); mask.defined() && mask.rank() == x.rank()) {
      return where(mask, softmax(where(mask, x, -1e9), options_.axis), 0);
    }
    const Tensor y = softmax(x, options_.axis);
    if (options_.axis.rank() != 1) return y;
    return detail::annotate(y, {.logits = x, .squashing = detail::Squashing::softmax});
  }
};
using Softmax = Handle<SoftmaxLayer>;

}  // namespace tinyml::layers
