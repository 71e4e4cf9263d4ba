// Dataset::prefetch: one thread reads ahead into a bounded ring.
#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "data/made_ahead.hpp"
#include "data/source.hpp"
#include "tinyml/data/dataset.hpp"

namespace tinyml {
namespace {

class Prefetcher {
 public:
  Prefetcher(Dataset::Pass upstream, std::size_t capacity)
      : upstream_(std::move(upstream)), ring_(capacity), thread_([this] { produce(); }) {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  /// Waits for the element that is being read, but for no further one.
  ~Prefetcher() {
    {
      const std::lock_guard lock(mutex_);
      abandoned_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  bool next(Example& example) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return count_ > 0 || ended_; });
    if (count_ == 0) {
      Element::hand_over(std::exchange(last_log_, nullptr));
      if (error_ != nullptr) std::rethrow_exception(std::exchange(error_, nullptr));
      return false;
    }
    std::swap(example, ring_[head_].example);
    const std::shared_ptr<const detail::RunLog> log = std::move(ring_[head_].log);
    head_ = (head_ + 1) % ring_.size();
    --count_;
    changed_.notify_one();
    lock.unlock();
    Element::hand_over(log);
    return true;
  }

 private:
  using Element = detail::MadeAhead;

  void produce() {
    detail::reads_ahead = true;
    std::exception_ptr error;
    Element element;
    const auto read = [&](Example& example) { return upstream_.next(example); };
    try {
      while (wait_for_room() && element.make(read)) {
        const std::lock_guard lock(mutex_);
        std::swap(element, ring_[(head_ + count_++) % ring_.size()]);
        changed_.notify_one();
      }
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    error_ = std::move(error);
    last_log_ = std::move(element.log);
    ended_ = true;
    changed_.notify_one();
  }

  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return count_ < ring_.size() || abandoned_; });
    return !abandoned_;
  }

  Dataset::Pass upstream_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Element> ring_;
  std::size_t head_ = 0;
  std::size_t count_ = 0;
  bool ended_ = false;
  bool abandoned_ = false;
  std::exception_ptr error_;
  std::shared_ptr<const detail::RunLog> last_log_;  ///< Of the read that found the end, or threw.
  std::thread thread_;                              // Last, so that it starts when all else is ready.
};

}  // namespace

Dataset Dataset::prefetch(std::int64_t buffer_size) const {
  if (buffer_size < 1) throw ValueError("Dataset::prefetch: the buffer size must be at least 1, got {}", buffer_size);
  // The ring is made whole, and a longer one would hide no more delay.
  const auto capacity = static_cast<std::size_t>(std::min<std::int64_t>(buffer_size, 1 << 16));
  const auto start = [self = *this, capacity](std::int64_t number) {
    return [reader = std::make_shared<Prefetcher>(self.pass(number), capacity)](Example& example) {
      return reader->next(example);
    };
  };
  return detail::DataSource::make("prefetch", start, cardinality());
}

}  // namespace tinyml
