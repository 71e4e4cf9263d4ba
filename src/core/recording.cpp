#include "core/recording.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/tensor_data.hpp"

namespace tinyml {
namespace detail {
namespace {

std::uint32_t recording_thread_number() {
  static constinit std::atomic<std::uint32_t> threads = 0;
  static thread_local const std::uint32_t number = threads++;
  return number;
}

}  // namespace

Modes& modes() {
  static constinit thread_local Modes current;
  return current;
}

Execution source_execution(const NodeInfoPointer& info) {
  const std::int64_t bytes = info->output_specs.front().bytes();
  const std::int64_t stored = info->kind == NodeKind::input ? 0 : bytes;
  return {.node = info,
          .start = steady_time(),
          .requested_bytes = stored,
          .peak_bytes = stored,
          .residual_bytes = stored,
          .output_bytes = bytes};
}

// Nothing runs under tracing, so a recorder made there stays empty.
Recording::Recording() : outer_(modes().recording), linked_(modes().tracer == nullptr) {
  if (!linked_) return;
  modes().recording = this;
  modes().namer = &names_.namer;
}

Recording::~Recording() { unlink(); }

void Recording::unlink() {
  if (!std::exchange(linked_, false)) return;
  Modes& current = modes();
  Recording** link = &current.recording;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
  if (current.namer == &names_.namer) current.namer = outer_ == nullptr ? nullptr : &outer_->names_.namer;
}

Trace Recording::finish() {
  unlink();
  return std::exchange(trace_, {});
}

void Recording::add(Execution execution) {
  execution.thread = recording_thread_number();
  for (Recording* each = this; each != nullptr; each = each->outer_) each->trace_.executions.push_back(execution);
}

void Recording::add_arena(std::int64_t bytes) {
  for (Recording* each = this; each != nullptr; each = each->outer_) {
    each->trace_.arena_bytes = std::max(each->trace_.arena_bytes, bytes);
  }
}

void Recording::add_op(const std::shared_ptr<NodeInfo>& info, TensorSpan inputs, TensorSpan outputs,
                       Execution execution) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const auto found = producers_.find(id_of(inputs[i])); found != producers_.end())
      info->inputs[i] = found->second;
  }
  for (const Tensor& output : outputs) producers_[id_of(output)] = info->name;
  execution.node = info;
  add(std::move(execution));
}

void Recording::add_read(const Variable& variable, const Tensor& value) {
  const auto [read, is_first] = names_.reads.try_emplace(variable.id());
  if (is_first) {
    const NodeInfoPointer info = names_.namer.describe(variable);
    read->second = {variable, info->name};
    add(source_execution(info));
  }
  producers_[id_of(value)] = read->second.name;
}

bool Recording::begin_run() {
  if (std::exchange(in_run_, true)) return false;
  names_outside_run_ = std::exchange(names_, {});
  return true;
}

void Recording::end_run() {
  in_run_ = false;
  names_ = std::exchange(names_outside_run_, {});
}

RunScope::RunScope() {
  Recording* const recording = modes().recording;
  if (recording != nullptr && recording->begin_run()) recording_ = recording;
}

RunScope::~RunScope() {
  if (recording_ != nullptr) recording_->end_run();
}

}  // namespace detail

TraceRecorder::TraceRecorder() : recording_(std::make_unique<detail::Recording>()) {}
TraceRecorder::~TraceRecorder() = default;
Trace TraceRecorder::finish() { return recording_->finish(); }

}  // namespace tinyml
