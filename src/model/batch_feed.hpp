// Gives this process its part of each batch, in step with the other ranks.
#pragma once
#include <stop_token>
#include <string_view>

#include "model/batch_stream.hpp"
#include "tinyml/core/workers.hpp"
#include "tinyml/train/callback.hpp"
#include "train/replica_group.hpp"

namespace tinyml::detail {

/// Throws CancelledError, naming the `action`, if a stop is requested.
void throw_if_cancelled(std::string_view action, const std::stop_token& stop);

/// Replaces each defined tensor with what `change` makes of it.
void change_tensors(Example& example, FunctionRef<Tensor(const Tensor&)> change);

/// The rows in `range` of each tensor, as views. An empty range gives one row to stand in for them.
[[nodiscard]] Tensor rows_or_stand_in(const Tensor& batch, IndexRange range);

class BatchFeed {
 public:
  struct Batch {
    const Example* example = nullptr;
    BatchShare share{};
  };

  BatchFeed(std::string_view action, Strategy strategy, std::stop_token stop = {});

  /// From now on a batch is only the int64 numbers of its rows in these samples, so a rank copies just its own rows.
  void look_up_in(const Example& samples);

  /// The next batch, which stays valid until the next call; null when no rank has one. With `training`, all ranks get
  /// the learning rate of rank 0, and if `may_stop`, there is no batch once any of them has set `stop_training`.
  /// Throws CancelledError if any is cancelled.
  [[nodiscard]] const Batch* next(BatchStream& stream, RunContext* training = nullptr, bool may_stop = false);
  /// The same for a batch that is given, or for none.
  [[nodiscard]] const Batch* take(const Example* batch, RunContext* training = nullptr, bool may_stop = false);

  /// Sets `stop_training` if any rank has.
  void share_stop(RunContext& training) const;

 private:
  [[nodiscard]] std::int64_t rows_of(const Example* batch) const;
  void keep_own_rows(const Example& batch, IndexRange own);

  std::string_view action_;
  Strategy strategy_;
  ReplicaGroup* ranks_;
  std::stop_token stop_;
  Example samples_;
  Example part_;
  Batch batch_;
};

}  // namespace tinyml::detail
