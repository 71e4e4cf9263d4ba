#include "recording/recording.hpp"

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "core/execute.hpp"
#include "core/variables/variable_data.hpp"
#include "platform/clock.hpp"
#include "recording/live_memory.hpp"
#include "recording/node_outputs.hpp"
#include "recording/phase.hpp"
#include "recording/run_hook.hpp"
#include "support/fingerprint.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml {
namespace detail {
namespace {

using LogEntry = RunLog::Entry;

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
Recording::Recording(RecordedValues values) : outer_(innermost), values_(values), linked_(modes().tracer == nullptr) {
  if (!linked_) return;
  log_.thread = thread_number();
  log_.values = values;
  log_.threads = num_threads();
  log_.live_bytes_before = memory_stats().live_bytes;
  // So that the first call of the library in it need not wait for these.
  open_.reserve(4);
  log_.owners.reserve(2);
  static_cast<void>(grow(0));
  ++linked_count;
  WorkerWatch::current = innermost = modes().recording = this;
  log_.begin = read_clocks();
}

Recording::~Recording() { unlink(); }

void Recording::unlink() {
  if (!std::exchange(linked_, false)) return;
  for (; !open_.empty(); open_.pop_back()) {
    if (open_.back().listener != nullptr) open_.back().listener->end(*open_.back().site->info);
  }
  --linked_count;
  Recording** link = &innermost;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
  WorkerWatch::current = innermost;
  if (modes().recording == this) modes().recording = outer_;
}

void Recording::seal() {
  log_.end = read_clocks();
  if (next_ != nullptr) log_.chunks.back().size = static_cast<std::size_t>(next_ - log_.chunks.back().words.get());
}

RunLog Recording::finish() {
  if (linked_) seal();
  unlink();
  next_ = limit_ = nullptr;
  return std::exchange(log_, {});
}

bool Recording::grow(std::size_t words) noexcept try {
  if (log_.cut_short) return false;
  // A short step keeps little, and a long one seldom comes here.
  const std::size_t size = std::max(words, std::size_t{64} << std::min<std::size_t>(log_.chunks.size(), 7));
  if (next_ != nullptr) log_.chunks.back().size = static_cast<std::size_t>(next_ - log_.chunks.back().words.get());
  log_.chunks.push_back({std::make_unique_for_overwrite<std::uint64_t[]>(size)});
  next_ = log_.chunks.back().words.get();
  limit_ = next_ + size;
  return true;
} catch (const std::bad_alloc&) {
  log_.cut_short = true;
  limit_ = next_;
  return false;
}

inline std::uint64_t* Recording::reserve(std::size_t words) noexcept {
  if (static_cast<std::size_t>(limit_ - next_) < words && !grow(words)) return nullptr;
  return std::exchange(next_, next_ + words);
}

template <typename... Words>
void Recording::write(RunLog::Entry entry, std::uint64_t argument, Words... words) noexcept {
  std::uint64_t* out = reserve(1 + sizeof...(words));
  if (out == nullptr) return;
  *out = RunLog::header(entry, argument);
  ((*++out = static_cast<std::uint64_t>(words)), ...);
}

template <typename... Words>
void Recording::log_entry(RunLog::Entry entry, std::uint64_t argument, Words... words) noexcept {
  for (Recording* each = this; each != nullptr; each = each->outer_) each->write(entry, argument, words...);
}

inline std::uint64_t Recording::word_of(NodeSite& site) {
  if (const std::shared_ptr<const void>& owner = site_owner(); owner.get() != sites_kept_) {
    keep_here(owner);
    sites_kept_ = owner.get();
  }
  if (site.is_new) ++log_.new_nodes;
  if (site.is_new && outer_ == nullptr) site.is_new = false;
  ++log_.executions;
  return Fingerprint::word(site.logged);
}

void Recording::count_executions(std::size_t count) {
  for (Recording* each = this; each != nullptr; each = each->outer_)
    each->log_.executions += static_cast<std::int64_t>(count);
}

TensorList Recording::run_op(NodeSite& site, const Op& op, TensorSpan inputs, SpecSpan input_specs,
                             SpecSpan output_specs) {
  // Whatever the op itself calls is part of its own time, so that stays unrecorded.
  struct Running {
    Recording* recording;
    const NodeInfo* outer;
    bool done = false;
    ~Running() {
      modes().recording = recording;
      recording->running = outer;
      if (!done) recording->log_entry(LogEntry::op_failed, 0);
    }
  };
  TensorList outputs;
  {
    const AnnouncedSpan announced(site.info);
    Running guard{std::exchange(modes().recording, nullptr), std::exchange(running, site.info)};
    OpReport report;
    log_entry(LogEntry::op_begin, 0, read_ticks());
    outputs = execute(op, inputs, input_specs, output_specs, &report);
    const std::uint64_t end = read_ticks();
    if (site.kernel_name != report.kernel.name.data() || site.kernel_method != report.kernel.method.data())
      set_kernel(site, report.kernel);
    for (Recording* each = this; each != nullptr; each = each->outer_) {
      const std::uint64_t logged = each->word_of(site);
      std::uint64_t* out = each->reserve(4 + inputs.size() + outputs.size());
      if (out == nullptr) continue;
      *out++ = RunLog::header(LogEntry::op, 0);
      *out++ = logged;
      *out++ = end;
      *out++ = report.copy_ticks;
      for (const Tensor& input : inputs) *out++ = id_of(input);
      for (const Tensor& output : outputs) *out++ = id_of(output);
    }
    guard.done = true;
  }
  if (wants_values()) {
    std::vector<TensorView> views;
    for (const Tensor& output : outputs) views.push_back(TensorAccess::data(output).view);
    add_outputs(nullptr, views);
  }
  return outputs;
}

void Recording::add_read(const Variable& variable, const Tensor& value) {
  NodeSite& site = variable_site(variable);
  const TensorView& view = TensorAccess::data(value).view;
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    each->write(LogEntry::read, 0, each->word_of(site), VariableAccess::data(variable).serial, id_of(value),
                Fingerprint::word(view.pointer));
  }
  if (wants_values()) add_outputs(nullptr, {&view, 1});
}

void Recording::add_outputs(const NodeInfoPointer& node, std::span<const TensorView> outputs) {
  const WholePhase phase(phases::values);
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    if (each->values_ == RecordedValues::none) continue;
    std::vector<RecordedOutput> read;
    for (const TensorView& view : outputs) read.push_back(output_of(node, read.size(), view, each->values_));
    each->log_.outputs.insert(each->log_.outputs.end(), read.begin(), read.end());
    each->write(LogEntry::outputs, read.size());
  }
}

