#include "graph/run/fixed_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "backends/cpu/kernels/arrays/copy.hpp"
#include "backends/cpu/kernels/simd/targets.hpp"
#include "core/error_scope.hpp"
#include "core/variables/transactions.hpp"
#include "core/variables/variable_data.hpp"
#include "graph/control/control_ops.hpp"
#include "graph/passes/passes.hpp"
#include "graph/plan/derived_weight.hpp"
#include "graph/run/executor.hpp"
#include "platform/float_mode.hpp"
#include "recording/recording.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {
namespace {

/// Why a node cannot run in real time; empty if it can.
std::string real_time_obstacle(const Graph& graph, const GraphNode& node) {
  if (node.as<Loop>() != nullptr) {
    const auto grows = [&](const LoopParts::Link& stack) { return is_history(graph.specs[stack.outer]); };
    return std::ranges::any_of(open_loop(node).stacks, grows) ? "keeps a history that has no bound" : "";
  }
  if (node.kind != GraphNode::Kind::op || is_control(node)) return {};
  if (node.op->traits().stateful) return "has state outside the graph";
  const SpecList specs = graph.specs_of(node.inputs);
  const bool has_work = std::ranges::any_of(node.outputs, [&](ValueId v) { return graph.specs[v].size() != 0; });
  if (!has_work || node.op->has_kernel(specs)) return {};
  if (specs.empty()) return "has no tuned kernel";
  if (node.op->view({specs.front(), contiguous_strides(specs.front().shape), nullptr})) return {};
  return fmt::format("has no tuned kernel for {}", specs.front().dtype);
}

void for_each_nested_node(const Graph& root, FunctionRef<void(const Graph&, const GraphNode&)> visit) {
  std::vector<const Graph*> pending{&root};
  while (!pending.empty()) {
    const Graph& graph = *pending.back();
    pending.pop_back();
    for (const GraphNode& node : graph.nodes) {
      visit(graph, node);
      if (is_control(node)) std::ranges::copy(subgraphs_of(node), std::back_inserter(pending));
    }
  }
}

void require_real_time(const Graph& root) {
  std::string problems;
  for_each_nested_node(root, [&](const Graph& graph, const GraphNode& node) {
    const std::string obstacle = real_time_obstacle(graph, node);
    if (obstacle.empty()) return;
    problems += fmt::format("{}{} {}", problems.empty() ? "" : "; ",
                            node.info == nullptr ? node.op->name() : std::string_view(node.info->name), obstacle);
  });
  if (!problems.empty()) throw ValueError("Runner: it cannot run without allocating or locking: {}", problems);
}

}  // namespace

FixedPlan::FixedPlan(Graph graph, const Passes& passes) : instruction_set_(kernels::dispatch_index()) {
  if (active_kernels() != Kernels::tuned)
    throw StateError("Runner: the reference kernels allocate; use the tuned ones");
  for (const ValueId value : graph.inputs) input_specs_.push_back(graph.specs[value]);
  for (const ValueId value : graph.outputs) output_specs_.push_back(graph.specs[value]);
  optimize(graph, passes);
  require_real_time(graph);
  for_each_nested_node(graph, [&](const Graph& /*graph*/, const GraphNode& node) {
    always_ends_ = always_ends_ && (node.as<Loop>() == nullptr || open_loop(node).proceed == no_index);
  });

  plan_ = plan_steps(std::move(graph), Workers(1), passes.batch_tiling);
  // Results are copied out only when the whole run has succeeded.
  for (Plan::Buffer& buffer : plan_.buffers) {
    if (buffer.kind == Plan::Buffer::Kind::result) buffer.kind = Plan::Buffer::Kind::arena;
  }
  plan_memory(plan_);
  memory_bytes_ = plan_.arena_bytes;
  const VariableSnapshot snapshot(variables_read_by(plan_));
  add_state();
  add_homes();
  for (const Plan::Place& output : plan_.outputs) add_result(output);
  for (const Plan::Assignment& assignment : plan_.assignments) add_result(assignment.value);
}

bool FixedPlan::is_stale() const { return kernels::dispatch_index() != instruction_set_; }

std::int64_t FixedPlan::reserve(std::int64_t bytes) {
  constexpr auto alignment = static_cast<std::int64_t>(memory_alignment);
  if (bytes > INT64_MAX - alignment - memory_bytes_)
    throw MemoryError("a graph needs more memory than 64 bits can count");
  return std::exchange(memory_bytes_, memory_bytes_ + (bytes + alignment - 1) / alignment * alignment);
}

void FixedPlan::add_state() {
  for (const Plan::Assignment& assignment : plan_.assignments) {
    const Tensor value = VariableAccess::data(assignment.variable).load();
    variable_offsets_.push_back(reserve(value.spec().bytes()));
    initial_state_.resize(static_cast<std::size_t>(memory_bytes_ - plan_.arena_bytes));
    std::copy_n(value.view().data<std::byte>(), value.spec().bytes(),
                initial_state_.begin() + (variable_offsets_.back() - plan_.arena_bytes));
  }
}

