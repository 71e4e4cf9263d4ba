#include "tinyml/layers/detail/builtin_cell.hpp"

#include "layers/sequence/sequence_call.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

std::optional<GateActivation> gate_activation_of(const ActivationFunction& function) {
  if (function.layer().defined()) return std::nullopt;
  switch (function.kind()) {
    case Activation::linear: return GateActivation::linear;
    case Activation::relu: return GateActivation::relu;
    case Activation::tanh: return GateActivation::tanh;
    case Activation::sigmoid: return GateActivation::sigmoid;
    case Activation::hard_sigmoid: return GateActivation::hard_sigmoid;
    case Activation::hard_sigmoid_keras2: return GateActivation::hard_sigmoid_keras2;
    case Activation::softsign: return GateActivation::softsign;
    default: return std::nullopt;
  }
}

/// Ones for the second quarter of an LSTM's bias, and `rest` for the others.
struct UnitForgetBias {
  Initializer rest;

  Tensor operator()(const Shape& shape, DType dtype) const {
    const std::int64_t units = shape.front() / 4;
    return concatenate(
        {cast(rest({units}, dtype), dtype), ones({units}, dtype), cast(rest({2 * units}, dtype), dtype)});
  }
};

Tensor scaled_if_any(const Tensor& x, const Tensor& mask) { return mask.defined() ? x * mask : x; }

}  // namespace

BuiltinCell::BuiltinCell(std::string_view kind, std::string_view name, bool trainable, CellKind form,
                         CellSettings settings)
    : RNNCell(kind, name, trainable), form_(form), settings_(std::move(settings)) {
  require_option(settings_.units > 0, "units", "positive", settings_.units);
  require_option(settings_.dropout >= 0 && settings_.dropout <= 1, "dropout", "from 0 to 1", settings_.dropout);
  require_option(settings_.recurrent_dropout >= 0 && settings_.recurrent_dropout <= 1, "recurrent_dropout",
                 "from 0 to 1", settings_.recurrent_dropout);
  if (settings_.dropout > 0 || settings_.recurrent_dropout > 0) seeds_ = add_seed_generator(settings_.seed);
}

Shapes BuiltinCell::state_shapes(const Shape& /*input*/) const {
  return Shapes(form_ == CellKind::lstm ? 2 : 1, Shape{settings_.units});
}

void BuiltinCell::build(const Shape& input) {
  require_rank(input, 2);
  add_weights({}, require_axis(input, -1));
}

void BuiltinCell::add_weights(const Shape& window, std::int64_t inputs) {
  const std::int64_t gates = form_ == CellKind::simple ? 1 : (form_ == CellKind::lstm ? 4 : 3);
  const std::int64_t columns = Shape{gates, settings_.units}.elements();
  kernel_ = add_weight("kernel", concatenate(window, {inputs, columns}), settings_.kernel_initializer,
                       {.regularizer = settings_.kernel_regularizer, .constraint = settings_.kernel_constraint});
  recurrent_kernel_ =
      add_weight("recurrent_kernel", concatenate(window, {settings_.units, columns}), settings_.recurrent_initializer,
                 {.regularizer = settings_.recurrent_regularizer, .constraint = settings_.recurrent_constraint});
  if (!settings_.use_bias) return;
  const Initializer initializer =
      settings_.unit_forget_bias ? Initializer(UnitForgetBias{settings_.bias_initializer}) : settings_.bias_initializer;
  bias_ = add_weight("bias", form_ == CellKind::gru ? Shape{2, columns} : Shape{columns}, initializer,
                     {.regularizer = settings_.bias_regularizer, .constraint = settings_.bias_constraint});
}

Tensor BuiltinCell::with_bias(const Tensor& sums) const { return bias_.defined() ? sums + bias_ : sums; }

Tensor BuiltinCell::dropout_mask(const Shape& shape, double rate, const CallContext& context) const {
  if (!context.training || rate == 0) return {};
  return dropout(ones(shape, dtype()), {.rate = rate, .seed = *seeds_});
}

