// The base of the built-in metrics that average a value of each sample.
#pragma once
#include "tinyml/train/detail/builtin.hpp"
#include "tinyml/train/metric.hpp"

namespace tinyml::detail {

template <typename Options>
class BuiltinMean : public WithOptions<metrics::Mean, Options> {
 public:
  [[nodiscard]] Direction direction() const override { return direction_; }

 protected:
  BuiltinMean(const char* saved_name, const char* default_name, const Options& given, Direction better = Direction::min)
      : WithOptions<metrics::Mean, Options>(saved_name, given,
                                            metrics::MeanOptions{given.name.empty() ? default_name : given.name}),
        direction_(better) {}

 private:
  [[nodiscard]] virtual Tensor measure(const Tensor& y_true, const Tensor& y_pred) const = 0;
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override {
    this->add(measure(y_true, y_pred), sample_weight);
  }

  Direction direction_;
};

}  // namespace tinyml::detail
