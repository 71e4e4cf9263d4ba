// What the built-in optimizers share: checks of their options, and running averages.
#pragma once
#include <string_view>

#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/train/detail/builtin.hpp"
#include "tinyml/train/optimizer.hpp"

namespace tinyml::detail {

template <typename Options>
class BuiltinOptimizer : public WithOptions<Optimizer, Options> {
 protected:
  BuiltinOptimizer(const char* saved_name, const Options& given)
      : WithOptions<Optimizer, Options>(saved_name, given, common(given)) {}

  void require_fraction(std::string_view option, double value) const {
    require_option_in(this->class_name(), option, value, 0, 1);
  }
  void require_not_negative(std::string_view option, double value) const {
    if (value != 0) require_positive_option(this->class_name(), option, value);
  }

 private:
  static OptimizerOptions common(const Options& given) {
    OptimizerOptions result{given.learning_rate, given.weight_decay,    given.clipnorm,
                            given.clipvalue,     given.global_clipnorm, given.name};
    if constexpr (requires { given.decay; }) result.decay = given.decay;
    result.use_ema = given.use_ema;
    result.ema_momentum = given.ema_momentum;
    result.ema_overwrite_frequency = given.ema_overwrite_frequency;
    result.gradient_accumulation_steps = given.gradient_accumulation_steps;
    return result;
  }
};

/// Moves `average` towards `value`, keeping the share `keep` of it, and returns the result.
inline Tensor update_average(const Variable& average, const Tensor& value, double keep) {
  Tensor result = keep * average + (1 - keep) * value;
  average.assign(result);
  return result;
}

}  // namespace tinyml::detail
