#include "tinyml/ops/recurrent.hpp"

#include "ops/axis_rules.hpp"
#include "ops/nn/recurrent_ops.hpp"
#include "ops/shape/sized.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace detail {
namespace {

static_assert(static_cast<CellType>(CellKind::lstm) == CellType::lstm &&
              static_cast<CellType>(CellKind::gru) == CellType::gru);
static_assert(static_cast<Squash>(GateActivation::softsign) == Squash::softsign);

std::string_view squash_name(Squash squash) {
  constexpr std::array<std::string_view, 7> names{
      "linear", "relu", "tanh", "sigmoid", "hard_sigmoid", "hard_sigmoid_keras2", "softsign"};
  return names.at(static_cast<std::size_t>(squash));
}

Shape recurrent_bias_shape(const CellForm& form, std::int64_t columns) {
  return form.cell == CellType::gru ? Shape{2, columns} : Shape{columns};
}

void require_recurrent_operand(std::string_view what, const TensorSpec& given, const TensorSpec& expected) {
  if (given.dtype != expected.dtype) throw TypeError("recurrent: expected {} to be {}, got {}", what, expected, given);
  if (given != expected) throw ShapeError("recurrent: expected {} to be {}, got {}", what, expected, given);
}

/// For each unit and step, beside the products: the additions to the sums, the activations and the new state.
std::int64_t gate_float_ops(const CellForm& form) {
  return form.cell == CellType::simple ? 2 : (form.is_gru() ? 11 : 13);
}

}  // namespace

std::string_view Recurrent::name() const {
  return form.cell == CellType::simple ? "SimpleRNN" : (form.is_gru() ? "GRU" : "LSTM");
}

Config Recurrent::attributes() const {
  Config result = Config::object({{"activation", squash_name(form.activation)},
                                  {"direction", directions == 2 ? "both" : (reverse[0] ? "reverse" : "forward")},
                                  {"return_sequences", return_sequences}});
  if (form.cell != CellType::simple) result.set("recurrent_activation", squash_name(form.recurrent_activation));
  if (form.is_gru()) result.set("reset_after", form.cell == CellType::gru);
  if (directions == 2) result.set("reverse", Config::list({reverse[0], reverse[1]}));
  if (has_mask) result.set("zero_output_for_mask", zero_output_for_mask);
  result.set("operands",
             Config::object({{"bias", has_bias}, {"state", has_state}, {"scale", has_scale}, {"mask", has_mask}}));
  result.set("keeps_steps", keeps);
  return result;
}

AxisRules Recurrent::axis_rules(SpecSpan /*inputs*/) const {
  AxisRule batch = apart_along(0, 1, kept_output());
  batch.input_axes.resize(input_count(), AxisRule::none);
  AxisRule time{.kind = AxisRule::Kind::running,
                .input_axes = std::vector<int>(input_count(), AxisRule::none),
                .output_axes = {return_sequences ? 1 : AxisRule::none}};
  time.input_axes.front() = 1;
  for (std::size_t d = 0; d < directions; ++d) {
    for (std::size_t i = 0; has_state && i < states(); ++i) batch.input_axes[state_input(d) + i] = 0;
    if (has_scale) batch.input_axes[scale_input(d)] = 0;
  }
  if (has_mask) {
    batch.input_axes[mask_input()] = 0;
    time.input_axes[mask_input()] = 1;
  }
  if (keeps) batch.output_axes.push_back(2);
  if (keeps || directions != 1 || reverse[0]) return {batch};
  return {batch, time};
}

SpecList Recurrent::infer(SpecSpan inputs) const {
  const DType dtype = inputs[0].dtype;
  const RecurrentShape shape = shape_of(inputs[0].shape, inputs[2].shape);
  const TensorSpec state{dtype, {shape.batch, shape.units}};
  for (std::size_t d = 0; d < directions; ++d) {
    const SpecSpan weights_of = inputs.subspan(kernel_input(d));
    require_recurrent_operand("the recurrent kernel", weights_of[1], {dtype, {shape.units, shape.columns()}});
    require_recurrent_operand("the kernel", weights_of[0], {dtype, {shape.features, shape.columns()}});
    if (has_bias)
      require_recurrent_operand("the bias", weights_of[2], {dtype, recurrent_bias_shape(form, shape.columns())});
    for (std::size_t i = 0; has_state && i < states(); ++i) {
      require_recurrent_operand("the initial state", inputs[state_input(d) + i], state);
    }
    if (has_scale) require_recurrent_operand("the recurrent scale", inputs[scale_input(d)], state);
  }
  if (has_mask)
    require_recurrent_operand("the mask", inputs[mask_input()], {DType::boolean, {shape.batch, shape.steps}});

  const std::int64_t width = shape.directions * shape.units;
  SpecList outputs(kept_output(), state);
  outputs[0].shape = return_sequences ? Shape{shape.batch, shape.steps, width} : Shape{shape.batch, width};
  if (keeps) outputs.push_back({dtype, {shape.directions, shape.steps, shape.batch, shape.kept_width()}});
  return outputs;
}

