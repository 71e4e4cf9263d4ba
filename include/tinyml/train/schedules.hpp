// The built-in learning-rate schedules, with Keras's formulas. Each throws ValueError for options out of range.
#pragma once
#include <optional>
#include <vector>

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/train/detail/builtin.hpp"
#include "tinyml/train/schedule.hpp"

namespace tinyml::detail {

/// Falls from 1 to 0 as `fraction` goes from 0 to 1.
[[nodiscard]] inline Tensor half_cosine(const Tensor& fraction) {
  constexpr double pi = 3.141592653589793;
  return 0.5 * (1 + cos(pi * fraction));
}

}  // namespace tinyml::detail

namespace tinyml::schedules {

struct ExponentialDecayOptions {
  double initial_learning_rate = 0.001;
  std::int64_t decay_steps = 0;  ///< Required.
  double decay_rate = 1;
  bool staircase = false;  ///< Rounds step / decay_steps down.
  std::string name = "ExponentialDecay";

  void describe(OptionVisitor& option);
};

/// initial_learning_rate * decay_rate^(step / decay_steps).
class ExponentialDecay final : public detail::WithOptions<Schedule, ExponentialDecayOptions> {
 public:
  explicit ExponentialDecay(const Options& options) : WithOptions("ExponentialDecay", options) {
    detail::require_positive_option("ExponentialDecay", "decay_steps", static_cast<double>(options.decay_steps));
  }

 private:
  [[nodiscard]] Tensor call(const Tensor& step) const override {
    const Options& given = options();
    const Tensor periods = step / given.decay_steps;
    return given.initial_learning_rate * power(given.decay_rate, given.staircase ? floor(periods) : periods);
  }
};

struct InverseTimeDecayOptions {
  double initial_learning_rate = 0.001;
  std::int64_t decay_steps = 0;  ///< Required.
  double decay_rate = 1;
  bool staircase = false;  ///< Rounds step / decay_steps down.
  std::string name = "InverseTimeDecay";

  void describe(OptionVisitor& option);
};

/// initial_learning_rate / (1 + decay_rate * step / decay_steps).
class InverseTimeDecay final : public detail::WithOptions<Schedule, InverseTimeDecayOptions> {
 public:
  explicit InverseTimeDecay(const Options& options) : WithOptions("InverseTimeDecay", options) {
    detail::require_positive_option("InverseTimeDecay", "decay_steps", static_cast<double>(options.decay_steps));
  }

 private:
  [[nodiscard]] Tensor call(const Tensor& step) const override {
    const Options& given = options();
    const Tensor periods = step / given.decay_steps;
    return given.initial_learning_rate / (1 + given.decay_rate * (given.staircase ? floor(periods) : periods));
  }
};

struct PolynomialDecayOptions {
  double initial_learning_rate = 0.001;
  std::int64_t decay_steps = 0;  ///< Required.
  double end_learning_rate = 0.0001;
  double power = 1;
  bool cycle = false;  ///< Past `decay_steps`, decays towards its next multiple, instead of staying at the end.
  std::string name = "PolynomialDecay";

  void describe(OptionVisitor& option);
};

/// Falls to `end_learning_rate` as (1 - step / decay_steps)^power.
class PolynomialDecay final : public detail::WithOptions<Schedule, PolynomialDecayOptions> {
 public:
  explicit PolynomialDecay(const Options& options) : WithOptions("PolynomialDecay", options) {
    detail::require_positive_option("PolynomialDecay", "decay_steps", static_cast<double>(options.decay_steps));
  }

 private:
  [[nodiscard]] Tensor call(const Tensor& step) const override {
    const Options& given = options();
    const Tensor periods = step / given.decay_steps;
    const Tensor done = given.cycle ? periods / maximum(ceil(periods), 1) : minimum(periods, 1);
    return (given.initial_learning_rate - given.end_learning_rate) * power(1 - done, given.power) +
           given.end_learning_rate;
  }
};

struct PiecewiseConstantDecayOptions {
  std::vector<std::int64_t> boundaries{};  ///< In rising order.
  std::vector<double> values{};            ///< One more than the boundaries.
  std::string name = "PiecewiseConstant";

