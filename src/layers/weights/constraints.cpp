// The built-in constraints.
#include "tinyml/layers/constraints.hpp"

#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::constraints {
namespace {

constexpr double norm_epsilon = 1e-7;

Tensor norms_along(const Tensor& weight, const Axes& axes) {
  return sqrt(sum(square(weight), axes, {.keepdims = true}));
}

/// Keras writes one axis as a number, and all axes as null.
void describe_norm_axis(OptionVisitor& option, Axes& axes) {
  if (option.writing() && axes.rank() < 2) {
    option.fixed("axis", axes.empty() ? Config() : Config(axes[0]));
  } else {
    option("axis", axes);
  }
}

}  // namespace

Tensor MaxNorm::operator()(const Tensor& weight) const {
  const Tensor norms = norms_along(weight, axis);
  return weight * (minimum(norms, max_value) / (norms + norm_epsilon));
}

void MaxNorm::describe(OptionVisitor& option) {
  option("max_value", max_value);
  describe_norm_axis(option, axis);
}

Tensor NonNeg::operator()(const Tensor& weight) const { return maximum(weight, 0); }

Tensor UnitNorm::operator()(const Tensor& weight) const { return weight / (norms_along(weight, axis) + norm_epsilon); }
void UnitNorm::describe(OptionVisitor& option) { describe_norm_axis(option, axis); }

Tensor MinMaxNorm::operator()(const Tensor& weight) const {
  const Tensor norms = norms_along(weight, axis);
  const Tensor desired = rate * clip(norms, min_value, max_value) + (1 - rate) * norms;
  return weight * (desired / (norms + norm_epsilon));
}

void MinMaxNorm::describe(OptionVisitor& option) {
  option("min_value", min_value);
  option("max_value", max_value);
  option("rate", rate);
  describe_norm_axis(option, axis);
}

}  // namespace tinyml::constraints
