// Constraints: projections that training applies to a weight after each update.
#pragma once
#include <string_view>

#include "tinyml/layers/detail/weight_function.hpp"

namespace tinyml {

/// Holds any callable that maps a Tensor to one of the same shape: one of `constraints`, a lambda, or a struct of the
/// user's.
class Constraint : public detail::WeightFunction<detail::WeightRole::constraint> {
 public:
  using WeightFunction::WeightFunction;

  [[nodiscard]] Tensor operator()(const Tensor& weight) const { return callable().call({}, weight); }
};

/// Lets models that use the struct `T` be saved and loaded.
template <Described T>
void register_constraint(std::string_view class_name) {
  detail::register_weight_class(Constraint::role, class_name, detail::weight_class_of<Constraint::role, T>());
}

namespace constraints {

/// Scales down whatever has a Euclidean norm above `max_value` along `axis`.
struct MaxNorm {
  double max_value = 2;
  Axes axis = 0;

  [[nodiscard]] Tensor operator()(const Tensor& weight) const;
  void describe(OptionVisitor& option);
};

/// Sets negative values to 0.
struct NonNeg {
  [[nodiscard]] Tensor operator()(const Tensor& weight) const;
};

/// Scales to a Euclidean norm of 1 along `axis`.
struct UnitNorm {
  Axes axis = 0;

  [[nodiscard]] Tensor operator()(const Tensor& weight) const;
  void describe(OptionVisitor& option);
};

/// Moves the Euclidean norm along `axis` the fraction `rate` of the way into [min_value, max_value].
struct MinMaxNorm {
  double min_value = 0;
  double max_value = 1;
  double rate = 1;
  Axes axis = 0;

  [[nodiscard]] Tensor operator()(const Tensor& weight) const;
  void describe(OptionVisitor& option);
};

}  // namespace constraints
}  // namespace tinyml
