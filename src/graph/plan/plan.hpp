// A graph laid out for running: the steps in order, and where each value lives. It never changes once made.
#pragma once
#include <cstdint>
#include <vector>

#include "core/backend.hpp"
#include "graph/graph.hpp"

namespace tinyml::detail {

struct RecordTable;

/// Rounds up to a multiple of `memory_alignment`.
[[nodiscard]] constexpr std::int64_t aligned(std::int64_t bytes) {
  constexpr auto alignment = static_cast<std::int64_t>(memory_alignment);
  return (bytes + alignment - 1) / alignment * alignment;
}

struct Plan {
  /// A stretch of memory that one value and its views live in.
  struct Buffer {
    enum class Kind : std::uint8_t {
      arena,
      input,
      constant,
      variable,
      derived,
      result,  ///< An output or an assigned value, which must outlive the arena's lease.
    };

    Kind kind = Kind::arena;
    TensorSpec spec{};
    std::size_t node = no_index;        ///< In `nodes`, for a constant, a variable or a derived weight.
    std::size_t input = no_index;       ///< The argument's position, for an input.
    std::size_t overwrites = no_index;  ///< The buffer whose memory it takes: a variable's for a result.
    std::size_t written_at = no_index;  ///< A step.
    std::size_t last_read_at = no_index;
    std::size_t writer = no_index;  ///< The node that profiles charge for it.
    std::int64_t arena_offset = 0;
    std::size_t slot = 0;  ///< In a run's table of addresses. Slot 0 is the arena.
  };

  /// Where a value is. The view has no pointer.
  struct Place {
    std::size_t buffer = no_index;
    std::int64_t byte_offset = 0;
    TensorView view{};
  };

  /// The share of one node in a step that does the work of several.
  struct Part {
    std::size_t node = no_index;  ///< As in a step, and so is `prepares`.
    bool prepares = false;
    std::int64_t scratch_bytes = 0;
    std::int64_t output_bytes = 0;
    KernelLabel kernel{};
  };

  struct Step {
    std::shared_ptr<const Op> op{};       ///< Null for a step that only `Backend::schedule` knows.
    std::shared_ptr<const void> state{};  ///< What the kernel refers to, beside the op.
    Kernel kernel{};
    std::vector<Place> inputs{};
    std::vector<Place> outputs{};
    std::size_t scratch = no_index;  ///< A buffer.
    std::size_t node = no_index;     ///< The one that profiles charge, unless there are `parts`.
    bool prepares = false;           ///< It only readies an input of that node, by copying or packing.
    /// Unless it is empty: for each output, the one input whose memory it may take, or `no_index`.
    std::vector<std::size_t> donors{};
    std::vector<Part> parts{};
    bool can_fail = false;
    bool changes_variable = false;      ///< In place, so it is undone if a later step fails.
    std::vector<const Plan*> bodies{};  ///< Those that a loop or a branch runs, which its `state` owns.
  };

  struct Assignment {
    Variable variable;
    Place value;
  };

  /// What the planner made of each value and node. It is kept only where the steps are still those.
  struct Origins {
    std::vector<Place> places;       ///< For each value.
    std::vector<std::size_t> steps;  ///< For each node: its one step, or `no_index`.
  };

  std::vector<GraphNode> nodes;
  std::optional<Origins> origins;              ///< Only for a plan that is not recordable.
  std::vector<bool> has_step;                  ///< For each node.
  std::shared_ptr<const RecordTable> records;  ///< Null if no profile may see it run.
  std::vector<Buffer> buffers;
  std::vector<std::size_t> external;  ///< The buffers outside the arena that a run needs; the first has slot 1.
  std::vector<Step> steps;
  std::vector<Place> outputs;  ///< With no buffer for an undefined one.
  std::vector<Assignment> assignments;
  std::int64_t arena_bytes = 0;
  std::size_t slots = 1;
  std::size_t most_inputs = 0;  ///< Of any step.
  std::size_t most_outputs = 0;
  std::size_t all_inputs = 0;  ///< Of all steps together.
  std::size_t all_outputs = 0;
  const Backend* backend = nullptr;
  Workers workers;
  bool unfused = false;  ///< Each step gives the very values of the node that it is charged to.
};

/// Optimizes `graph` and lays it out, for the current threads and back end.
[[nodiscard]] Plan make_plan(Graph graph, const Passes& passes);

/// Lays out a graph that has been optimized. Unless it is `recordable`, no profile may see it run.
[[nodiscard]] Plan plan_lowered(Graph graph, const Passes& passes, bool recordable);

/// Turns the nodes into steps and chooses their kernels. With `scheduling`, the back end may then join steps.
[[nodiscard]] Plan plan_steps(Graph graph, const Backend& backend, Workers workers, const Passes* scheduling = nullptr,
                              bool recordable = true);

/// The kernel for an op's node. It does nothing for a loop, a branch, or an op whose outputs have no elements.
[[nodiscard]] Kernel kernel_of(const Backend& backend, const Graph& graph, const GraphNode& node,
                               Workers workers = Workers());

/// Whether the step only writes out a view that has gaps.
[[nodiscard]] bool is_view_copy(const Plan::Step& step);

/// Whether the step may write one of its outputs over `buffer`, which it reads.
[[nodiscard]] bool output_may_overwrite(const Plan::Step& step, std::size_t output, std::size_t buffer);

/// Lets the steps that change some entries of a variable, and can be undone, write to its memory. `plan_memory` does
/// this too.
void update_entries_in_place(Plan& plan);

/// Gives the buffers in the arena their offsets afresh. `plan_memory` does this too.
void lay_out_arena(Plan& plan);

/// Decides, from the buffers' lifetimes, which take the memory of others and where the rest go in the arena.
void plan_memory(Plan& plan);

}  // namespace tinyml::detail
