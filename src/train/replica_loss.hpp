// A loss of which each replica computes a part.
#pragma once
#include "layers/base/replica.hpp"
#include "tinyml/train/loss.hpp"

namespace tinyml::detail {

/// The loss of the global batch as this replica's rows estimate it: the mean over the replicas, weighted by their rows,
/// is what `loss` gives for all rows at once. Without a replica, it is just that.
[[nodiscard]] Tensor replica_loss(const Loss& loss, const Tensor& y_true, const Tensor& y_pred,
                                  const Tensor& sample_weight, const Replica* replica);

/// Whether `loss`, for predictions of this rank, gives every replica the values of the whole batch.
[[nodiscard]] bool pools_batch(const Loss& loss, int rank);

}  // namespace tinyml::detail
