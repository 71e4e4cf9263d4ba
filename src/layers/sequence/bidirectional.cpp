#include <array>

#include "layers/base/layer_state.hpp"
#include "layers/base/mask_dialect.hpp"
#include "layers/sequence/sequence_call.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::layers {
namespace {

RecurrentLayer& as_recurrent(const LayerHandle& layer) {
  auto* const result = dynamic_cast<RecurrentLayer*>(&*layer);
  if (result == nullptr) {
    throw TypeError("Bidirectional: expected a recurrent layer, got '{}', a {}", layer->name(), layer->class_name());
  }
  return *result;
}

}  // namespace

OptionNames option_names(MergeMode /*mode*/) {
  static constexpr std::array<std::string_view, 4> names{"concat", "sum", "mul", "ave"};
  return names;
}

LayerHandle BidirectionalLayer::copy_of(const LayerHandle& layer, std::string_view prefix) {
  const LayerHandle copy = as_recurrent(layer).remake({});
  std::string_view name = layer->name();
  if (name.starts_with("forward_")) name.remove_prefix(name.find('_') + 1);
  copy->set_name(fmt::format("{}{}", prefix, name));
  if (layer->dtype() != copy->dtype()) copy->set_dtype(layer->dtype());
  if (layer->trainable() != copy->trainable()) copy->set_trainable(layer->trainable());
  copy->set_activity_regularizer(layer->activity_regularizer());
  return copy;
}

BidirectionalLayer::BidirectionalLayer(const Options& options)
    : Layer("bidirectional", options.name, options.trainable), merge_mode_(options.merge_mode) {
  require_option(options.layer.defined(), "layer", "a recurrent layer", {});
  forward_ = track("forward_layer", copy_of(options.layer, "forward_"));
  backward_ = track("backward_layer",
                    options.backward_layer.defined() ? options.backward_layer : copy_of(forward_, "backward_"));
  SequenceOptions& first = as_recurrent(forward_).sequence_;
  SequenceOptions& second = as_recurrent(backward_).sequence_;
  if (!options.backward_layer.defined()) second.go_backwards = !first.go_backwards;
  if (first.go_backwards == second.go_backwards) throw ValueError("{}: its layers must differ in go_backwards", name());
  if (first.return_sequences != second.return_sequences || first.return_state != second.return_state ||
      first.stateful != second.stateful) {
    throw ValueError("{}: its layers must agree in return_sequences, return_state and stateful", name());
  }
  first.zero_output_for_mask = second.zero_output_for_mask = first.return_sequences;
}

Config BidirectionalLayer::config() const {
  using Codec = OptionCodec<LayerHandle>;
  return Layer::config().set("layer", Codec::write(forward_)).set("backward_layer", Codec::write(backward_));
}

LayerHandle BidirectionalLayer::remake(detail::Internal /*only*/) const {
  return Bidirectional({forward_.clone(), merge_mode_, backward_.clone(), name()},
                       detail::LayerAccess::state(*this).location);
}

void BidirectionalLayer::build_all(const Shapes& inputs) {
  if (inputs.empty()) throw ValueError("expected a sequence, got no input");
  for (const LayerHandle& layer : {forward_, backward_})
    static_cast<void>(layer->output_specs({{dtype(), inputs.front()}}));
  require_rank(inputs.front(), inputs.front().rank());
  if (inputs.front().back() != open_dim) require_axis(inputs.front(), -1);
}

std::optional<CellResult> BidirectionalLayer::run_fused(const Tensor& x, TensorSpan state,
                                                        const CallContext& context) const {
  const SequenceOptions& sequence = as_recurrent(forward_).sequence_;
  auto* const first = dynamic_cast<detail::BuiltinCell*>(&*as_recurrent(forward_).cell_);
  auto* const second = dynamic_cast<detail::BuiltinCell*>(&*as_recurrent(backward_).cell_);
  if (first == nullptr || second == nullptr || first->dtype() != dtype() || sequence.stateful ||
      sequence.go_backwards || forward_->activity_regularizer().defined() ||
      backward_->activity_regularizer().defined()) {
    return std::nullopt;
  }
  return first->run_both_ways({}, *second, x, state,
                              {mask_of(x), false, sequence.return_sequences, sequence.return_sequences}, context);
}

Tensors BidirectionalLayer::merged(const Tensor& forward, const Tensor& backward) const {
  if (!merge_mode_) return {forward, backward};
  switch (*merge_mode_) {
    case MergeMode::sum: return {forward + backward};
    case MergeMode::mul: return {forward * backward};
    case MergeMode::ave: return {(forward + backward) / 2};
    default: return {concatenate({forward, backward}, -1)};
  }
}

Tensors BidirectionalLayer::call_all(TensorSpan inputs, const CallContext& context) const {
  // In a model of TensorFlow.js's, each direction makes its own use of the mask.
  const Tensor passed_on =
      detail::mask_dialect_of(*this) == detail::MaskDialect::tfjs ? mask_of(inputs.front()) : Tensor();
  Tensors given = inputs.to_vector();
  if (passed_on.defined()) given.front() = with_mask(given.front(), {});
  const detail::SequenceCall call(given, context, dtype());
  const SequenceOptions& sequence = as_recurrent(forward_).sequence_;
  const Tensor x = with_mask(call.x, passed_on.defined() ? passed_on : call.mask);
  const Shape step = detail::step_shape(x.shape());
  const std::size_t forward_states = as_recurrent(forward_).cell_->state_shapes(step).size();
  const std::size_t states = forward_states + as_recurrent(backward_).cell_->state_shapes(step).size();
  if (!call.state.empty() && call.state.size() != states)
    throw ValueError("expected {} states, got {}", states, call.state.size());

  Tensors outputs;
  Tensors last;
  if (const std::optional<CellResult> both = passed_on.defined() ? std::nullopt : run_fused(x, call.state, context)) {
    outputs = merge_mode_ == MergeMode::concat ? Tensors{both->output} : split(both->output, 2, -1);
    if (outputs.size() == 2) outputs = merged(outputs[0], outputs[1]);
    last = both->state;
  } else {
    const auto run = [&](const LayerHandle& layer, auto first, auto end) {
      Tensors operands{x};
      operands.insert(operands.end(), first, end);
      const Tensors results = layer.call_all(operands, context);
      last.insert(last.end(), results.begin() + 1, results.end());
      return results.front();
    };
    const auto middle = call.state.begin() + static_cast<std::ptrdiff_t>(call.state.empty() ? 0 : forward_states);
    const Tensor forward = run(forward_, call.state.begin(), middle);
    const Tensor backward = run(backward_, middle, call.state.end());
    outputs = merged(forward, sequence.return_sequences ? flip(backward, 1) : backward);
  }
  for (Tensor& y : outputs) y = with_mask(y, sequence.return_sequences ? call.mask : Tensor());
  if (sequence.return_state) outputs.insert(outputs.end(), last.begin(), last.end());
  return outputs;
}

}  // namespace tinyml::layers
