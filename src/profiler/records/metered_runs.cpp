#include "profiler/records/metered_runs.hpp"

#include <algorithm>

#include "profiler/query/high_water.hpp"
#include "profiler/records/node_matcher.hpp"
#include "profiler/records/profile_data.hpp"
#include "profiler/values.hpp"

namespace tinyml::detail {
namespace {

void add_series(TimeHistogram& time, const MeterReading::Series& series) {
  if (series.runs == 0) return;
  for (const auto& [middle, count] : series.counts) time.counts[middle] += count;
  time.min = time.steps == 0 ? series.least : std::min(time.min, series.least);
  time.max = std::max(time.max, series.most);
  time.steps += series.runs;
}

void add_part_to_sums(ProfileRecords& records, const MeterReading& reading, const MeterReading::Part& part) {
  RecordedRun pass{.executions = part.executions};
  for (std::size_t at = 0; at < part.series.size(); ++at)
    pass.executions[at].duration = std::chrono::nanoseconds(part.series[at] == no_index ? 0 : 1);
  const StepRecord record = records.linked_record(0, pass);
  records.earlier.nodes.resize(records.nodes.size());
  for (std::size_t at = 0; at < part.series.size(); ++at) {
    const RunRecord& run = record.runs[at];
    StepSums::Node& node = records.earlier.nodes[static_cast<std::size_t>(run.node)];
    ProfileValues all;
    combine_values(all, measured_values(run),
                   [&](std::int64_t /*zero*/, std::int64_t one) { return saturating_product(one, part.passes); });
    if (part.series[at] != no_index) {
      const MeterReading::Series& series = reading.series[part.series[at]];
      all.exec_time = all.cpu_exec_time = std::chrono::nanoseconds(series.sum);
      if (is_reference(run)) all.reference_time = std::max(all.reference_time, all.exec_time);
      add_series(node.time, series);
    }
    // A clock may be too coarse for a short step.
    if (node.time.steps < part.runs) node.time.add(1, false, part.runs - node.time.steps);
    node.sums += all;
    node.fused_into = run.fused_into;
    node.kernel = run.kernel;
    node.most_runs += part.most_passes;
  }
}

/// Only the sum of a node's executions is known, so they get equal times, and lie one after another.
RecordedRun worst_run_of(const MeterReading& reading) {
  RecordedRun worst{.arena_bytes = reading.arena_bytes,
                    .duration = std::chrono::nanoseconds(reading.series.front().in_worst_run)};
  std::chrono::nanoseconds now{};
  for (const MeterReading::Part& part : reading.parts) {
    const std::int64_t passes = part.passes_in_worst_run;
    for (std::int64_t pass = 0; pass < passes; ++pass) {
      for (std::size_t at = 0; at < part.series.size(); ++at) {
        Execution execution = part.executions[at];
        const std::int64_t time = part.series[at] == no_index ? 0 : reading.series[part.series[at]].in_worst_run;
        execution.duration = std::chrono::nanoseconds(time / passes + (pass < time % passes ? 1 : 0));
        execution.start = now;
        now += execution.duration;
        (execution.node->kind == NodeKind::phase ? worst.phases : worst.executions).push_back(std::move(execution));
      }
    }
  }
  return worst;
}

}  // namespace

Profiler profile_of_runs(const MeterReading& reading, std::chrono::nanoseconds deadline) {
  Profiler profiler;
  const ProfileData::Access records(profiler);
  records->deadline = deadline.count();
  records->deadline_misses = reading.misses;
  for (const MeterReading::Part& part : reading.parts) {
    NodeMatcher matcher(*records);
    for (const Execution& execution : part.executions) matcher.match(execution.node);
    if (part.passes > 0) add_part_to_sums(*records, reading, part);
  }
  if (reading.series.front().runs == 0) return profiler;

  StepSums& sums = records->earlier;
  add_series(sums.time, reading.series.front());
  for (const auto& [name, series] : reading.scopes) add_series(sums.scope_times[name], reading.series[series]);
  sums.arena_bytes = reading.arena_bytes;
  records->add_recorded_run(reading.worst_run, worst_run_of(reading));
  StepRecord& worst = records->steps.at(reading.worst_run);
  worst.summed = true;
  raise_high_water(sums.high_water, *records, {{reading.worst_run, &worst}});
  records.raise_highest_step(sums.time.steps - 1);
  return profiler;
}

}  // namespace tinyml::detail
