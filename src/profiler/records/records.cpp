// Takes recorded runs in, and gives them back.
#include "profiler/records/records.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "profiler/query/float_ops_rules.hpp"
#include "profiler/records/node_matcher.hpp"
#include "profiler/values.hpp"
#include "recording/live_memory.hpp"
#include "support/lists.hpp"

namespace tinyml::detail {
namespace {

std::int64_t known_bytes(const std::vector<TensorSpec>& specs) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : specs) bytes = saturating_sum(bytes, spec.shape.is_concrete() ? spec.bytes() : 0);
  return bytes;
}

bool are_measures(std::initializer_list<std::int64_t> numbers) {
  return std::ranges::all_of(numbers, [](std::int64_t number) { return number >= 0 && in_range(number); });
}

/// Its numbers, without its nodes.
RunRecord run_record_of(const Execution& execution) {
  const NodeInfoPointer info = with_registered_rule(execution.node);
  RunRecord run{.thread = execution.thread,
                .gpu = std::max(execution.gpu, -1),
                .start = execution.start.count(),
                .duration = execution.duration.count(),
                .enclosed = execution.enclosed.count(),
                .accelerator_start = execution.accelerator_start.count(),
                .accelerator_duration = execution.accelerator_duration.count(),
                .requested_bytes = execution.requested_bytes,
                .peak_bytes = execution.peak_bytes,
                .residual_bytes = execution.residual_bytes,
                .output_bytes = execution.output_bytes,
                .heap_allocations = execution.heap_allocations,
                .float_ops = execution.prepares ? 0 : info->float_ops.value_or(0),
                .unseen_runs = execution.unseen_runs,
                .kernel = execution.kernel,
                .prepares = execution.prepares,
                .cpu_time = execution.cpu_time.count(),
                .background = execution.background.count(),
                .worker_time = execution.worker_time.count(),
                .copy_time = execution.copy_time.count()};
  if ((info->kind == NodeKind::variable || info->kind == NodeKind::constant) && !info->output_specs.empty()) {
    run.requested_bytes = run.peak_bytes = run.residual_bytes = run.output_bytes = known_bytes(info->output_specs);
  } else if (run.float_ops > 0 && !execution.fused_into && (run.duration > 0 || run.accelerator_duration > 0)) {
    run.accessed_bytes = saturating_sum(known_bytes(info->input_specs), known_bytes(info->output_specs));
  }
  return run;
}

StepRecord step_record_of(const RecordedRun& recorded) {
  StepRecord step{.runs = transformed(recorded.executions, run_record_of),
                  .memory = {},
                  .live_bytes_before = recorded.live_bytes_before,
                  .live_bytes_after = recorded.live_bytes_before,
                  .arena_bytes = recorded.arena_bytes,
                  .heap_allocations = recorded.heap_allocations,
                  .duration = recorded.duration.count(),
                  .unseen_runs = recorded.unseen_runs,
                  .partial = recorded.partial};
  step.runs.reserve(step.runs.size() + recorded.phases.size());
  for (const Execution& phase : recorded.phases) step.runs.push_back(run_record_of(phase));
  step.workers = transformed(recorded.workers, [](const WorkerRun& run) {
    return WorkerRecord{no_node, run.thread, run.start.count(), run.duration.count()};
  });
  step.outputs = transformed(recorded.outputs, [](const RecordedOutput& output) {
    return OutputRecord{no_node, output.index, output.summary, output.elements};
  });
  step.threads = recorded.threads;
  step.memory.reserve(recorded.memory.size());
  for (const MemoryEvent& event : recorded.memory) {
    step.memory.push_back({no_node, event.time.count(), event.bytes, event.block, event.existing, event.holder});
    if (!event.existing) step.live_bytes_after = saturating_sum(step.live_bytes_after, event.bytes);
  }
  step.moved_bytes = moved_bytes_of(step.memory);
  return step;
}

std::int64_t wall_or_run_time(const StepRecord& step) {
  std::int64_t time = step.duration;
  for (std::size_t at = 0; at < step.runs.size() && step.duration == 0; ++at) {
    time = saturating_sum(time, step.runs[at].duration + step.runs[at].accelerator_duration);
  }
  return time;
}

/// Nothing is known of the time between two runs, so the blocks of the last one lose their holders.
std::vector<BlockRecord> events_between(const StepRecord& step, const StepRecord& addition) {
  LiveMemory<BlockRecord> live(0);
  for (const BlockRecord& event : std::span(step.memory).subspan(static_cast<std::size_t>(step.last_run_begin))) {
    live.apply(event);
  }
  const std::int64_t time = addition.memory.front().time;
  std::vector<BlockRecord> events;
  std::int64_t left = step.live_bytes_after;
  for (const BlockRecord* taken : live.blocks()) {
    if (taken->existing) continue;
    events.push_back({.time = time, .bytes = -taken->bytes, .block = taken->block});
    left -= taken->bytes;
  }
  events.push_back({.time = time, .bytes = addition.live_bytes_before - left});
  return events;
}