CellResult BuiltinCell::call_step(const Tensor& x, TensorSpan state, const CallContext& context) const {
  const auto dropped = [&](const Tensor& values, std::string_view argument, double rate) {
    const TensorSpan given = context.tensors(argument);
    return scaled_if_any(values, given.empty() ? dropout_mask(values.shape(), rate, context) : given.front());
  };
  const Tensor input = dropped(x, "dropout_mask", settings_.dropout);
  return advance(input, dropped(state[0], "recurrent_dropout_mask", settings_.recurrent_dropout), state);
}

std::optional<RecurrentOptions> BuiltinCell::fused_options(const Tensor& x, const SequenceWalk& walk) const {
  const std::optional<GateActivation> activation = gate_activation_of(settings_.activation);
  const std::optional<GateActivation> gates = gate_activation_of(settings_.recurrent_activation);
  if (x.rank() != 3 || !activation || !gates || (walk.mask.defined() && walk.mask.rank() != 2)) return std::nullopt;
  return RecurrentOptions{form_, *activation, *gates, walk.return_sequences, walk.mask, walk.zero_output_for_mask};
}

RecurrentDirection BuiltinCell::direction(const Shape& input, TensorSpan state, bool reverse,
                                          const CallContext& context) const {
  return {.kernel = kernel_,
          .recurrent_kernel = recurrent_kernel_,
          .bias = value_if_any(bias_),
          .initial_state = state.empty() ? Tensors() : checked_state(input, state),
          .recurrent_scale = dropout_mask({input.front(), settings_.units}, settings_.recurrent_dropout, context),
          .reverse = reverse};
}

CellResult BuiltinCell::run_sequence(const Tensor& x, TensorSpan state, const SequenceWalk& walk,
                                     const CallContext& context) {
  const Shape input = step_shape(x.shape());
  const Tensor input_mask = dropout_mask(input, settings_.dropout, context);
  const std::optional<RecurrentOptions> options = fused_options(x, walk);
  if (options && !activity_regularizer().defined()) {
    const Tensor fed = input_mask.defined() ? x * expand_dims(input_mask, 1) : x;
    RecurrentResult result = recurrent(fed, {direction(input, state, walk.reverse, context)}, *options);
    return {result.output, std::move(result.state)};
  }
  std::vector<TensorArgument> masks;
  if (input_mask.defined()) masks.push_back({"dropout_mask", {input_mask}});
  const Shape h = concatenate(input.slice(0, 1), output_shape(input));
  if (const Tensor mask = dropout_mask(h, settings_.recurrent_dropout, context); mask.defined()) {
    masks.push_back({"recurrent_dropout_mask", {mask}});
  }
  return scan_steps(x, state, walk, context, masks);
}

std::optional<CellResult> BuiltinCell::run_both_ways(Internal /*only*/, BuiltinCell& other, const Tensor& x,
                                                     TensorSpan state, const SequenceWalk& walk,
                                                     const CallContext& context) {
  const std::optional<RecurrentOptions> options = fused_options(x, walk);
  const CellSettings& theirs = other.settings_;
  const bool alike = form_ == other.form_ && settings_.units == theirs.units && dtype() == other.dtype() &&
                     settings_.activation == theirs.activation &&
                     settings_.recurrent_activation == theirs.recurrent_activation;
  // Each direction drops other inputs.
  const bool drops_inputs = context.training && (settings_.dropout > 0 || theirs.dropout > 0);
  if (!options || !alike || drops_inputs || activity_regularizer().defined() || other.activity_regularizer().defined())
    return std::nullopt;
  const Shape input = step_shape(x.shape());
  const auto middle = state.begin() + std::ssize(state) / 2;
  RecurrentResult result = recurrent(x,
                                     {direction(input, Tensors(state.begin(), middle), false, context),
                                      other.direction(input, Tensors(middle, state.end()), true, context)},
                                     *options);
  return CellResult{result.output, std::move(result.state)};
}

}  // namespace tinyml::detail
