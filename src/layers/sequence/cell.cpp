// Any cell: its checks, its scan over a sequence, and stacks of cells.
#include "tinyml/layers/cell.hpp"

#include "layers/base/layer_state.hpp"
#include "layers/sequence/sequence_call.hpp"
#include "support/lists.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/layers/masking.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml {
namespace {

Tensors cell_operands(const Tensor& x, TensorSpan state) {
  Tensors operands{x};
  operands.insert(operands.end(), state.begin(), state.end());
  return operands;
}

CellResult cell_result(const Tensors& outputs) {
  return {outputs.front(), Tensors(outputs.begin() + 1, outputs.end())};
}

Shape with_batch_of(const Shape& input, const Shape& rest) { return concatenate(Shape{input.front()}, rest); }

}  // namespace

Cell::Cell(std::shared_ptr<Layer> layer) : LayerHandle(std::move(layer)) {
  if (defined() && !holds(LayerHandle::operator*()))
    throw TypeError("'{}' is no RNNCell", LayerHandle::operator*().name());
}

bool Cell::holds(const Layer& layer) { return dynamic_cast<const RNNCell*>(&layer) != nullptr; }

RNNCell& Cell::operator*() const { return static_cast<RNNCell&>(LayerHandle::operator*()); }

CellResult Cell::step(const Tensor& x, TensorSpan state, const CallOptions& options, SourceLocation location) const {
  return cell_result(call_all(cell_operands(x, state), options, location));
}

Tensors RNNCell::initial_state(const Shape& input) const {
  const auto zeros_for = [&](const Shape& shape) { return zeros(with_batch_of(input, shape), dtype()); };
  return detail::transformed(state_shapes(input), zeros_for);
}

Tensors RNNCell::checked_state(const Shape& input, TensorSpan state) const {
  if (state.empty()) return initial_state(input);
  const Shapes shapes = state_shapes(input);
  if (state.size() != shapes.size()) throw ValueError("expected {} states, got {}", shapes.size(), state.size());
  Tensors result;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (const Shape expected = with_batch_of(input, shapes[i]); state[i].shape() != expected) {
      throw ShapeError("expected state {} to have the shape {}, got {}", i, expected, state[i].shape());
    }
    result.push_back(is_floating(state[i].dtype()) && state[i].dtype() != dtype() ? cast(state[i], dtype()) : state[i]);
  }
  return result;
}

void RNNCell::build_all(const Shapes& inputs) {
  if (inputs.empty()) throw ValueError("expected an input and the states, got nothing");
  build(inputs.front());
}

Tensors RNNCell::call_all(TensorSpan inputs, const CallContext& context) const {
  const Tensor& x = inputs.front();
  const Tensors state = checked_state(x.shape(), Tensors(inputs.begin() + 1, inputs.end()));
  const CellResult result = call_step(x, state, context);
  if (result.state.size() != state.size()) {
    throw ValueError("`call_step` must give {} states, got {}", state.size(), result.state.size());
  }
  return cell_operands(result.output, checked_state(x.shape(), result.state));
}

CellResult RNNCell::run_sequence(const Tensor& x, TensorSpan state, const detail::SequenceWalk& walk,
                                 const CallContext& context) {
  return scan_steps(x, state, walk, context, {});
}

