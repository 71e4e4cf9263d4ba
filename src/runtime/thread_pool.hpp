// The process's one thread pool, which `Workers::run` uses.
#pragma once
#include <memory>

#include "platform/processors.hpp"

namespace tinyml::detail {

/// Ends the pool's threads. The next parallel work starts as many as it needs.
void stop_pool_threads();
/// For the child of a `fork`, which has their records but not the threads.
void forget_pool_threads();

/// While it lives, workers that are still awake stay so, for up to 5 ms. It is for serial work that is sure to be
/// followed by a run, since waking them costs more than that wait.
class WorkersStandBy {
 public:
  WorkersStandBy();
  WorkersStandBy(const WorkersStandBy&) = delete;
  WorkersStandBy& operator=(const WorkersStandBy&) = delete;
  ~WorkersStandBy();
};

class ThreadPool;

/// A pool of its own for one thread at a time, such as a replica's. It starts its `threads - 1` helpers on first use.
class PrivatePool {
 public:
  /// While it lives, on this thread, `num_threads()` is the pool's count and `Workers::run` uses the pool in place of
  /// the shared one. A host's executor still comes first.
  class Use {
   public:
    explicit Use(PrivatePool& pool);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    PrivatePool* outer_;
  };

  explicit PrivatePool(int threads);
  PrivatePool(const PrivatePool&) = delete;
  PrivatePool& operator=(const PrivatePool&) = delete;
  ~PrivatePool();

  /// The one that this thread uses, or null.
  [[nodiscard]] static const PrivatePool* current();
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] ThreadPool& pool() const { return *pool_; }

 private:
  int threads_;
  std::unique_ptr<ThreadPool> pool_;
};

}  // namespace tinyml::detail
