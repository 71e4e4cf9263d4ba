// Takes traces in, and gives them back.
#include "profiler/records.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <span>

#include "core/live_memory.hpp"
#include "profiler/values.hpp"

namespace tinyml {
namespace {

using FloatOpsRule = std::function<std::int64_t(const NodeInfo&)>;

struct FloatOpsRules {
  std::mutex mutex;
  std::map<std::string, FloatOpsRule> by_op_type;
};

FloatOpsRules& float_ops_rules() {
  static FloatOpsRules& rules = *new FloatOpsRules();  // Static destructors may still use it.
  return rules;
}

bool has_known_shapes(const NodeInfo& info) {
  const auto known = [](const TensorSpec& spec) { return spec.shape.is_concrete(); };
  return std::all_of(info.input_specs.begin(), info.input_specs.end(), known) &&
         std::all_of(info.output_specs.begin(), info.output_specs.end(), known);
}

detail::NodeInfoPointer with_registered_rule(const detail::NodeInfoPointer& info) {
  if (info->float_ops || !has_known_shapes(*info)) return info;
  std::unique_lock lock(float_ops_rules().mutex);
  const auto found = float_ops_rules().by_op_type.find(info->op_type);
  if (found == float_ops_rules().by_op_type.end()) return info;
  const FloatOpsRule rule = found->second;
  lock.unlock();
  const std::shared_ptr<NodeInfo> ruled = std::make_shared<NodeInfo>(*info);
  ruled->float_ops = std::max<std::int64_t>(rule(*info), 0);
  return ruled;
}

std::int64_t known_bytes(const std::vector<TensorSpec>& specs) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : specs)
    bytes = detail::saturating_sum(bytes, spec.shape.is_concrete() ? spec.bytes() : 0);
  return bytes;
}

}  // namespace

void register_float_ops(const std::string& op_type, FloatOpsRule rule) {
  if (rule == nullptr) throw ValueError("register_float_ops: the rule for '{}' is empty", op_type);
  const std::scoped_lock lock(float_ops_rules().mutex);
  float_ops_rules().by_op_type[op_type] = std::move(rule);
}

