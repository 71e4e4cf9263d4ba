// The usual answers to an op's `batch_splits`.
#pragma once
#include <algorithm>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// Cuts the first axis of the first `count` inputs, unless it is one of the last `spanned_axes`, which the op needs
/// whole.
[[nodiscard]] inline BatchSplits split_rows(SpecSpan inputs, std::size_t count, int spanned_axes) {
  if (inputs[0].rank() <= spanned_axes) return {};
  return {{.input_axes = std::vector<int>(count, 0)}};
}

/// Cuts the first axis of the result, in each input that is not broadcast along it.
[[nodiscard]] inline BatchSplits split_broadcast(SpecSpan inputs) {
  const int rank = std::ranges::max(inputs, {}, &TensorSpec::rank).rank();
  if (rank == 0) return {};
  BatchSplit split;
  for (const TensorSpec& input : inputs) {
    split.input_axes.push_back(input.rank() == rank && input.shape[0] != 1 ? 0 : BatchSplit::whole);
  }
  return {split};
}

}  // namespace tinyml::detail
