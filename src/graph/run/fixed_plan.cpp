#include "graph/run/fixed_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/variables/transactions.hpp"
#include "core/variables/variable_data.hpp"
#include "graph/control/control_ops.hpp"
#include "graph/plan/derived_weight.hpp"
#include "graph/run/executor.hpp"
#include "graph/run/recorded_run.hpp"
#include "graph/run/run_meter.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {
namespace {

/// Why a node cannot run in real time; empty if it can.
std::string real_time_obstacle(const Backend& backend, const Graph& graph, const GraphNode& node) {
  if (node.as<Loop>() != nullptr) {
    const auto grows = [&](const LoopParts::Link& stack) { return is_stash(graph.specs[stack.outer]); };
    return std::ranges::any_of(open_loop(node).stacks, grows) ? "keeps values for a number of steps that has no bound"
                                                              : "";
  }
  if (node.kind != GraphNode::Kind::op || is_control(node)) return {};
  if (node.op->traits().stateful) return "has state outside the graph";
  if (kernel_of(backend, graph, node).tuned) return {};
  const SpecList specs = graph.specs_of(node.inputs);
  if (specs.empty()) return "has no tuned kernel";
  if (view_of_row_major(*node.op, specs.front())) return {};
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

void require_real_time(const Backend& backend, const Graph& root) {
  std::string problems;
  for_each_nested_node(root, [&](const Graph& graph, const GraphNode& node) {
    const std::string obstacle = real_time_obstacle(backend, graph, node);
    if (obstacle.empty()) return;
    problems += fmt::format("{}{} {}", problems.empty() ? "" : "; ",
                            node.info == nullptr ? node.op->name() : std::string_view(node.info->name), obstacle);
  });
  if (!problems.empty()) throw ValueError("Runner: it cannot run without allocating or locking: {}", problems);
}

}  // namespace

FixedPlan::FixedPlan(Graph graph, const Passes& passes, bool recordable) {
  const Backend& backend = active_backend();
  weight_layout_ = backend.weight_layout();
  if (&backend == &reference_backend()) throw StateError("Runner: the reference kernels allocate; use the tuned ones");
  for (const ValueId value : graph.inputs) input_specs_.push_back(graph.specs[value]);
  for (const ValueId value : graph.outputs) output_specs_.push_back(graph.specs[value]);
  require_real_time(backend, graph);
  for_each_nested_node(graph, [&](const Graph& /*graph*/, const GraphNode& node) {
    always_ends_ = always_ends_ && (node.as<Loop>() == nullptr || open_loop(node).proceed == no_index);
  });

  plan_ = plan_steps(std::move(graph), backend, Workers(1), &passes, recordable);
  plan_.origins.reset();
  update_entries_in_place(plan_);
  // Other results are copied out only when the whole run has succeeded.
  for (Plan::Buffer& buffer : plan_.buffers) {
    if (buffer.kind == Plan::Buffer::Kind::result && buffer.overwrites == no_index)
      buffer.kind = Plan::Buffer::Kind::arena;
  }
  plan_memory(plan_);
  memory_bytes_ = plan_.arena_bytes;
  const VariableSnapshot snapshot(variables_read_by(plan_));
  add_state();
  add_homes();
  for (const Plan::Place& output : plan_.outputs) add_result(output);
  for (std::size_t i = 0; i < plan_.assignments.size(); ++i) {
    const Plan::Place& value = plan_.assignments[i].value;
    const Plan::Buffer& buffer = plan_.buffers[value.buffer];
    if (buffer.kind == Plan::Buffer::Kind::result && homes_[buffer.slot].offset == variable_offsets_[i]) {
      results_.push_back({value, 0, -1});  // It is there already.
    } else {
      add_result(value);
    }
  }
  tables_offset_ = reserve(Frame::table_bytes(plan_, Frame::Views::once));
}

bool FixedPlan::is_stale() const { return plan_.backend->weight_layout() != weight_layout_; }

bool FixedPlan::has_state_of(const FixedPlan& other) const {
  const auto id = [](const Plan::Assignment& assignment) { return assignment.variable.id(); };
  return std::ranges::equal(plan_.assignments, other.plan_.assignments, {}, id, id);
}

std::int64_t FixedPlan::reserve(std::int64_t bytes) {
  if (bytes > INT64_MAX - aligned(1) - memory_bytes_)
    throw MemoryError("a graph needs more memory than 64 bits can count");
  return std::exchange(memory_bytes_, memory_bytes_ + aligned(bytes));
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

  homes_.resize(plan_.slots);
  input_slots_.assign(input_specs_.size(), no_index);
  for (const std::size_t index : plan_.external) {
    const Plan::Buffer& buffer = plan_.buffers[index];
    const GraphNode& source =
        plan_.nodes[(buffer.kind == Kind::result ? plan_.buffers[buffer.overwrites] : buffer).node];
    Home& home = homes_[buffer.slot];
    if (buffer.kind == Kind::input) {
      input_slots_[buffer.input] = buffer.slot;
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
  const Plan::Buffer& buffer = plan_.buffers[place.buffer];
  const bool stays = buffer.kind == Plan::Buffer::Kind::arena || homes_[buffer.slot].weight.defined();
  const std::int64_t bytes = place.view.spec.bytes();
  results_.push_back({place, bytes, bytes == 0 || (stays && place.view.is_contiguous()) ? -1 : reserve(bytes)});
}

FixedRun::FixedRun(std::shared_ptr<const FixedPlan> plan, std::int64_t room)
    : plan_(std::move(plan)), memory_(static_cast<std::size_t>(std::max(plan_->memory_bytes_, room))) {
  // So that no run meets a page that is not there yet.
  std::fill_n(memory_.data(), memory_.bytes(), std::byte{0});
  reset_state();
  make_frame();
}

void FixedRun::make_frame() {
  frame_.emplace(plan_->plan_, Frame::Views::once, memory_.data(), memory_.data() + plan_->tables_offset_);
  for (std::size_t slot = 1; slot < plan_->homes_.size(); ++slot) {
    const FixedPlan::Home& home = plan_->homes_[slot];
    frame_->set_slot(slot, home.weight.defined() ? home.weight.view().pointer : memory_.data() + home.offset);
  }
}

void FixedRun::switch_to(const std::shared_ptr<const FixedPlan>& plan) {
  if (plan == plan_) return;
  const std::span<std::byte> old_state = state();
  plan_ = plan;
  if (!old_state.empty()) std::memmove(state().data(), old_state.data(), old_state.size());
  make_frame();
}

void FixedRun::warm_up() {
  if (!plan_->always_ends_) return;
  std::int64_t most_bytes = 0;
  for (const TensorSpec& spec : plan_->input_specs_) most_bytes = std::max(most_bytes, spec.bytes());
  const Block zeros(static_cast<std::size_t>(most_bytes));
  std::fill_n(zeros.data(), zeros.bytes(), std::byte{0});
  for (std::size_t i = 0; i < plan_->input_specs_.size(); ++i) set_input(i, zeros.data());
  try {
    compute(nullptr, nullptr);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a model need not accept zeros.
  }
  reset_state();
}

void FixedRun::compute(RunMeter* meter, Recording* recording) {
  StepContext context{.meter = meter};
  if (recording != nullptr && (meter != nullptr || recording->wants_values() || plan_->plan_.records == nullptr))
    Recording::mark(RunLog::Entry::unseen_run);
  if (meter != nullptr) {
    meter->run(*frame_, context);
  } else if (recording != nullptr && plan_->plan_.records != nullptr) {
    context.recording = recording;
    recording->add_arena(plan_->plan_.arena_bytes);
    run_recorded(*frame_, context, {});
  } else {
    frame_->run(context);
  }
  for (const FixedPlan::Result& result : plan_->results_) {
    if (result.staging < 0) continue;
    copy_strided(frame_->view_of(result.place), memory_.data() + result.staging,
                 contiguous_strides(result.place.view.shape()), Workers(1));
  }
}

void FixedRun::copy_result(std::size_t index, void* destination) const {
  const FixedPlan::Result& result = plan_->results_[index];
  if (result.bytes == 0) return;
  std::memcpy(destination,
              result.staging < 0 ? frame_->address_of(result.place.buffer, result.place.byte_offset)
                                 : memory_.data() + result.staging,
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
