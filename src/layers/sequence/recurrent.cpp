#include "tinyml/layers/recurrent.hpp"

#include "layers/base/keeps_state.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/mask_dialect.hpp"
#include "layers/base/tfjs_masks.hpp"
#include "layers/sequence/sequence_call.hpp"
#include "tinyml/layers/conv_lstm.hpp"
#include "tinyml/layers/masking.hpp"

namespace tinyml {

detail::SequenceCall::SequenceCall(TensorSpan inputs, const CallContext& context, DType dtype)
    : x(inputs.front()), mask(mask_of(x)), state(context.tensors("initial_state").to_vector()) {
  if (x.dtype() != dtype) x = cast(x, dtype);
  if (inputs.size() > 1) {
    if (!state.empty()) throw ValueError("the initial state is given twice: by name, and as further inputs");
    state.assign(inputs.begin() + 1, inputs.end());
  }
  if (mask.defined() && (mask.rank() < 2 || mask.shape().slice(0, 2) != x.shape().slice(0, 2))) {
    throw ShapeError("expected a mask {}, got the shape {}", x.shape().slice(0, 2), mask.shape());
  }
  const TensorSpan lengths = context.tensors("lengths");
  if (lengths.empty()) return;
  if (lengths.size() != 1 || lengths.front().shape() != Shape{x.dim(0)}) {
    throw ShapeError("expected one tensor of lengths with the shape [{}], got {}", x.dim(0), lengths.front().shape());
  }
  const Tensor within = sequence_mask(lengths.front(), x.dim(1));
  mask = mask.defined() ? mask && mask_of_rank(within, mask.rank()) : within;
}

namespace layers {

void RecurrentLayer::build_all(const Shapes& inputs) {
  if (inputs.empty()) throw ValueError("expected a sequence, got no input");
  const Shape& input = inputs.front();
  require_min_rank(input, 3);
  require_rank(input, input.rank());
  for (int axis = 2; axis < input.rank(); ++axis) {
    if (input[axis] != open_dim) require_axis(input, axis);
  }
  const Shape step = detail::step_shape(input);
  static_cast<void>(cell_->output_specs({{dtype(), step}}));
  if (!sequence_.stateful) return;
  if (input.front() == open_dim) {
    throw ShapeError("a stateful layer needs a fixed batch size, got an input of shape {}; give the Input a batch_size",
                     input);
  }
  require_axis(input, 0);
  states_.clear();
  for (const Tensor& initial : cell_->initial_state(step)) {
    states_.push_back(add_state(fmt::format("state_{}", states_.size()), initial));
  }
}

Tensors RecurrentLayer::call_all(TensorSpan inputs, const CallContext& context) const {
  detail::SequenceCall call(inputs, context, dtype());
  if (call.state.empty()) call.state.assign(states_.begin(), states_.end());
  // Keras 2's convolutional layers have `zero_output_for_mask`, and ignore it.
  const bool as_tfjs = detail::mask_dialect_of(*this) == detail::MaskDialect::tfjs;
  const bool gives_zeros = sequence_.zero_output_for_mask && !as_tfjs &&
                           !(detail::mask_dialect_of(*this) == detail::MaskDialect::keras2 &&
                             dynamic_cast<const ConvLSTMCellLayer*>(&*cell_) != nullptr);
  const detail::SequenceWalk walk{call.mask, sequence_.go_backwards, sequence_.return_sequences, gives_zeros};
  CellResult result = cell_->run_sequence(call.x, call.state, walk, context);
  if (as_tfjs && call.mask.defined() && !call.state.empty())
    result.output = detail::starting_with_state(result.output, cell_, call.state, walk);
  for (std::size_t i = 0; i < states_.size(); ++i) states_[i].assign(result.state[i]);

  Tensors outputs{result.output};
  // As in Keras, the mask is not reversed with the steps.
  if (sequence_.return_sequences)
    outputs[0] = with_mask(walk.reverse ? flip(result.output, 1) : result.output, call.mask);
  if (sequence_.return_state) outputs.insert(outputs.end(), result.state.begin(), result.state.end());
  return outputs;
}

void RecurrentLayer::reset_state() const {
  if (states_.empty()) return;
  const Tensors initial = cell_->initial_state(detail::step_shape(build_shapes().front()));
  for (std::size_t i = 0; i < states_.size(); ++i) states_[i].assign(initial[i]);
}

// Bidirectional changes these two after the layer is made.
Config RecurrentLayer::config() const {
  return Layer::config()
      .set("go_backwards", sequence_.go_backwards)
      .set("zero_output_for_mask", sequence_.zero_output_for_mask);
}

LayerHandle RecurrentLayer::remake(detail::Internal /*only*/) const {
  const detail::LayerState& own = detail::LayerAccess::state(*this);
  if (own.recipe == nullptr) throw StateError("{}: cannot be copied, as it was not made by `make`", name());
  LayerHandle copy = own.recipe->remake(own.location);
  static_cast<RecurrentLayer&>(*copy).sequence_ = sequence_;
  return copy;
}

ConvLSTMCellLayer::ConvLSTMCellLayer(const Options& options, int rank)
    : BuiltinCell("conv_lstm_cell", CellKind::lstm, options), options_(options), axes_{rank, options.data_format} {
  options_.kernel_size = detail::per_axis(*this, "kernel_size", options.kernel_size, rank);
  options_.strides = detail::per_axis(*this, "strides", options.strides, rank);
  options_.dilation_rate = detail::per_axis(*this, "dilation_rate", options.dilation_rate, rank);
  require_option(options.padding != Padding::causal, "padding", "valid or same", to_string(options.padding));
  const Shape ones = Shape::filled(rank, 1);
  require_option(options_.strides == ones || options_.dilation_rate == ones, "dilation_rate",
                 "1 where strides are above 1", options_.dilation_rate);
  set_name("conv_lstm_cell");
}

Shapes ConvLSTMCellLayer::state_shapes(const Shape& input) const {
  Shape shape = input.slice(1).with(axes_.channels(), options_.filters);
  for (int i = 0; i < axes_.rank; ++i) {
    const std::int64_t reach =
        options_.padding == Padding::same ? 0 : (options_.kernel_size[i] - 1) * options_.dilation_rate[i];
    const std::int64_t size = input.at(axes_[i]) - reach;
    if (size < 1)
      throw ShapeError("a kernel of size {} does not fit steps of shape {}", to_string(options_.kernel_size), input);
    shape = shape.with(axes_[i], (size - 1) / options_.strides[i] + 1);
  }
  return {shape, shape};
}

}  // namespace layers

void reset_state(const LayerHandle& layer) {
  std::vector<LayerHandle> all = layer->nested_layers();
  all.push_back(layer);
  for (const LayerHandle& each : all) {
    if (const auto* stepping = dynamic_cast<const layers::RecurrentLayer*>(&*each)) stepping->reset_state();
    if (const auto* other = dynamic_cast<const detail::KeepsState*>(&*each)) other->reset_state();
  }
}

}  // namespace tinyml
