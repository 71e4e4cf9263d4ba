#include "recording/recording.hpp"

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "core/execute.hpp"
#include "core/variables/variable_data.hpp"
#include "platform/clock.hpp"
#include "recording/live_memory.hpp"
#include "recording/run_hook.hpp"
#include "support/fingerprint.hpp"

namespace tinyml {
namespace detail {
namespace {

using LogEntry = RunLog::Entry;

constinit thread_local std::int64_t thread_unseen_runs = 0;

std::uint32_t recording_thread_number() {
  static constinit std::atomic<std::uint32_t> threads = 0;
  static thread_local const std::uint32_t number = threads++;
  return number;
}

/// A log has its first and last moment on both clocks, which gives the length of a tick.
RunLog::Moment read_clocks() { return {read_ticks(), steady_time()}; }

}  // namespace

Modes& modes() {
  static constinit thread_local Modes current;
  return current;
}

Execution source_execution(const NodeInfoPointer& info) {
  const std::int64_t bytes = info->output_specs.front().bytes();
  const std::int64_t stored = info->kind == NodeKind::input ? 0 : bytes;
  return {
      .node = info, .requested_bytes = stored, .peak_bytes = stored, .residual_bytes = stored, .output_bytes = bytes};
}

// Nothing runs under tracing, so a recorder made there stays empty.
Recording::Recording() : outer_(innermost), linked_(modes().tracer == nullptr) {
  static constinit thread_local std::uint64_t logs = 0;
  id_ = ++logs;
  if (!linked_) return;
  log_.thread = recording_thread_number();
  log_.live_bytes_before = memory_stats().live_bytes;
  log_.unseen_runs_before = log_.unseen_runs_after = thread_unseen_runs;
  ++linked_count;
  log_.begin = read_clocks();
  innermost = modes().recording = this;
}

Recording::~Recording() { unlink(); }

void Recording::unlink() {
  if (!std::exchange(linked_, false)) return;
  --linked_count;
  Recording** link = &innermost;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
  if (modes().recording == this) modes().recording = outer_;
}

void Recording::seal() {
  log_.end = read_clocks();
  log_.unseen_runs_after = thread_unseen_runs + (full_ ? 1 : 0);  // A full log missed the rest.
  if (next_ != nullptr) log_.chunks.back().size = static_cast<std::size_t>(next_ - log_.chunks.back().words.get());
}

RunLog Recording::finish() {
  if (linked_) seal();
  unlink();
  next_ = limit_ = nullptr;
  return std::exchange(log_, {});
}

bool Recording::grow(std::size_t words) noexcept try {
  if (full_) return false;
  // A short step keeps little, and a long one seldom comes here.
  const std::size_t size = std::max(words, std::size_t{64} << std::min<std::size_t>(log_.chunks.size(), 7));
  if (next_ != nullptr) log_.chunks.back().size = static_cast<std::size_t>(next_ - log_.chunks.back().words.get());
  log_.chunks.push_back({std::make_unique_for_overwrite<std::uint64_t[]>(size)});
  next_ = log_.chunks.back().words.get();
  limit_ = next_ + size;
  return true;
} catch (const std::bad_alloc&) {
  full_ = true;
  limit_ = next_;
  return false;
}

inline std::uint64_t* Recording::reserve(std::size_t words) noexcept {
  if (static_cast<std::size_t>(limit_ - next_) < words && !grow(words)) return nullptr;
  return std::exchange(next_, next_ + words);
}

template <typename... Words>
void Recording::log_entry(RunLog::Entry entry, std::uint64_t argument, Words... words) noexcept {
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    std::uint64_t* out = each->reserve(1 + sizeof...(words));
    if (out == nullptr) continue;
    *out = RunLog::header(entry, argument);
    ((*++out = words), ...);
  }
}

inline std::uint32_t Recording::number_of(NodeSite& site) {
  if (site.log != id_) {
    log_.sites.push_back(site.info);
    site.log = id_;
    site.number = static_cast<std::uint32_t>(log_.sites.size() - 1);
  }
  return site.number;
}

TensorList Recording::run_op(NodeSite& site, const Op& op, TensorSpan inputs, SpecSpan input_specs,
                             SpecSpan output_specs) {
  // Whatever the op itself calls is part of its own time, so that stays unrecorded.
  struct Running {
    Recording* recording;
    bool done = false;
    ~Running() {
      modes().recording = recording;
      if (!done) recording->log_entry(LogEntry::op_failed, 0);
    }
  };
  log_entry(LogEntry::op_begin, 0);
  Running running{std::exchange(modes().recording, nullptr)};
  const std::uint64_t start = read_ticks();
  TensorList outputs = execute(op, inputs, input_specs, output_specs);
  const std::uint64_t end = read_ticks();
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    const std::uint32_t number = each->number_of(site);
    std::uint64_t* out = each->reserve(3 + inputs.size() + outputs.size());
    if (out == nullptr) continue;
    *out++ = RunLog::header(LogEntry::op, number);
    *out++ = start;
    *out++ = end;
    for (const Tensor& input : inputs) *out++ = id_of(input);
    for (const Tensor& output : outputs) *out++ = id_of(output);
  }
  running.done = true;
  return outputs;
}

void Recording::add_read(const Variable& variable, const Tensor& value) {
  NodeSite& site = variable_site(variable);
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    const std::uint32_t number = each->number_of(site);
    std::uint64_t* const out = each->reserve(4);
    if (out == nullptr) continue;
    out[0] = RunLog::header(LogEntry::read, number);
    out[1] = VariableAccess::data(variable).serial;
    out[2] = id_of(value);
    out[3] = Fingerprint::word(TensorAccess::data(value).view.pointer);
  }
}

