// What a stream keeps from one run to the next. Make and use these under tracing.
#pragma once
#include <cstdint>

#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

/// State that starts from `initial` in a stream's first run, and afterwards from what the run before it kept.
class KeptState {
 public:
  explicit KeptState(TensorSpan initial);

  [[nodiscard]] const Tensors& current() const { return current_; }
  void keep(TensorSpan next) const;

 private:
  Variables variables_;
  Variable started_;  ///< Only if a run computes the initial state.
  Tensors current_;
};

/// Counts the runs. It adds state only once it is read.
class StreamClock {
 public:
  /// An int64 scalar: how many steps the earlier runs had, at `count` each.
  [[nodiscard]] Tensor steps_before(std::int64_t count);
  /// int64 [length]: the indices in the whole sequence from `first` on, where `first` counts from `steps_before`.
  [[nodiscard]] Tensor indices(std::int64_t count, std::int64_t first, std::int64_t length);

 private:
  Tensor runs_;
};

}  // namespace tinyml::detail
