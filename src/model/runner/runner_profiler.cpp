#include "tinyml/model/runner_profiler.hpp"

#include "graph/run/run_meter.hpp"
#include "profiler/records/metered_runs.hpp"

namespace tinyml {

RunnerProfiler::RunnerProfiler(Runner& runner, const RunnerProfilerOptions& options) : deadline_(options.deadline) {
  if (deadline_.count() < 0)
    throw ValueError("RunnerProfiler: the deadline must be 0 or more, got {} ns", deadline_.count());
  meter_ = runner.add_meter(deadline_);
}

RunnerProfiler::~RunnerProfiler() { meter_->active = false; }

Profiler RunnerProfiler::snapshot() const { return detail::profile_of_runs(meter_->read(), deadline_); }

ProfileTree RunnerProfiler::profile(View view, const ProfileOptions& options) const {
  return snapshot().profile(view, options);
}

ProfileTree RunnerProfiler::worst_run(View view, ProfileOptions options) const {
  const Profiler runs = snapshot();
  if (runs.steps().empty()) throw StateError("RunnerProfiler: there is no worst run, as the Runner has not run yet");
  options.step = runs.steps().front();
  return runs.profile(view, options);
}

}  // namespace tinyml