Cost Recurrent::cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
  const RecurrentShape shape = shape_of(inputs[0].shape, inputs[2].shape);
  const std::int64_t step = 2 * (shape.features + shape.units) * shape.columns() + gate_float_ops(form) * shape.units;
  return {shape.directions * shape.batch * shape.steps * step};
}

Tensors Recurrent::vjp(const Backward& backward) const {
  RecurrentGrad gradient{.forward = *this, .wants_x = backward.needs(0), .wants_weights = false};
  gradient.forward.keeps = true;
  for (std::size_t d = 0; d < directions; ++d) {
    for (std::size_t i = kernel_input(d); i < state_input(d); ++i) gradient.wants_weights |= backward.needs(i);
  }
  Tensors inputs = backward.inputs.to_vector();
  for (std::size_t i = 0; i < kept_output(); ++i) inputs.push_back(backward.gradient(i));
  // A call that no tape saw, such as one that a model replays, runs again for what it did not keep.
  inputs.push_back(keeps ? backward.output(kept_output()) : tinyml::apply(gradient.forward, backward.inputs).back());
  return tinyml::apply(gradient, inputs);
}

std::string_view RecurrentGrad::name() const {
  return forward.form.cell == CellType::simple ? "SimpleRNNGrad" : (forward.form.is_gru() ? "GRUGrad" : "LSTMGrad");
}

Config RecurrentGrad::attributes() const {
  Config result = forward.attributes();
  result.set("input_gradient", wants_x);
  result.set("weight_gradients", wants_weights);
  return result;
}

SpecList RecurrentGrad::infer(SpecSpan inputs) const {
  const SpecSpan sources = inputs.first(forward.differentiable_inputs());
  SpecList outputs(sources.begin(), sources.end());
  if (!wants_x) outputs[0].shape = {0};
  for (std::size_t d = 0; d < forward.directions && !wants_weights; ++d) {
    for (std::size_t i = forward.kernel_input(d); i < forward.state_input(d); ++i) outputs[i].shape = {0};
  }
  return outputs;
}

Cost RecurrentGrad::cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
  const RecurrentShape shape = forward.shape_of(inputs[0].shape, inputs[2].shape);
  const std::int64_t depth =
      shape.units + (wants_x ? shape.features : 0) + (wants_weights ? shape.features + shape.units : 0);
  const std::int64_t step = 2 * depth * shape.columns() + 2 * gate_float_ops(forward.form) * shape.units;
  return {shape.directions * shape.batch * shape.steps * step};
}

// What was kept is a function of the other inputs, and the formula starts from those, so it gets no gradient.
Tensors RecurrentGrad::vjp(const Backward& backward) const {
  const std::size_t count = forward.differentiable_inputs();
  GradientTape outer;
  Tensors inputs = backward.inputs.to_vector();
  std::vector<std::size_t> places;
  Tensors sources;
  for (std::size_t i = 0; i < kept_input(); ++i) {
    if (i >= count && i < forward.input_count()) continue;
    places.push_back(i);
    sources.push_back(inputs[i] = watched_alias(outer, inputs[i]));
  }

  GradientTape inner;
  Tensors operands = inputs;
  for (std::size_t i = 0; i < count; ++i) operands[i] = watched_alias(inner, inputs[i]);
  const Tensors outputs = unroll_recurrent(forward, operands);
  Tensor first_total = zeros({}, inputs[0].dtype());
  for (std::size_t i = 0; i < outputs.size(); ++i) first_total += sum(outputs[i] * inputs[gradient_input(i)]);
  operands.resize(count);
  const Tensors first = inner.gradient(first_total, operands);

  Tensor total = zeros({}, inputs[0].dtype());
  for (std::size_t i = 0; i < count; ++i) {
    if (backward.output(i).size() != 0) total += sum(first[i] * backward.gradient(i));
  }
  const Tensors second = outer.gradient(total, sources);
  Tensors gradients(inputs.size());
  for (std::size_t i = 0; i < places.size(); ++i) gradients[places[i]] = second[i];
  return gradients;
}