CellResult RNNCell::scan_steps(const Tensor& x, TensorSpan state, const detail::SequenceWalk& walk,
                               const CallContext& context, const std::vector<TensorArgument>& constants) {
  const Shape input = detail::step_shape(x.shape());
  const Shape output = with_batch_of(input, output_shape(input));
  const bool masked = walk.mask.defined();
  // The last output is carried ahead of the state, but only where something reads it.
  const bool carries_output = !walk.return_sequences || (masked && !walk.zero_output_for_mask);
  const Tensors start = cell_operands(carries_output ? zeros(output, dtype()) : Tensor(), checked_state(input, state));
  if (x.dim(1) == 0) {
    const Shape none = concatenate(x.shape().slice(0, 2), output.slice(1));
    return {zeros(walk.return_sequences ? none : output, dtype()), cell_result(start).state};
  }

  const auto step = [&](const Tensors& carried, const Tensors& entry) {
    Tensors penalties;
    Tensors operands = carried;
    operands.front() = entry[0];
    Tensors next = detail::LayerAccess::run(
        *this, operands, {.training = context.training, .losses = &penalties, .tensors = constants}, {});
    if (next.front().shape() != output) {
      throw ShapeError("{}: its output has the shape {}, but `output_shape` says {}", name(), next.front().shape(),
                       output);
    }
    for (std::size_t i = 0; i < next.size() && masked; ++i) {
      const Tensor active = detail::mask_of_rank(entry[1], next[i].rank());
      next[i] = i == 0 && walk.zero_output_for_mask ? where(active, next[i], 0) : where(active, next[i], carried[i]);
    }
    Tensors given{walk.return_sequences ? next.front() : Tensor(), Tensor()};
    for (const Tensor& penalty : penalties) given[1] = given[1].defined() ? given[1] + penalty : penalty;
    if (!carries_output) next.front() = Tensor();
    return std::pair{next, given};
  };
  const Tensors entries{swapaxes(x, 0, 1), masked ? swapaxes(walk.mask, 0, 1) : Tensor()};
  const auto [last, stacks] = scan(step, start, entries, {.reverse = walk.reverse});
  if (stacks[1].defined()) context.add_loss(stacks[1]);
  return {walk.return_sequences ? swapaxes(stacks[0], 0, 1) : last.front(), cell_result(last).state};
}

namespace layers {
namespace {

/// Feeds `x` through the cells, each with its share of `state`, which may be empty.
CellResult through_cells(const std::vector<Cell>& cells, const Shapes& inputs, const Tensor& x, const Tensors& state,
                         FunctionRef<CellResult(std::size_t, const Tensor&, const Tensors&)> run) {
  CellResult all{x, {}};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    Tensors share;
    if (!state.empty()) {
      const auto first = state.begin() + std::ssize(all.state);
      share.assign(first, first + std::ssize(cells[i]->state_shapes(inputs[i])));
    }
    const CellResult result = run(i, all.output, share);
    all.output = result.output;
    all.state.insert(all.state.end(), result.state.begin(), result.state.end());
  }
  return all;
}

}  // namespace

StackedRNNCellsLayer::StackedRNNCellsLayer(const Options& options)
    : RNNCell("stacked_rnn_cells", options.name, options.trainable), cells_(options.cells) {
  require_option(!cells_.empty(), "cells", "one or more", Config::list());
  for (const Cell& cell : cells_) track_in_list("cells", cell);
}

Shapes StackedRNNCellsLayer::shapes_along(const Shape& input) const {
  Shapes shapes{input};
  for (const Cell& cell : cells_) shapes.push_back(with_batch_of(input, cell->output_shape(shapes.back())));
  return shapes;
}

Shapes StackedRNNCellsLayer::state_shapes(const Shape& input) const {
  const Shapes inputs = shapes_along(input);
  Shapes shapes;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    for (const Shape& shape : cells_[i]->state_shapes(inputs[i])) shapes.push_back(shape);
  }
  return shapes;
}

Shape StackedRNNCellsLayer::output_shape(const Shape& input) const { return shapes_along(input).back().slice(1); }

Tensors StackedRNNCellsLayer::initial_state(const Shape& input) const {
  const Shapes inputs = shapes_along(input);
  Tensors state;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    for (const Tensor& each : cells_[i]->initial_state(inputs[i])) state.push_back(each);
  }
  return state;
}

CellResult StackedRNNCellsLayer::call_step(const Tensor& x, TensorSpan state, const CallContext& context) const {
  return through_cells(
      cells_, shapes_along(x.shape()), x, state.to_vector(),
      [&](std::size_t i, const Tensor& input, const Tensors& share) { return cells_[i].step(input, share, context); });
}

CellResult StackedRNNCellsLayer::run_sequence(const Tensor& x, TensorSpan state, const detail::SequenceWalk& walk,
                                              const CallContext& context) {
  const Shape step = detail::step_shape(x.shape());
  return through_cells(cells_, shapes_along(step), x, state.empty() ? Tensors() : checked_state(step, state),
                       [&](std::size_t i, const Tensor& input, const Tensors& share) {
                         detail::SequenceWalk inner = walk;
                         inner.return_sequences = walk.return_sequences || i + 1 < cells_.size();
                         return cells_[i]->run_sequence(input, share, inner, context);
                       });
}

}  // namespace layers
}  // namespace tinyml