/// Gives `addition` the numbers of the step that it and `step` make together, and the events that join the two. Its
/// lists hold only what is to be appended.
void continue_step(const StepRecord& step, StepRecord& addition) {
  if (addition.memory.empty()) {
    addition.live_bytes_after = step.live_bytes_after;
    addition.last_run_begin = step.last_run_begin;
  } else {
    const std::vector<BlockRecord> between = events_between(step, addition);
    addition.memory.insert(addition.memory.begin(), between.begin(), between.end());
    addition.last_run_begin = std::ssize(step.memory) + std::ssize(between);
  }
  addition.moved_bytes = saturating_sum(step.moved_bytes, moved_bytes_of(addition.memory));
  addition.live_bytes_before = step.live_bytes_before;
  addition.arena_bytes = std::max(addition.arena_bytes, step.arena_bytes);
  addition.heap_allocations += step.heap_allocations;
  addition.unseen_runs += step.unseen_runs;
  addition.threads = std::max(addition.threads, step.threads);
  addition.new_infos = step.new_infos;
  addition.partial = addition.partial || step.partial;
  if (step.duration != 0 || addition.duration != 0) {
    addition.duration = saturating_sum(wall_or_run_time(step), wall_or_run_time(addition));
  }
}

void require_in_range(std::int64_t number, const StepRecord& step) {
  if (in_range(step)) return;
  throw ValueError("Profiler: step {} would have a negative time or size, or one that adds up to 2^61 or more", number);
}

template <typename Record>
void prepend_records(std::vector<Record>& earlier, std::vector<Record>& later) {
  earlier.insert(earlier.end(), later.begin(), later.end());
  later = std::move(earlier);
}

}  // namespace

std::int64_t moved_bytes_of(const std::vector<BlockRecord>& events) {
  std::int64_t bytes = 0;
  for (const BlockRecord& event : events) {
    bytes = saturating_sum(bytes, in_range(event.bytes) ? std::abs(event.bytes) : INT64_MAX);
  }
  return bytes;
}

bool in_range(const StepRecord& step) {
  const auto fits = [](const RunRecord& run) {
    return in_range(run.start) && in_range(run.accelerator_start) && run.float_ops >= 0 &&
           are_measures({run.duration, run.enclosed, run.accelerator_duration, run.requested_bytes, run.peak_bytes,
                         run.residual_bytes, run.output_bytes, run.accessed_bytes, run.heap_allocations,
                         run.unseen_runs, run.cpu_time, run.background, run.worker_time, run.copy_time});
  };
  const auto worker_fits = [](const WorkerRecord& run) { return in_range(run.start) && are_measures({run.duration}); };
  const auto output_fits = [](const OutputRecord& output) {
    const ValueSummary& values = output.summary;
    constexpr std::int64_t most_outputs = 1 << 16;
    return output.index < most_outputs && values.least <= values.greatest &&
           are_measures({output.index, values.finite, values.nans, values.infinities});
  };
  return std::ranges::all_of(step.runs, fits) && std::ranges::all_of(step.workers, worker_fits) &&
         std::ranges::all_of(step.outputs, output_fits) && step.threads >= 1 && step.threads <= INT32_MAX &&
         std::ranges::all_of(step.memory, [](const BlockRecord& event) { return in_range(event.time); }) &&
         in_range(step.live_bytes_before) && in_range(step.live_bytes_after) &&
         are_measures({saturating_sum(std::abs(step.live_bytes_before), step.moved_bytes), step.last_run_begin,
                       step.arena_bytes, step.heap_allocations, step.duration, step.unseen_runs});
}

std::int64_t stored_bytes(const StepRecord& step) {
  const auto bytes_of = [](const auto& list) {
    return static_cast<std::int64_t>(list.capacity() * sizeof list.front());
  };
  std::int64_t bytes = std::int64_t{sizeof step} + 150 + step.new_infos * description_bytes + bytes_of(step.runs) +
                       bytes_of(step.memory) + bytes_of(step.workers) + bytes_of(step.outputs);
  for (const OutputRecord& output : step.outputs) bytes += output.elements == nullptr ? 0 : bytes_of(*output.elements);
  return bytes;
}

std::string device_name(std::int64_t gpu) { return gpu < 0 ? "cpu:0" : fmt::format("gpu:{}", gpu); }

