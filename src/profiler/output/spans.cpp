#include "profiler/output/spans.hpp"

#include <algorithm>
#include <limits>

#include "profiler/records/records.hpp"
#include "recording/phase.hpp"

namespace tinyml::detail {

bool Span::is_step() const {
  return execution != nullptr && node->kind == NodeKind::phase && node->op_type == phases::untracked;
}

std::string Span::track() const {
  return gpu >= 0 ? device_name(gpu) : fmt::format("{} {}", execution == nullptr ? "worker" : "thread", thread);
}

std::int64_t origin_of(const RecordedRun& recorded) {
  std::chrono::nanoseconds origin = std::chrono::nanoseconds::max();
  for (const Execution& execution : recorded.executions) origin = std::min(origin, execution.start);
  for (const Execution& phase : recorded.phases) origin = std::min(origin, phase.start);
  for (const WorkerRun& run : recorded.workers) origin = std::min(origin, run.start);
  for (const MemoryEvent& event : recorded.memory) origin = std::min(origin, event.time);
  return origin.count();
}

std::int64_t origin_of(const RecordedSteps& steps) {
  std::int64_t origin = std::numeric_limits<std::int64_t>::max();
  for (const auto& [number, recorded] : steps) origin = std::min(origin, origin_of(recorded));
  return origin;
}

std::vector<Span> spans_of(const RecordedSteps& steps, std::int64_t origin, FunctionRef<bool(const NodeInfo&)> wanted) {
  std::vector<Span> spans;
  for (const auto& [step, recorded] : steps) {
    for (const std::vector<Execution>* list : {&recorded.phases, &recorded.executions}) {
      for (const Execution& run : *list) {
        if (!wanted(*run.node)) continue;
        const std::int64_t on_host = (run.duration + run.background + run.enclosed).count();
        if (run.gpu < 0 || on_host > 0)
          spans.push_back({run.node.get(), &run, step, run.thread, -1, run.start.count() - origin, on_host});
        if (run.gpu < 0) continue;
        spans.push_back({run.node.get(), &run, step, run.thread, run.gpu,
                         std::max(run.accelerator_start, run.start).count() - origin,
                         run.accelerator_duration.count()});
      }
    }
    for (const WorkerRun& run : recorded.workers) {
      if (wanted(*run.node))
        spans.push_back(
            {run.node.get(), nullptr, step, run.thread, -1, run.start.count() - origin, run.duration.count()});
    }
  }
  // One that takes no time goes before those that start with it, so that it fits in their lane.
  std::stable_sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) {
    if (a.start != b.start) return a.start < b.start;
    return (a.length == 0) != (b.length == 0) ? a.length == 0 : a.length > b.length;
  });

  std::map<std::pair<std::int32_t, std::uint32_t>, std::vector<std::int64_t>> lane_ends;
  for (Span& span : spans) {
    std::vector<std::int64_t>& ends = lane_ends[{span.gpu, span.thread}];
    while (span.lane < ends.size() && ends[span.lane] > span.start) ++span.lane;
    if (span.lane == ends.size()) ends.emplace_back();
    ends[span.lane] = span.start + span.length;
  }
  return spans;
}

}  // namespace tinyml::detail