void Recording::add_fixed(std::span<const Execution> executions) {
  count_executions(executions.size());
  log_entry(LogEntry::fixed, executions.size(), Fingerprint::word(executions.data()));
}

void Recording::begin_step(std::uint64_t ticks) { log_entry(LogEntry::step_begin, 0, ticks); }

void Recording::end_step(std::uint64_t ticks, std::span<const Execution> executions, const StepWork& work) {
  if (executions.empty()) return drop_step(false);
  const std::size_t count = work.prepares ? 1 : executions.size();
  count_executions(count);
  log_entry(LogEntry::step, count, ticks, Fingerprint::word(executions.data()), work.prepares, work.requested_bytes,
            work.residual_bytes, work.heap_allocations);
}

void Recording::drop_step(bool failed) { log_entry(LogEntry::step_dropped, failed ? 1 : 0); }

void Recording::keep_here(const std::shared_ptr<const void>& owner) {
  // The bodies of loops and branches take turns.
  const auto recent = std::span(log_.owners).last(std::min<std::size_t>(log_.owners.size(), 8));
  if (std::ranges::find(recent, owner) == recent.end()) log_.owners.push_back(owner);
}

void Recording::keep(const std::shared_ptr<const void>& owner, std::size_t new_nodes) {
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    each->keep_here(owner);
    each->log_.new_nodes += static_cast<std::int64_t>(new_nodes);
  }
}

void Recording::add_background(const std::shared_ptr<const RunLog>& log) {
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    each->log_.background.push_back(log);
    each->write(LogEntry::background, 0);
  }
}

