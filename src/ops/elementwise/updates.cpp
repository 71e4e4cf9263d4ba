#include "tinyml/ops/updates.hpp"

#include "ops/elementwise/update_ops.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml {
namespace {

using UpdateVector = xt::xtensor<double, 1>;

TensorSpec updated_spec(std::string_view who, SpecSpan inputs) {
  const TensorSpec& weight = inputs[0];
  if (!is_floating(weight.dtype)) throw TypeError("{}: the weight must be floating, got {}", who, weight);
  for (const TensorSpec& other : inputs.first(inputs.size() - 1)) {
    if (other.dtype != weight.dtype) {
      throw TypeError("{}: the gradient and the slots must be {} like the weight, got {}", who, weight, other);
    }
    if (other.shape != weight.shape) {
      throw ShapeError("{}: the gradient and the slots must be {} like the weight, got {}", who, weight, other);
    }
  }
  if (inputs.back().rank() != 0) {
    throw ShapeError("{}: the learning rate must have rank 0, got shape {}", who, inputs.back().shape);
  }
  return weight;
}

UpdateVector update_input(const KernelCall& call, std::size_t index) {
  return detail::load<double>(call.input(index), call.input(index).size());
}

double update_rate(const KernelCall& call) { return update_input(call, call.inputs.size() - 1)[0]; }

/// a * x + b * y.
UpdateVector blend(double a, const UpdateVector& x, double b, const UpdateVector& y) { return a * x + b * y; }

}  // namespace

namespace detail {

SpecList ApplyMomentum::infer(SpecSpan inputs) { return SpecList(2, updated_spec("momentum_update", inputs)); }

void ApplyMomentum::reference(const KernelCall& call) const {
  const UpdateVector gradient = update_input(call, 1);
  const double rate = update_rate(call);
  const UpdateVector velocity = blend(options.momentum, update_input(call, 2), -rate, gradient);
  const UpdateVector step = options.nesterov ? blend(options.momentum, velocity, -rate, gradient) : velocity;
  detail::store(call.output(0), blend(1, update_input(call, 0), 1, step));
  detail::store(call.output(1), velocity);
}

Tensors ApplyMomentum::vjp(const Backward& backward) const {
  const Tensor& d_weight = backward.gradient(0);
  const Tensor d_velocity = backward.gradient(1) + d_weight * (options.nesterov ? options.momentum : 1);
  const Tensor d_ascent = -(options.nesterov ? d_velocity + d_weight : d_velocity);
  return {d_weight, d_ascent * backward.input(3), d_velocity * options.momentum, d_ascent * backward.input(1)};
}

SpecList ApplyAdam::infer(SpecSpan inputs) { return SpecList(3, updated_spec("adam_update", inputs)); }

void ApplyAdam::reference(const KernelCall& call) const {
  const UpdateVector gradient = update_input(call, 1);
  const UpdateVector momentum = blend(options.beta_1, update_input(call, 2), 1 - options.beta_1, gradient);
  const UpdateVector velocity = blend(options.beta_2, update_input(call, 3), 1 - options.beta_2, gradient * gradient);
  const UpdateVector direction = momentum / (xt::sqrt(velocity) + options.epsilon);
  detail::store(call.output(0), blend(1, update_input(call, 0), -update_rate(call), direction));
  detail::store(call.output(1), momentum);
  detail::store(call.output(2), velocity);
}

Tensors ApplyAdam::vjp(const Backward& backward) const {
  const Tensor& d_weight = backward.gradient(0);
  const Tensor root = sqrt(backward.output(2));
  const Tensor direction = backward.output(1) / (root + options.epsilon);
  const Tensor pull = d_weight * backward.input(4) / (root + options.epsilon);
  const Tensor d_momentum = backward.gradient(1) - pull;
  const Tensor d_velocity = backward.gradient(2) + divide_no_nan(pull * direction, root * 2);
  const Tensor d_gradient =
      d_momentum * (1 - options.beta_1) + d_velocity * backward.input(1) * (2 * (1 - options.beta_2));
  return {d_weight, d_gradient, d_momentum * options.beta_1, d_velocity * options.beta_2, -d_weight * direction};
}

TensorSpec SgdUpdate::infer(SpecSpan inputs) { return updated_spec("sgd_update", inputs); }

Cost SgdUpdate::cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {2 * inputs[0].size()}; }

Tensors SgdUpdate::vjp(const Backward& backward) {
  const Tensor& d_weight = backward.gradient();
  return {d_weight, d_weight * -backward.input(2), -d_weight * backward.input(1)};
}

void SgdUpdate::reference(const KernelCall& call) {
  store(call.output(), blend(1, update_input(call, 0), -update_rate(call), update_input(call, 1)));
}

}  // namespace detail

Tensor sgd_update(const Tensor& weight, const Tensor& gradient, const Tensor& learning_rate, const CallSite& site) {
  return apply(detail::SgdUpdate{}, {weight, gradient, cast(learning_rate, weight.dtype(), site.unnamed())}, site);
}

MomentumUpdate momentum_update(const Tensor& weight, const Tensor& gradient, const Tensor& velocity,
                               const Tensor& learning_rate, const MomentumUpdateOptions& options,
                               const CallSite& site) {
  const Tensor rate = cast(learning_rate, weight.dtype(), site.unnamed());
  const Tensors results = apply(detail::ApplyMomentum{options}, {weight, gradient, velocity, rate}, site);
  return {results[0], results[1]};
}

AdamUpdate adam_update(const Tensor& weight, const Tensor& gradient, const Tensor& momentum, const Tensor& velocity,
                       const Tensor& corrected_rate, const AdamUpdateOptions& options, const CallSite& site) {
  const Tensor rate = cast(corrected_rate, weight.dtype(), site.unnamed());
  const Tensors results = apply(detail::ApplyAdam{options}, {weight, gradient, momentum, velocity, rate}, site);
  return {results[0], results[1], results[2]};
}

}  // namespace tinyml
