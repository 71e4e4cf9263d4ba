// The built-in optimizers, with Keras's formulas. `OptimizerOptions` describes the options that they all have. Each
// throws ValueError for an option out of range.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/updates.hpp"
#include "tinyml/train/detail/builtin_optimizer.hpp"
#include "tinyml/train/specialized_optimizers.hpp"

namespace tinyml::detail {

/// Adam and AdamW, which differ only in their options.
template <typename Options>
class BasicAdam : public BuiltinOptimizer<Options> {
 protected:
  BasicAdam(const char* saved_name, const Options& given) : BuiltinOptimizer<Options>(saved_name, given) {
    this->require_fraction("beta_1", given.beta_1);
    this->require_fraction("beta_2", given.beta_2);
    this->require_not_negative("epsilon", given.epsilon);
    this->add_slots({"momentum", "velocity"});
    if (given.amsgrad) this->add_slots({"velocity_hat"});
  }

 private:
  /// The rate, corrected for the averages' start at zero.
  [[nodiscard]] Tensors begin_step(const Tensor& rate, const Tensor& step) const override {
    return {rate * sqrt(1 - power(this->options().beta_2, step)) / (1 - power(this->options().beta_1, step))};
  }

  [[nodiscard]] bool leaves_idle_rows() const override {
    if constexpr (requires { this->options().lazy; }) return this->options().lazy;
    return false;
  }

  void update(const Optimizer::Update& u) const override {
    const Options& given = this->options();
    const Tensor& rate = u.coefficients[0];
    Tensors old{u.read(u.weight)};
    for (const Variable& slot : u.slots) old.push_back(u.read(slot));
    Tensors next;
    if (given.amsgrad) {
      const Tensor momentum = given.beta_1 * old[1] + (1 - given.beta_1) * u.gradient;
      const Tensor velocity = given.beta_2 * old[2] + (1 - given.beta_2) * square(u.gradient);
      const Tensor peak = maximum(old[3], velocity);
      next = {old[0] - rate * momentum / (sqrt(peak) + given.epsilon), momentum, velocity, peak};
    } else {
      const AdamUpdate step =
          adam_update(old[0], u.gradient, old[1], old[2], rate, {given.beta_1, given.beta_2, given.epsilon});
      next = {step.weight, step.momentum, step.velocity};
    }
    const bool by_rows = leaves_idle_rows() && u.gradient.rank() == 2;
    const Tensor is_active = by_rows ? any(u.gradient != 0, 1, {.keepdims = true}) : Tensor();
    for (std::size_t i = 0; i < next.size(); ++i)
      u.write(i == 0 ? u.weight : u.slots[i - 1], by_rows ? where(is_active, next[i], old[i]) : next[i]);
  }
};

}  // namespace tinyml::detail

namespace tinyml::optimizers {

struct SGDOptions {
  LearningRate learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "sgd";
  double decay = 0;
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Gradient descent, with or without momentum.
class SGD final : public detail::BuiltinOptimizer<SGDOptions> {
 public:
  explicit SGD(const Options& options = {}) : BuiltinOptimizer("SGD", options) {
    require_fraction("momentum", options.momentum);
    if (options.momentum != 0) add_slots({"momentum"});
  }

 private:
  [[nodiscard]] bool leaves_idle_rows() const override { return options().momentum == 0; }

  void update(const Update& u) const override {
    if (u.slots.empty()) {
      u.write(u.weight, sgd_update(u.read(u.weight), u.gradient, u.learning_rate));
      return;
    }
    const MomentumUpdate next =
        momentum_update(u.weight, u.gradient, u.slots[0], u.learning_rate, {options().momentum, options().nesterov});
    u.weight.assign(next.weight);
    u.slots[0].assign(next.velocity);
  }
};

struct RMSpropOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;
  bool centered = false;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "rmsprop";
  double decay = 0;
  bool epsilon_outside_root = false;  ///< As in Keras 2's legacy optimizer without momentum.
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Divides each gradient by the root of its recent mean square, or if `centered`, of its variance.
class RMSprop final : public detail::BuiltinOptimizer<RMSpropOptions> {
 public:
  explicit RMSprop(const Options& options = {}) : BuiltinOptimizer("RMSprop", options) {
    require_fraction("rho", options.rho);
    require_fraction("momentum", options.momentum);
    require_not_negative("epsilon", options.epsilon);
    add_slots({"velocity"});
    if (options.momentum > 0) add_slots({"momentum"});
    if (options.centered) add_slots({"average_gradient"});
  }

