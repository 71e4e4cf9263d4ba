#include "core/thread_pool.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/float_mode.hpp"
#include "core/processors.hpp"
#include "core/spin_lock.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml {
namespace detail {
namespace {

/// The shards first, first + step, ... below `end`.
struct ShardSet {
  const FunctionRef<void(int)>* task = nullptr;
  int first = 0;
  int step = 1;
  int end = 0;

  [[nodiscard]] std::exception_ptr run() const noexcept {
    try {
      for (int shard = first; shard < end; shard += step) (*task)(shard);
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }
};

/// One thread and its mailbox. A shard goes to the same thread each time, which keeps its data in that core's cache.
class alignas(64) PoolThread {
 public:
  PoolThread() : thread_([this] { serve(); }) {}
  PoolThread(const PoolThread&) = delete;
  PoolThread& operator=(const PoolThread&) = delete;
  ~PoolThread() {
    signal(State::stopping);
    thread_.join();
  }

  void post(const ShardSet& shards) {
    shards_ = shards;
    poster_.store(current_processor(), std::memory_order_relaxed);
    signal(State::posted);
  }

  /// Waits for the posted shards, or runs them here if the thread has not started on them.
  [[nodiscard]] std::exception_ptr finish() {
    if (claim(State::idle)) return shards_.run();
    spin_until([this] { return state_.load(std::memory_order_acquire) == State::idle; });
    return error_ == nullptr ? nullptr : std::exchange(error_, nullptr);
  }

 private:
  enum class State : std::uint8_t { idle, posted, running, stopping };

  bool claim(State next) {
    State expected = State::posted;
    return state_.load(std::memory_order_relaxed) == expected && state_.compare_exchange_strong(expected, next);
  }

  void signal(State state) {
    state_ = state;
    if (!sleeping_) return;
    {
      const std::lock_guard guard(mutex_);
    }
    wake_.notify_one();
  }

  void wait_for_signal() {
    // Long enough to bridge the small ops between two parallel ones, and the gap between two steps.
    constexpr std::chrono::microseconds spin_time{200};
    constexpr int spins_per_clock_reading = 64;
    const std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::now() + spin_time;
    do {
      for (int spin = 0; spin < spins_per_clock_reading; ++spin) {
        if (state_.load(std::memory_order_relaxed) != State::idle) return;
        relax_processor();
      }
    } while (std::chrono::steady_clock::now() < deadline);
    std::unique_lock guard(mutex_);
    sleeping_ = true;
    // Any wake-up ends the wait: even if the caller has taken the work back, more is likely to follow.
    if (state_ == State::idle) wake_.wait(guard);  // NOLINT(bugprone-spuriously-wake-up-functions)
    sleeping_ = false;
  }

  /// The system often wakes a thread on the waker's processor, and can leave both there for a tenth of a second.
  void make_way() {
    const int processor = current_processor();
    if (processor < 0 || processor != poster_.load(std::memory_order_relaxed)) return;
    // With more threads than processors, moving does not help.
    constexpr std::chrono::milliseconds least_stay{2};
    const std::chrono::steady_clock::time_point now = std::chrono::steady_clock::now();
    if (now - last_move_ < least_stay) return;
    last_move_ = now;
    leave_processor(processor);
  }

  void serve() {
    const FlushDenormals flush;
    while (state_ != State::stopping) {
      make_way();
      if (claim(State::running)) {
        error_ = shards_.run();
        state_.store(State::idle, std::memory_order_release);
      }
      wait_for_signal();
    }
  }

  std::atomic<State> state_ = State::idle;
  std::atomic<bool> sleeping_ = false;
  std::atomic<int> poster_ = -1;  ///< The processor that last posted work.
  std::chrono::steady_clock::time_point last_move_;
  ShardSet shards_;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::thread thread_;
};

/// Held while the pool has work. It stays held once the pool is destroyed, so that later work runs inline.
constinit SpinLock pool_busy;

class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() {
    if (pool_busy.try_lock()) {
      stop();
    } else {
      abandon();
    }
  }

  static ThreadPool& instance() {
    static ThreadPool pool;
    return pool;
  }

  void stop() {
    // A child of `fork` has the threads' records but not the threads.
    if (process_ != getpid()) abandon();
    threads_.clear();
  }

  void run(int shards, const FunctionRef<void(int)>& task) {
    const int helpers = start_threads(std::min(shards, num_threads()) - 1);
    for (int i = 0; i < helpers; ++i) threads_[static_cast<std::size_t>(i)]->post({&task, i + 1, helpers + 1, shards});
    std::exception_ptr error = ShardSet{&task, 0, helpers + 1, shards}.run();
    for (int i = 0; i < helpers; ++i) {
      const std::exception_ptr other = threads_[static_cast<std::size_t>(i)]->finish();
      if (error == nullptr) error = other;
    }
    if (error != nullptr) std::rethrow_exception(error);
  }

 private:
  void abandon() {
    for (std::unique_ptr<PoolThread>& thread : threads_) [[maybe_unused]]
      const PoolThread* kept = thread.release();
  }

  /// Returns how many of the wanted threads there are. If the system refuses one, the others do its share.
  int start_threads(int wanted) {
    while (static_cast<int>(threads_.size()) < wanted) {
      if (threads_.empty()) process_ = getpid();
      try {
        threads_.push_back(std::make_unique<PoolThread>());
      } catch (const std::system_error&) {
        return static_cast<int>(threads_.size());
      }
    }
    return wanted;
  }

  std::vector<std::unique_ptr<PoolThread>> threads_;
  pid_t process_ = 0;
};

}  // namespace

void stop_pool_threads() {
  if (!pool_busy.try_lock()) return;
  const std::lock_guard guard(pool_busy, std::adopt_lock);
  ThreadPool::instance().stop();
}

}  // namespace detail

void Workers::run(int shards, FunctionRef<void(int)> task) const {
  if (shards > 1 && count_ > 1 && detail::pool_busy.try_lock()) {
    const std::lock_guard guard(detail::pool_busy, std::adopt_lock);
    detail::ThreadPool::instance().run(shards, task);
  } else {
    for (int shard = 0; shard < shards; ++shard) task(shard);
  }
}

}  // namespace tinyml
