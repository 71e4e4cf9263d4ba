// Regularizers: penalties on weights or outputs, which training adds to the loss.
#pragma once
#include <cstdint>
#include <string_view>

#include "tinyml/layers/detail/weight_function.hpp"

namespace tinyml {

/// Holds any callable that maps a Tensor to a scalar: one of `regularizers`, a lambda, or a struct of the user's.
class Regularizer : public detail::WeightFunction<detail::WeightRole::regularizer> {
 public:
  using WeightFunction::WeightFunction;

  [[nodiscard]] Tensor operator()(const Tensor& x) const { return callable().call({}, x); }
};

/// Lets models that use the struct `T` be saved and loaded.
template <Described T>
void register_regularizer(std::string_view class_name) {
  detail::register_weight_class(Regularizer::role, class_name, detail::weight_class_of<Regularizer::role, T>());
}

namespace regularizers {

/// l1 * sum(|x|).
struct L1 {
  double l1 = 0.01;

  [[nodiscard]] Tensor operator()(const Tensor& x) const;
  void describe(OptionVisitor& option);
};

/// l2 * sum(x^2).
struct L2 {
  double l2 = 0.01;

  [[nodiscard]] Tensor operator()(const Tensor& x) const;
  void describe(OptionVisitor& option);
};

/// l1 * sum(|x|) + l2 * sum(x^2).
struct L1L2 {
  double l1 = 0;
  double l2 = 0;

  [[nodiscard]] Tensor operator()(const Tensor& x) const;
  void describe(OptionVisitor& option);
};

/// `factor` times the mean absolute cosine between the pairs of rows, or of columns, of a matrix.
struct OrthogonalRegularizer {
  enum class Mode : std::uint8_t { rows, columns };

  double factor = 0.01;
  Mode mode = Mode::rows;

  [[nodiscard]] Tensor operator()(const Tensor& x) const;
  void describe(OptionVisitor& option);
};

}  // namespace regularizers
}  // namespace tinyml
