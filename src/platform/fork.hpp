// Keeps the library usable in the child of a `fork`, which has the parent's locks but only one of its threads.
#pragma once

namespace tinyml::detail {

class SpinLock;

/// From now on, a `fork` waits for the ForkGuards of other threads, holds `lock` meanwhile, and calls `in_child` in the
/// child. Call it once.
void handle_forks(SpinLock& lock, void (*in_child)());

/// Covers code that takes locks which a child needs in order to predict. A `fork` on another thread waits for it.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard() { release(); }

  /// Ends it early.
  void release();

 private:
  bool held_ = true;
};

}  // namespace tinyml::detail
