// A step of one's own that runs on every replica of a strategy, and the sums over the replicas that it can take.
//
//     const distribute::Step step(strategy, [&](TensorSpan batch) -> Tensors {
//       GradientTape tape;
//       const Tensor loss = summed_loss(batch[1], model(batch[0], {.training = true})) /
//                           distribute::replica().global_batch_size;
//       optimizer.apply(distribute::reduce_gradients(tape.gradient(loss, weights)), weights);
//       return {distribute::all_reduce(loss)};
//     });
//     strategy.broadcast(model.weights());
//     for (const Example& batch : batches) step({batch.input(), batch.target()});
#pragma once
#include <cstdint>
#include <memory>

#include "tinyml/graph/graph_function.hpp"
#include "tinyml/train/strategy.hpp"

namespace tinyml::distribute {

struct ReplicaInfo {
  int index = 0;  ///< Among those of all processes.
  int count = 1;
  /// Its rows of the batch. With 0, it runs on one row that stands in for them, and adds nothing to any sum.
  std::int64_t batch_size = 0;
  std::int64_t global_batch_size = 0;
};

/// The replica whose step this thread is in. Throws StateError outside a Step and a distributed `fit`.
[[nodiscard]] ReplicaInfo replica();

// All replicas must call these three alike. Outside a distributed step they change nothing, so a layer may use them.

/// The sum of `x` over the replicas, with the same bits in each. It has a gradient. Throws TypeError for bool or uint8.
[[nodiscard]] Tensor all_reduce(const Tensor& x);
/// The same for each gradient that is defined, without a gradient of its own. They travel in packed buffers, the last
/// ones first, each as soon as the backward pass has made it.
[[nodiscard]] Tensors reduce_gradients(TensorSpan gradients);
/// Gives each floating variable its mean over the replicas, weighted by their rows: for statistics such as those of
/// batch normalization, which each replica has updated from its own rows.
void average_variables(const Variables& variables);

/// A shared handle. The body is traced for each replica, as that of a GraphFunction is. Each replica has its own copy
/// of the variables that the body assigns, and the variables themselves are those of this process's first replica.
/// Assigning one outside the step gives its value to all replicas of this process.
class Step {
 public:
  /// Throws ValueError if the body is empty, or the cache has no room.
  Step(const Strategy& strategy, GraphFunction::Body body, const FunctionOptions& options = {});

  /// Runs the body on each replica's rows of `batch`, and returns the results of this process's first replica. Without
  /// `shard_data`, the batch is this rank's alone and may have no rows; if no rank has any, nothing runs and there are
  /// no results. Throws ShapeError unless all the tensors have the same number of rows.
  Tensors operator()(TensorSpan batch) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tinyml::distribute
