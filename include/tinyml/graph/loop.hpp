// `loop`: an ordinary `for` loop that runs eagerly, and becomes one node under `function`.
#pragma once
#include <iterator>
#include <memory>

#include "tinyml/graph/detail/carried.hpp"
#include "tinyml/ops/operand.hpp"

namespace tinyml {

namespace detail {
class LoopDriver;
}

/// What `loop` returns, for one range-based `for`.
class LoopRange {
 public:
  class Iterator {
   public:
    [[nodiscard]] const Tensor& operator*() const;
    Iterator& operator++();
    [[nodiscard]] bool operator==(std::default_sentinel_t end) const;

   private:
    friend class LoopRange;
    explicit Iterator(detail::LoopDriver& driver) : driver_(&driver) {}

    detail::LoopDriver* driver_;
  };

  LoopRange(const Operand& count, std::unique_ptr<detail::Carried> carried);
  LoopRange(const LoopRange&) = delete;
  LoopRange& operator=(const LoopRange&) = delete;
  ~LoopRange();

  /// Throws StateError on a second call.
  [[nodiscard]] Iterator begin();
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

 private:
  std::unique_ptr<detail::LoopDriver> driver_;
};

/// The int32 indices 0, 1, ..., count - 1. `count` is a number or an integer tensor of one element, and `carried` names
/// each Tensor, TensorArray or vector of them that the body assigns.
///
///     for (const Tensor& t : tinyml::loop(max(lengths), state, outputs)) {
///       state = cell(inputs[t], state);
///       outputs.write(t, state);
///     }
///
/// Tracing executes the body twice, and side effects such as printing happen only then. TraceError is thrown if the
/// body assigns an outer tensor that is not carried, changes a carried shape or dtype, does something else the second
/// time, or is left by `break` or `return`.
template <typename... Types>
[[nodiscard]] LoopRange loop(const Operand& count, Types&... carried) {
  return {count, std::make_unique<detail::CarriedVariables<Types...>>(carried...)};
}

/// Ends the innermost `loop` here if `condition`, which has one element, is not zero: the rest of the body computes
/// nothing and assigns no variable, and the carried tensors keep their values. The remaining C++ statements still
/// execute, but the tensors that they make have no values.
///
/// Throws StateError unless it is called in the body of a `loop`, and outside any `cond` or other loop within it.
void break_if(const Tensor& condition, const CallSite& site = {});

}  // namespace tinyml