void FixedPlan::add_homes() {
  using Kind = Plan::Buffer::Kind;
  std::unordered_map<const void*, std::int64_t> state;
  for (std::size_t i = 0; i < plan_.assignments.size(); ++i)
    state.emplace(plan_.assignments[i].variable.id(), variable_offsets_[i]);

  for (const Plan::Buffer& buffer : plan_.buffers) homes_.push_back({.offset = buffer.arena_offset});
  for (const std::size_t index : plan_.external) {
    const Plan::Buffer& buffer = plan_.buffers[index];
    const GraphNode& source = plan_.nodes[buffer.node];
    Home& home = homes_[index];
    if (buffer.kind == Kind::input) {
      home.input = buffer.input;
    } else if (buffer.kind == Kind::constant) {
      home.weight = source.constant;
    } else if (buffer.kind == Kind::derived) {
      home.weight = source.derived->current();
    } else if (const auto kept = state.find(source.variable.id()); kept != state.end()) {
      home.offset = kept->second;
    } else {
      home.weight = VariableAccess::data(source.variable).load();
    }
  }
}

void FixedPlan::add_result(const Plan::Place& place) {
  const bool stays =
      plan_.buffers[place.buffer].kind == Plan::Buffer::Kind::arena || homes_[place.buffer].weight.defined();
  const std::int64_t bytes = place.view.spec.bytes();
  results_.push_back({place, bytes, bytes == 0 || (stays && place.view.is_contiguous()) ? -1 : reserve(bytes)});
}

FixedRun::FixedRun(std::shared_ptr<const FixedPlan> plan)
    : plan_(std::move(plan)),
      memory_(static_cast<std::size_t>(plan_->memory_bytes_)),
      inputs_(plan_->input_specs_.size()) {
  std::fill_n(memory_.data(), memory_.bytes(), std::byte{0});  // So that no run meets a page that is not there yet.
  reset_state();

  const Plan& planned = plan_->plan_;
  std::size_t view_count = plan_->results_.size();
  std::size_t output_count = 0;
  for (const Plan::Step& step : planned.steps) {
    view_count += step.inputs.size();
    output_count += step.outputs.size();
  }
  views_.reserve(view_count);  // Calls point into both.
  output_views_.reserve(output_count);
  for (const FixedPlan::Result& result : plan_->results_) add_view(result.place);
  for (const Plan::Step& step : planned.steps) {
    for (const Plan::Place& input : step.inputs) add_view(input);
    for (const Plan::Place& output : step.outputs) output_views_.push_back({output.view.spec, at(output.buffer)});
    calls_.push_back({step.op.get(),
                      {.inputs = std::span(views_).last(step.inputs.size()),
                       .outputs = std::span(output_views_).last(step.outputs.size()),
                       .scratch = step.scratch == no_index ? nullptr : at(step.scratch)},
                      step.op->traits().checks_values,
                      step.node == no_index ? nullptr : planned.nodes[step.node].info.get()});
  }
}

void FixedRun::add_view(const Plan::Place& place) {
  const FixedPlan::Home& home = plan_->homes_[place.buffer];
  TensorView& view = views_.emplace_back(place.view);
  if (home.input != no_index) {
    input_uses_.push_back({&view, home.input, place.byte_offset});
  } else {
    view.pointer =
        (home.weight.defined() ? home.weight.view().data<std::byte>() : at(place.buffer)) + place.byte_offset;
  }
}

void FixedRun::warm_up() {
  if (!plan_->always_ends_) return;
  std::int64_t most_bytes = 0;
  for (const TensorSpec& spec : plan_->input_specs_) most_bytes = std::max(most_bytes, spec.bytes());
  const Block zeros(static_cast<std::size_t>(most_bytes));
  std::fill_n(zeros.data(), zeros.bytes(), std::byte{0});
  std::ranges::fill(inputs_, zeros.data());
  try {
    compute();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a model need not accept zeros.
  }
}

void FixedRun::compute() {
  Recording::note_unseen_run();
  const FlushDenormals flush;
  for (const InputUse& use : input_uses_) use.view->pointer = inputs_[use.input] + use.offset;
  for (const Call& each : calls_) {
    if (each.can_fail) {
      const EagerScope unrecorded;  // A loop would add its nodes to a profile that this thread is recording.
      const ErrorScope scope(each.node);
      each.op->run(each.call);
    } else {
      each.op->run(each.call);
    }
  }
  for (std::size_t index = 0; index < plan_->results_.size(); ++index) {
    const std::int64_t staging = plan_->results_[index].staging;
    if (staging < 0) continue;
    const TensorView& view = views_[index];
    kernels::copy_strided(size_of(view.dtype()), view.shape(), view.pointer, view.strides, memory_.data() + staging,
                          contiguous_strides(view.shape()), Workers(1));
  }
}

void FixedRun::copy_result(std::size_t index, void* destination) const {
  const FixedPlan::Result& result = plan_->results_[index];
  if (result.bytes == 0) return;
  std::memcpy(destination, result.staging < 0 ? views_[index].pointer : memory_.data() + result.staging,
              static_cast<std::size_t>(result.bytes));
}

void FixedRun::advance_state() {
  for (std::size_t i = 0; i < plan_->variable_offsets_.size(); ++i)
    copy_result(plan_->output_specs_.size() + i, memory_.data() + plan_->variable_offsets_[i]);
}

std::span<std::byte> FixedRun::state() const {
  return {memory_.data() + plan_->plan_.arena_bytes, plan_->initial_state_.size()};
}

void FixedRun::reset_state() { std::ranges::copy(plan_->initial_state_, state().begin()); }

}  // namespace tinyml::detail
