// A plan whose weights and memory are bound ahead, so that running it only calls kernels. It is what a Runner runs.
#pragma once
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/run/frame.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::detail {

/// For one thread. It holds the weights' present values, and never changes once made. The variables that the graph
/// assigns are left alone: each FixedRun has a copy of them, its state.
class FixedPlan {
 public:
  /// For a graph that has been optimized. Unless it is `recordable`, no profile sees it run. Throws ValueError, listing
  /// the nodes, if an op would allocate or lock; StateError under the reference kernels.
  FixedPlan(Graph graph, const Passes& passes, bool recordable = true);

  [[nodiscard]] const std::vector<TensorSpec>& input_specs() const { return input_specs_; }
  [[nodiscard]] const std::vector<TensorSpec>& output_specs() const { return output_specs_; }
  [[nodiscard]] const Plan& steps() const { return plan_; }
  /// Whether the weights are laid out for another instruction set than the active one.
  [[nodiscard]] bool is_stale() const;
  [[nodiscard]] std::int64_t memory_bytes() const { return memory_bytes_; }
  /// Whether both keep the same variables, in the same order.
  [[nodiscard]] bool has_state_of(const FixedPlan& other) const;

 private:
  friend class FixedRun;

  /// Where the buffer of a slot starts, unless it is an input.
  struct Home {
    std::int64_t offset = 0;  ///< In a run's memory, if there is no `weight`.
    Tensor weight{};
  };
  /// An output, or the next value of a variable.
  struct Result {
    Plan::Place place;
    std::int64_t bytes = 0;
    /// One that has gaps, or that could be overwritten before it is copied out, first goes to this offset.
    std::int64_t staging = -1;
  };

  /// Returns the offset of so many more bytes in a run's memory.
  [[nodiscard]] std::int64_t reserve(std::int64_t bytes);
  void add_state();
  void add_homes();
  void add_result(const Plan::Place& place);

  std::vector<TensorSpec> input_specs_;
  std::vector<TensorSpec> output_specs_;
  std::size_t weight_layout_ = 0;
  bool always_ends_ = true;  ///< No loop ends on a condition.
  Plan plan_;
  std::vector<Home> homes_;               ///< For each slot.
  std::vector<std::size_t> input_slots_;  ///< `no_index` for an input that nothing reads.
  std::vector<Result> results_;           ///< The outputs, then the assignments.
  /// A run's memory has the arena, the state, the staged results and the frame's tables, in that order.
  std::int64_t memory_bytes_ = 0;
  std::int64_t tables_offset_ = 0;
  std::vector<std::int64_t> variable_offsets_;  ///< For each assignment.
  std::vector<std::byte> initial_state_;
};

/// The memory and the frame of a FixedPlan. After its construction, only `warm_up` allocates.
class FixedRun {
 public:
  /// It takes at least `room` bytes, for the plans that it will switch to.
  explicit FixedRun(std::shared_ptr<const FixedPlan> plan, std::int64_t room = 0);
  FixedRun(const FixedRun&) = delete;
  FixedRun& operator=(const FixedRun&) = delete;
  ~FixedRun() = default;

  [[nodiscard]] const FixedPlan& plan() const { return *plan_; }
  [[nodiscard]] const std::shared_ptr<const FixedPlan>& shared_plan() const { return plan_; }

  /// Goes on with a plan that has the same state, and for which it has room. The caller keeps the old one alive.
  void switch_to(const std::shared_ptr<const FixedPlan>& plan);

  /// Computes on zeros, so that whatever a kernel sets up on its first call is done, and the code is in memory.
  void warm_up();

  /// Row-major elements, which must stay until `compute` returns.
  void set_input(std::size_t index, const void* data) {
    if (plan_->input_slots_[index] != no_index) frame_->set_slot(plan_->input_slots_[index], data);
  }
  /// Changes no state. Throws what an op throws for a value that it rejects. Either argument may be null.
  void compute(RunMeter* meter, Recording* recording);
  /// Outputs are the first results.
  void copy_result(std::size_t index, void* destination) const;
  void advance_state();

  [[nodiscard]] std::span<std::byte> state() const;
  void reset_state();

 private:
  void make_frame();

  std::shared_ptr<const FixedPlan> plan_;
  Block memory_;
  std::optional<Frame> frame_;  ///< Always there.
};

}  // namespace tinyml::detail
