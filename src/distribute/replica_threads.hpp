// The threads of the replicas in one process, and the sums between them.
#pragma once
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/distribute/communicator.hpp"

namespace tinyml::detail {

/// One thread uses it at a time.
class ReplicaThreads {
 public:
  explicit ReplicaThreads(int count) : transfers_(static_cast<std::size_t>(count)) {}
  ReplicaThreads(const ReplicaThreads&) = delete;
  ReplicaThreads& operator=(const ReplicaThreads&) = delete;
  ~ReplicaThreads();

  /// Calls `task(replica)` for all at once, replica 0 on this thread, and waits for all. If one throws, the others
  /// throw at their next sum, and the first exception is rethrown.
  void run(FunctionRef<void(int)> task);

  /// For sums within such a task. It must not be used after this object is gone.
  [[nodiscard]] std::shared_ptr<distribute::Communicator> communicator(int replica);

 private:
  class Member;

  [[nodiscard]] int count() const { return static_cast<int>(transfers_.size()); }
  void forget_threads_after_fork();
  void serve(int replica, std::uint64_t runs_seen);
  void run_task(int replica) noexcept;
  void sum(int replica, distribute::Transfer& transfer);
  void meet();
  void wait_until(FunctionRef<bool()> ready);
  void wake_all();

  std::vector<distribute::Transfer*> transfers_;
  std::vector<std::thread> threads_;
  std::int64_t process_ = 0;  ///< The one that started them.
  const FunctionRef<void(int)>* task_ = nullptr;
  int caller_processor_ = -1;
  std::exception_ptr error_;

  std::atomic<std::uint64_t> runs_ = 0;
  std::atomic<int> running_ = 0;
  std::atomic<std::uint64_t> meetings_ = 0;
  std::atomic<int> arrived_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> left_ = false;  ///< A replica has ended its task, so no meeting can be complete.
  std::atomic<bool> closing_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace tinyml::detail
