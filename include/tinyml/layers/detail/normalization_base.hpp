// What the layers share that standardize, and then scale by a gamma and shift by a beta.
#pragma once
#include "tinyml/layers/detail/configured.hpp"

namespace tinyml::detail {

template <typename Options>
void describe_gamma_and_beta(OptionVisitor& option, Options& options) {
  option("epsilon", options.epsilon);
  option("center", options.center);
  option("scale", options.scale);
  option("beta_initializer", options.beta_initializer);
  option("gamma_initializer", options.gamma_initializer);
  if constexpr (requires { options.moving_mean_initializer; }) {
    option("moving_mean_initializer", options.moving_mean_initializer);
    option("moving_variance_initializer", options.moving_variance_initializer);
  }
  option("beta_regularizer", options.beta_regularizer);
  option("gamma_regularizer", options.gamma_regularizer);
  option("beta_constraint", options.beta_constraint);
  option("gamma_constraint", options.gamma_constraint);
}

template <typename LayerOptions>
class Standardizing : public Configured<LayerOptions> {
 public:
  /// Each is undefined if the options leave it out.
  [[nodiscard]] const Variable& gamma() const { return gamma_; }
  [[nodiscard]] const Variable& beta() const { return beta_; }

 protected:
  using Configured<LayerOptions>::Configured;

  void add_gamma_and_beta(const Shape& shape, bool with_gamma, bool with_beta) {
    const LayerOptions& given = this->options_;
    const WeightOptions scaling{.regularizer = given.gamma_regularizer, .constraint = given.gamma_constraint};
    const WeightOptions shifting{.regularizer = given.beta_regularizer, .constraint = given.beta_constraint};
    if (with_gamma) gamma_ = this->add_weight("gamma", shape, given.gamma_initializer, scaling);
    if (with_beta) beta_ = this->add_weight("beta", shape, given.beta_initializer, shifting);
  }

  Variable gamma_;
  Variable beta_;
};

}  // namespace tinyml::detail
