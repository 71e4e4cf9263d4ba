// Optimizer steps that read and write each array once, with Keras's formulas. They return new values for the caller to
// assign; a compiled function then updates the variables in place.
//
// The weight, its gradient and its slots must have one shape and one floating dtype, or ShapeError or TypeError is
// thrown. The learning rate is a tensor of rank 0, so that it can change without a new trace.
#pragma once
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// weight - learning_rate * gradient.
[[nodiscard]] Tensor sgd_update(const Tensor& weight, const Tensor& gradient, const Tensor& learning_rate,
                                const CallSite& site = {});

struct MomentumUpdateOptions {
  double momentum = 0.9;
  bool nesterov = false;
};

struct MomentumUpdate {
  Tensor weight{};
  Tensor velocity{};
};

/// velocity' = momentum * velocity - learning_rate * gradient. The weight moves by velocity', or with `nesterov` by
/// momentum * velocity' - learning_rate * gradient.
[[nodiscard]] MomentumUpdate momentum_update(const Tensor& weight, const Tensor& gradient, const Tensor& velocity,
                                             const Tensor& learning_rate, const MomentumUpdateOptions& options = {},
                                             const CallSite& site = {});

struct AdamUpdateOptions {
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
};

struct AdamUpdate {
  Tensor weight{};
  Tensor momentum{};
  Tensor velocity{};
};

/// momentum' = momentum + (1 - beta_1) * (gradient - momentum), velocity' likewise with beta_2 and gradient^2, and
/// weight' = weight - corrected_rate * momentum' / (sqrt(velocity') + epsilon).
/// At step t, from 1, `corrected_rate` is learning_rate * sqrt(1 - beta_2^t) / (1 - beta_1^t).
[[nodiscard]] AdamUpdate adam_update(const Tensor& weight, const Tensor& gradient, const Tensor& momentum,
                                     const Tensor& velocity, const Tensor& corrected_rate,
                                     const AdamUpdateOptions& options = {}, const CallSite& site = {});

}  // namespace tinyml
