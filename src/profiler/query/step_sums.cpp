// Sums the records of steps: each node's numbers, the spread of its time, and the high-water mark of memory.
#include <algorithm>

#include "core/kernel.hpp"
#include "profiler/query/bad_values.hpp"
#include "profiler/query/high_water.hpp"
#include "profiler/query/scope_times.hpp"
#include "profiler/records/records.hpp"
#include "profiler/values.hpp"
#include "recording/live_memory.hpp"
#include "support/lists.hpp"
#include "support/time_buckets.hpp"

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
    const std::string name(block->node == no_node ? name_of(block->holder) : records.node(block->node).info->name);
    const bool is_summed = block->node == no_node &&
                           (block->holder == MemoryHolder::packed_weights || block->holder == MemoryHolder::constant);
    const auto same =
        is_summed ? std::ranges::find(peak.tensors, name, &MemoryPeak::Holder::creator) : peak.tensors.end();
    (same != peak.tensors.end() ? *same : peak.tensors.emplace_back(MemoryPeak::Holder{name})).bytes += block->bytes;
    peak.other_bytes = std::max<std::int64_t>(peak.other_bytes - block->bytes, 0);
  }
  std::ranges::stable_sort(peak.tensors, std::greater(), &MemoryPeak::Holder::bytes);
}

void add_step_to_sums(StepSums& total, const StepRecord& record, ScopeTimes& scopes, bool exact) {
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
      own += measured_values(run);
      unseen_runs = saturating_sum(unseen_runs, run.unseen_runs);
      if (run.prepares) continue;
      node.fused_into = run.fused_into;
      node.kernel = run.kernel;
    }
    const std::int64_t time = std::max<std::int64_t>(own.exec_time.count(), 1);
    node.sums += own;
    scopes.add(at, own.exec_time.count());
    node.time.add(time, exact);
    node.partial_steps += record.partial ? 1 : 0;
    node.most_runs = std::max(node.most_runs, own.run_count);
    node.unseen_runs = std::max(node.unseen_runs, unseen_runs);
    time_in_nodes = saturating_sum(time_in_nodes, time);
  }
  for (const OutputRecord& output : record.outputs) {
    std::vector<ValueSummary>& values = total.nodes[static_cast<std::size_t>(output.node)].values;
    values.resize(std::max(values.size(), static_cast<std::size_t>(output.index) + 1));
    values[static_cast<std::size_t>(output.index)] += output.summary;
  }
  scopes.end_step(exact);
  total.threads = std::max(total.threads, record.threads);
  total.time.add(record.duration > 0 ? record.duration : time_in_nodes, exact);
  total.partial_steps += record.partial ? 1 : 0;
  total.arena_bytes = std::max(total.arena_bytes, record.arena_bytes);
  total.heap_allocations = std::max(total.heap_allocations, record.heap_allocations);
  total.unseen_runs = std::max(total.unseen_runs, record.unseen_runs);
}

}  // namespace

bool is_reference(const RunRecord& run) {
  return !run.prepares && run.kernel != nullptr && run.kernel->name == reference_name;
}

ProfileValues measured_values(const RunRecord& run) {
  using std::chrono::nanoseconds;
  const bool saves_work = run.kernel != nullptr && run.kernel->work < 1;
  const std::int64_t executed =
      saves_work ? static_cast<std::int64_t>(static_cast<double>(run.float_ops) * run.kernel->work) : run.float_ops;
  return {.exec_time = nanoseconds(run.duration + run.accelerator_duration),
          .cpu_exec_time = nanoseconds(run.duration),
          .accelerator_exec_time = nanoseconds(run.accelerator_duration),
          .run_count = run.prepares ? 0 : 1,
          .requested_bytes = run.requested_bytes,
          .peak_bytes = run.peak_bytes,
          .residual_bytes = run.residual_bytes,
          .output_bytes = run.output_bytes,
          .accessed_bytes = run.accessed_bytes,
          .heap_allocations = run.heap_allocations,
          .float_ops = run.float_ops,
          .executed_float_ops = run.accessed_bytes > 0 ? executed : 0,
          .cpu_time = nanoseconds(run.cpu_time),
          .worker_time = nanoseconds(run.worker_time),
          .background_time = nanoseconds(run.background),
          .copy_time = nanoseconds(run.copy_time),
          .reference_time = nanoseconds(is_reference(run) ? std::max<std::int64_t>(run.duration, 1) : 0)};
}

void TimeHistogram::add(std::int64_t nanoseconds, bool exact, std::int64_t count) {
  min = steps == 0 ? nanoseconds : std::min(min, nanoseconds);
  max = std::max(max, nanoseconds);
  steps += count;
  counts[exact ? nanoseconds : middle_of_bucket(bucket_of(nanoseconds))] += count;
}

TimeStatistics TimeHistogram::statistics() const {
  using std::chrono::nanoseconds;
  TimeStatistics result{.steps = steps, .min = nanoseconds(min), .max = nanoseconds(max)};
  result.counts.reserve(counts.size());
  for (const auto& [time, count] : counts)
    result.counts.emplace_back(nanoseconds(std::min(std::max(time, min), max)), count);
  result.median = result.percentile(50);
  result.p95 = result.percentile(95);
  result.p999 = result.percentile(99.9);
  return result;
}

void ProfileRecords::add_to_sums(StepSums& total, const std::vector<NumberedStep>& added, bool exact) const {
  total.nodes.resize(nodes.size());
  if (added.empty()) return;
  ScopeTimes scopes(*this, total.scope_times);
  for (const auto& [number, record] : added) {
    add_step_to_sums(total, *record, scopes, exact);
    raise_memory_peak(total.memory_peak, number, *record, *this);
    find_bad_value(total.first_bad, number, *record, *this);
  }
  raise_high_water(total.high_water, *this, added);
}

StepSums ProfileRecords::sums(std::int64_t number) const {
  StepSums total = number == -1 ? earlier : StepSums();
  std::vector<NumberedStep> added;
  if (number != -1) added.emplace_back(number, &step(number));
  for (auto each = steps.begin(); number == -1 && each != steps.end(); ++each) {
    if (!each->second.summed) added.emplace_back(each->first, &each->second);
  }
  add_to_sums(total, added, true);
  return total;
}

}  // namespace tinyml::detail
