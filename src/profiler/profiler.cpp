// The Profiler's interface: checks, locking, and the numbering of steps.
#include "tinyml/profiler/profiler.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>
#include <utility>

#include "profiler/output/write_output.hpp"
#include "profiler/query/query.hpp"
#include "profiler/records/node_matcher.hpp"
#include "profiler/records/profile_data.hpp"
#include "recording/node_namer.hpp"
#include "recording/recording.hpp"
#include "tinyml/profiler/region.hpp"

namespace tinyml {
namespace {

using Records = detail::ProfileData::Access;

void require_step_number(std::int64_t step) {
  if (step < 0) throw ValueError("Profiler: a step number must be 0 or more, got {}", step);
}

void require_valid_node(const std::shared_ptr<const NodeInfo>& node) {
  if (node == nullptr) throw ValueError("Profiler: a node is null");
  if (node->float_ops.value_or(0) < 0 || node->runs.value_or(0) < 0) {
    throw ValueError("Profiler: the node '{}' has negative float ops or runs", node->name);
  }
  for (const std::vector<TensorSpec>* specs : {&node->input_specs, &node->output_specs}) {
    for (const TensorSpec& spec : *specs) {
      if (spec.shape.is_concrete()) static_cast<void>(spec.bytes());  // Refuses impossible sizes.
    }
  }
}

void require_valid_run(std::int64_t step, const RecordedRun& recorded) {
  for (const detail::Execution& run : recorded.executions) {
    if (!run.node) throw ValueError("Profiler: an execution in the trace of step {} has no node", step);
    require_valid_node(run.node);
    if (run.fused_into) require_valid_node(run.fused_into);
  }
  for (const detail::MemoryEvent& event : recorded.memory) {
    if (event.node) require_valid_node(event.node);
  }
}

}  // namespace

std::int64_t detail::ProfileData::begin_step(std::int64_t number) {
  const std::scoped_lock lock(mutex_);
  if (number < 0 && highest_step_ == std::numeric_limits<std::int64_t>::max()) {
    throw ValueError("Profiler: no step number is left after {}", highest_step_);
  }
  if (number < 0) number = highest_step_ + 1;
  highest_step_ = std::max(highest_step_, number);
  return number;
}

void detail::ProfileData::end_step(std::int64_t number, RunLog log) {
  const std::scoped_lock lock(mutex_);
  unread_.emplace_back(number, std::move(log));
  if (records_.aggregate) read_logs();
}

void detail::ProfileData::read_logs() {
  while (!unread_.empty()) {
    const std::pair<std::int64_t, RunLog> step = std::move(unread_.front());
    unread_.pop_front();
    records_.add_recorded_run(step.first, replay(step.second));
  }
}

Profiler::Step::Step(std::shared_ptr<detail::ProfileData> data, std::int64_t number)
    : data_(std::move(data)), number_(number), recording_(std::make_unique<detail::Recording>()) {}

Profiler::Step::~Step() {
  try {
    data_->end_step(number_, recording_->finish());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): losing a step is better than ending the host.
  }
}

ProfileRegion::ProfileRegion(std::string_view name, SourceLocation location) {
  if (name.empty()) throw ValueError("ProfileRegion: the name is empty");
  recorded_ = detail::Recording::begin_region(name, location);
}

ProfileRegion::~ProfileRegion() {
  if (recorded_) detail::Recording::end_region();
}

Profiler::Profiler() : data_(std::make_shared<detail::ProfileData>()) {}
Profiler::Profiler(NodeSpan nodes) : Profiler() { add_nodes(nodes); }
Profiler::Profiler(const Profiler& other) : Profiler() { *this = other; }
Profiler::~Profiler() = default;

Profiler& Profiler::operator=(const Profiler& other) {
  if (this == &other) return *this;
  auto [records, highest_step] = [&] {
    const Records source(*other.data_);
    return std::pair(*source, source.highest_step());
  }();
  const Records own(*data_);
  *own = std::move(records);
  own.highest_step() = highest_step;
  return *this;
}

Profiler Profiler::aggregate() {
  Profiler profiler;
  Records { *profiler.data_ } -> aggregate = true;
  return profiler;
}

void Profiler::add_nodes(NodeSpan nodes) {
  std::for_each(nodes.begin(), nodes.end(), require_valid_node);
  const Records records(*data_);
  detail::NodeMatcher matcher(*records);
  for (const std::shared_ptr<const NodeInfo>& node : nodes) matcher.match(node);
}

void Profiler::add_variable(const Variable& variable) {
  const std::shared_ptr<const NodeInfo> node = detail::describe_variable(variable);
  add_nodes({&node, 1});
}

std::vector<std::shared_ptr<const NodeInfo>> Profiler::known_nodes() const { return Records(*data_)->infos(-1); }

void Profiler::annotate(const std::string& name, const NodeAnnotation& annotation) {
  if (annotation.float_ops.value_or(0) < 0) {
    throw ValueError("annotate: the float ops of '{}' must be 0 or more, got {}", name, *annotation.float_ops);
  }
  const Records records(*data_);
  records->annotate(name, annotation);
}

void Profiler::attach_checkpoint(const std::map<std::string, Tensor>& values) {
  for (const auto& [name, value] : values) {
    if (!value.defined() || !value.has_value()) throw ValueError("attach_checkpoint: '{}' has no value", name);
  }
  const Records records(*data_);
  records->checkpoint = values;
}

void Profiler::attach_checkpoint(NodeSpan nodes) {
  std::map<std::string, Tensor> values;
  for (const std::shared_ptr<const NodeInfo>& node : nodes) {
    require_valid_node(node);
    if (const Tensor value = detail::live_value(*node); value.defined()) values[node->name] = value;
  }
  attach_checkpoint(values);
}

void Profiler::set_machine(const MachinePeak& machine) {
  if (!std::isfinite(machine.float_ops_per_second + machine.bytes_per_second) ||
      std::min(machine.float_ops_per_second, machine.bytes_per_second) < 0) {
    throw ValueError("set_machine: the rates must be finite and 0 or more");
  }
  const Records records(*data_);
  records->machine = machine;
}

Profiler::Step Profiler::record() { return {data_, data_->begin_step(-1)}; }

Profiler::Step Profiler::record(std::int64_t step) {
  require_step_number(step);
  return {data_, data_->begin_step(step)};
}

double Profiler::add_step(std::int64_t step, const RecordedRun& recorded) {
  require_step_number(step);
  require_valid_run(step, recorded);
  const Records records(*data_);
  records->add_recorded_run(step, recorded);
  records.highest_step() = std::max(records.highest_step(), step);
  return records->coverage();
}

double Profiler::coverage() const { return Records(*data_)->coverage(); }
std::vector<std::int64_t> Profiler::steps() const { return Records(*data_)->step_numbers(); }
RecordedRun Profiler::trace(std::int64_t step) const { return Records(*data_)->recorded_run(step); }

ProfileTree Profiler::profile(View view, const ProfileOptions& options) const {
  const detail::Query query(view, options);
  detail::Answer answer = query.answer(*Records(*data_));
  detail::write_output(*this, answer, options);
  return std::move(answer.tree);
}

}  // namespace tinyml