bool ProfileRecords::index_next_node() {
  const NodeIndex at = std::ssize(index);
  const NodeRecord& next = node(at);
  if (next.info->kind == NodeKind::phase) ++phase_count;
  if (!next.given_name.empty()) renamed[next.given_name].push_back(at);
  return index.try_emplace(next.info->name, at).second;
}

const NodeRecord* ProfileRecords::find(const std::string& name) const {
  const auto found = index.find(name);
  return found == index.end() ? nullptr : &node(found->second);
}

void ProfileRecords::link_nodes(StepRecord& addition, const RecordedRun& recorded) {
  NodeMatcher matcher(*this);
  const auto index_of = [&](const NodeInfoPointer& info) { return info ? matcher.match(info).node : no_node; };
  auto run = addition.runs.begin();
  const auto link = [&](const Execution& execution) {
    const NodeMatcher::Match& match = matcher.match(execution.node);
    run->node = match.node;
    run->fused_into = index_of(execution.fused_into);
    NodeRecord& known = nodes[static_cast<std::size_t>(match.node)];
    if (known.info != match.info && !known.gpus.empty()) ++addition.new_infos;
    known.info = run->info = match.info;
    if (known.gpus.empty() && known.info->kind != NodeKind::phase) ++nodes_run;
    const auto place = std::ranges::lower_bound(known.gpus, run->gpu);
    if (place == known.gpus.end() || *place != run->gpu) known.gpus.insert(place, run->gpu);
    ++run;
  };
  std::ranges::for_each(recorded.executions, link);
  std::ranges::for_each(recorded.phases, link);
  for (std::size_t at = 0; at < recorded.workers.size(); ++at)
    addition.workers[at].node = index_of(recorded.workers[at].node);
  for (std::size_t at = 0; at < recorded.outputs.size(); ++at)
    addition.outputs[at].node = index_of(recorded.outputs[at].node);
  auto block = addition.memory.end() - std::ssize(recorded.memory);
  for (const MemoryEvent& event : recorded.memory) (block++)->node = index_of(event.node);
}

StepRecord ProfileRecords::linked_record(std::int64_t number, const RecordedRun& recorded) {
  StepRecord record = step_record_of(recorded);
  require_in_range(number, record);
  link_nodes(record, recorded);
  return record;
}

void ProfileRecords::add_recorded_run(std::int64_t number, const RecordedRun& recorded) {
  const auto known = steps.find(number);
  if (known == steps.end()) {
    step_bytes += stored_bytes(steps.emplace(number, linked_record(number, recorded)).first->second);
    arrivals.push_back(number);
    return make_room();
  }

  StepRecord& step = known->second;
  if (step.summed)
    throw ValueError("Profiler: step {} is the worst run of a Runner, so nothing can be added to it", number);
  StepRecord addition = step_record_of(recorded);
  require_in_range(number, addition);
  continue_step(step, addition);
  require_in_range(number, addition);
  link_nodes(addition, recorded);
  step_bytes -= stored_bytes(step);
  prepend_records(step.runs, addition.runs);
  prepend_records(step.memory, addition.memory);
  prepend_records(step.workers, addition.workers);
  prepend_records(step.outputs, addition.outputs);
  step = std::move(addition);
  step_bytes += stored_bytes(step);
  make_room();
}

void ProfileRecords::make_room() {
  // Several at once, since summing has a cost for each node that the profile knows.
  if (step_bytes > most_step_bytes()) fold_down_to(most_step_bytes() / 8 * 7, 1);
}

void ProfileRecords::require_open(std::int64_t number) const {
  if (steps.contains(number) || !folded_numbers.contains(number)) return;
  throw ValueError(
      "Profiler: step {} is folded into sums, so nothing can be added to it; use a new number, or raise max_bytes",
      number);
}

void ProfileRecords::fold_down_to(std::int64_t bytes, std::size_t least_steps) {
  std::vector<NumberedStep> oldest;
  std::int64_t left = step_bytes;
  while (oldest.size() + least_steps < arrivals.size() && left > bytes) {
    const std::int64_t number = arrivals[oldest.size()];
    left -= stored_bytes(*oldest.emplace_back(number, &steps.at(number)).second);
  }
  if (oldest.empty()) return;
  std::vector<NumberedStep> unsummed = oldest;
  std::erase_if(unsummed, [](const NumberedStep& step) { return step.second->summed; });
  add_to_sums(earlier, unsummed, false);
  for (const auto& [number, record] : oldest) {
    folded_numbers.insert(number);
    steps.erase(number);
    arrivals.pop_front();
  }
  step_bytes = left;
}

std::int64_t ProfileRecords::folded_steps() const {
  return earlier.time.steps - std::ranges::count_if(steps, [](const auto& step) { return step.second.summed; });
}