void Recording::add(const Execution& execution) {
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    std::vector<std::vector<Execution>>& blocks = each->log_.executions;
    if (blocks.empty() || blocks.back().size() == blocks.back().capacity()) {
      std::vector<Execution> block;
      block.reserve(std::size_t{8} << std::min<std::size_t>(blocks.size(), 6));
      blocks.push_back(std::move(block));
    }
    blocks.back().push_back(execution);
  }
  log_entry(LogEntry::execution, 0);
}

void Recording::add_fixed(std::span<const Execution> executions) {
  log_entry(LogEntry::fixed, executions.size(), Fingerprint::word(executions.data()));
}

void Recording::add_measured(std::span<const Execution> executions, const Execution& work) {
  const auto word = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
  log_entry(LogEntry::measured, executions.size(), Fingerprint::word(executions.data()), word(work.start.count()),
            word(work.duration.count()), word(work.enclosed.count()), word(work.requested_bytes),
            word(work.residual_bytes), word(work.heap_allocations));
}

void Recording::keep(std::shared_ptr<const void> owner) {
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    if (each->log_.owners.empty() || each->log_.owners.back() != owner) each->log_.owners.push_back(owner);
  }
}

void Recording::add_arena(std::int64_t bytes) {
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    each->log_.arena_bytes = std::max(each->log_.arena_bytes, bytes);
  }
}

void Recording::take_slot(const void* address, std::int64_t bytes, const Execution* writer) {
  log_entry(LogEntry::take_slot, static_cast<std::uint64_t>(bytes), Fingerprint::word(address),
            Fingerprint::word(writer));
}

void Recording::release_slot(const void* address) { log_entry(LogEntry::release_slot, 0, Fingerprint::word(address)); }
void Recording::claim(const void* address, const Execution* writer) {
  log_entry(LogEntry::claim, 0, Fingerprint::word(address), Fingerprint::word(writer));
}

void Recording::add_allocation(const void* address, std::size_t bytes) noexcept {
  log_entry(LogEntry::allocation, bytes, Fingerprint::word(address));
}

void Recording::add_release(const void* address, std::size_t bytes) noexcept {
  log_entry(LogEntry::release, bytes, Fingerprint::word(address));
}

void Recording::add_heap_allocation() noexcept { log_entry(LogEntry::heap_allocation, 0); }

std::string Recording::live_tensors_text() try {
  if (innermost == nullptr) return {};
  innermost->seal();
  const RecordedRun recorded = replay(innermost->log_);
  LiveMemory<MemoryEvent> live(recorded.live_bytes_before);
  for (const MemoryEvent& event : recorded.memory) live.apply(event);
  std::vector<const MemoryEvent*> blocks = live.blocks();
  blocks.resize(std::min<std::size_t>(blocks.size(), 10));
  std::string text;
  for (const MemoryEvent* block : blocks) {
    text += fmt::format("{}{} bytes from {}", text.empty() ? "; the largest live tensors are " : ", ", block->bytes,
                        block->node != nullptr ? block->node->name
                        : block->shared        ? shared_holder
                                               : "the host");
  }
  return text;
} catch (const std::bad_alloc&) {
  return {};
}

bool Recording::mark(RunLog::Entry entry, std::uint64_t argument) noexcept {
  Recording* const recording = modes().recording;
  if (recording != nullptr) recording->log_entry(entry, argument);
  return recording != nullptr;
}

bool Recording::begin_region(std::string_view name, const SourceLocation& location) {
  if (modes().recording == nullptr) return false;
  NodeSite& site = region_site(name, location);
  for (Recording* each = modes().recording; each != nullptr; each = each->outer_) {
    const std::uint32_t number = each->number_of(site);
    std::uint64_t* const out = each->reserve(3);
    if (out == nullptr) continue;
    out[0] = RunLog::header(LogEntry::region_begin, number);
    out[1] = read_ticks();
    out[2] = static_cast<std::uint64_t>(thread_unseen_runs);
  }
  return true;
}

void Recording::end_region() noexcept {
  if (Recording* const recording = modes().recording) {
    recording->log_entry(LogEntry::region_end, static_cast<std::uint64_t>(thread_unseen_runs), read_ticks());
  }
}

void Recording::count_unseen_run() noexcept {
  if (modes().recording != nullptr) ++thread_unseen_runs;
}

RunScope::RunScope()
    : observed_(modes().tracer == nullptr ? observe_run(nullptr) : nullptr),
      recorded_(Recording::mark(LogEntry::run_begin)) {}

RunScope::~RunScope() {
  if (recorded_) Recording::mark(LogEntry::run_end);
}

LoopScope::LoopScope() : recorded_(Recording::mark(LogEntry::loop_begin)) {}

LoopScope::~LoopScope() {
  if (recorded_) Recording::mark(LogEntry::loop_end);
}

void LoopScope::next_iteration() const {
  if (recorded_) Recording::mark(LogEntry::loop_repeat);
}

}  // namespace detail

TraceRecorder::TraceRecorder() : recording_(std::make_unique<detail::Recording>()) {}
TraceRecorder::~TraceRecorder() = default;
RecordedRun TraceRecorder::finish() { return detail::replay(recording_->finish()); }

}  // namespace tinyml
