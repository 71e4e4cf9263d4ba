// RunnerProfiler: times each run of a Runner, which still makes no allocation, lock or system call.
//
//     tinyml::RunnerProfiler profiler(runner, {.deadline = 1333us});   // Before the audio thread starts.
//     const tinyml::ProfileTree tree = profiler.profile();              // At any time, on any other thread.
#pragma once
#include <chrono>
#include <memory>

#include "tinyml/model/runner.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml {

struct RunnerProfilerOptions {
  /// A run that takes longer counts in `ProfileTree::deadline_misses`. 0 is none.
  std::chrono::nanoseconds deadline{};
};

/// Each run that succeeds is a step. Its memory does not grow with them, and its percentiles are within 2%. Any number
/// of threads may read it while the Runner runs, and either may outlive the other.
class RunnerProfiler {
 public:
  /// The Runner must not be running. From now on this one times it, in place of any earlier profiler; a clone is not
  /// timed. Throws ValueError for a negative deadline, and StateError if the Runner was moved from.
  explicit RunnerProfiler(Runner& runner, const RunnerProfilerOptions& options = {});
  RunnerProfiler(const RunnerProfiler&) = delete;
  RunnerProfiler& operator=(const RunnerProfiler&) = delete;
  /// The timing ends.
  ~RunnerProfiler();

  /// The means and the percentiles over all runs so far.
  [[nodiscard]] ProfileTree profile(View view = View::scope, const ProfileOptions& options = {}) const;
  /// The slowest run alone. Throws StateError if there was none yet.
  [[nodiscard]] ProfileTree worst_run(View view = View::scope, ProfileOptions options = {}) const;
  /// Both as of one moment, for advice, reports and files. The slowest run is its only whole step.
  [[nodiscard]] Profiler snapshot() const;

 private:
  std::shared_ptr<detail::RunMeter> meter_;
  std::chrono::nanoseconds deadline_;
};

}  // namespace tinyml
