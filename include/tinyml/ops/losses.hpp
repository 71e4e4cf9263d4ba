// Cross-entropies computed from logits in one step, which stay accurate where the probabilities would round to 0 or 1.
// None of them averages over the batch. CTC is in `ctc.hpp`, which this includes.
#pragma once
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/ops/ctc.hpp"

namespace tinyml {

/// -sum(labels * log_softmax(logits)) over the last axis: [..., classes], [..., classes] -> [...].
/// A row of labels need not sum to 1, and a label of 0 adds nothing even where its logit is minus infinity.
/// Throws ShapeError unless the shapes are equal.
[[nodiscard]] Tensor softmax_cross_entropy(const Tensor& labels, const Tensor& logits, const CallSite& site = {});

/// The same for class numbers: labels [...], logits [..., classes] -> [...]. Labels may have any dtype, and lose their
/// fraction. Throws IndexError, when it runs, for a label outside [0, classes).
[[nodiscard]] Tensor sparse_softmax_cross_entropy(const Tensor& labels, const Tensor& logits,
                                                  const CallSite& site = {});

/// -labels * log(sigmoid(logits)) - (1 - labels) * log(1 - sigmoid(logits)), for each element. The shapes broadcast.
[[nodiscard]] Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits, const CallSite& site = {});

}  // namespace tinyml
