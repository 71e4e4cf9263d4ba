// Which loop a `break_if` belongs to.
#pragma once
#include <utility>

namespace tinyml::detail {

class LoopDriver;

/// While it lives, `break_if` on this thread ends `target`; or, if that is null, is an error.
class BreakTarget {
 public:
  explicit BreakTarget(LoopDriver* target = nullptr) : outer_(std::exchange(innermost, target)) {}
  BreakTarget(const BreakTarget&) = delete;
  BreakTarget& operator=(const BreakTarget&) = delete;
  ~BreakTarget() { innermost = outer_; }

  static inline constinit thread_local LoopDriver* innermost = nullptr;

 private:
  LoopDriver* outer_;
};

}  // namespace tinyml::detail
