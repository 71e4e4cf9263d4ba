// What a recording writes while the work runs: a few words for each event. Names are given later, by `replay`.
#pragma once
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "recording/node_sites.hpp"

namespace tinyml::detail {

struct RunLog {
  /// The low byte of an entry's first word. The rest of that word is its argument, and the listed words follow.
  enum class Entry : std::uint8_t {
    op,               ///< Site. The ticks at its start and end, then the id of each input and output.
    read,             ///< Site. The variable's serial, the value's id, and its address.
    execution,        ///< The next of `executions`.
    fixed,            ///< A count. The address of so many Executions.
    measured,         ///< The same, then the start, duration, enclosed time and three requests of the first.
    op_begin,         ///< The memory entries from here to the next `op` are that op's.
    op_failed,        ///< In place of `op` or `measured`, if it threw.
    allocation,       ///< Bytes. The address.
    release,          ///< Bytes. The address.
    heap_allocation,  ///< Comes before the allocation that it served.
    take_slot,        ///< Bytes. The address, and that of its writer's Execution; 0 if ops share it.
    release_slot,     ///< The address follows.
    claim,            ///< The address of an earlier allocation, and that of its writer's Execution, follow.
    other_replicas,   ///< How many run the graph's ops that follow, unseen; 0 again after those.
    partial_run,
    run_begin,
    run_end,
    loop_begin,
    loop_repeat,
    loop_end,
    gradient_begin,  ///< The id of an output of the forward op.
    gradient_end,
    region_begin,  ///< Site. The ticks, and the thread's count of unseen runs.
    region_end,    ///< That count. The ticks.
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

  [[nodiscard]] static constexpr std::uint64_t header(Entry entry, std::uint64_t argument) {
    return argument << 8U | static_cast<std::uint64_t>(entry);
  }

  std::vector<Chunk> chunks;
  std::vector<NodeInfoPointer> sites;
  std::vector<std::vector<Execution>> executions;   ///< Of graphs, in blocks that never grow.
  std::vector<std::shared_ptr<const void>> owners;  ///< Of the Executions that it points to.
  Moment begin;
  Moment end;
  std::int64_t arena_bytes = 0;
  std::int64_t live_bytes_before = 0;
  std::int64_t unseen_runs_before = 0;  ///< The thread's count, at `begin` and at `end`.
  std::int64_t unseen_runs_after = 0;
  std::uint32_t thread = 0;
};

[[nodiscard]] RecordedRun replay(const RunLog& log);

}  // namespace tinyml::detail
