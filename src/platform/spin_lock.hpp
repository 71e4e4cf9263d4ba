// A lock for sections of a few instructions.
#pragma once
#include <atomic>
#include <thread>

namespace tinyml::detail {

/// Tells the processor that this is a wait loop.
inline void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Waits until `ready()`. It soon yields, in case the thread that it waits for has lost its processor.
template <typename Condition>
void spin_until(const Condition& ready) {
  constexpr int spins_before_yielding = 2000;
  for (int spins = 0; spins < spins_before_yielding; ++spins) {
    if (ready()) return;
    relax_processor();
  }
  while (!ready()) std::this_thread::yield();
}

class SpinLock {
 public:
  [[nodiscard]] bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void lock() {
    while (!try_lock()) spin_until([this] { return !held_.load(std::memory_order_relaxed); });
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace tinyml::detail
