#include "runtime/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "platform/clock.hpp"
#include "platform/float_mode.hpp"
#include "platform/processors.hpp"
#include "platform/spin_lock.hpp"
#include "runtime/blocks.hpp"
#include "runtime/span_hooks.hpp"
#include "tinyml/core/host.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml {
namespace detail {

constinit thread_local bool in_shard = false;
constinit std::atomic<int> requests_to_stand_by = 0;

WorkersStandBy::WorkersStandBy() { requests_to_stand_by.fetch_add(1, std::memory_order_relaxed); }
WorkersStandBy::~WorkersStandBy() { requests_to_stand_by.fetch_sub(1, std::memory_order_relaxed); }

/// The shards first, first + step, ... below `end`.
struct ShardSet {
  const FunctionRef<void(int)>* task = nullptr;
  int first = 0;
  int step = 1;
  int end = 0;

  [[nodiscard]] std::exception_ptr run() const noexcept {
    const bool outer = std::exchange(in_shard, true);
    std::exception_ptr error;
    try {
      for (int shard = first; shard < end; shard += step) (*task)(shard);
    } catch (...) {
      error = std::current_exception();
    }
    in_shard = outer;
    return error;
  }

  /// The same on a worker of a thread that records.
  [[nodiscard]] std::exception_ptr run_timed(const NodeInfo* node, WorkerSpan& span) const noexcept {
    const AnnouncedSpan announced(node);
    const std::uint64_t begin = read_ticks();
    std::exception_ptr error = run();
    span = {thread_number(), begin, read_ticks()};
    return error;
  }
};

/// One thread and its mailbox. A shard goes to the same thread each time, which keeps its data in that core's cache.
class alignas(64) PoolThread {
 public:
  PoolThread() : thread_([this] { serve(); }) { name_thread(thread_, "tinyml"); }
  PoolThread(const PoolThread&) = delete;
  PoolThread& operator=(const PoolThread&) = delete;
  ~PoolThread() {
    signal(State::stopping);
    thread_.join();
  }

  void post(const ShardSet& shards, WorkerWatch* watch) {
    shards_ = shards;
    watch_ = watch;
    if (watch != nullptr) node_ = watch->running;
    poster_.store(current_processor(), std::memory_order_relaxed);
    signal(State::posted);
  }

  /// Waits for the posted shards, or runs them here if the thread has not started on them.
  [[nodiscard]] std::exception_ptr finish() {
    if (claim(State::idle)) return shards_.run();
    spin_until([this] { return state_.load(std::memory_order_acquire) == State::idle; });
    if (watch_ != nullptr) watch_->add_worker(span_);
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
    constexpr std::chrono::milliseconds longest_stand_by{5};
    const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    for (auto now = start, since = start; now < since + spin_time; now = std::chrono::steady_clock::now()) {
      if (requests_to_stand_by.load(std::memory_order_relaxed) != 0 && now < start + longest_stand_by) since = now;
      for (int spin = 0; spin < spins_per_clock_reading; ++spin) {
        if (state_.load(std::memory_order_relaxed) != State::idle) return;
        relax_processor();
      }
    }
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
        error_ = watch_ == nullptr ? shards_.run() : shards_.run_timed(node_, span_);
        state_.store(State::idle, std::memory_order_release);
      }
      wait_for_signal();
    }
  }

  std::atomic<State> state_ = State::idle;
  std::atomic<bool> sleeping_ = false;
  std::atomic<int> poster_ = -1;  ///< The processor that last posted work.
  ShardSet shards_;
  WorkerWatch* watch_ = nullptr;
  std::exception_ptr error_;
  std::chrono::steady_clock::time_point last_move_;
  const NodeInfo* node_ = nullptr;
  WorkerSpan span_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::thread thread_;
};

/// One caller at a time may use it.
class ThreadPool {
 public:
  void stop() { threads_.clear(); }
  /// Drops the threads' records without reading them, as they may be half written.
  void abandon() { new (&threads_) Threads(); }

  void run(int shards, const FunctionRef<void(int)>& task) {
    const int helpers = start_threads(std::min(shards, num_threads()) - 1);
    for (int i = 0; i < helpers; ++i)
      threads_[static_cast<std::size_t>(i)]->post({&task, i + 1, helpers + 1, shards}, WorkerWatch::current);
    std::exception_ptr error = ShardSet{&task, 0, helpers + 1, shards}.run();
    for (int i = 0; i < helpers; ++i) {
      const std::exception_ptr other = threads_[static_cast<std::size_t>(i)]->finish();
      if (error == nullptr) error = other;
    }
    if (error != nullptr) std::rethrow_exception(error);
  }

