// What a recording writes while the work runs: a few words for each event. Names are given later, by `replay`.
#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "recording/node_sites.hpp"
#include "runtime/span_hooks.hpp"

namespace tinyml::detail {

struct RunLog {
  /// The low byte of an entry's first word. The rest of that word is its argument, and the listed words follow.
  enum class Entry : std::uint8_t {
    op_begin,         ///< The ticks. The memory entries from here to the next `op` are that op's.
    op,               ///< The LoggedSite, the ticks, those spent on copies, then the id of each input and output.
    op_failed,        ///< In place of `op`, if it threw.
    read,             ///< The site, the variable's serial, the value's id, and its address.
    fixed,            ///< A count. The address of so many Executions.
    step_begin,       ///< The ticks.
    step,             ///< A count. The ticks, that address, then `prepares` and three requests of the first.
    step_dropped,     ///< In place of `step`, if it has no node. The argument is 1 if it threw.
    allocation,       ///< Bytes. The address.
    release,          ///< Bytes. The address.
    heap_allocation,  ///< Comes before the allocation that it served.
    take_slot,        ///< Bytes. The address, and that of its writer's Execution; 0 if ops share it.
    release_slot,     ///< The address follows.
    claim,            ///< The address of an earlier allocation, and that of its writer's Execution, follow.
    hold,             ///< Bytes. The address of a block that no node took, and its MemoryHolder.
    other_replicas,   ///< How many run the graph's ops that follow, unseen; 0 again after those.
    unseen_run,
    partial_run,
    run_begin,
    run_end,
    loop_begin,
    loop_repeat,
    loop_end,
    gradient_begin,  ///< The id of an output of the forward op.
    gradient_end,
    region_begin,  ///< The site and the ticks. What is inside it is named under it.
    phase_begin,   ///< The same, but it changes no name.
    span_end,      ///< Of either. The ticks, and its own CPU time in nanoseconds.
    outputs,       ///< A count of `outputs`, which are those of the latest op or read unless they name a node.
    background,    ///< The next of `background`.
  };

  /// An entry never straddles two.
  struct Chunk {
    std::unique_ptr<std::uint64_t[]> words;
    std::size_t size = 0;
  };

  /// One moment on both clocks.
  struct Moment {
    std::uint64_t ticks = 0;
    std::chrono::nanoseconds time{};
  };

  /// Turns ticks into times, by the first and the last moment of a log.
  class Clock {
   public:
    explicit Clock(const RunLog& log)
        : begin_(log.begin),
          length_(log.end.time - log.begin.time),
          tick_(static_cast<double>(length_.count()) /
                static_cast<double>(std::max<std::uint64_t>(log.end.ticks - log.begin.ticks, 1))) {}

    [[nodiscard]] std::chrono::nanoseconds length_of(std::uint64_t ticks) const {
      const double length = static_cast<double>(static_cast<std::int64_t>(ticks)) * tick_;
      return std::clamp(std::chrono::nanoseconds(static_cast<std::int64_t>(length)), {}, length_);
    }
    [[nodiscard]] std::chrono::nanoseconds time_at(std::uint64_t ticks) const {
      return begin_.time + length_of(ticks - begin_.ticks);
    }

   private:
    Moment begin_;
    std::chrono::nanoseconds length_;
    double tick_;
  };

  [[nodiscard]] static constexpr std::uint64_t header(Entry entry, std::uint64_t argument) {
    return argument << 8U | static_cast<std::uint64_t>(entry);
  }

  std::vector<Chunk> chunks;
  std::vector<std::shared_ptr<const void>> owners;  ///< Of the sites and the Executions that it points to.
  std::vector<WorkerSpan> workers;
  std::vector<RecordedOutput> outputs;
  std::vector<std::shared_ptr<const RunLog>> background;  ///< What other threads did ahead for this one.
  Moment begin;
  Moment end;
  std::int64_t executions = 0;  ///< About how many it stands for.
  std::int64_t new_nodes = 0;   ///< The descriptions that it is the first to keep alive.
  std::int64_t arena_bytes = 0;
  std::int64_t live_bytes_before = 0;
  std::uint32_t thread = 0;
  int threads = 1;
  RecordedValues values = RecordedValues::none;
  bool cut_short = false;  ///< It could not grow, and missed the rest.
};

/// What the words of a log mean, by their places in all chunks together. Another log with the same owners and the same
/// `structure` differs only in its times and addresses, and so need not be replayed.
struct LogLayout {
  /// A word that adds to a time of an execution.
  struct Amount {
    std::size_t word = 0;
    std::size_t owner = 0;
    bool is_cpu_time = false;  ///< Or else ticks of its `copy_time`.
  };

  std::vector<std::size_t> structure;
  std::vector<std::size_t> moments;  ///< They cut the run into intervals.
  /// For each interval, the execution whose own time it is. The phases are counted after the executions.
  std::vector<std::size_t> owners;
  std::vector<Amount> amounts;
};

[[nodiscard]] RecordedRun replay(const RunLog& log, LogLayout* layout = nullptr);

}  // namespace tinyml::detail
