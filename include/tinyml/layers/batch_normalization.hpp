// The batch normalization layer.
#pragma once
#include <optional>
#include <string>

#include "tinyml/layers/detail/normalization_base.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/normalization.hpp"

namespace tinyml::layers {

/// Bounds on the corrections of batch renormalization: rmin <= r <= rmax, and |d| <= dmax.
struct RenormClipping {
  std::optional<double> rmax{};
  std::optional<double> rmin{};
  std::optional<double> dmax{};

  void describe(OptionVisitor& option);
};

}  // namespace tinyml::layers

template <>
struct tinyml::OptionCodec<tinyml::layers::RenormClipping> {
  static Config write(const layers::RenormClipping& clipping);
  static layers::RenormClipping read(const Config& config);
};

namespace tinyml::layers {

struct BatchNormalizationOptions {
  int axis = -1;           ///< That of the channels.
  double momentum = 0.99;  ///< The share of a moving statistic that each step keeps.
  double epsilon = 1e-3;
  bool center = true;  ///< Whether there is a beta.
  bool scale = true;   ///< Whether there is a gamma.
  Initializer beta_initializer = initializers::Zeros{};
  Initializer gamma_initializer = initializers::Ones{};
  Initializer moving_mean_initializer = initializers::Zeros{};
  Initializer moving_variance_initializer = initializers::Ones{};
  Regularizer beta_regularizer{};
  Regularizer gamma_regularizer{};
  Constraint beta_constraint{};
  Constraint gamma_constraint{};
  /// Under a strategy, takes the statistics of the global batch instead of each replica's rows.
  bool synchronized = false;
  /// Batch renormalization: training corrects the batch's statistics towards moving ones, which helps small batches.
  bool renorm = false;
  RenormClipping renorm_clipping{};
  double renorm_momentum = 0.99;
  /// As in Keras 2: for inputs of rank 4 or 5 with channels first or last, the moving variance follows the batch's
  /// times n / (n - 1).
  bool unbiased_moving_variance = false;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("axis", axis);
    option("momentum", momentum);
    detail::describe_gamma_and_beta(option, *this);
    // Not every version of Keras has these keys, so they are written only when they matter.
    if (option.reading() || synchronized) option("synchronized", synchronized);
    if (option.reading() || renorm) {
      option("renorm", renorm);
      option("renorm_clipping", renorm_clipping);
      option("renorm_momentum", renorm_momentum);
    }
    if (option.reading() || unbiased_moving_variance) option("unbiased_moving_variance", unbiased_moving_variance);
  }
};

/// Standardizes each channel, then scales and shifts it. In training it uses the batch's statistics and updates the
/// moving ones; otherwise, and whenever the layer is frozen, it uses the moving ones.
class BatchNormalizationLayer final : public detail::Standardizing<BatchNormalizationOptions> {
 public:
  explicit BatchNormalizationLayer(const Options& options);

  [[nodiscard]] const Variable& moving_mean() const { return moving_mean_; }
  [[nodiscard]] const Variable& moving_variance() const { return moving_variance_; }

 private:
  void build(const Shape& input) override {
    require_rank(input, input.rank());
    const Shape shape{require_axis(input, options_.axis)};
    add_gamma_and_beta(shape, options_.scale, options_.center);
    moving_mean_ = add_weight("moving_mean", shape, options_.moving_mean_initializer, {.trainable = false});
    moving_variance_ = add_weight("moving_variance", shape, options_.moving_variance_initializer, {.trainable = false});
    if (options_.renorm) build_renorm(shape);
  }

  Tensor call(const Tensor& input, const CallContext& context) const override {
    const Tensor x = cast(input, dtype());
    const Tensor gamma = detail::value_if_any(gamma_);
    const Tensor beta = detail::value_if_any(beta_);
    const BatchNormOptions norm{options_.axis, options_.epsilon};
    if (!context.training || !trainable()) return batch_norm(x, gamma, beta, moving_mean_, moving_variance_, norm);
    if (options_.renorm) return renormalize(x);
    if (const Tensor mask = mask_of(input); mask.defined()) return normalize_unmasked(x, mask);

    const BatchNormResult batch = normalize_batch(x, gamma, beta);
    const double count = values_per_channel(x);
    const int axis = normalize_axis("axis", options_.axis, x.rank());
    const bool images = (x.rank() == 4 || x.rank() == 5) && (axis == 1 || axis == x.rank() - 1);
    const bool unbiased = options_.unbiased_moving_variance && images && count > 1;
    follow(moving_mean_, batch.mean, options_.momentum);
    follow(moving_variance_, unbiased ? batch.variance * (count / (count - 1)) : batch.variance, options_.momentum);
    return batch.output;
  }

  static void follow(const Variable& average, const Tensor& value, double momentum) {
    average.assign(average * momentum + value * (1 - momentum));
  }

  /// `batch_norm_training`, and how many values it takes for a channel: those of all replicas, if it is synchronized.
  [[nodiscard]] BatchNormResult normalize_batch(const Tensor& x, const Tensor& gamma, const Tensor& beta) const;
  [[nodiscard]] double values_per_channel(const Tensor& x) const;

  void build_renorm(const Shape& shape);
  [[nodiscard]] Tensor renormalize(const Tensor& x) const;
  /// A training call whose statistics leave out the masked steps.
  [[nodiscard]] Tensor normalize_unmasked(const Tensor& x, const Tensor& mask) const;

  Variable moving_mean_;
  Variable moving_variance_;
  Variable moving_stddev_;
  Variable renorm_mean_;
  Variable renorm_stddev_;
};
using BatchNormalization = Handle<BatchNormalizationLayer>;

}  // namespace tinyml::layers
