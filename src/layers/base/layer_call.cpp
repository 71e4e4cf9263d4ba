// Calling a layer: its scope, its first build, the checks of its inputs, and what inner calls inherit.
#include <algorithm>
#include <optional>
#include <unordered_set>

#include "core/sizes/open_sizes.hpp"
#include "core/variables/origin.hpp"
#include "core/variables/transactions.hpp"
#include "core/variables/variable_log.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/open_layers.hpp"
#include "layers/base/shape_probe.hpp"
#include "layers/base/symbolic.hpp"
#include "platform/fork.hpp"
#include "recording/phase.hpp"
#include "support/lists.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/layers/detail/table_holder.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {
namespace {

using detail::InputRule;
using detail::LayerAccess;
using detail::LayerState;

/// One layer call in progress on this thread.
class CallFrame {
 public:
  CallFrame(Layer& called, const CallOptions& options, detail::Scoping scoping, SourceLocation location)
      : layer(called),
        training(options.training.value_or(innermost != nullptr && innermost->training)),
        losses(options.losses != nullptr || innermost == nullptr ? options.losses : innermost->losses),
        scope_(is_unnamed(called, scoping) ? std::string_view() : std::string_view(called.name()), {.owner = &called},
               location),
        first_call_(LayerAccess::state(called).first_call, std::defer_lock),
        outer_(innermost) {
    if (!LayerAccess::state(called).settled) {
      no_fork_.emplace();
      first_call_.lock();
    }
    innermost = this;
  }
  CallFrame(const CallFrame&) = delete;
  CallFrame& operator=(const CallFrame&) = delete;
  ~CallFrame() { innermost = outer_; }

  /// Builds the layer if need be, and checks the inputs against what its `build` asked for.
  void prepare(const TensorSpecs& inputs) const {
    const LayerState& state = LayerAccess::state(layer);
    if (!state.built) LayerAccess::build(layer, inputs);
    for (const InputRule& rule : state.rules) {
      if (rule.input < inputs.size()) detail::check_input_rule(rule, inputs[rule.input].shape);
    }
  }

  void settle(const TensorSpecs& outputs) const {
    LayerState& state = LayerAccess::state(layer);
    if (state.settled) return;
    for (const TensorSpec& output : outputs) state.first_outputs.push_back(output.shape);
    state.settled = true;
  }

  static inline constinit thread_local CallFrame* innermost = nullptr;

  Layer& layer;
  bool training;
  Tensors* losses;
  std::unordered_set<const Layer*> known_inner;  ///< In a first call, those that were found to be tracked.

 private:
  static bool is_unnamed(const Layer& called, detail::Scoping scoping) {
    return scoping == detail::Scoping::automatic && innermost == nullptr && LayerAccess::is_model(called);
  }

  NameScope scope_;
  detail::Wiring::Pause no_expressions_;
  std::optional<detail::ForkGuard> no_fork_;
  std::unique_lock<std::recursive_mutex> first_call_;
  CallFrame* outer_;
};

bool holds_table(const LayerHandle& layer) {
  return dynamic_cast<const detail::TableHolder*>(&*layer) != nullptr ||
         std::ranges::any_of(layer->sublayers(), holds_table, &Sublayer::layer);
}

/// Without this, the weights of an inner layer that nobody tracked would silently never train, and clones and files
/// would lack its table.
void track_if_forgotten(const LayerHandle& inner) {
  if (CallFrame::innermost == nullptr) return;
  Layer& outer = CallFrame::innermost->layer;
  if (LayerAccess::state(outer).settled || &outer == &*inner) return;
  std::unordered_set<const Layer*>& known = CallFrame::innermost->known_inner;
  if (known.contains(&*inner) || (detail::all_variables_of(*inner).empty() && !holds_table(inner))) return;
  for (const LayerHandle& tracked : outer.nested_layers()) known.insert(&*tracked);
  if (!known.contains(&*inner)) LayerAccess::add_sublayer(outer, {inner, inner->name(), false});
}

/// The same for a variable that the first call reads, and that belongs to no layer.
void track_forgotten_variables(Layer& layer, const detail::VariableLog& log) {
  const auto has_owner = [](const Variable& read) { return detail::VariableAccess::data(read).owner != nullptr; };
  if (std::ranges::all_of(log.trainable_apart_from({}), has_owner)) return;
  for (const Variable& read : log.trainable_apart_from(layer.weights())) {
    if (has_owner(read)) continue;
    LayerAccess::add_weight(layer, read);
    LayerAccess::state(layer).weights.back().adopted = true;
  }
}

bool has_symbolic_operand(const Layer& layer, TensorSpan inputs, const CallOptions& options) {
  bool symbolic = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) throw StateError("{}: input {} is an undefined tensor", layer.name(), i);
    symbolic = symbolic || is_symbolic(inputs[i]);
  }
  for (const TensorArgument& argument : options.tensors) {
    for (const Tensor& value : argument.values) {
      if (!value.defined()) throw StateError("{}: '{}' holds an undefined tensor", layer.name(), argument.name);
      symbolic = symbolic || is_symbolic(value);
    }
  }
  return symbolic;
}

