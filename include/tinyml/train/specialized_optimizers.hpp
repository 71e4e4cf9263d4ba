// The built-in optimizers for large batches, large matrices and sparse models: Lamb, Adafactor, Ftrl and Muon.
// `optimizers.hpp` has the others, and includes this file.
#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/train/detail/builtin_optimizer.hpp"

namespace tinyml::optimizers {

struct LambOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};
  std::string name = "lamb";

  void describe(OptionVisitor& option);
};

/// Adam's step, scaled for each weight to that weight's norm. It suits large batches.
class Lamb final : public detail::BuiltinOptimizer<LambOptions> {
 public:
  explicit Lamb(const Options& options = {});

 private:
  [[nodiscard]] Tensors begin_step(const Tensor& rate, const Tensor& step) const override;
  void update(const Update& u) const override;
};

struct AdafactorOptions {
  LearningRate learning_rate = 0.001;  ///< At update t, at most `1 / sqrt(t)` of it is used.
  double beta_2_decay = -0.8;          ///< At update t, the mean squares keep the share `1 - t^beta_2_decay`.
  double epsilon_1 = 1e-30;            ///< Added to each square of a gradient.
  double epsilon_2 = 1e-3;             ///< The least size that a weight counts as having.
  double clip_threshold = 1;           ///< The largest root mean square of a step, before the rate.
  bool relative_step = true;           ///< As in Keras, the rate has the same bound with either value.
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};
  std::string name = "adafactor";

  void describe(OptionVisitor& option);
};

/// Steps in proportion to each weight's size, and estimates the mean squares of a matrix's gradient from those of its
/// rows and columns.
class Adafactor final : public detail::BuiltinOptimizer<AdafactorOptions> {
 public:
  explicit Adafactor(const Options& options = {});

 private:
  [[nodiscard]] std::optional<Shape> slot_shape(const Variable& weight, std::size_t slot) const override;
  [[nodiscard]] Tensors begin_step(const Tensor& rate, const Tensor& step) const override;
  void update(const Update& u) const override;
};

struct FtrlOptions {
  LearningRate learning_rate = 0.001;
  double learning_rate_power = -0.5;  ///< 0 or less: how the rate falls with the sum of a gradient's squares.
  double initial_accumulator_value = 0.1;
  double l1_regularization_strength = 0;
  double l2_regularization_strength = 0;
  double l2_shrinkage_regularization_strength = 0;  ///< An L2 penalty that is added to the gradient.
  double beta = 0;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};
  std::string name = "ftrl";
  double decay = 0;

  void describe(OptionVisitor& option);
};

/// Follow the regularized leader: each weight is computed from sums over all steps, and L1 makes it exactly zero.
class Ftrl final : public detail::BuiltinOptimizer<FtrlOptions> {
 public:
  explicit Ftrl(const Options& options = {});

 private:
  void update(const Update& u) const override;
};

struct MuonOptions {
  LearningRate learning_rate = 0.001;
  double adam_beta_1 = 0.9;
  double adam_beta_2 = 0.999;
  std::optional<double> adam_weight_decay = 0.004;  ///< For the weights that AdamW updates.
  double epsilon = 1e-7;
  std::optional<double> weight_decay = 0.004;  ///< For the others.
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};
  std::string name = "muon";
  /// AdamW updates each weight in whose name, such as "dense/kernel", one of these regular expressions is found. They
  /// may have up to 256 characters, and no back references or counts in braces.
  std::vector<std::string> exclude_layers{};
  bool exclude_embeddings = true;  ///< The same for a name that has "embedding" in it.
  double muon_a = 3.4445;          ///< The three coefficients of a Newton-Schulz step.
  double muon_b = -4.775;
  double muon_c = 2.0315;
  double adam_lr_ratio = 1;  ///< AdamW's rate over `learning_rate`.
  double momentum = 0.95;
  std::int64_t ns_steps = 5;  ///< Up to 100.
  bool nesterov = true;
  std::optional<double> rms_rate = 0.2;  ///< If set, each step is scaled by it and by the root of the longer side.

  void describe(OptionVisitor& option);
};

/// Steps each matrix by its momentum made nearly orthogonal, and any other weight as AdamW does.
class Muon final : public detail::BuiltinOptimizer<MuonOptions> {
 public:
  explicit Muon(const Options& options = {});

 private:
  [[nodiscard]] std::optional<Shape> slot_shape(const Variable& weight, std::size_t slot) const override;
  [[nodiscard]] double weight_decay_of(const Variable& weight) const override;
  [[nodiscard]] Tensors begin_step(const Tensor& rate, const Tensor& step) const override;
  void update(const Update& u) const override;

  [[nodiscard]] bool uses_adam(const Variable& weight) const;
};

}  // namespace tinyml::optimizers
