// A subgraph laid out to run many times on memory that its caller names, with no allocation.
#pragma once
#include <cstddef>
#include <vector>

#include "graph/run/frame.hpp"

namespace tinyml::detail {

/// It never changes once it has run.
class Body {
 public:
  /// For each output, `donors` has the input that may be at the same address, or `no_index`.
  Body(Graph graph, const std::vector<std::size_t>& donors, const Backend& backend, Workers workers,
       Frame::Views views);

  /// Has profiles count these nodes in each run too. Call it before any.
  void add_records(std::span<const Execution> before, std::span<const Execution> after);

  /// A multiple of `memory_alignment`.
  [[nodiscard]] std::int64_t scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }

 private:
  friend class BodyRun;

  /// Slot 0 is the arena. The inputs, the outputs and the constants follow.
  struct Address {
    std::size_t slot = 0;
    std::int64_t offset = 0;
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

  std::size_t input_count_;
  Frame::Views views_;
  Plan plan_;
  std::vector<std::size_t> slot_of_buffer_;
  std::vector<const void*> constants_;
  std::vector<Copy> copies_;
  std::int64_t tables_offset_ = 0;
  std::int64_t scratch_bytes_ = 0;
};

/// A body with its working memory. Inputs and outputs are row-major.
class BodyRun {
 public:
  /// A recording is told the memory of so many `shards`, each of which runs a body like this one.
  BodyRun(const Body& body, std::byte* scratch, std::int64_t shards = 1);

  void set_input(std::size_t input, const void* address) const { frame_.set_slot(1 + input, address); }
  void set_output(std::size_t output, void* address) const { frame_.set_slot(body_.output_slot(output), address); }
  void run(StepContext& context) const;

 private:
  [[nodiscard]] std::byte* at(const Body::Address& address) const { return frame_.slot(address.slot) + address.offset; }

  const Body& body_;
  std::int64_t shards_;
  Frame frame_;
};

}  // namespace tinyml::detail
