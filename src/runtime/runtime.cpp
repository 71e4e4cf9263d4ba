#include "tinyml/core/runtime.hpp"

#include <atomic>

#include "platform/processors.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml {
namespace {

constinit std::atomic<std::uint64_t> current_epoch = 0;
constinit std::atomic<int> chosen_threads = 0;
constinit std::atomic<Kernels> chosen_kernels = Kernels::tuned;

int shared_threads() {
  if (const int chosen = chosen_threads.load(std::memory_order_relaxed); chosen != 0) return chosen;
  static const int available = detail::available_processors();
  return available;
}

}  // namespace

std::uint64_t detail::settings_epoch() { return current_epoch.load(std::memory_order_acquire); }
void detail::advance_settings_epoch() { ++current_epoch; }

int num_threads() {
  const detail::PrivatePool* const own = detail::PrivatePool::current();
  return own == nullptr ? shared_threads() : own->threads();
}

void set_num_threads(int count) {
  if (count < 0 || count > detail::max_threads) {
    throw ValueError("set_num_threads: expected a count from 0 to {}, got {}", detail::max_threads, count);
  }
  const int before = shared_threads();
  chosen_threads = count;
  if (shared_threads() == before) return;
  detail::stop_pool_threads();
  detail::advance_settings_epoch();
}

Kernels active_kernels() { return chosen_kernels.load(std::memory_order_relaxed); }

void set_kernels(Kernels kernels) {
  if (chosen_kernels.exchange(kernels) != kernels) detail::advance_settings_epoch();
}

}  // namespace tinyml
