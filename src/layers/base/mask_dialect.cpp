#include "layers/base/mask_dialect.hpp"

#include <algorithm>
#include <array>

#include "layers/base/layer_state.hpp"
#include "layers/base/tfjs_masks.hpp"
#include "tinyml/layers/activation_layers.hpp"
#include "tinyml/layers/batch_normalization.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::detail {
namespace {

bool carries_mask(const Tensor& x) { return mask_of(x).defined(); }

/// Keras lines a mask up with the last axes of the scores. Keras 2 only lowers the scores that it masks, so a row
/// that is masked whole still sums to 1.
Tensor scores_for_softmax(const Tensor& scores, MaskDialect dialect) {
  const Tensor mask = mask_of(scores);
  bool fits = mask.rank() <= scores.rank();
  for (int axis = -1; fits && axis >= -mask.rank(); --axis)
    fits = mask.dim(axis) == 1 || mask.dim(axis) == scores.dim(axis);
  if (!fits) {
    throw ShapeError("as in Keras, the mask must fit the last axes of the input {}, got the shape {}", scores.shape(),
                     mask.shape());
  }
  constexpr double keras_penalty = 1e9;
  if (dialect == MaskDialect::keras2) return where(mask, scores, scores - keras_penalty);
  if (mask.rank() == scores.rank()) return scores;
  return with_mask(scores, reshape(mask, concatenate(Shape::filled(scores.rank() - mask.rank(), 1), mask.shape())));
}

}  // namespace

OptionNames option_names(MaskDialect /*dialect*/) {
  static constexpr std::array<std::string_view, 4> names{"tinyml", "keras3", "keras2", "tfjs"};
  return names;
}

MaskDialect mask_dialect_of(const Layer& layer) { return LayerAccess::state(layer).mask_dialect; }

bool is_recurrent(const Layer& layer) {
  return dynamic_cast<const layers::RecurrentLayer*>(&layer) != nullptr ||
         dynamic_cast<const layers::BidirectionalLayer*>(&layer) != nullptr;
}

MaskUse mask_use(const Layer& layer, MaskDialect dialect, const MaskedCall& call) {
  if (dialect == MaskDialect::own) return MaskUse::usual;
  if (dialect == MaskDialect::keras3) {
    // Keras 3 hands a layer the mask of its input only if the call has no other tensors.
    return call.has_initial_state && !call.is_given_mask && is_recurrent(layer) ? MaskUse::ignored : MaskUse::usual;
  }
  const std::string kind = layer.class_name();
  if (kind == "Identity" || kind == "Normalization" || kind == "Rescaling") return MaskUse::dropped;
  // Keras 2's fused kernel for images, which is also what corrects the variance, takes no mask.
  const auto* const batch_norm = dynamic_cast<const layers::BatchNormalizationLayer*>(&layer);
  const bool fused = batch_norm != nullptr && batch_norm->options().unbiased_moving_variance;
  return fused && (call.rank == 4 || call.rank == 5) ? MaskUse::ignored : MaskUse::usual;
}

MaskOrigin mask_origin(const Layer& layer, MaskDialect dialect, std::size_t input, std::size_t given_count,
                       const Config* listed) {
  if (listed == nullptr) return {input < given_count ? std::optional(input) : std::nullopt};
  const std::vector<Config>& inputs = listed->as_list();
  if (inputs.size() != given_count)
    throw ValueError("'{}' lists {} inputs for {} masks", mask_inputs_key, inputs.size(), given_count);
  const auto found = std::ranges::find(inputs, Config(input));
  if (found != inputs.end()) return {static_cast<std::size_t>(found - inputs.begin())};
  return {.travels = dialect != MaskDialect::keras2 && LayerAccess::is_model(layer)};
}

Tensors call_with_masks(const Layer& layer, Tensors& inputs, const CallContext& context,
                        FunctionRef<Tensors(TensorSpan)> call) {
  const MaskDialect dialect = mask_dialect_of(layer);
  const TensorSpan given = context.tensors("mask");
  const Config* const listed = context.argument(mask_inputs_key);
  for (std::size_t i = 0; i < inputs.size() && (!given.empty() || listed != nullptr); ++i) {
    const MaskOrigin origin = mask_origin(layer, dialect, i, given.size(), listed);
    if (origin.given) {
      const Tensor& mask = given[*origin.given];
      inputs[i] = with_mask(inputs[i], mask.dtype() == DType::boolean ? mask : cast(mask, DType::boolean));
    } else if (!origin.travels) {
      inputs[i] = with_mask(inputs[i], {});
    }
  }
  if (dialect == MaskDialect::tfjs) return call_with_tfjs_masks(layer, inputs, call);
  if (dialect == MaskDialect::own || std::ranges::none_of(inputs, carries_mask)) return call(inputs);

  if (inputs.size() == 1 && dynamic_cast<const layers::SoftmaxLayer*>(&layer) != nullptr)
    return call(Tensors{scores_for_softmax(inputs.front(), dialect)});
  if (dialect == MaskDialect::keras2 && layer.class_name() == "GroupNormalization")
    throw ValueError("a mask reaches it, by which Keras 2 weighs its statistics; that is not supported");
  const bool has_state = inputs.size() > 1 || !context.tensors("initial_state").empty();
  const MaskUse use = mask_use(layer, dialect, {inputs.front().rank(), has_state, !given.empty()});
  if (use == MaskUse::usual) return call(inputs);

  const Tensor passed = use == MaskUse::ignored ? mask_of(inputs.front()) : Tensor();
  for (Tensor& x : inputs) x = with_mask(x, {});
  Tensors outputs = call(inputs);
  for (Tensor& y : outputs) {
    if (y.defined() && y.rank() == inputs.front().rank()) y = with_mask(y, passed);
  }
  return outputs;
}

}  // namespace tinyml::detail
