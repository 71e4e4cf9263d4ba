// The replicas of a strategy that are in this process, and the way to those in others.
#pragma once
#include <memory>
#include <mutex>
#include <vector>

#include "distribute/channel.hpp"
#include "distribute/replica_threads.hpp"
#include "runtime/thread_pool.hpp"
#include "train/replica_group.hpp"

namespace tinyml::detail {

/// Either several replicas on threads, or one that is a rank.
class ReplicaSet final : public ReplicaGroup, public std::enable_shared_from_this<ReplicaSet> {
 public:
  ReplicaSet(StrategyOptions checked, int replicas);
  ReplicaSet(StrategyOptions checked, const std::shared_ptr<distribute::Communicator>& communicator);

  /// See replicated_function.cpp.
  [[nodiscard]] std::shared_ptr<ReplicatedFunction> replicate(GraphFunction::Body body,
                                                              const FunctionOptions& compiling, bool eagerly) override;
  [[nodiscard]] Vote meet(std::string_view purpose, const Vote& own) override;
  [[nodiscard]] Tensor broadcast(const Tensor& value) override;
  [[nodiscard]] std::vector<std::string> gather(std::string_view own) override;
  void fail(std::string_view cause) noexcept override { channels_.front()->communicator().fail(cause); }

  [[nodiscard]] const std::shared_ptr<Channel>& channel(int local) const {
    return channels_[static_cast<std::size_t>(local)];
  }

  /// Hold it for the next two.
  std::mutex running;
  /// Calls `work` here, with the threads that this replica has for its ops.
  void as_replica(int local, FunctionRef<void()> work);
  /// Calls `task(local)` for all replicas at once, each as that replica.
  void run(FunctionRef<void(int)> task);

 private:
  void share_out_threads();

  ReplicaThreads threads_;
  std::vector<std::shared_ptr<Channel>> channels_;
  std::vector<std::unique_ptr<PrivatePool>> pools_;
};

}  // namespace tinyml::detail
