// Dice and Tversky.
#include "tinyml/train/overlap_losses.hpp"

#include <algorithm>

#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/reductions.hpp"
#include "train/replica_loss.hpp"

namespace tinyml {
namespace {

bool spans_first_axis(const Axes& axes, int rank) {
  return axes.empty() || std::ranges::any_of(axes, [&](std::int64_t axis) { return axis == 0 || axis == -rank; });
}

/// The sum of each over `axes`. A sum over the batch is one over all replicas.
Tensors overlap_sums(Tensors terms, const Axes& axes) {
  const bool of_batch = spans_first_axis(axes, terms.front().rank());
  for (Tensor& term : terms) term = sum(term, axes);
  return of_batch && detail::Replica::current != nullptr ? detail::Replica::current->all_reduce(terms) : terms;
}

}  // namespace

bool detail::pools_batch(const Loss& loss, int rank) {
  if (const auto* dice = dynamic_cast<const losses::Dice*>(&loss)) return spans_first_axis(dice->options().axis, rank);
  const auto* tversky = dynamic_cast<const losses::Tversky*>(&loss);
  return tversky != nullptr && spans_first_axis(tversky->options().axis, rank);
}

namespace losses {

Tensor Dice::measure(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensors sums = overlap_sums({y_true * y_pred, y_true + y_pred}, options().axis);
  return 1 - 2 * sums[0] / (sums[1] + detail::fuzz);
}

Tensor Tversky::measure(const Tensor& y_true, const Tensor& y_pred) const {
  const Tensor errors = options().alpha * y_true * (1 - y_pred) + options().beta * y_pred * (1 - y_true);
  const Tensors sums = overlap_sums({y_true * y_pred, errors}, options().axis);
  return 1 - sums[0] / (sums[0] + sums[1] + detail::fuzz);
}

}  // namespace losses
}  // namespace tinyml
