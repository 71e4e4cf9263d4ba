// What the convolution layers share: the order of the axes, the bias and the activation.
#pragma once
#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/convolution.hpp"

namespace tinyml::detail {

template <typename LayerOptions>
class Convolving : public Spatial<LayerOptions> {
 public:
  /// Undefined without `use_bias`.
  [[nodiscard]] const Variable& bias() const { return bias_; }

 protected:
  using Spatial<LayerOptions>::Spatial;

  /// `input` is [batch, spatial..., channels], and so is the result.
  [[nodiscard]] virtual Tensor convolve(const Tensor& input, const CallContext& context) const = 0;

  /// Does nothing without `use_bias`.
  void add_bias(std::int64_t size) {
    const LayerOptions& given = this->options_;
    if (!given.use_bias) return;
    bias_ = this->add_weight("bias", {size}, given.bias_initializer,
                             {.regularizer = given.bias_regularizer, .constraint = given.bias_constraint});
  }

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    return this->options_.activation(this->axes_.with_channels_last(x, this->dtype(), [&](const Tensor& input) {
      const Tensor y = convolve(input, context);
      return bias_.defined() ? y + bias_ : y;
    }));
  }

  Variable bias_;
};

}  // namespace tinyml::detail
