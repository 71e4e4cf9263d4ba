// The Profiler's interface: checks, locking, and the numbering of steps.
#include "tinyml/profiler/profiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#include "profiler/profile_data.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml {
namespace {

void require_step_number(std::int64_t step) {
  if (step < 0) throw ValueError("Profiler: a step number must be 0 or more, got {}", step);
}

std::vector<std::int64_t> step_numbers(const detail::ProfileRecords& records) {
  std::vector<std::int64_t> steps;
  for (const auto& [step, bytes] : records.arena_bytes()) steps.push_back(step);
  return steps;
}

}  // namespace

Profiler::Step::Step(std::shared_ptr<detail::ProfileData> data, std::int64_t number)
    : data_(std::move(data)), number_(number) {}

Profiler::Step::~Step() {
  try {
    const Trace trace = recorder_.finish();
    const std::scoped_lock lock(data_->mutex);
    data_->records.add_trace(number_, trace);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): losing a step is better than ending the host.
  }
}

Profiler::Profiler() : data_(std::make_shared<detail::ProfileData>()) {}

Profiler::Profiler(NodeSpan nodes) : Profiler() { add_nodes(nodes); }

Profiler::Profiler(const Profiler& other) : Profiler() { *this = other; }

Profiler& Profiler::operator=(const Profiler& other) {
  if (this == &other) return *this;
  const std::scoped_lock lock(data_->mutex, other.data_->mutex);
  data_->records = other.data_->records;
  data_->highest_step = other.data_->highest_step;
  return *this;
}

Profiler::~Profiler() = default;

void Profiler::add_nodes(NodeSpan nodes) {
  if (std::find(nodes.begin(), nodes.end(), nullptr) != nodes.end()) throw ValueError("Profiler: a node is null");
  const std::scoped_lock lock(data_->mutex);
  for (const std::shared_ptr<const NodeInfo>& node : nodes) data_->records.add_node(node);
}

void Profiler::add_variable(const Variable& variable) {
  const auto node = std::make_shared<const NodeInfo>(NodeInfo{.name = variable.name(),
                                                              .op_type = "Variable",
                                                              .kind = NodeKind::variable,
                                                              .output_specs = {variable.spec()},
                                                              .float_ops = 0,
                                                              .trainable = variable.trainable()});
  add_nodes({&node, 1});
}

Profiler::Step Profiler::record() {
  const std::scoped_lock lock(data_->mutex);
  if (data_->highest_step == std::numeric_limits<std::int64_t>::max()) {
    throw ValueError("Profiler: no step number is left after {}", data_->highest_step);
  }
  return {data_, ++data_->highest_step};
}

Profiler::Step Profiler::record(std::int64_t step) {
  require_step_number(step);
  const std::scoped_lock lock(data_->mutex);
  data_->highest_step = std::max(data_->highest_step, step);
  return {data_, step};
}

double Profiler::add_step(std::int64_t step, const Trace& trace) {
  require_step_number(step);
  for (const Execution& execution : trace.executions) {
    if (!execution.node) throw ValueError("Profiler: an execution in the trace of step {} has no node", step);
  }
  const std::scoped_lock lock(data_->mutex);
  data_->highest_step = std::max(data_->highest_step, step);
  data_->records.add_trace(step, trace);
  return data_->records.coverage();
}

double Profiler::coverage() const {
  const std::scoped_lock lock(data_->mutex);
  return data_->records.coverage();
}

std::vector<std::int64_t> Profiler::steps() const {
  const std::scoped_lock lock(data_->mutex);
  return step_numbers(data_->records);
}

ProfileTree Profiler::profile(View view, const ProfileOptions& options) const {
  const std::scoped_lock lock(data_->mutex);
  const detail::ProfileRecords& records = data_->records;
  if (options.step != -1 && !records.arena_bytes().contains(options.step)) {
    throw ValueError("Profiler: there is no step {}; the steps are [{}], or -1 for their mean", options.step,
                     fmt::format("{}", fmt::join(step_numbers(records), ", ")));
  }
  ProfileTree tree{.view = view, .root = detail::scope_view(records, options.step), .select = options.select};
  for (const auto& [step, bytes] : records.arena_bytes()) {
    if (options.step == -1 || options.step == step) tree.arena_bytes = std::max(tree.arena_bytes, bytes);
  }
  return tree;
}

}  // namespace tinyml
