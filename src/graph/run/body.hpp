// A subgraph laid out to run many times on memory that its caller names, with no allocation.
#pragma once
#include <chrono>
#include <cstddef>
#include <span>
#include <vector>

#include "graph/plan/plan.hpp"
#include "recording/recording.hpp"

namespace tinyml::detail {

/// It never changes once made.
class Body {
 public:
  /// For each output, `donors` has the input that may be at the same address, or `no_index`.
  Body(Graph graph, const std::vector<std::size_t>& donors, Workers workers);

  /// A multiple of `memory_alignment`.
  [[nodiscard]] std::int64_t scratch_bytes() const { return scratch_bytes_; }

 private:
  friend class BodyRun;

  /// Slot 0 is the arena. The inputs, the outputs and the constants follow.
  struct Address {
    std::size_t slot = 0;
    std::int64_t offset = 0;
  };
  struct Step {
    const Plan::Step* planned;
    std::size_t first_input;
    std::size_t first_output;
    Address scratch;
    bool can_fail;
  };
  /// Moves an output that no step writes in its place.
  struct Copy {
    TensorView source;
    Address from;
    Address to;
  };

  [[nodiscard]] std::size_t output_slot(std::size_t output) const { return 1 + input_count_ + output; }
  [[nodiscard]] Address address_of(const Plan::Place& place) const;
  void write_in_place(std::size_t output, std::size_t donor);
  void add_copies(const std::vector<std::size_t>& donors);
  void add_steps();

  std::size_t input_count_;
  Plan plan_;
  std::vector<std::size_t> slot_of_buffer_;
  std::vector<const void*> constants_;
  std::vector<Step> steps_;
  std::vector<Copy> copies_;
  std::vector<TensorView> input_views_;  ///< Of all steps, with no pointers.
  std::vector<OutputView> output_views_;
  std::vector<Address> input_addresses_;
  std::vector<Address> output_addresses_;
  std::int64_t tables_offset_ = 0;
  std::int64_t scratch_bytes_ = 0;
};

/// A body with its working memory. Inputs and outputs are row-major.
class BodyRun {
 public:
  /// `recording` may be null. It is told the memory of so many `shards`, each of which runs a body like this one.
  BodyRun(const Body& body, std::byte* scratch, Recording* recording, std::int64_t shards = 1);

  void set_input(std::size_t input, const void* address) {
    slots_[1 + input] = static_cast<std::byte*>(const_cast<void*>(address));
  }
  void set_output(std::size_t output, void* address) {
    slots_[body_.output_slot(output)] = static_cast<std::byte*>(address);
  }
  void run() const;

 private:
  [[nodiscard]] std::byte* at(const Body::Address& address) const { return slots_[address.slot] + address.offset; }
  void run_step(const Body::Step& step) const;
  void run_recorded() const;

  const Body& body_;
  Recording* recording_;
  std::int64_t shards_;
  TensorView* input_views_;
  OutputView* output_views_;
  std::byte** slots_;
};

/// The start and duration of a step, without the time of the nodes that it records inside a body.
[[nodiscard]] Execution time_step(FunctionRef<void()> step);

/// Records a node that took no time of its own.
void record_fused(Recording& recording, const NodeInfoPointer& node, const NodeInfoPointer& into);

}  // namespace tinyml::detail