  void describe(OptionVisitor& option);
};

/// values[0] up to and including step boundaries[0], then values[1], and so on.
class PiecewiseConstantDecay final : public detail::WithOptions<Schedule, PiecewiseConstantDecayOptions> {
 public:
  explicit PiecewiseConstantDecay(const Options& options) : WithOptions("PiecewiseConstantDecay", options) {
    if (options.values.size() != options.boundaries.size() + 1) {
      throw ValueError("PiecewiseConstantDecay: {} boundaries need {} values, got {}", options.boundaries.size(),
                       options.boundaries.size() + 1, options.values.size());
    }
    for (std::size_t i = 1; i < options.boundaries.size(); ++i) {
      if (options.boundaries[i] >= options.boundaries[i - 1]) continue;
      throw ValueError("PiecewiseConstantDecay: the boundaries must rise, got {} after {}", options.boundaries[i],
                       options.boundaries[i - 1]);
    }
  }

 private:
  [[nodiscard]] Tensor call(const Tensor& step) const override {
    const Options& given = options();
    Tensor rate = full({}, given.values.front());
    for (std::size_t i = 0; i < given.boundaries.size(); ++i) {
      rate = where(step > given.boundaries[i], given.values[i + 1], rate);
    }
    return rate;
  }
};

struct CosineDecayOptions {
  double initial_learning_rate = 0.001;
  std::int64_t decay_steps = 0;  ///< Required.
  double alpha = 0;              ///< The last rate, as a share of the one that the decay starts from.
  std::optional<double> warmup_target{};
  std::int64_t warmup_steps = 0;
  std::string name = "CosineDecay";

  void describe(OptionVisitor& option);
};

/// Falls along half a cosine. With a `warmup_target`, it first rises to that in a straight line, and falls from there.
class CosineDecay final : public detail::WithOptions<Schedule, CosineDecayOptions> {
 public:
  explicit CosineDecay(const Options& options) : WithOptions("CosineDecay", options) {
    detail::require_positive_option("CosineDecay", "decay_steps", static_cast<double>(options.decay_steps));
  }

 private:
  [[nodiscard]] Tensor call(const Tensor& step) const override {
    const Options& given = options();
    const std::int64_t warmup = given.warmup_target ? given.warmup_steps : 0;
    const double start = given.initial_learning_rate;
    const double peak = given.warmup_target.value_or(start);
    const Tensor done = minimum((step - warmup) / given.decay_steps, 1);
    const Tensor decayed = peak * ((1 - given.alpha) * detail::half_cosine(done) + given.alpha);
    return warmup <= 0 ? decayed : where(step < warmup, start + (peak - start) * step / warmup, decayed);
  }
};

struct CosineDecayRestartsOptions {
  double initial_learning_rate = 0.001;
  std::int64_t first_decay_steps = 0;  ///< Required.
  double t_mul = 2;                    ///< Each period is this many times as long as the last,
  double m_mul = 1;                    ///< and starts this many times as high.
  double alpha = 0;                    ///< The lowest rate, as a share of the initial one.
  std::string name = "SGDRDecay";

  void describe(OptionVisitor& option);
};

/// Cosine decay that starts again after each period.
class CosineDecayRestarts final : public detail::WithOptions<Schedule, CosineDecayRestartsOptions> {
 public:
  explicit CosineDecayRestarts(const Options& options) : WithOptions("CosineDecayRestarts", options) {
    detail::require_positive_option("CosineDecayRestarts", "first_decay_steps",
                                    static_cast<double>(options.first_decay_steps));
    detail::require_positive_option("CosineDecayRestarts", "t_mul", options.t_mul);
  }

 private:
  [[nodiscard]] Tensor call(const Tensor& step) const override {
    const Options& given = options();
    const Tensor periods = step / given.first_decay_steps;
    Tensor restarts = floor(periods);
    Tensor done = periods - restarts;
    if (given.t_mul != 1) {
      // The periods form a geometric series. Where a restart falls exactly on a step, rounding must not put it later.
      const Tensor growth = 1 + periods * (given.t_mul - 1);
      restarts = floor(log(growth) / log(full({}, given.t_mul)) + 1e-6);
      done = (growth / power(given.t_mul, restarts) - 1) / (given.t_mul - 1);
    }
    const Tensor height = power(given.m_mul, restarts) * detail::half_cosine(done);
    return given.initial_learning_rate * ((1 - given.alpha) * height + given.alpha);
  }
};

}  // namespace tinyml::schedules
