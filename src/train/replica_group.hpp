// What a Strategy handle points to. `distribute`, a folder above this one, implements it.
#pragma once
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "layers/base/replica.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/train/strategy.hpp"

namespace tinyml::detail {

/// A function that runs on each of this process's replicas.
class ReplicatedFunction {
 public:
  /// Those of each replica, in order.
  using Results = PooledVector<GraphFunction::Results>;

  ReplicatedFunction() = default;
  ReplicatedFunction(const ReplicatedFunction&) = delete;
  ReplicatedFunction& operator=(const ReplicatedFunction&) = delete;
  virtual ~ReplicatedFunction() = default;

  /// `inputs` are this process's `share` of a batch.
  [[nodiscard]] virtual Results run(TensorSpan inputs, BatchShare share) = 0;
};

/// What ranks tell each other before they do anything together. Every meeting is the same transfer, so ranks that are
/// in different calls find that out rather than wait for ever.
struct Vote {
  double stop = 0;
  double cancel = 0;
  double rows = 0;
  double fingerprint = 0;
  double learning_rate = 0;
};

class ReplicaGroup {
 public:
  ReplicaGroup(const ReplicaGroup&) = delete;
  ReplicaGroup& operator=(const ReplicaGroup&) = delete;
  virtual ~ReplicaGroup() = default;

  /// Eagerly, the replicas of one process are one, which takes all their rows.
  [[nodiscard]] virtual std::shared_ptr<ReplicatedFunction> replicate(GraphFunction::Body body,
                                                                      const FunctionOptions& compiling,
                                                                      bool eagerly) = 0;

  // Between processes; all ranks call them. They need more than one rank.

  /// The sum of each member. Throws DistributedError if another rank has come for another `purpose`.
  [[nodiscard]] virtual Vote meet(std::string_view purpose, const Vote& own) = 0;
  /// Rank 0's value. All must give the same dtype and shape.
  [[nodiscard]] virtual Tensor broadcast(const Tensor& value) = 0;
  /// The bytes of each rank.
  [[nodiscard]] virtual std::vector<std::string> gather(std::string_view own) = 0;
  virtual void fail(std::string_view cause) noexcept = 0;

  /// Throws DistributedError, with the first line that differs, unless all ranks have the same.
  void require_same(std::string_view purpose, const std::vector<std::string>& lines);

  const StrategyOptions options;
  const int rank;
  const int ranks;
  const int local_replicas;
  bool cancelled = false;  ///< The last meeting ended in a cancellation, which every rank knows of.

 protected:
  ReplicaGroup(StrategyOptions checked, int own_rank, int rank_count, int replicas)
      : options(std::move(checked)), rank(own_rank), ranks(rank_count), local_replicas(replicas) {}
};

struct StrategyAccess {
  /// Null for a single replica, which needs none of this.
  [[nodiscard]] static ReplicaGroup* replicas(const Strategy& strategy) {
    return strategy.num_replicas() > 1 ? strategy.group_.get() : nullptr;
  }
  /// Null for a single process.
  [[nodiscard]] static ReplicaGroup* ranks(const Strategy& strategy) {
    return strategy.num_ranks() > 1 ? strategy.group_.get() : nullptr;
  }
};

/// Tells the other ranks of the exception that is being handled, unless they have it too.
void report_current_exception(const Strategy& strategy) noexcept;

/// Runs work that all ranks do together.
template <typename Work>
auto together(Strategy strategy, const Work& work) {  // NOLINT(performance-unnecessary-value-param): work may drop it.
  try {
    return work();
  } catch (...) {
    report_current_exception(strategy);
    throw;
  }
}

}  // namespace tinyml::detail