 private:
  using Threads = std::vector<std::unique_ptr<PoolThread>>;

  /// Returns how many of the wanted threads there are. If the system refuses one, the others do its share.
  int start_threads(int wanted) {
    while (static_cast<int>(threads_.size()) < wanted) {
      try {
        threads_.push_back(std::make_unique<PoolThread>());
      } catch (const std::exception&) {
        return static_cast<int>(threads_.size());
      }
    }
    return wanted;
  }

  Threads threads_;
};

namespace {

/// Held while the shared pool has work. It stays held once that is destroyed, so that later work runs inline.
constinit SpinLock pool_busy;
constinit std::atomic<ThreadPool*> living_pool = nullptr;
constinit std::atomic<HostExecutor*> host_executor = nullptr;
constinit thread_local PrivatePool* own_pool = nullptr;

struct SharedPool {
  SharedPool() : threads() {
    watch_process();
    living_pool = &threads;
  }
  SharedPool(const SharedPool&) = delete;
  SharedPool& operator=(const SharedPool&) = delete;
  /// A pool that another thread is still using is left as it is.
  ~SharedPool() {
    living_pool = nullptr;
    if (pool_busy.try_lock()) std::destroy_at(&threads);
  }

  static ThreadPool& instance() {
    static SharedPool pool;
    return pool.threads;
  }

  union {
    ThreadPool threads;
  };
};

void run_on_host(HostExecutor& executor, int shards, const FunctionRef<void(int)>& task) {
  std::atomic<bool> failed = false;
  std::exception_ptr first_error;
  WorkerWatch* const watch = WorkerWatch::current;
  const NodeInfo* const node = watch == nullptr ? nullptr : watch->running;
  std::vector<WorkerSpan> spans(watch == nullptr ? 0 : static_cast<std::size_t>(shards));
  executor.run(shards, [&](int shard) {
    const FlushDenormals flush;
    const ShardSet one{&task, shard, 1, shard + 1};
    const bool is_worker = watch != nullptr && WorkerWatch::current != watch;
    const std::exception_ptr error =
        is_worker ? one.run_timed(node, spans[static_cast<std::size_t>(shard)]) : one.run();
    if (error != nullptr && !failed.exchange(true)) first_error = error;
  });
  for (const WorkerSpan& span : spans) {
    if (span.end != 0) watch->add_worker(span);
  }
  if (first_error != nullptr) std::rethrow_exception(first_error);
}

/// Returns false if the caller must do all the work itself.
bool share_out(int shards, const FunctionRef<void(int)>& task) {
  if (in_shard) return false;
  if (HostExecutor* const executor = host_executor.load(std::memory_order_acquire)) {
    run_on_host(*executor, shards, task);
    return true;
  }
  if (own_pool != nullptr) {
    own_pool->pool().run(shards, task);
    return true;
  }
  if (!pool_busy.try_lock()) return false;
  const std::lock_guard guard(pool_busy, std::adopt_lock);
  SharedPool::instance().run(shards, task);
  return true;
}

}  // namespace

PrivatePool::PrivatePool(int threads) : threads_(threads), pool_(std::make_unique<ThreadPool>()) {}
PrivatePool::~PrivatePool() = default;
const PrivatePool* PrivatePool::current() { return own_pool; }
PrivatePool::Use::Use(PrivatePool& pool) : outer_(std::exchange(own_pool, &pool)) {}
PrivatePool::Use::~Use() { own_pool = outer_; }

void stop_pool_threads() {
  if (!pool_busy.try_lock()) return;
  const std::lock_guard guard(pool_busy, std::adopt_lock);
  if (ThreadPool* const pool = living_pool) pool->stop();
}

void forget_pool_threads() {
  if (ThreadPool* const pool = living_pool) {
    pool->abandon();
    pool_busy.unlock();
  }
}

}  // namespace detail

void set_executor(HostExecutor* executor) {
  detail::host_executor = executor;
  if (executor != nullptr) detail::stop_pool_threads();
}

void Workers::run(int shards, FunctionRef<void(int)> task) const {
  if (shards > 1 && count_ > 1 && detail::share_out(shards, task)) return;
  for (int shard = 0; shard < shards; ++shard) task(shard);
}

}  // namespace tinyml
