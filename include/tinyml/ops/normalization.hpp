// Batch, layer and root-mean-square normalization. Each takes floating tensors of one dtype, and an undefined `gamma`
// or `beta` stands for ones or zeros. Variances are biased: they divide by the count.
#pragma once
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

struct BatchNormOptions {
  int axis = -1;  ///< The axis of the channels.
  double epsilon = 1e-3;
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, where all but `x` have the shape [channels].
[[nodiscard]] Tensor batch_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta, const Tensor& mean,
                                const Tensor& variance, const BatchNormOptions& options = {},
                                const CallSite& site = {});

struct BatchNormResult {
  Tensor output{};
  Tensor mean{};      ///< [channels]
  Tensor variance{};  ///< [channels]
};

/// `batch_norm` with the mean and variance of `x` itself, taken over every axis but the channels'.
[[nodiscard]] BatchNormResult batch_norm_training(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                                                  const BatchNormOptions& options = {}, const CallSite& site = {});

struct LayerNormOptions {
  Axes axes = -1;  ///< Trailing axes are the fastest.
  double epsilon = 1e-3;
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, with the moments taken over `axes`. The shape of `gamma`
/// and `beta` is the sizes of those axes, in the order that they have in `x`.
[[nodiscard]] Tensor layer_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                                const LayerNormOptions& options = {}, const CallSite& site = {});

struct RmsNormOptions {
  Axes axes = -1;
  double epsilon = 1e-6;
};

/// `x / sqrt(mean(x * x) + epsilon) * gamma`, with the mean taken over `axes` and `gamma` shaped as for `layer_norm`.
[[nodiscard]] Tensor rms_norm(const Tensor& x, const Tensor& gamma, const RmsNormOptions& options = {},
                              const CallSite& site = {});

}  // namespace tinyml
