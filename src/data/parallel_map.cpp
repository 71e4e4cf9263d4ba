// Dataset::parallel_map: the reader puts elements in a queue, and threads transform them where they are.
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "data/made_ahead.hpp"
#include "data/source.hpp"
#include "recording/phase.hpp"
#include "runtime/thread_pool.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml {
namespace {

class ParallelMapper {
 public:
  ParallelMapper(Dataset::Pass upstream, std::function<Example(Example)> transform, const ParallelMapOptions& options)
      : upstream_(std::move(upstream)),
        transform_(std::move(transform)),
        most_threads_(static_cast<std::size_t>(options.threads > 0 ? options.threads : num_threads())),
        capacity_(options.buffer_size > 0 ? static_cast<std::size_t>(options.buffer_size) : 4 * most_threads_) {}
  ParallelMapper(const ParallelMapper&) = delete;
  ParallelMapper& operator=(const ParallelMapper&) = delete;

  /// Waits for the elements that are being transformed, but for no further one.
  ~ParallelMapper() {
    {
      const std::lock_guard lock(mutex_);
      abandoned_ = true;
    }
    added_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  bool next(Example& example) {
    fill();
    if (slots_.empty()) {
      if (upstream_error_ != nullptr) std::rethrow_exception(std::exchange(upstream_error_, nullptr));
      return false;
    }
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return slots_.front().done; });
    Slot slot = std::move(slots_.front());
    slots_.pop_front();
    --taken_;
    lock.unlock();
    detail::MadeAhead::hand_over(slot.element.log);
    if (slot.error != nullptr) std::rethrow_exception(slot.error);
    example = std::move(slot.element.example);
    return true;
  }

 private:
  struct Slot {
    detail::MadeAhead element{};
    std::exception_ptr error{};
    bool done = false;
  };

  /// Only the reader changes the number of slots. There is one beyond the buffer, which it is about to take.
  void fill() {
    while (!ended_ && slots_.size() <= capacity_) {
      if (threads_.size() < most_threads_) start_thread();
      Slot slot;
      ended_ = true;
      try {
        if (!upstream_.next(slot.element.example)) return;
      } catch (...) {
        upstream_error_ = std::current_exception();
        return;
      }
      ended_ = false;
      const std::lock_guard lock(mutex_);
      slots_.push_back(std::move(slot));
      added_.notify_one();
    }
  }

  void start_thread() {
    // The shared pool is left to the step that this runs beside.
    auto alone = std::make_unique<detail::PrivatePool>(1);
    try {
      threads_.emplace_back([this, pool = std::move(alone)] {
        const detail::PrivatePool::Use use(*pool);
        work();
      });
    } catch (const std::system_error& error) {
      if (threads_.empty()) throw MemoryError("Dataset::parallel_map: cannot start a thread: {}", error.what());
      most_threads_ = threads_.size();
    }
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      added_.wait(lock, [&] { return taken_ < slots_.size() || abandoned_; });
      if (abandoned_) return;
      Slot& slot = slots_[taken_++];
      lock.unlock();
      try {
        slot.element.make([&](Example& example) {
          const detail::NamingPhase phase(phase_name);
          example = transform_(std::move(example));
          return true;
        });
      } catch (...) {
        slot.error = std::current_exception();
      }
      lock.lock();
      slot.done = true;
      finished_.notify_one();
    }
  }

  static constexpr std::string_view phase_name = "_data/threads";

  Dataset::Pass upstream_;
  std::function<Example(Example)> transform_;
  std::size_t most_threads_;
  std::size_t capacity_;
  bool ended_ = false;
  std::exception_ptr upstream_error_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable finished_;
  std::deque<Slot> slots_;
  std::size_t taken_ = 0;  ///< The slots at the front that a thread has begun.
  bool abandoned_ = false;
};

}  // namespace

Dataset Dataset::parallel_map(std::function<Example(Example)> transform, const ParallelMapOptions& options,
                              const CallSite& site) const {
  if (transform == nullptr) throw ValueError("Dataset::parallel_map: the function is empty");
  if (options.threads < 0 || options.threads > 1024 || options.buffer_size < 0) {
    throw ValueError("Dataset::parallel_map: threads must be in [0, 1024] and buffer_size at least 0, got {} and {}",
                     options.threads, options.buffer_size);
  }
  const auto start = [self = *this, transform = std::move(transform), options](std::int64_t number) {
    return [mapper = std::make_shared<ParallelMapper>(self.pass(number), transform, options)](Example& example) {
      return mapper->next(example);
    };
  };
  return detail::DataSource::make("parallel_map", start, cardinality(), site);
}

}  // namespace tinyml