 private:
  void update(const Update& u) const override {
    const Options& given = options();
    Tensor spread = detail::update_average(u.slots[0], square(u.gradient), given.rho);
    if (given.centered) spread -= square(detail::update_average(u.slots.back(), u.gradient, given.rho));
    const Tensor root = given.epsilon_outside_root ? sqrt(spread) + given.epsilon : sqrt(spread + given.epsilon);
    Tensor change = u.learning_rate * u.gradient / root;
    if (given.momentum > 0) {
      change = given.momentum * u.slots[1] + change;
      u.slots[1].assign(change);
    }
    u.weight.assign(u.weight - change);
  }
};

struct AdamOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "adam";
  double decay = 0;
  /// A row of a matrix whose gradient is all zeros keeps its value and its averages, where Keras goes on moving it. A
  /// step on an embedding then costs only the rows that were looked up.
  bool lazy = false;
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Steps by the recent mean of each gradient over the root of its recent mean square.
class Adam final : public detail::BasicAdam<AdamOptions> {
 public:
  explicit Adam(const Options& options = {}) : BasicAdam("Adam", options) {}
};

struct AdamWOptions {
  LearningRate learning_rate = 0.001;
  double weight_decay = 0.004;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "adamw";
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Adam with weight decay.
class AdamW final : public detail::BasicAdam<AdamWOptions> {
 public:
  explicit AdamW(const Options& options = {}) : BasicAdam("AdamW", options) {}
};

struct AdagradOptions {
  LearningRate learning_rate = 0.001;
  double initial_accumulator_value = 0.1;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "adagrad";
  double decay = 0;
  bool epsilon_outside_root = false;  ///< As in Keras 2's legacy optimizer.
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Divides each gradient by the root of the sum of all its squares so far.
class Adagrad final : public detail::BuiltinOptimizer<AdagradOptions> {
 public:
  explicit Adagrad(const Options& options = {}) : BuiltinOptimizer("Adagrad", options) {
    require_not_negative("initial_accumulator_value", options.initial_accumulator_value);
    require_not_negative("epsilon", options.epsilon);
    add_slots({"accumulator"}, options.initial_accumulator_value);
  }

 private:
  [[nodiscard]] bool leaves_idle_rows() const override { return true; }

  void update(const Update& u) const override {
    const double epsilon = options().epsilon;
    const Tensor total = u.read(u.slots[0]) + square(u.gradient);
    u.write(u.slots[0], total);
    const Tensor root = options().epsilon_outside_root ? sqrt(total) + epsilon : sqrt(total + epsilon);
    u.write(u.weight, u.read(u.weight) - u.learning_rate * u.gradient / root);
  }
};

struct AdadeltaOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.95;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "adadelta";
  double decay = 0;
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Scales each gradient by the size of recent steps over the size of recent gradients.
class Adadelta final : public detail::BuiltinOptimizer<AdadeltaOptions> {
 public:
  explicit Adadelta(const Options& options = {}) : BuiltinOptimizer("Adadelta", options) {
    require_fraction("rho", options.rho);
    require_not_negative("epsilon", options.epsilon);
    add_slots({"accumulated_grad", "accumulated_delta_var"});
  }