void note_sizes(const Layer& layer, TensorSpan inputs, bool training, const CallOptions& options,
                detail::SizeScope& sizes) {
  for (const Tensor& x : inputs) sizes.add_input(x);
  for (const TensorArgument& argument : options.tensors) {
    for (const Tensor& value : argument.values) sizes.add_input(value);
  }
  for (const InputRule& rule : LayerAccess::state(layer).rules) {
    if (rule.kind == InputRule::Kind::axis) detail::pin_size(rule.value);
  }
  if (!training && detail::keeps_sizes_open(layer)) detail::keep_sizes_open();
}

std::string input_label(std::size_t index) { return index == 0 ? "an input" : fmt::format("input {}", index); }

}  // namespace

namespace detail {

const Layer* current_layer() { return CallFrame::innermost == nullptr ? nullptr : &CallFrame::innermost->layer; }

TensorSpecs specs_of_tensors(TensorSpan tensors) { return transformed(tensors, &Tensor::spec); }

const Tensor& only_tensor(TensorSpan tensors, const Layer& layer, std::string_view what, std::string_view alternative) {
  if (tensors.size() != 1)
    throw ValueError("{}: it has {} {}; use `{}`", layer.name(), tensors.size(), what, alternative);
  return tensors.front();
}

void check_input_rule(const InputRule& rule, const Shape& shape) {
  if (rule.kind == InputRule::Kind::axis) {
    const bool has_axis = rule.axis >= -shape.rank() && rule.axis < shape.rank();
    if (has_axis && (shape.at(rule.axis) == rule.value || shape.at(rule.axis) == open_dim)) return;
    throw ShapeError("expected {} with size {} on axis {}, got the shape {}", input_label(rule.input), rule.value,
                     rule.axis, shape);
  }
  const bool exact = rule.kind == InputRule::Kind::rank;
  if (exact ? shape.rank() == rule.value : shape.rank() >= rule.value) return;
  throw ShapeError("expected {} of rank {}{}, batch axis included, got the shape {}", input_label(rule.input),
                   rule.value, exact ? "" : " or more", shape);
}

void LayerAccess::mark_built(Layer& layer, const TensorSpecs& inputs) {
  LayerState& own = state(layer);
  own.build_specs = inputs;
  own.build_shapes = transformed(inputs, &TensorSpec::shape);
  own.built = true;
}

void LayerAccess::build(Layer& layer, const TensorSpecs& inputs) {
  LayerState& own = state(layer);
  const std::vector<LayerWeight> weights = own.weights;
  const Variables state_variables = own.state_variables;
  const std::vector<Sublayer> sublayers = own.sublayers;
  try {
    const EagerScope eager;
    layer.build_all(transformed(inputs, &TensorSpec::shape));
  } catch (...) {
    // A later call with a fitting input starts afresh.
    own.weights = weights;
    own.state_variables = state_variables;
    own.sublayers = sublayers;
    own.rules.clear();
    throw;
  }
  if (!own.built) mark_built(layer, inputs);
}

namespace {

// Passes the mask on and adds the activity penalty. Apart from `compute`, whose frame is on the stack once for each
// nested layer.
void finish_outputs(const Layer& layer, const LayerState& own, const Tensors& operands, const CallContext& context,
                    bool gathers_losses, Tensors& outputs) {
  const Tensor mask = own.supports_masking && !operands.empty() ? mask_of(operands.front()) : Tensor();
  const bool penalized = gathers_losses && layer.activity_regularizer().defined();
  for (Tensor& y : outputs) {
    if (!y.defined()) throw StateError("`call` returned an undefined tensor");
    if (mask.defined() && !mask_of(y).defined()) y = with_mask(y, mask);
    if (penalized) {
      const NameScope scope("activity_regularizer");
      context.add_loss(own.activity_regularizer(y) / std::max<std::int64_t>(y.rank() == 0 ? 1 : y.dim(0), 1));
    }
  }
}

}  // namespace

Tensors LayerAccess::compute(const Layer& layer, TensorSpan inputs, const CallOptions& options) {
  const LayerState& own = state(layer);
  const CallFrame* frame = CallFrame::innermost;
  const CallContext context({}, frame != nullptr && frame->training, frame == nullptr ? nullptr : frame->losses,
                            options);
  Tensors operands = inputs.to_vector();
  for (Tensor& x : operands) {
    if (own.autocast && is_floating(x.dtype()) && x.dtype() != own.dtype) x = with_mask(cast(x, own.dtype), mask_of(x));
  }
  own.structure.rely_on();
  SizeScope sizes;
  if (sizes.is_active()) note_sizes(layer, inputs, context.training, options, sizes);
  std::optional<VariableLog> first_reads;
  if (!own.settled && frame != nullptr) first_reads.emplace();
  Tensors outputs =
      call_with_masks(layer, operands, context, [&](TensorSpan masked) { return layer.call_all(masked, context); });
  if (first_reads) track_forgotten_variables(frame->layer, *first_reads);

  finish_outputs(layer, own, operands, context, frame != nullptr && frame->losses != nullptr, outputs);
  return outputs;
}

Tensors LayerAccess::run(Layer& layer, TensorSpan inputs, const CallOptions& options, SourceLocation location) {
  const DispatchPhase dispatch;
  std::optional<RunScope> run;
  std::optional<VariableSnapshot> snapshot;
  if (CallFrame::innermost == nullptr && layer.is_model({})) {
    run.emplace();
    // Op by op, it could meet another thread's training step half-way.
    if (modes().tracer == nullptr && modes().tape == nullptr && state(layer).settled)
      snapshot.emplace(all_variables_of(layer));
  }
  const CallFrame frame(layer, options, Scoping::automatic, location);
  frame.prepare(specs_of_tensors(inputs));
  Tensors outputs = compute(layer, inputs, options);
  if (!state(layer).settled) frame.settle(specs_of_tensors(outputs));
  return outputs;
}

TensorSpecs LayerAccess::infer(Layer& layer, const TensorSpecs& inputs, const CallOptions& options, Scoping scoping,
                               SourceLocation location) {
  const EagerScope eager;
  CallFrame frame(layer, options, scoping, location);
  frame.losses = nullptr;
  frame.prepare(inputs);
  TensorSpecs outputs = layer.infer_outputs(inputs, options);
  frame.settle(outputs);
  return outputs;
}

}  // namespace detail