namespace detail {

std::string device_name(std::int64_t gpu) { return gpu < 0 ? "cpu:0" : fmt::format("gpu:{}", gpu); }

NodeIndex ProfileRecords::add_node(const NodeInfoPointer& info) {
  if (const auto found = index.find(info->name); found != index.end()) return found->second;
  nodes.push_back({with_registered_rule(info), {}});
  return index[info->name] = std::ssize(nodes) - 1;
}

NodeIndex ProfileRecords::add_running(const NodeInfoPointer& info) {
  const NodeIndex at = add_node(info);
  if (NodeInfoPointer& known = nodes[static_cast<std::size_t>(at)].info; known != info)
    known = with_registered_rule(info);
  return at;
}

void ProfileRecords::add_run(StepRecord& record, const Execution& execution) {
  RunRecord run{.node = add_running(execution.node),
                .fused_into = execution.fused_into ? add_node(execution.fused_into) : no_node,
                .thread = execution.thread,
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
                .heap_allocations = execution.heap_allocations};
  NodeRecord& known = nodes[static_cast<std::size_t>(run.node)];
  const NodeInfo& info = *known.info;
  run.float_ops = info.float_ops.value_or(0);
  if ((info.kind == NodeKind::variable || info.kind == NodeKind::constant) && !info.output_specs.empty()) {
    run.requested_bytes = run.peak_bytes = run.residual_bytes = run.output_bytes = known_bytes(info.output_specs);
  } else if (run.float_ops > 0 && run.fused_into == no_node && (run.duration > 0 || run.accelerator_duration > 0)) {
    run.accessed_bytes = saturating_sum(known_bytes(info.input_specs), known_bytes(info.output_specs));
  }
  record.runs.push_back(run);

  if (known.gpus.empty()) ++nodes_run;
  const auto place = std::lower_bound(known.gpus.begin(), known.gpus.end(), run.gpu);
  if (place == known.gpus.end() || *place != run.gpu) known.gpus.insert(place, run.gpu);
}

void ProfileRecords::add_memory(StepRecord& record, const Trace& trace, bool is_first) {
  if (is_first) {
    record.live_bytes_before = record.live_bytes_after = trace.live_bytes_before;
  } else if (!trace.memory.empty()) {
    // Nothing is known of the time between two traces, so the blocks of the last one lose their holders.
    LiveMemory<BlockRecord> live(0);
    const std::vector<BlockRecord> last(record.memory.begin() + record.last_trace, record.memory.end());
    for (const BlockRecord& event : last) live.apply(event);
    const std::int64_t time = trace.memory.front().time.count();
    for (const BlockRecord* taken : live.blocks()) {
      if (taken->existing) continue;
      record.memory.push_back({.time = time, .bytes = -taken->bytes, .block = taken->block});
      record.live_bytes_after -= taken->bytes;
    }
    record.memory.push_back({.time = time, .bytes = trace.live_bytes_before - record.live_bytes_after});
    record.live_bytes_after = trace.live_bytes_before;
    record.last_trace = std::ssize(record.memory);
  }
  for (const MemoryEvent& event : trace.memory) {
    record.memory.push_back(
        {event.node ? add_node(event.node) : no_node, event.time.count(), event.bytes, event.block, event.existing});
    if (!event.existing) record.live_bytes_after = saturating_sum(record.live_bytes_after, event.bytes);
  }
}

void ProfileRecords::add_trace(std::int64_t number, const Trace& trace) {
  if (aggregate && !steps.empty() && !steps.contains(number)) {
    add_to_sums(earlier, steps.begin()->first, steps.begin()->second, false);
    steps.clear();
  }
  const auto [place, is_first] = steps.try_emplace(number);
  StepRecord& record = place->second;
  if (is_first) record.runs.reserve(trace.executions.size());
  for (const Execution& execution : trace.executions) add_run(record, execution);
  add_memory(record, trace, is_first);
  record.arena_bytes = std::max(record.arena_bytes, trace.arena_bytes);
  record.heap_allocations = saturating_sum(record.heap_allocations, trace.heap_allocations);
}

void ProfileRecords::annotate(const std::string& name, const NodeAnnotation& annotation) {
  NodeAnnotation& known = annotations[name];
  for (const std::string& tag : annotation.tags) {
    if (std::find(known.tags.begin(), known.tags.end(), tag) == known.tags.end()) known.tags.push_back(tag);
  }
  if (annotation.float_ops) known.float_ops = annotation.float_ops;
  if (!annotation.frames.empty()) known.frames = annotation.frames;
}

NodeInfoPointer ProfileRecords::info_of(const NodeRecord& record) const {
  const auto found = annotations.find(record.info->name);
  if (found == annotations.end()) return record.info;
  const std::shared_ptr<NodeInfo> info = std::make_shared<NodeInfo>(*record.info);
  if (found->second.float_ops) info->float_ops = found->second.float_ops;
  if (!found->second.frames.empty()) info->frames = found->second.frames;
  return info;
}

double ProfileRecords::coverage() const {
  return nodes.empty() ? 0 : static_cast<double>(nodes_run) / static_cast<double>(nodes.size());
}

std::vector<std::int64_t> ProfileRecords::step_numbers() const {
  std::vector<std::int64_t> numbers;
  numbers.reserve(steps.size());
  for (const auto& [number, record] : steps) numbers.push_back(number);
  return numbers;
}

const StepRecord& ProfileRecords::step(std::int64_t number) const {
  if (const auto found = steps.find(number); found != steps.end()) return found->second;
  const std::vector<std::int64_t> known = step_numbers();
  const std::span<const std::int64_t> listed(known.data(), std::min<std::size_t>(known.size(), 200));
  throw ValueError("Profiler: there is no step {}; the steps are [{}{}], or -1 for their mean{}", number,
                   fmt::format("{}", fmt::join(listed, ", ")),
                   listed.size() < known.size() ? fmt::format(", ..., {}", known.back()) : "",
                   aggregate ? "; an aggregate profiler keeps only its latest" : "");
}

Trace ProfileRecords::trace(std::int64_t number) const {
  using std::chrono::nanoseconds;
  const StepRecord& record = step(number);
  const auto info_at = [&](NodeIndex at) { return at == no_node ? nullptr : info_of(node(at)); };
  Trace result{.arena_bytes = record.arena_bytes,
               .live_bytes_before = record.live_bytes_before,
               .heap_allocations = record.heap_allocations};
  for (const RunRecord& run : record.runs) {
    result.executions.push_back({.node = info_at(run.node),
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
                                 .accelerator_duration = nanoseconds(run.accelerator_duration)});
  }
  for (const BlockRecord& event : record.memory) {
    result.memory.push_back({info_at(event.node), nanoseconds(event.time), event.bytes, event.block, event.existing});
  }
  return result;
}

}  // namespace detail
}  // namespace tinyml