 private:
  void update(const Update& u) const override {
    const Options& given = options();
    const Tensor spread = detail::update_average(u.slots[0], square(u.gradient), given.rho);
    const Tensor change = sqrt(u.slots[1] + given.epsilon) * u.gradient / sqrt(spread + given.epsilon);
    detail::update_average(u.slots[1], square(change), given.rho);
    u.weight.assign(u.weight - u.learning_rate * change);
  }
};

struct AdamaxOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "adamax";
  double decay = 0;
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Adam with a decaying maximum in place of the mean square.
class Adamax final : public detail::BuiltinOptimizer<AdamaxOptions> {
 public:
  explicit Adamax(const Options& options = {}) : BuiltinOptimizer("Adamax", options) {
    require_fraction("beta_1", options.beta_1);
    require_fraction("beta_2", options.beta_2);
    require_not_negative("epsilon", options.epsilon);
    add_slots({"momentum", "norm"});
  }

 private:
  [[nodiscard]] Tensors begin_step(const Tensor& rate, const Tensor& step) const override {
    return {rate / (1 - power(options().beta_1, step))};
  }

  void update(const Update& u) const override {
    const Tensor momentum = detail::update_average(u.slots[0], u.gradient, options().beta_1);
    const Tensor peak = maximum(options().beta_2 * u.slots[1], abs(u.gradient));
    u.slots[1].assign(peak);
    u.weight.assign(u.weight - u.coefficients[0] * momentum / (peak + options().epsilon));
  }
};

struct NadamOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "nadam";
  double schedule_decay = 1;  ///< How fast the momentum rises to `beta_1`. Keras 2's legacy optimizer has 0.004.
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Adam with Nesterov momentum.
class Nadam final : public detail::BuiltinOptimizer<NadamOptions> {
 public:
  explicit Nadam(const Options& options = {}) : BuiltinOptimizer("Nadam", options) {
    require_fraction("beta_1", options.beta_1);
    require_fraction("beta_2", options.beta_2);
    require_not_negative("epsilon", options.epsilon);
    require_not_negative("schedule_decay", options.schedule_decay);
    add_slots({"momentum", "velocity"});
    add_shared_state("momentum_product", 1);
  }

 private:
  /// The weights of the momentum and of the gradient in this step, and the correction of the velocity.
  [[nodiscard]] Tensors begin_step(const Tensor& rate, const Tensor& step) const override {
    const Options& given = options();
    const auto momentum_at = [&](const Tensor& t) {
      return given.beta_1 * (1 - 0.5 * power(0.96, given.schedule_decay * t));
    };
    const Tensor now = momentum_at(step);
    const Tensor next = momentum_at(step + 1);
    const Tensor product = shared_state()[0] * now;
    shared_state()[0].assign(product);
    return {rate * next / (1 - product * next), rate * (1 - now) / (1 - product), 1 - power(given.beta_2, step)};
  }

  void update(const Update& u) const override {
    const Tensor momentum = detail::update_average(u.slots[0], u.gradient, options().beta_1);
    const Tensor velocity = detail::update_average(u.slots[1], square(u.gradient), options().beta_2);
    const Tensor change = u.coefficients[0] * momentum + u.coefficients[1] * u.gradient;
    u.weight.assign(u.weight - change / (sqrt(velocity / u.coefficients[2]) + options().epsilon));
  }
};

struct LionOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.99;
  std::optional<double> weight_decay{};
  std::optional<double> clipnorm{};
  std::optional<double> clipvalue{};
  std::optional<double> global_clipnorm{};
  std::string name = "lion";
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<std::int64_t> ema_overwrite_frequency{};
  std::optional<std::int64_t> gradient_accumulation_steps{};

  void describe(OptionVisitor& option);
};

/// Steps by the sign of the momentum alone, so it needs a smaller rate than Adam.
class Lion final : public detail::BuiltinOptimizer<LionOptions> {
 public:
  explicit Lion(const Options& options = {}) : BuiltinOptimizer("Lion", options) {
    require_fraction("beta_1", options.beta_1);
    require_fraction("beta_2", options.beta_2);
    add_slots({"momentum"});
  }

 private:
  void update(const Update& u) const override {
    const double beta_1 = options().beta_1;
    u.weight.assign(u.weight - u.learning_rate * sign(beta_1 * u.slots[0] + (1 - beta_1) * u.gradient));
    detail::update_average(u.slots[0], u.gradient, options().beta_2);
  }
};

}  // namespace tinyml::optimizers
