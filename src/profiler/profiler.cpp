// The Profiler's interface: checks, locking, and the numbering of steps.
#include "tinyml/profiler/profiler.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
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
  for (const std::vector<detail::Execution>* list : {&recorded.executions, &recorded.phases}) {
    for (const detail::Execution& run : *list) {
      if (!run.node) throw ValueError("Profiler: an execution in the trace of step {} has no node", step);
      require_valid_node(run.node);
      if (run.fused_into) require_valid_node(run.fused_into);
    }
  }
  for (const detail::WorkerRun& run : recorded.workers) require_valid_node(run.node);
  for (const detail::RecordedOutput& output : recorded.outputs) require_valid_node(output.node);
  for (const detail::MemoryEvent& event : recorded.memory) {
    if (event.node) require_valid_node(event.node);
  }
}

}  // namespace

Profiler::Step::Step(std::shared_ptr<detail::ProfileData> data, std::int64_t number, bool numbered)
    : data_(std::move(data)),
      number_(number),
      numbered_(numbered),
      recording_(std::make_unique<detail::Recording>(data_->recorded_values())) {}

Profiler::Step::~Step() {
  try {
    if (recording_ != nullptr) data_->end_step(number_, numbered_, recording_->finish());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): losing a step is better than ending the host.
  }
}

void Profiler::Step::discard() { recording_ = nullptr; }

ProfileRegion::ProfileRegion(std::string_view name, SourceLocation location) {
  if (name.empty()) throw ValueError("ProfileRegion: the name is empty");
  if (detail::modes().recording == nullptr) return;
  span_ = detail::Recording::begin_span(detail::region_site(name, location), detail::RunLog::Entry::region_begin);
}

ProfileRegion::~ProfileRegion() {
  if (span_ != 0) detail::Recording::end_span(span_);
}

Profiler::Profiler() : data_(std::make_shared<detail::ProfileData>()) {}
Profiler::Profiler(NodeSpan nodes) : Profiler() { add_nodes(nodes); }
Profiler::Profiler(const Profiler& other) : Profiler() { *this = other; }
Profiler::~Profiler() = default;

Profiler::Profiler(const ProfilerOptions& options) : Profiler() {
  if (options.max_bytes < 0) throw ValueError("Profiler: max_bytes must be 0 or more, got {}", options.max_bytes);
  detail::ProfileRecords records;
  records.options = options;
  Records(*data_).replace(std::move(records), -1);
}

Profiler& Profiler::operator=(const Profiler& other) {
  if (this == &other) return *this;
  auto [records, highest_step] = [&] {
    const Records source(*other.data_);
    return std::pair(*source, source.highest_step());
  }();
  Records(*data_).replace(std::move(records), highest_step);
  return *this;
}

Profiler Profiler::aggregate() { return Profiler(ProfilerOptions{.max_bytes = 0}); }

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

std::vector<std::shared_ptr<const NodeInfo>> Profiler::known_nodes() const {
  std::vector<std::shared_ptr<const NodeInfo>> nodes = Records(*data_)->infos(-1);
  std::erase_if(nodes, [](const std::shared_ptr<const NodeInfo>& node) { return node->kind == NodeKind::phase; });
  return nodes;
}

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

Profiler::Step Profiler::record() { return {data_, data_->begin_step(-1), false}; }

Profiler::Step Profiler::record(std::int64_t step) {
  require_step_number(step);
  if (data_->may_have(step)) Records(*data_)->require_open(step);
  return {data_, data_->begin_step(step), true};
}

double Profiler::add_step(std::int64_t step, const RecordedRun& recorded) {
  require_step_number(step);
  require_valid_run(step, recorded);
  const Records records(*data_);
  records->require_open(step);
  records->add_recorded_run(step, recorded);
  records.raise_highest_step(step);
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

void Profiler::save_timeline(const std::string& path) const {
  detail::write_whole_timeline(*this, profile(View::graph, {.max_depth = INT64_MAX}), path);
}

}  // namespace tinyml
