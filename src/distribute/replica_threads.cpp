#include "distribute/replica_threads.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "platform/process.hpp"
#include "platform/processors.hpp"
#include "tinyml/core/workers.hpp"
#include "tinyml/train/strategy.hpp"

namespace tinyml::detail {
namespace {

template <typename T>
void add_replica_block(const T* term, T* total, std::int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    kernels::add_row(term, total, count);
  } else if constexpr (std::is_same_v<T, double>) {
    for (std::int64_t i = 0; i < count; ++i) total[i] += term[i];
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      total[i] = static_cast<T>(static_cast<std::uint64_t>(total[i]) + static_cast<std::uint64_t>(term[i]));
    }
  }
}

}  // namespace

/// Memory needs no time to travel, so a sum is done when it is waited for.
class ReplicaThreads::Member final : public distribute::Communicator {
 public:
  Member(ReplicaThreads& threads, int replica) : threads_(threads), replica_(replica) {}

  [[nodiscard]] int rank() const override { return replica_; }
  [[nodiscard]] int size() const override { return threads_.count(); }
  void start(const std::shared_ptr<distribute::Transfer>& /*transfer*/) override {}
  void wait(distribute::Transfer& transfer) override { threads_.sum(replica_, transfer); }
  void fail(std::string_view /*cause*/) noexcept override {}  // `run` sees the exception itself.

 private:
  ReplicaThreads& threads_;
  int replica_;
};

/// The child of a `fork` has the threads' records, and their waits, but not the threads.
void ReplicaThreads::forget_threads_after_fork() {
  const std::int64_t process = process_id();
  if (std::exchange(process_, process) == process || threads_.empty()) return;
  for (std::thread& thread : threads_) std::construct_at(&thread);
  threads_.clear();
  std::construct_at(&mutex_);
  std::construct_at(&changed_);
}

ReplicaThreads::~ReplicaThreads() {
  forget_threads_after_fork();
  closing_ = true;
  wake_all();
  for (std::thread& thread : threads_) thread.join();
}

std::shared_ptr<distribute::Communicator> ReplicaThreads::communicator(int replica) {
  return std::make_shared<Member>(*this, replica);
}

void ReplicaThreads::wake_all() {
  {
    const std::lock_guard guard(mutex_);
  }
  changed_.notify_all();
}

void ReplicaThreads::wait_until(FunctionRef<bool()> ready) {
  // Long enough for the gap between two steps, and for replicas that are about as fast as each other.
  const std::chrono::steady_clock::time_point deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  do {
    if (ready()) return;
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  std::unique_lock guard(mutex_);
  changed_.wait(guard, ready);
}

void ReplicaThreads::run(FunctionRef<void(int)> task) {
  forget_threads_after_fork();
  try {
    while (std::ssize(threads_) + 1 < count()) {
      threads_.emplace_back(&ReplicaThreads::serve, this, static_cast<int>(threads_.size()) + 1, runs_.load());
    }
  } catch (const std::system_error& error) {
    throw StateError("cannot start a thread for each of {} replicas: {}", count(), error.what());
  }
  task_ = &task;
  caller_processor_ = current_processor();
  failed_ = left_ = false;
  arrived_ = 0;
  running_ = count();
  ++runs_;
  wake_all();
  run_task(0);
  wait_until([this] { return running_ == 0; });
  if (error_ != nullptr) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ReplicaThreads::serve(int replica, std::uint64_t runs_seen) {
  for (;; ++runs_seen) {
    wait_until([&] { return closing_ || runs_ != runs_seen; });
    if (closing_) return;
    // The system often wakes a thread on the waker's processor, and is slow to part them.
    if (caller_processor_ >= 0 && current_processor() == caller_processor_) leave_processor(caller_processor_);
    run_task(replica);
  }
}

void ReplicaThreads::run_task(int replica) noexcept {
  try {
    (*task_)(replica);
  } catch (...) {
    if (!failed_.exchange(true)) error_ = std::current_exception();
  }
  left_ = true;
  --running_;
  wake_all();
}

void ReplicaThreads::meet() {
  const std::uint64_t meeting = meetings_;
  if (!left_ && ++arrived_ == count()) {
    arrived_ = 0;
    ++meetings_;
    return wake_all();
  }
  wait_until([&] { return left_ || meetings_ != meeting; });
  if (meetings_ == meeting) throw DistributedError("a replica has ended its step without a sum that another one takes");
}

/// Each replica sums one part of the buffers, always in the same order, and hands it to all.
void ReplicaThreads::sum(int replica, distribute::Transfer& transfer) {
  transfers_[static_cast<std::size_t>(replica)] = &transfer;
  meet();
  for (const distribute::Transfer* other : transfers_) {
    if (other->bytes == transfer.bytes && other->dtype == transfer.dtype) continue;
    throw DistributedError("the replicas sum different things: {} bytes of {}, and {} of {}", transfer.bytes,
                           transfer.dtype, other->bytes, other->dtype);
  }
  visit_dtype(transfer.dtype, [&]<typename T>() {
    constexpr std::int64_t block = 2048;
    const IndexRange own = shard_range(static_cast<std::int64_t>(transfer.bytes / sizeof(T)), replica, count(), 16);
    for (std::int64_t first = own.begin; first < own.end; first += block) {
      const std::int64_t length = std::min(block, own.end - first);
      const auto block_of = [&](std::size_t other) {
        return reinterpret_cast<T*>(transfers_[other]->buffer.data()) + first;
      };
      for (std::size_t other = 1; other < transfers_.size(); ++other)
        add_replica_block(block_of(other), block_of(0), length);
      for (std::size_t other = 1; other < transfers_.size(); ++other) std::copy_n(block_of(0), length, block_of(other));
    }
  });
  meet();
}

}  // namespace tinyml::detail