Tensors LayerHandle::call_all(TensorSpan inputs, const CallOptions& options, SourceLocation location) const {
  if (has_symbolic_operand(**this, inputs, options)) return detail::wire_layer(*this, inputs, options, location);
  Tensors outputs = LayerAccess::run(**this, inputs, options, location);
  track_if_forgotten(*this);
  return outputs;
}

Tensor LayerHandle::operator()(TensorSpan inputs, const CallOptions& options, SourceLocation location) const {
  return detail::only_tensor(call_all(inputs, options, location), **this, "outputs", "call_all");
}

TensorSpecs Layer::output_specs(const TensorSpecs& inputs, const CallOptions& options) {
  return LayerAccess::infer(*this, inputs, options, detail::Scoping::automatic, state_->location);
}

void Layer::build(const Shape& /*input*/) {}

void Layer::build_all(const Shapes& inputs) {
  if (inputs.size() == 1) build(inputs.front());
}

Tensor Layer::call(const Tensor& /*x*/, const CallContext& /*context*/) const {
  throw StateError("the class {} overrides neither `call` nor `call_all`", class_name());
}

Tensors Layer::call_all(TensorSpan inputs, const CallContext& context) const {
  if (inputs.size() != 1) throw ValueError("expected 1 input, got {}", inputs.size());
  return {call(inputs.front(), context)};
}

TensorSpecs Layer::infer_outputs(const TensorSpecs& inputs, const CallOptions& options) {
  TensorSpecs operands = inputs;
  for (const TensorArgument& argument : options.tensors) {
    for (const Tensor& value : argument.values) operands.push_back(value.spec());
  }
  const GraphFunction::Body body = [&](TensorSpan traced) {
    CallOptions traced_options = options;
    std::size_t next = inputs.size();
    for (TensorArgument& argument : traced_options.tensors) {
      for (Tensor& value : argument.values) value = traced[next++];
    }
    return LayerAccess::compute(*this, traced.first(inputs.size()), traced_options);
  };
  return detail::probe_open_sizes(operands, [&](const TensorSpecs& concrete) {
    return detail::specs_of_tensors(detail::trace_shapes(body, concrete));
  });
}

void Layer::require_rank(const Shape& input, int rank, std::size_t index) {
  detail::check_input_rule(state_->rules.emplace_back(InputRule{InputRule::Kind::rank, index, rank}), input);
}

void Layer::require_min_rank(const Shape& input, int rank, std::size_t index) {
  detail::check_input_rule(state_->rules.emplace_back(InputRule{InputRule::Kind::min_rank, index, rank}), input);
}

std::int64_t Layer::require_axis(const Shape& input, int axis, std::size_t index) {
  if (axis < -input.rank() || axis >= input.rank() || input.at(axis) == open_dim) {
    throw ShapeError("expected {} with a known size on axis {}, got the shape {}", input_label(index), axis, input);
  }
  return state_->rules.emplace_back(InputRule{InputRule::Kind::axis, index, input.at(axis), axis}).value;
}

void CallContext::add_loss(const Tensor& penalty) const {
  if (losses_ != nullptr) losses_->push_back(penalty.rank() == 0 ? penalty : sum(penalty));
}

TensorSpan CallContext::tensors(std::string_view name) const {
  for (const TensorArgument& argument : options_->tensors) {
    if (argument.name == name) return argument.values;
  }
  return {};
}

Tensor mask_of(const Tensor& x) { return detail::annotations_of(x).mask; }

Tensor with_mask(const Tensor& x, const Tensor& mask) {
  detail::Annotations annotations = detail::annotations_of(x);
  if (!mask.defined() && !annotations.mask.defined()) return x;
  annotations.mask = mask;
  return detail::annotate(x, annotations);
}

}  // namespace tinyml
