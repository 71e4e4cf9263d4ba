// The executor. A call, a Runner, the body of a loop and a tile all run their plan through a Frame, and differ only in
// how they fill its slots.
#pragma once
#include <memory>
#include <span>

#include "graph/plan/plan.hpp"

namespace tinyml::detail {

/// The addresses of a plan's buffers during a run, and room for the views that its kernels get. It owns no memory.
class Frame {
 public:
  /// Views are made again for each step, or for all steps once, which pays if the frame runs many times.
  enum class Views : std::uint8_t { for_each_step, once };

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
  /// Calls `around(step, run)` for each step, which must call `run()`.
  template <typename Around>
  void run_each(StepContext& context, const Around& around) const {
    TensorView* input = inputs_;
    OutputView* output = outputs_;
    for (const Plan::Step& step : plan_.steps) {
      if (!keeps_views_) {
        input = inputs_;
        output = outputs_;
        write_views(step, input, output);
      }
      const KernelCall call{{input, step.inputs.size()},
                            {output, step.outputs.size()},
                            step.scratch == no_index ? nullptr : address_of(step.scratch),
                            plan_.workers};
      for (const Plan::Place& place : step.inputs) input++->pointer = address_of(place.buffer, place.byte_offset);
      for (const Plan::Place& place : step.outputs) output++->pointer = address_of(place.buffer, place.byte_offset);
      const NodeInfo* const node = step.can_fail ? plan_.nodes[step.node].info.get() : nullptr;
      bool done = false;
      try {
        around(step, [&] {
          run_step(step.kernel, call, node, context);
          done = true;
        });
      } catch (...) {
        undo_before(&step + (done ? 1 : 0));
        throw;
      }
    }
  }

 private:
  /// Puts back the entries of variables that the steps before this one have changed.
  void undo_before(const Plan::Step* end) const noexcept;

  static void write_views(const Plan::Step& step, TensorView* inputs, OutputView* outputs) {
    for (const Plan::Place& place : step.inputs) std::construct_at(inputs++, place.view);
    for (const Plan::Place& place : step.outputs) new (outputs++) OutputView{place.view.spec, nullptr};
  }

  const Plan& plan_;
  bool keeps_views_;
  TensorView* inputs_;
  OutputView* outputs_;
  std::byte** slots_;
};

/// Makes the ticks of a step's parts add up to its own. They leave out the waiting between threads, which is shared out
/// in proportion.
void scale_parts(std::span<std::uint64_t> parts, std::uint64_t total);

}  // namespace tinyml::detail
