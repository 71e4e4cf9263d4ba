#include "profiler/output/spans.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace tinyml::detail {

std::int64_t origin_of(const RecordedRun& recorded) {
  std::int64_t origin = std::numeric_limits<std::int64_t>::max();
  for (const Execution& execution : recorded.executions)
    origin = std::min<std::int64_t>(origin, execution.start.count());
  for (const MemoryEvent& event : recorded.memory) origin = std::min<std::int64_t>(origin, event.time.count());
  return origin;
}

std::vector<Span> spans_of(const RecordedRun& recorded, FunctionRef<bool(const Execution&)> wanted) {
  const std::int64_t origin = origin_of(recorded);
  std::vector<Span> spans;
  for (const Execution& run : recorded.executions) {
    if (!wanted(run)) continue;
    const std::int64_t on_host = (run.duration + run.enclosed).count();
    if (run.gpu < 0 || on_host > 0) spans.push_back({&run, -1, run.start.count() - origin, on_host});
    if (run.gpu >= 0) {
      spans.push_back({&run, run.gpu, std::max(run.accelerator_start, run.start).count() - origin,
                       run.accelerator_duration.count()});
    }
  }
  // One that takes no time goes before those that start with it, so that it fits in their lane.
  std::stable_sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) {
    if (a.start != b.start) return a.start < b.start;
    return (a.length == 0) != (b.length == 0) ? a.length == 0 : a.length > b.length;
  });

  std::map<std::pair<std::int32_t, std::uint32_t>, std::vector<std::int64_t>> lane_ends;
  for (Span& span : spans) {
    std::vector<std::int64_t>& ends = lane_ends[{span.gpu, span.execution->thread}];
    while (span.lane < ends.size() && ends[span.lane] > span.start) ++span.lane;
    if (span.lane == ends.size()) ends.emplace_back();
    ends[span.lane] = span.start + span.length;
  }
  return spans;
}

}  // namespace tinyml::detail