void ProfileRecords::annotate(const std::string& name, const NodeAnnotation& annotation) {
  NodeAnnotation& known = annotations[name];
  for (const std::string& tag : annotation.tags) {
    if (std::find(known.tags.begin(), known.tags.end(), tag) == known.tags.end()) known.tags.push_back(tag);
  }
  if (annotation.float_ops) known.float_ops = annotation.float_ops;
  if (!annotation.frames.empty()) known.frames = annotation.frames;
}

NodeInfoPointer ProfileRecords::annotated(const NodeInfoPointer& info) const {
  const auto found = annotations.find(info->name);
  if (found == annotations.end()) return info;
  const std::shared_ptr<NodeInfo> copy = std::make_shared<NodeInfo>(*info);
  if (found->second.float_ops) copy->float_ops = found->second.float_ops;
  if (!found->second.frames.empty()) copy->frames = found->second.frames;
  return copy;
}

std::vector<NodeInfoPointer> ProfileRecords::infos(std::int64_t number) const {
  std::vector<NodeInfoPointer> result = transformed(nodes, &NodeRecord::info);
  if (number != -1) {
    for (const RunRecord& run : step(number).runs) result[static_cast<std::size_t>(run.node)] = run.info;
  }
  for (NodeInfoPointer& info : result) info = annotated(info);
  return result;
}

double ProfileRecords::coverage() const {
  const std::int64_t known = std::ssize(nodes) - phase_count;
  return known == 0 ? 0 : static_cast<double>(nodes_run) / static_cast<double>(known);
}

std::vector<std::int64_t> ProfileRecords::step_numbers() const {
  return transformed(steps, [](const auto& numbered) { return numbered.first; });
}

const StepRecord& ProfileRecords::step(std::int64_t number) const {
  if (const auto found = steps.find(number); found != steps.end()) return found->second;
  const std::vector<std::int64_t> known = step_numbers();
  const std::span<const std::int64_t> listed(known.data(), std::min<std::size_t>(known.size(), 200));
  throw ValueError("Profiler: there is no step {}; the steps are [{}{}], or -1 for their mean{}", number,
                   fmt::join(listed, ", "), listed.size() < known.size() ? fmt::format(", ..., {}", known.back()) : "",
                   earlier.time.steps == 0
                       ? ""
                       : fmt::format("; {} more are kept only as sums, to stay within max_bytes", folded_steps()));
}

RecordedRun ProfileRecords::recorded_run(std::int64_t number) const {
  using std::chrono::nanoseconds;
  const StepRecord& record = step(number);
  const auto info_at = [&](NodeIndex at) { return at == no_node ? nullptr : annotated(node(at).info); };
  RecordedRun result{.arena_bytes = record.arena_bytes,
                     .live_bytes_before = record.live_bytes_before,
                     .heap_allocations = record.heap_allocations,
                     .duration = nanoseconds(record.duration),
                     .partial = record.partial,
                     .unseen_runs = record.unseen_runs,
                     .threads = static_cast<int>(record.threads)};
  for (const RunRecord& run : record.runs) {
    (run.info->kind == NodeKind::phase ? result.phases : result.executions)
        .push_back({.node = annotated(run.info),
                    .fused_into = info_at(run.fused_into),
                    .thread = static_cast<std::uint32_t>(run.thread),
                    .start = nanoseconds(run.start),
                    .duration = nanoseconds(run.duration),
                    .requested_bytes = run.requested_bytes,
                    .peak_bytes = run.peak_bytes,
                    .residual_bytes = run.residual_bytes,
                    .output_bytes = run.output_bytes,
                    .heap_allocations = run.heap_allocations,
                    .enclosed = nanoseconds(run.enclosed),
                    .gpu = static_cast<std::int32_t>(run.gpu),
                    .accelerator_start = nanoseconds(run.accelerator_start),
                    .accelerator_duration = nanoseconds(run.accelerator_duration),
                    .unseen_runs = run.unseen_runs,
                    .kernel = run.kernel,
                    .prepares = run.prepares,
                    .cpu_time = nanoseconds(run.cpu_time),
                    .background = nanoseconds(run.background),
                    .worker_time = nanoseconds(run.worker_time),
                    .copy_time = nanoseconds(run.copy_time)});
  }
  for (const WorkerRecord& run : record.workers) {
    result.workers.push_back(
        {info_at(run.node), static_cast<std::uint32_t>(run.thread), nanoseconds(run.start), nanoseconds(run.duration)});
  }
  for (const OutputRecord& output : record.outputs)
    result.outputs.push_back({info_at(output.node), output.index, output.summary, output.elements});
  for (const BlockRecord& event : record.memory) {
    result.memory.push_back(
        {info_at(event.node), nanoseconds(event.time), event.bytes, event.block, event.existing, event.holder});
  }
  return result;
}

}  // namespace tinyml::detail