namespace {

/// The op's attributes, after the checks that its `infer` relies on.
Recurrent describe_recurrent(const Tensor& x, const std::vector<RecurrentDirection>& directions,
                             const RecurrentOptions& options) {
  if (!is_floating(x.dtype())) throw TypeError("recurrent: expected a floating input, got {}", x.spec());
  if (x.rank() != 3) throw ShapeError("recurrent: expected an input [batch, steps, features], got {}", x.shape());
  if (directions.empty() || directions.size() > 2) {
    throw ValueError("recurrent: expected 1 or 2 directions, got {}", directions.size());
  }
  Recurrent op{.form = {static_cast<CellType>(options.cell), static_cast<Squash>(options.activation),
                        static_cast<Squash>(options.recurrent_activation)},
               .directions = directions.size(),
               .has_mask = options.mask.defined(),
               .return_sequences = options.return_sequences,
               .zero_output_for_mask = options.zero_output_for_mask,
               .keeps = modes().tape != nullptr};
  if (options.cell == CellKind::simple) op.form.recurrent_activation = Squash::sigmoid;
  for (std::size_t d = 0; d < directions.size(); ++d) {
    const RecurrentDirection& each = directions[d];
    if (!each.kernel.defined() || !each.recurrent_kernel.defined()) {
      throw ValueError("recurrent: direction {} needs a kernel and a recurrent kernel", d);
    }
    if (each.recurrent_kernel.rank() != 2 || each.recurrent_kernel.dim(0) < 1) {
      throw ShapeError("recurrent: expected a recurrent kernel [units, gates * units], got {}",
                       each.recurrent_kernel.shape());
    }
    if (!each.initial_state.empty() && each.initial_state.size() != op.states()) {
      throw ValueError("recurrent: expected {} initial states for an {}, got {}", op.states(), op.name(),
                       each.initial_state.size());
    }
    op.reverse[d] = each.reverse;
    op.has_bias |= each.bias.defined();
    op.has_state |= !each.initial_state.empty();
    op.has_scale |= each.recurrent_scale.defined();
  }
  return op;
}

}  // namespace
}  // namespace detail

RecurrentResult recurrent(const Tensor& x, const std::vector<RecurrentDirection>& directions,
                          const RecurrentOptions& options, const CallSite& site) {
  const detail::Recurrent op = detail::describe_recurrent(x, directions, options);
  // What only one direction has, the other gets in its neutral form.
  const RecurrentDirection& last = directions.back();
  const RecurrentDirection& first = directions.front();
  Tensors inputs{x};
  for (const RecurrentDirection& each : directions) {
    const RecurrentDirection& other = &each == &first ? last : first;
    inputs.insert(inputs.end(), {each.kernel, each.recurrent_kernel});
    if (op.has_bias) inputs.push_back(each.bias.defined() ? each.bias : zeros_like(other.bias));
    inputs.insert(inputs.end(), each.initial_state.begin(), each.initial_state.end());
    for (std::size_t i = each.initial_state.size(); i < other.initial_state.size(); ++i) {
      inputs.push_back(zeros_like(other.initial_state[i]));
    }
  }
  for (const RecurrentDirection& each : directions) {
    const Tensor& other = (&each == &first ? last : first).recurrent_scale;
    if (op.has_scale) inputs.push_back(each.recurrent_scale.defined() ? each.recurrent_scale : ones_like(other));
  }
  if (op.has_mask) inputs.push_back(options.mask);

  Tensors outputs = tinyml::apply(op, inputs, site);
  outputs.resize(op.kept_output());
  return {outputs.front(), Tensors(outputs.begin() + 1, outputs.end())};
}

Tensor sequence_mask(const Tensor& lengths, std::int64_t steps, const CallSite& site) {
  if (lengths.rank() != 1) throw ShapeError("sequence_mask: expected one length for each row, got {}", lengths.shape());
  if (steps < 0) throw ValueError("sequence_mask: the number of steps must be known and not negative, got {}", steps);
  return less(detail::sized_range(steps, DType::int32), expand_dims(lengths, 1, site.unnamed()), site);
}

}  // namespace tinyml
