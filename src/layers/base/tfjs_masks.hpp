// Masks in a model that TensorFlow.js saved. There a mask stays among the arguments that all calls share, so it
// outlives every layer, whatever that does to the steps. Only recurrent layers and Softmax read it, and no loss does.
#pragma once
#include "tinyml/core/function_ref.hpp"
#include "tinyml/layers/cell.hpp"

namespace tinyml::detail {

/// Runs `call` on inputs that have only the mask that the layer reads, and hands the first mask on to every output. A
/// model takes and gives none.
[[nodiscard]] Tensors call_with_tfjs_masks(const Layer& layer, Tensors& inputs, FunctionRef<Tensors(TensorSpan)> call);

/// The `output` of a walk that began in `state`, with the cell's own output from that state in place of the zeros for
/// the steps before the first that is not masked.
[[nodiscard]] Tensor starting_with_state(const Tensor& output, const Cell& cell, TensorSpan state,
                                         const SequenceWalk& walk);

}  // namespace tinyml::detail
