#include "layers/base/tfjs_masks.hpp"

#include "core/sizes/open_sizes.hpp"
#include "layers/base/layer_state.hpp"
#include "tinyml/layers/activation_layers.hpp"
#include "tinyml/layers/embedding.hpp"
#include "tinyml/layers/masking.hpp"
#include "tinyml/layers/merging.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::detail {
namespace {

template <typename Class>
bool is_layer_of(const Layer& layer) {
  return dynamic_cast<const Class*>(&layer) != nullptr;
}

// A walk counts its steps off the mask, from the end at which it starts.
Tensor mask_for_walk(const Tensor& mask, const Layer& layer, std::int64_t steps) {
  if (mask.rank() < 2 || mask.dim(1) == steps) return mask;
  pin_sizes(Shape{mask.dim(1), steps});
  if (mask.dim(1) < steps) return mask;
  return slice(mask, 1, layer.config().at("go_backwards") == true ? Slice{.start = -steps} : Slice{.stop = steps});
}

}  // namespace

Tensors call_with_tfjs_masks(const Layer& layer, Tensors& inputs, FunctionRef<Tensors(TensorSpan)> call) {
  Tensor mask;
  for (Tensor& x : inputs) {
    const Tensor own = mask_of(x);
    if (!mask.defined()) {
      mask = own;
    } else if (own.defined() && own.shape() == mask.shape() && is_layer_of<layers::ConcatenateLayer>(layer)) {
      mask = mask && own;
    }
    x = with_mask(x, {});
  }
  if (LayerAccess::is_model(layer)) mask = {};
  if (mask.defined()) {
    Tensor& x = inputs.front();
    if (is_layer_of<layers::RecurrentLayer>(layer)) x = with_mask(x, mask_for_walk(mask, layer, x.dim(1)));
    if (is_layer_of<layers::BidirectionalLayer>(layer)) x = with_mask(x, mask);
    if (is_layer_of<layers::SoftmaxLayer>(layer)) x = where(mask, x, x - 1e9);
  }
  Tensors outputs = call(inputs);
  const bool may_make_mask = is_layer_of<layers::MaskingLayer>(layer) || is_layer_of<layers::EmbeddingLayer>(layer);
  for (Tensor& y : outputs) {
    if (y.defined() && !(may_make_mask && mask_of(y).defined())) y = with_mask(y, mask);
  }
  return outputs;
}

Tensor starting_with_state(const Tensor& output, const Cell& cell, TensorSpan state, const SequenceWalk& walk) {
  const Cell last = cell.is<layers::StackedRNNCells>() ? cell.as<layers::StackedRNNCells>()->cells().back() : cell;
  const Tensor& first = state[state.size() - last->state_shapes(last->build_shapes().at(0)).size()];
  if (!walk.return_sequences) return where(mask_of_rank(any(walk.mask, 1), output.rank()), output, first);
  const Tensor started = cumsum(walk.mask, 1, {.reverse = walk.reverse}) > 0;
  return where(mask_of_rank(started, output.rank()), output, expand_dims(first, 1));
}

}  // namespace tinyml::detail
