// Batch normalization: with given moments, with the batch's own, and the fused gradient of that.
#include "ops/nn/normalization_ops.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/normalization.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace detail {
namespace {

// Moves between tensors of shape [channels] and those shaped like the input.
class ChannelAxis {
 public:
  ChannelAxis(const Shape& shape, int axis) : shape_(shape), axis_(axis) {}

  [[nodiscard]] Tensor spread(const Tensor& values) const {
    return reshape(values, Shape::filled(shape_.rank() - axis_, 1).with(0, shape_[axis_]));
  }
  [[nodiscard]] Tensor total(const Tensor& values) const {
    Axes others;
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      if (axis != axis_) others.push_back(axis);
    }
    return others.empty() ? values : sum(values, others);
  }
  [[nodiscard]] std::int64_t count() const { return shape_.with(axis_, 1).elements(); }

 private:
  Shape shape_;
  int axis_;
};

// Checks the inputs after x, which have these names.
void require_channel_parameters(SpecSpan inputs, int axis, std::initializer_list<std::string_view> names) {
  std::size_t index = 0;
  for (const std::string_view name : names) {
    require_parameter("batch_norm", name, inputs[++index], inputs[0], {inputs[0].shape.at(axis)});
  }
}

Tensor or_channels_of(const Tensor& parameter, double value, const Tensor& x, int axis) {
  return parameter.defined() ? parameter : full({x.dim(axis)}, value, x.dtype());
}

}  // namespace

TensorSpec BatchNormInference::infer(SpecSpan inputs) const {
  require_channel_parameters(inputs, axis, {"gamma", "beta", "mean", "variance"});
  return inputs[0];
}

Tensors BatchNormInference::decompose(TensorSpan inputs) const {
  const ChannelAxis channels(inputs[0].shape(), axis);
  const Tensor scale = inputs[1] * rsqrt(inputs[4] + epsilon);
  return {(inputs[0] - channels.spread(inputs[3])) * channels.spread(scale) + channels.spread(inputs[2])};
}

// For each element: subtract, multiply, add. For each channel: add, rsqrt (2), multiply.
Cost BatchNormInference::cost(SpecSpan inputs, SpecSpan) const { return {3 * inputs[0].size() + 4 * inputs[1].size()}; }

Tensors BatchNormInference::vjp(const Backward& backward) const {
  const Tensor& x = backward.input(0);
  const Tensor& dy = backward.gradient();
  const ChannelAxis channels(x.shape(), axis);
  const Tensor inverse = rsqrt(backward.input(4) + epsilon);
  const Tensor gain = backward.input(1) * inverse;

  Tensors gradients(5);
  if (backward.needs(0)) gradients[0] = dy * channels.spread(gain);
  if (backward.needs(1) || backward.needs(4)) {
    gradients[1] = channels.total(dy * (x - channels.spread(backward.input(3)))) * inverse;
  }
  if (backward.needs(2) || backward.needs(3)) gradients[2] = channels.total(dy);
  if (backward.needs(3)) gradients[3] = -gradients[2] * gain;
  if (backward.needs(4)) gradients[4] = -0.5 * gradients[1] * gain * inverse;
  return gradients;
}

SpecList BatchNormTraining::infer(SpecSpan inputs) const {
  require_channel_parameters(inputs, axis, {"gamma", "beta"});
  if (inputs[0].shape.with(axis, 1).elements() == 0) {
    throw ShapeError("batch_norm: cannot take the moments of an empty input of shape {}", inputs[0].shape);
  }
  return {inputs[0], inputs[1], inputs[1]};
}

// The mean (1) and the mean of squared differences (3), then the inference form.
Cost BatchNormTraining::cost(SpecSpan inputs, SpecSpan) const { return {7 * inputs[0].size() + 4 * inputs[1].size()}; }

Tensors BatchNormTraining::vjp(const Backward& backward) const {
  return apply(BatchNormGrad{*this}, {backward.input(0), backward.input(1), backward.output(1), backward.output(2),
                                      backward.gradient(0), backward.gradient(1), backward.gradient(2)});
}

SpecList BatchNormGrad::infer(SpecSpan inputs) const { return {inputs[0], inputs[1], inputs[1]}; }

// Centring (1), two sums (3), and dx as a sum of three terms (4).
Cost BatchNormGrad::cost(SpecSpan inputs, SpecSpan) const { return {8 * inputs[0].size()}; }

Tensors BatchNormGrad::vjp(const Backward& backward) const {
  return vjp_of_formula(backward, [&](const Tensors& in) -> Tensors {
    const ChannelAxis channels(in[0].shape(), axis);
    const Tensor centred = in[0] - channels.spread(in[2]);
    const Tensor inverse = rsqrt(in[3] + epsilon);
    const Tensor gain = in[1] * inverse;
    const Tensor& dy = in[4];
    const Tensor dgamma = channels.total(dy * centred) * inverse;
    const Tensor dbeta = channels.total(dy);
    const Tensor slope = (2 * in[6] - gain * inverse * dgamma) / channels.count();
    const Tensor level = (in[5] - gain * dbeta) / channels.count();
    return {dy * channels.spread(gain) + centred * channels.spread(slope) + channels.spread(level), dgamma, dbeta};
  });
}

}  // namespace detail

Tensor batch_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta, const Tensor& mean, const Tensor& variance,
                  const BatchNormOptions& options, const CallSite& site) {
  detail::require_epsilon("batch_norm", options.epsilon);
  const int axis = normalize_axis("batch_norm", options.axis, x.rank());
  return apply(detail::BatchNormInference{{axis, options.epsilon}},
               {x, detail::or_channels_of(gamma, 1, x, axis), detail::or_channels_of(beta, 0, x, axis), mean, variance},
               site);
}

BatchNormResult batch_norm_training(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                                    const BatchNormOptions& options, const CallSite& site) {
  detail::require_epsilon("batch_norm", options.epsilon);
  const int axis = normalize_axis("batch_norm", options.axis, x.rank());
  const Tensors outputs =
      apply(detail::BatchNormTraining{{axis, options.epsilon}},
            {x, detail::or_channels_of(gamma, 1, x, axis), detail::or_channels_of(beta, 0, x, axis)}, site);
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace tinyml
