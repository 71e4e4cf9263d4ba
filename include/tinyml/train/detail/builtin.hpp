// What the built-in losses, metrics and schedules share: they hold their options, which give their configs.
#pragma once
#include <string_view>

#include "tinyml/layers/options.hpp"
#include "tinyml/train/loss.hpp"

namespace tinyml::detail {

/// Keras's fuzz factor, which keeps logarithms and quotients finite.
inline constexpr double fuzz = 1e-7;

/// Adds options and a class name to `Base`.
template <typename Base, typename OptionsType>
class WithOptions : public Base {
 public:
  using Options = OptionsType;

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::string_view class_name() const override { return class_name_; }
  [[nodiscard]] Config config() const override {
    Config result = write_options(options_);
    for (const Config common = Base::config(); const Config::Entry& entry : common.as_object()) {
      result.set(entry.key, entry.value);
    }
    return result;
  }

 protected:
  template <typename... Arguments>
  WithOptions(const char* saved_name, const Options& given, const Arguments&... arguments)
      : Base(arguments...), class_name_(saved_name), options_(given) {}

 private:
  const char* class_name_;
  Options options_;
};

/// Throws ValueError, naming both, unless `value` is in [low, high].
void require_option_in(std::string_view who, std::string_view option, double value, double low, double high);
/// The same, unless it is finite and above 0.
void require_positive_option(std::string_view who, std::string_view option, double value);

/// Throws ShapeError, naming `who`, unless the shapes are equal.
void require_same_shape(std::string_view who, const Tensor& y_true, const Tensor& y_pred);

/// Targets and predictions side by side.
struct TargetPair {
  Tensor y_true;
  Tensor y_pred;
};

/// Gives both one floating dtype, and settles a last axis of size 1 that only one of them has, as Keras does.
[[nodiscard]] TargetPair align_targets(const Tensor& y_true, const Tensor& y_pred);

/// `labels` with the shape of `y_pred` less its class axis, which they may also have with size 1. Throws ShapeError.
[[nodiscard]] Tensor align_labels(std::string_view who, const Tensor& labels, const Tensor& y_pred, int axis = -1);

template <typename Options>
class BuiltinLoss : public WithOptions<Loss, Options> {
 protected:
  BuiltinLoss(const char* saved_name, const char* default_name, const Options& given)
      : WithOptions<Loss, Options>(saved_name, given, given.name.empty() ? default_name : given.name, given.reduction) {
    if constexpr (requires { given.label_smoothing; })
      require_option_in(saved_name, "label_smoothing", given.label_smoothing, 0, 1);
  }

 private:
  /// The loss of each sample, from targets that are labels or have the predictions' shape.
  [[nodiscard]] virtual Tensor measure(const Tensor& y_true, const Tensor& y_pred) const = 0;
  [[nodiscard]] Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    if (!this->takes_labels()) require_same_shape(this->name(), y_true, y_pred);
    return measure(y_true, y_pred);
  }
};

}  // namespace tinyml::detail
