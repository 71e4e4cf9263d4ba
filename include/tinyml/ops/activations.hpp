// Keras's activations, as functions; `tanh` and `exp` are in `math.hpp`. Each keeps the shape, unless it says
// otherwise, and passes NaN on. Integers give float32, except in `relu` and `relu6`.
#pragma once
#include <optional>

#include "tinyml/ops/math.hpp"

namespace tinyml {

struct ReluOptions {
  double negative_slope = 0;          ///< The slope below `threshold`.
  std::optional<double> max_value{};  ///< Where the result saturates.
  double threshold = 0;
};

/// max(x, 0). The gradient at 0 is 0.
[[nodiscard]] Tensor relu(const Tensor& x, const CallSite& site = {});
/// min(x, max_value) above the threshold, and negative_slope * (x - threshold) elsewhere.
[[nodiscard]] Tensor relu(const Tensor& x, const ReluOptions& options, const CallSite& site = {});
/// clip(x, 0, 6). The gradient at 0 and at 6 is 0.
[[nodiscard]] Tensor relu6(const Tensor& x, const CallSite& site = {});
/// x above 0, and negative_slope * x elsewhere.
[[nodiscard]] Tensor leaky_relu(const Tensor& x, double negative_slope = 0.2, const CallSite& site = {});
/// x above 0, and alpha * (exp(x) - 1) elsewhere.
[[nodiscard]] Tensor elu(const Tensor& x, double alpha = 1, const CallSite& site = {});
/// x above 0, and alpha * (exp(x / alpha) - 1) elsewhere. Throws ValueError if `alpha` is 0.
[[nodiscard]] Tensor celu(const Tensor& x, double alpha = 1, const CallSite& site = {});
/// 1.0507 * elu(x, 1.6733), which keeps a mean of 0 and a variance of 1.
[[nodiscard]] Tensor selu(const Tensor& x, const CallSite& site = {});
/// x times the normal distribution's cumulative function of x, or the usual approximation of that by tanh.
[[nodiscard]] Tensor gelu(const Tensor& x, bool approximate = false, const CallSite& site = {});
/// x * sigmoid(x), also known as swish.
[[nodiscard]] Tensor silu(const Tensor& x, const CallSite& site = {});
/// x * tanh(softplus(x)).
[[nodiscard]] Tensor mish(const Tensor& x, const CallSite& site = {});

/// 1 / (1 + exp(-x)).
[[nodiscard]] Tensor sigmoid(const Tensor& x, const CallSite& site = {});
/// log(sigmoid(x)), without underflow.
[[nodiscard]] Tensor log_sigmoid(const Tensor& x, const CallSite& site = {});
/// log(1 + exp(x)), without overflow.
[[nodiscard]] Tensor softplus(const Tensor& x, const CallSite& site = {});
/// x / (1 + |x|).
[[nodiscard]] Tensor softsign(const Tensor& x, const CallSite& site = {});
/// (x + sqrt(x^2 + b)) / 2.
[[nodiscard]] Tensor squareplus(const Tensor& x, double b = 4, const CallSite& site = {});
/// 0 up to -1, (x + 1)^2 / 4 up to 1, and x from there on.
[[nodiscard]] Tensor sparse_plus(const Tensor& x, const CallSite& site = {});
/// clip((x + 1) / 2, 0, 1).
[[nodiscard]] Tensor sparse_sigmoid(const Tensor& x, const CallSite& site = {});

/// relu6(x + 3) / 6, as in Keras 3.
[[nodiscard]] Tensor hard_sigmoid(const Tensor& x, const CallSite& site = {});
/// x * hard_sigmoid(x), also known as hard swish.
[[nodiscard]] Tensor hard_silu(const Tensor& x, const CallSite& site = {});
/// clip(x, -1, 1).
[[nodiscard]] Tensor hard_tanh(const Tensor& x, const CallSite& site = {});
/// 0 where |x| <= threshold, and x elsewhere.
[[nodiscard]] Tensor hard_shrink(const Tensor& x, double threshold = 0.5, const CallSite& site = {});
/// x moved towards 0 by at most `threshold`.
[[nodiscard]] Tensor soft_shrink(const Tensor& x, double threshold = 0.5, const CallSite& site = {});
/// x - tanh(x).
[[nodiscard]] Tensor tanh_shrink(const Tensor& x, const CallSite& site = {});
/// `default_value` where x <= threshold, and x elsewhere.
[[nodiscard]] Tensor threshold(const Tensor& x, double threshold, double default_value, const CallSite& site = {});

/// The first half of `axis` times the sigmoid of its second half. Throws ShapeError if its size is odd.
[[nodiscard]] Tensor glu(const Tensor& x, int axis = -1, const CallSite& site = {});
/// exp(x) divided by its sum over `axes`, without overflow. Empty `axes` are all axes.
[[nodiscard]] Tensor softmax(const Tensor& x, const Axes& axes = -1, const CallSite& site = {});
/// log(softmax(x)), without underflow.
[[nodiscard]] Tensor log_softmax(const Tensor& x, const Axes& axes = -1, const CallSite& site = {});
/// max(x - t, 0) along `axis`, as Keras 3 computes it: with the k largest entries as sparsemax's support, t is the sum
/// of their k running totals, less 1, over k. The paper takes only the last total, so here the result need not sum
/// to 1.
[[nodiscard]] Tensor sparsemax(const Tensor& x, int axis = -1, const CallSite& site = {});

}  // namespace tinyml
