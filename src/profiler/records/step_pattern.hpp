// Folds a step into a profile's sums without replaying its log, if it did just what an earlier one did. A program that
// runs for long repeats a few such patterns, so a profiler that is left on costs it little.
#pragma once
#include <cstdint>
#include <vector>

#include "profiler/query/scope_times.hpp"
#include "profiler/records/records.hpp"
#include "recording/run_log.hpp"

namespace tinyml::detail {

class StepPattern {
 public:
  [[nodiscard]] static bool can_repeat(const RunLog& log) {
    return log.outputs.empty() && log.background.empty() && !log.cut_short;
  }

  /// Folds this step into `records.earlier` the slow way, and learns from it. `records` must outlive this.
  StepPattern(ProfileRecords& records, std::int64_t number, RunLog log);

  /// Returns false, and does nothing, if the log is of another pattern. The sums have the step after `flush`.
  [[nodiscard]] bool add(std::int64_t number, const RunLog& log);
  void flush();

  /// About the memory that it takes.
  [[nodiscard]] std::int64_t bytes() const;

 private:
  /// A node that takes time.
  struct Slot {
    NodeIndex node = no_node;
    std::chrono::nanoseconds cpu_time{}, worker_time{}, copy_time{}, reference_time{};  ///< Of the steps that wait.
  };

  [[nodiscard]] bool matches(const RunLog& log);
  void raise_memory_peak(std::int64_t number, const RunLog& log) const;

  ProfileRecords& records_;
  RunLog log_;  ///< It keeps alive what its words point to, so that no other log can mean something else by them.
  std::vector<std::uint64_t> words_;
  LogLayout layout_;                       ///< Its owners are slots.
  std::vector<bool> copies_, references_;  ///< For each interval.
  std::vector<Slot> slots_;
  std::vector<std::pair<NodeIndex, StepSums::Node>> nodes_;  ///< What each adds, apart from times.
  MemoryPeak memory_peak_;
  bool partial_ = false;
  std::optional<ScopeTimes> scopes_;

  std::vector<std::int64_t> waiting_;  ///< For each step that is not flushed, the time of each slot.
  std::vector<std::uint64_t> other_words_;
  std::vector<std::chrono::nanoseconds> moments_;
};

}  // namespace tinyml::detail
