// The executor. A call, a Runner, the body of a loop and a tile all run their plan through a Frame, and differ only in
// how they fill its slots.
#pragma once
#include <chrono>
#include <span>

#include "graph/plan/plan.hpp"

namespace tinyml::detail {

/// The addresses of a plan's buffers during a run, and room for the views that its kernels get. It owns no memory.
class Frame {
 public:
  /// Views are made again for each step, or for all steps once, which pays if the frame runs many times.
  enum class Views : std::uint8_t { for_each_step, once };

  struct StepTime {
    std::chrono::nanoseconds start;
    std::chrono::nanoseconds duration;
    std::span<const std::chrono::nanoseconds> parts;  ///< One for each of the step's parts. They add up to `duration`.
  };

  /// A multiple of `memory_alignment`.
  [[nodiscard]] static std::int64_t table_bytes(const Plan& plan, Views views);
  Frame(const Plan& plan, Views views, std::byte* arena, std::byte* tables);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::byte* slot(std::size_t index) const { return slots_[index]; }
  void set_slot(std::size_t index, const void* address) const {
    slots_[index] = static_cast<std::byte*>(const_cast<void*>(address));
  }
  [[nodiscard]] std::byte* address_of(std::size_t buffer, std::int64_t byte_offset = 0) const {
    const Plan::Buffer& held = plan_.buffers[buffer];
    return slots_[held.slot] + held.arena_offset + byte_offset;
  }
  [[nodiscard]] TensorView view_of(const Plan::Place& place) const {
    return {place.view.spec, place.view.strides, address_of(place.buffer, place.byte_offset)};
  }

  void run(StepContext& context) const;
  void run_timed(StepContext& context, FunctionRef<void(const Plan::Step&)> before,
                 FunctionRef<void(const Plan::Step&, const StepTime&)> after) const;

 private:
  template <typename Around>
  void run_steps(StepContext& context, const Around& around) const;

  const Plan& plan_;
  bool keeps_views_;
  TensorView* inputs_;
  OutputView* outputs_;
  std::byte** slots_;
};

}  // namespace tinyml::detail
