// TimeDistributed: its layer takes all steps as one batch, or else one step after another.
#include <algorithm>

#include "layers/base/layer_state.hpp"
#include "layers/base/nested_layers.hpp"
#include "support/lists.hpp"
#include "tinyml/layers/batch_normalization.hpp"
#include "tinyml/layers/spectral_normalization.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::layers {
namespace {

/// Whether a call for each step could give other numbers than one call on all steps.
bool needs_call_per_step(const TimeDistributedOptions& options, const CallContext& context) {
  const bool penalizes = CallOptions(context).losses != nullptr;
  std::vector<LayerHandle> inside = options.layer->nested_layers();
  inside.push_back(options.layer);
  return std::ranges::any_of(inside, [&](const LayerHandle& layer) {
    const auto* recurrent = dynamic_cast<const RecurrentLayer*>(&*layer);
    if (recurrent != nullptr && recurrent->sequence_options().stateful) return true;
    if (!options.step_by_step) return false;
    if (layer.is<BatchNormalization>() && context.training && layer->trainable()) return true;
    if (layer.is<SpectralNormalization>() && context.training) return true;
    if (layer != options.layer && layer->activity_regularizer().defined()) return penalizes;
    return penalizes && !detail::is_builtin_layer(*layer) && !detail::LayerAccess::is_model(*layer);
  });
}

/// The mask that the inner layer gets with `x`, before the steps are taken apart.
Tensor mask_for_steps(const Tensor& x) {
  const Tensor mask = mask_of(x);
  return mask.defined() && mask.rank() == x.rank() - 1 ? mask : Tensor();
}

Tensors call_inner_layer(const TimeDistributedOptions& options, const Tensors& inputs, const CallContext& context) {
  CallOptions call = context;
  if (!options.step_by_step || call.losses == nullptr || !options.layer->activity_regularizer().defined())
    return options.layer.call_all(inputs, call);
  // A layer's own penalties come last, one for each output.
  Tensors penalties;
  call.losses = &penalties;
  Tensors outputs = options.layer.call_all(inputs, call);
  for (std::size_t i = 0; i + outputs.size() < penalties.size(); ++i) context.add_loss(penalties[i]);
  return outputs;
}

/// The inputs and their masks, with the axes up to `last` merged into the batch.
Tensors steps_as_batch(TensorSpan inputs, int last) {
  return detail::transformed(inputs, [&](const Tensor& x) {
    const Tensor mask = mask_for_steps(x);
    return with_mask(flatten(x, 0, last), mask.defined() ? flatten(mask, 0, last) : mask);
  });
}

Tensors call_on_all_steps(const TimeDistributedOptions& options, TensorSpan inputs, const CallContext& context) {
  const Shape leading = inputs.front().shape().slice(0, 2);
  Tensors outputs = call_inner_layer(options, steps_as_batch(inputs, 1), context);
  for (Tensor& y : outputs) {
    const Tensor made = mask_of(y);
    const bool keeps = made.defined() && options.mask_rules == MaskRules::keras2;
    y = with_mask(unflatten(y, 0, leading), keeps ? unflatten(made, 0, leading) : Tensor());
  }
  return outputs;
}

/// Keras 2 finds the mask that an inner model makes by running it once more. That moves the statistics of its batch
/// normalizations again, and adds its penalties again.
void repeat_inner_model(const TimeDistributedOptions& options, TensorSpan inputs, const CallContext& context) {
  LayerHandle model = options.layer;
  int last_joined = 1;
  for (; model.is<TimeDistributed>(); ++last_joined) model = model.as<TimeDistributed>()->options().layer;
  if (!detail::LayerAccess::is_model(*model)) return;
  const bool penalizes = CallOptions(context).losses != nullptr;
  const auto shows = [&](const LayerHandle& layer) {
    if (layer.is<BatchNormalization>() && context.training && layer->trainable()) return true;
    return penalizes && layer->activity_regularizer().defined();
  };
  if (std::ranges::none_of(model->nested_layers(), shows)) return;
  static_cast<void>(model.call_all(steps_as_batch(inputs, last_joined), context));
}

Tensors call_per_step(const TimeDistributedOptions& options, TensorSpan inputs, const CallContext& context) {
  std::vector<Tensors> steps(static_cast<std::size_t>(inputs.front().dim(1)));
  for (const Tensor& x : inputs) {
    const Tensor mask = mask_for_steps(x);
    const Tensors values = unstack(x, 1);
    const Tensors masks = mask.defined() ? unstack(mask, 1) : Tensors(values.size());
    for (std::size_t t = 0; t < steps.size(); ++t) steps[t].push_back(with_mask(values[t], masks[t]));
  }
  for (Tensors& step : steps) step = call_inner_layer(options, step, context);
  Tensors outputs;
  for (std::size_t i = 0; i < steps.front().size(); ++i) {
    const Tensors values = detail::transformed(steps, [&](const Tensors& step) { return step[i]; });
    const Tensors masks = detail::transformed(values, mask_of);
    outputs.push_back(with_mask(stack(values, 1), masks.front().defined() ? stack(masks, 1) : Tensor()));
  }
  return outputs;
}

}  // namespace

void TimeDistributedLayer::build_all(const Shapes& inputs) {
  if (inputs.empty()) throw ValueError("expected a sequence, got no input");
  for (std::size_t i = 0; i < inputs.size(); ++i) require_min_rank(inputs[i], 3, i);
}

// The inner layer is built with the open sizes that it gets: a model would keep any others as its Input's.
TensorSpecs TimeDistributedLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& options) {
  TensorSpecs steps = inputs;
  for (TensorSpec& step : steps) {
    step.shape = step.shape.slice(1).with(0, step.shape[0]);
    if (is_floating(step.dtype)) step.dtype = dtype();
  }
  TensorSpecs outputs = options_.layer->output_specs(steps, {.training = options.training});
  const Shape leading = inputs.front().shape.slice(0, 2);
  for (TensorSpec& output : outputs) output.shape = concatenate(leading, output.shape.slice(1));
  return outputs;
}

Tensors TimeDistributedLayer::call_all(TensorSpan inputs, const CallContext& context) const {
  const Tensor& first = inputs.front();
  for (const Tensor& x : inputs) {
    if (x.dim(0) != first.dim(0) || x.dim(1) != first.dim(1))
      throw ShapeError("expected inputs of one batch size and length, got {} and {}", first.shape(), x.shape());
  }
  Tensors outputs = first.dim(1) > 0 && needs_call_per_step(options_, context)
                        ? call_per_step(options_, inputs, context)
                        : call_on_all_steps(options_, inputs, context);
  if (options_.mask_rules == MaskRules::keras2) repeat_inner_model(options_, inputs, context);
  const Tensor mask = mask_of(first);
  for (Tensor& y : outputs) {
    if (options_.mask_rules == MaskRules::keras3) {
      y = with_mask(y, mask);
    } else if (!mask_of(y).defined()) {
      y = with_mask(y, mask.defined() && mask.rank() > 2 ? any(flatten(mask, 2, -1), 2) : mask);
    }
  }
  return outputs;
}

}  // namespace tinyml::layers
