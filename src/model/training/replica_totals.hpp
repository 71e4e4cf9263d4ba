// What a distributed step sums over its replicas beside the gradients: metrics, moving statistics and the losses.
#pragma once
#include <vector>

#include "layers/base/replica.hpp"
#include "tinyml/train/metric.hpp"

namespace tinyml::detail {

/// They all travel in one float64 transfer, after which every replica has the same state.
class ReplicaTotals {
 public:
  /// Call it before the model: those of `statistics` that the step then assigns are averaged.
  ReplicaTotals(const Replica& replica, const Variables& statistics);

  /// Adds this replica's rows to a metric, whose state must be sums.
  void update(const Metric& metric, const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight);
  /// Assigns the variables, and returns the means of `losses` over the replicas, weighted by their rows.
  [[nodiscard]] Tensors finish(TensorSpan losses);

 private:
  struct Earlier {
    Variable variable;
    Tensor value;
  };

  const Replica& replica_;
  std::vector<Earlier> statistics_;
  std::vector<Earlier> metric_states_;
};

}  // namespace tinyml::detail