void Recording::add_worker(const WorkerSpan& span) noexcept try {
  for (Recording* each = this; each != nullptr; each = each->outer_) each->log_.workers.push_back(span);
} catch (const std::bad_alloc&) {
  log_.cut_short = true;
}

void Recording::hold(const void* address, std::int64_t bytes, MemoryHolder holder) {
  log_entry(LogEntry::hold, static_cast<std::uint64_t>(bytes), Fingerprint::word(address), holder);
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
                        block->node != nullptr                ? block->node->name
                        : block->holder != MemoryHolder::host ? name_of(block->holder)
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

std::uint64_t Recording::begin_span(NodeSite& site, RunLog::Entry entry) { return begin_span(site, entry, false); }

std::uint64_t Recording::begin_dispatch() {
  const Recording* each = modes().recording;
  while (each != nullptr && !each->open_.empty() && each->open_.back().is_dispatch) each = each->outer_;
  if (each == nullptr) return 0;
  return begin_span(phase_site(phases::dispatch, nowhere, {}), LogEntry::phase_begin, true);
}

std::uint64_t Recording::begin_span(NodeSite& site, RunLog::Entry entry, bool is_dispatch) {
  static constinit thread_local std::uint64_t spans = 0;
  const std::uint64_t number = ++spans;
  bool announced = true;
  try {
    for (Recording* each = modes().recording; each != nullptr; each = each->outer_) {
      if (is_dispatch && !each->open_.empty() && each->open_.back().is_dispatch) continue;
      static_cast<void>(each->word_of(site));
      each->open_.push_back({number, entry, site.logged, is_dispatch, std::exchange(announced, false)});
      each->enter(each->open_.size() - 1);
    }
  } catch (...) {
    end_span(number);
    throw;
  }
  return number;
}

void Recording::enter(std::size_t place) noexcept {
  OpenSpan& span = open_[place];
  const NodeInfo& node = *span.site->info;
  span.listener = span.announced ? span_listener.load(std::memory_order_acquire) : nullptr;
  if (span.listener != nullptr) span.listener->begin(node);
  write(span.entry, 0, Fingerprint::word(span.site), read_ticks());
  if (node.kind == NodeKind::region) span.cpu_begin = span.cpu_start = thread_cpu_time();
}

void Recording::leave(std::size_t place) noexcept {
  const auto is_region = [](const OpenSpan& span) { return span.site->info->kind == NodeKind::region; };
  const OpenSpan& span = open_[place];
  std::chrono::nanoseconds own{};
  if (is_region(span)) {
    const std::chrono::nanoseconds now = thread_cpu_time();
    own = now - span.cpu_start;
    const auto outer = std::find_if(open_.rend() - static_cast<std::ptrdiff_t>(place), open_.rend(), is_region);
    if (outer != open_.rend()) outer->cpu_start += now - span.cpu_begin;
  }
  write(LogEntry::span_end, 0, read_ticks(), own.count());
  if (span.listener != nullptr) span.listener->end(*span.site->info);
}

void Recording::end_span(std::uint64_t span) noexcept {
  for (Recording* each = innermost; each != nullptr; each = each->outer_) {
    std::vector<OpenSpan>& open = each->open_;
    const auto found = std::ranges::find(open.rbegin(), open.rend(), span, &OpenSpan::number);
    if (found == open.rend()) continue;
    const auto place = static_cast<std::size_t>(open.rend() - found) - 1;
    for (std::size_t at = open.size(); at-- > place;) each->leave(at);
    open.erase(open.begin() + static_cast<std::ptrdiff_t>(place));
    for (std::size_t at = place; at < open.size(); ++at) each->enter(at);
  }
}

RunScope::RunScope()
    : observed_(modes().tracer == nullptr ? observe_run(nullptr) : nullptr),
      dispatch_(Recording::begin_dispatch()),
      recorded_(Recording::mark(LogEntry::run_begin)) {}

RunScope::~RunScope() {
  if (recorded_) Recording::mark(LogEntry::run_end);
  if (dispatch_ != 0) Recording::end_span(dispatch_);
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
