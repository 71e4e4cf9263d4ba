// Sums the records of steps: each node's numbers, the spread of its time, and the high-water mark of memory.
#include <algorithm>
#include <bit>

#include "core/live_memory.hpp"
#include "profiler/records.hpp"
#include "profiler/values.hpp"

namespace tinyml::detail {
namespace {

/// Replaces `peak` if this step's is higher.
void raise_memory_peak(MemoryPeak& peak, std::int64_t number, const StepRecord& record, const ProfileRecords& records) {
  std::int64_t bytes = record.live_bytes_before;
  std::int64_t most = bytes;
  std::size_t events = 0;
  for (std::size_t i = 0; i < record.memory.size(); ++i) {
    const BlockRecord& event = record.memory[i];
    if (!event.existing) bytes = saturating_sum(bytes, event.bytes);
    if (bytes > most || (event.existing && events == i)) events = i + 1;
    most = std::max(most, bytes);
  }
  if (peak.step >= 0 && most <= peak.bytes) return;

  LiveMemory<BlockRecord> live(record.live_bytes_before);
  for (std::size_t i = 0; i < events; ++i) live.apply(record.memory[i]);
  peak = {.step = number, .bytes = most, .bytes_before = record.live_bytes_before, .other_bytes = most};
  for (const BlockRecord* block : live.blocks()) {
    peak.tensors.push_back({block->node == no_node ? "" : records.node(block->node).info->name, block->bytes});
    peak.other_bytes = std::max<std::int64_t>(peak.other_bytes - block->bytes, 0);
  }
}

}  // namespace

void TimeHistogram::add(std::int64_t nanoseconds, bool exact) {
  min = steps == 0 ? nanoseconds : std::min(min, nanoseconds);
  max = std::max(max, nanoseconds);
  ++steps;
  const int dropped = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(nanoseconds))) - 6;
  if (!exact && dropped > 0) nanoseconds = (nanoseconds >> dropped << 1 | 1) << (dropped - 1);  // The bucket's middle.
  ++counts[nanoseconds];
}

TimeStatistics TimeHistogram::statistics() const {
  const auto percentile = [&](std::int64_t percent) {
    std::int64_t rank = steps / 100 * percent + (steps % 100 * percent + 99) / 100;
    for (const auto& [time, count] : counts) {
      rank -= count;
      if (rank <= 0) return std::chrono::nanoseconds(std::min(std::max(time, min), max));
    }
    return std::chrono::nanoseconds(max);
  };
  return {steps, std::chrono::nanoseconds(min), percentile(50), percentile(95), std::chrono::nanoseconds(max)};
}

void ProfileRecords::add_to_sums(StepSums& total, std::int64_t number, const StepRecord& record, bool exact) const {
  total.nodes.resize(nodes.size());
  std::vector<std::pair<NodeIndex, std::int64_t>> times;
  times.reserve(record.runs.size());
  for (const RunRecord& run : record.runs) {
    StepSums::Node& sums = total.nodes[static_cast<std::size_t>(run.node)];
    sums.sums += {.cpu_exec_time = std::chrono::nanoseconds(run.duration),
                  .accelerator_exec_time = std::chrono::nanoseconds(run.accelerator_duration),
                  .run_count = 1,
                  .requested_bytes = run.requested_bytes,
                  .peak_bytes = run.peak_bytes,
                  .residual_bytes = run.residual_bytes,
                  .output_bytes = run.output_bytes,
                  .accessed_bytes = run.accessed_bytes,
                  .heap_allocations = run.heap_allocations,
                  .float_ops = run.float_ops};
    sums.fused_into = run.fused_into;
    times.emplace_back(run.node, saturating_sum(run.duration, run.accelerator_duration));
  }

  std::sort(times.begin(), times.end());
  std::int64_t step_time = 0;
  for (std::size_t i = 0; i < times.size();) {
    const NodeIndex at = times[i].first;
    std::int64_t time = 0;
    for (; i < times.size() && times[i].first == at; ++i) time = saturating_sum(time, times[i].second);
    time = std::max<std::int64_t>(time, 1);
    total.nodes[static_cast<std::size_t>(at)].time.add(time, exact);
    step_time = saturating_sum(step_time, time);
  }
  total.time.add(step_time, exact);
  total.arena_bytes = std::max(total.arena_bytes, record.arena_bytes);
  total.heap_allocations = std::max(total.heap_allocations, record.heap_allocations);
  raise_memory_peak(total.memory_peak, number, record, *this);
}

StepSums ProfileRecords::sums(std::int64_t number) const {
  StepSums total = number == -1 ? earlier : StepSums();
  if (number == -1) {
    for (const auto& [each, record] : steps) add_to_sums(total, each, record, true);
  } else {
    add_to_sums(total, number, step(number), true);
  }
  total.nodes.resize(nodes.size());
  return total;
}

}  // namespace tinyml::detail
