// What a call of a layer on a sequence holds.
#pragma once
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

/// [batch, steps, ...] -> [batch, ...]
[[nodiscard]] inline Shape step_shape(const Shape& sequence) {
  return concatenate(sequence.slice(0, 1), sequence.slice(2));
}

struct SequenceCall {
  /// Throws ValueError or ShapeError for arguments that do not fit each other.
  SequenceCall(TensorSpan inputs, const CallContext& context, DType dtype);

  Tensor x;
  Tensor mask;    ///< That of the input, and of the lengths. It may be undefined.
  Tensors state;  ///< Empty if none is given.
};

}  // namespace tinyml::detail
