// Sums the records of steps: each node's numbers, the spread of its time, and the high-water mark of memory.
#include <algorithm>
#include <bit>

#include "profiler/query/high_water.hpp"
#include "profiler/records/records.hpp"
#include "profiler/values.hpp"
#include "recording/live_memory.hpp"
#include "support/lists.hpp"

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
    const std::string_view without_node = block->shared ? shared_holder : "";
    peak.tensors.push_back(
        {block->node == no_node ? std::string(without_node) : records.node(block->node).info->name, block->bytes});
    peak.other_bytes = std::max<std::int64_t>(peak.other_bytes - block->bytes, 0);
  }
}

void add_step_to_sums(StepSums& total, const StepRecord& record, bool exact) {
  std::vector<const RunRecord*> runs = transformed(record.runs, [](const RunRecord& run) { return &run; });
  std::ranges::stable_sort(runs, {}, &RunRecord::node);

  std::int64_t time_in_nodes = 0;
  for (std::size_t i = 0; i < runs.size();) {
    const NodeIndex at = runs[i]->node;
    StepSums::Node& node = total.nodes[static_cast<std::size_t>(at)];
    ProfileValues own;
    std::int64_t unseen_runs = 0;
    for (; i < runs.size() && runs[i]->node == at; ++i) {
      const RunRecord& run = *runs[i];
      own += {.exec_time = std::chrono::nanoseconds(run.duration + run.accelerator_duration),
              .cpu_exec_time = std::chrono::nanoseconds(run.duration),
              .accelerator_exec_time = std::chrono::nanoseconds(run.accelerator_duration),
              .run_count = 1,
              .requested_bytes = run.requested_bytes,
              .peak_bytes = run.peak_bytes,
              .residual_bytes = run.residual_bytes,
              .output_bytes = run.output_bytes,
              .accessed_bytes = run.accessed_bytes,
              .heap_allocations = run.heap_allocations,
              .float_ops = run.float_ops};
      unseen_runs = saturating_sum(unseen_runs, run.unseen_runs);
      node.fused_into = run.fused_into;
    }
    const std::int64_t time = std::max<std::int64_t>(own.exec_time.count(), 1);
    node.sums += own;
    node.time.add(time, exact);
    node.partial_steps += record.partial ? 1 : 0;
    node.most_runs = std::max(node.most_runs, own.run_count);
    node.unseen_runs = std::max(node.unseen_runs, unseen_runs);
    time_in_nodes = saturating_sum(time_in_nodes, time);
  }
  total.time.add(record.duration > 0 ? record.duration : time_in_nodes, exact);
  total.partial_steps += record.partial ? 1 : 0;
  total.arena_bytes = std::max(total.arena_bytes, record.arena_bytes);
  total.heap_allocations = std::max(total.heap_allocations, record.heap_allocations);
  total.unseen_runs = std::max(total.unseen_runs, record.unseen_runs);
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

void ProfileRecords::add_to_sums(StepSums& total, std::int64_t number, bool exact) const {
  total.nodes.resize(nodes.size());
  if (number == -1 && steps.empty()) return;
  const std::vector<std::int64_t> numbers = number == -1 ? step_numbers() : std::vector{number};
  for (const std::int64_t each : numbers) {
    const StepRecord& record = step(each);
    add_step_to_sums(total, record, exact);
    raise_memory_peak(total.memory_peak, each, record, *this);
  }
  raise_high_water(total.high_water, *this, numbers);
}

StepSums ProfileRecords::sums(std::int64_t number) const {
  StepSums total = number == -1 ? earlier : StepSums();
  add_to_sums(total, number, true);
  return total;
}

}  // namespace tinyml::detail
