// Keeps the library usable in the child of a `fork`, which has the parent's locks but only one of its threads.
#pragma once

namespace tinyml::detail {

/// Installs the handlers, once. The allocator and the pool call it before they first hold anything.
void watch_forks();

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
