#include "graph/run/body.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "backends/cpu/kernels/arrays/copy.hpp"
#include "graph/plan/derived_weight.hpp"
#include "graph/run/node_records.hpp"

namespace tinyml::detail {
namespace {

/// The time of all the steps inside bodies that this thread has recorded.
constinit thread_local std::chrono::nanoseconds body_time{};

std::int64_t round_to_alignment(std::int64_t bytes) {
  constexpr auto alignment = static_cast<std::int64_t>(memory_alignment);
  return (bytes + alignment - 1) / alignment * alignment;
}

std::int64_t traced_output_bytes(const NodeInfo& info) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : info.output_specs) bytes += spec.bytes();
  return bytes;
}

bool is_whole_buffer(const Plan& plan, const Plan::Place& place) {
  return place.byte_offset == 0 && place.view.is_contiguous() &&
         place.view.spec.bytes() == plan.buffers[place.buffer].spec.bytes();
}

}  // namespace

Body::Body(Graph graph, const std::vector<std::size_t>& donors, Workers workers)
    : input_count_(graph.inputs.size()),
      plan_(plan_steps(std::move(graph), workers)),
      slot_of_buffer_(plan_.buffers.size(), 0) {
  for (std::size_t index = 0; index < plan_.buffers.size(); ++index) {
    Plan::Buffer& buffer = plan_.buffers[index];
    if (buffer.kind == Plan::Buffer::Kind::result) buffer.kind = Plan::Buffer::Kind::arena;
    if (buffer.kind == Plan::Buffer::Kind::input) slot_of_buffer_[index] = 1 + buffer.input;
    if (buffer.node != no_index && buffer.kind != Plan::Buffer::Kind::input) {
      // A subgraph has no variables, so what is derived in it never changes.
      const GraphNode& source = plan_.nodes[buffer.node];
      slot_of_buffer_[index] = output_slot(plan_.outputs.size()) + constants_.size();
      constants_.push_back((source.derived != nullptr ? source.derived->current() : source.constant).view().pointer);
    }
  }
  for (std::size_t output = 0; output < plan_.outputs.size(); ++output) write_in_place(output, donors[output]);
  plan_memory(plan_);
  tables_offset_ = plan_.arena_bytes;
  add_copies(donors);
  add_steps();
  const std::size_t slots = output_slot(plan_.outputs.size()) + constants_.size();
  const std::size_t tables =
      input_views_.size() * sizeof(TensorView) + output_views_.size() * sizeof(OutputView) + slots * sizeof(std::byte*);
  scratch_bytes_ = tables_offset_ + round_to_alignment(static_cast<std::int64_t>(tables));
}

Body::Address Body::address_of(const Plan::Place& place) const {
  return {slot_of_buffer_[place.buffer], plan_.buffers[place.buffer].arena_offset + place.byte_offset};
}

/// Moves an output's buffer out of the arena, and with it the buffers that it can be written over. If those lead back
/// to the donor, an update costs only what it changes.
void Body::write_in_place(std::size_t output, std::size_t donor) {
  const Plan::Place& place = plan_.outputs[output];
  if (place.buffer == no_index || !is_whole_buffer(plan_, place)) return;
  const auto donated = static_cast<std::size_t>(
      (donor == no_index ? slot_of_buffer_.end() : std::ranges::find(slot_of_buffer_, 1 + donor)) -
      slot_of_buffer_.begin());
  const std::size_t busy_until = donated == plan_.buffers.size() ? no_index : plan_.buffers[donated].last_read_at;

  const auto position_in_step = [&](std::size_t buffer) {
    const std::vector<Plan::Place>& outputs = plan_.steps[plan_.buffers[buffer].written_at].outputs;
    return static_cast<std::size_t>(std::ranges::find(outputs, buffer, &Plan::Place::buffer) - outputs.begin());
  };
  const auto can_move = [&](std::size_t index) {
    const Plan::Buffer& buffer = plan_.buffers[index];
    if (buffer.kind != Plan::Buffer::Kind::arena || buffer.written_at == no_index) return false;
    return busy_until == no_index || busy_until < buffer.written_at ||
           (busy_until == buffer.written_at &&
            output_may_overwrite(plan_.steps[busy_until], position_in_step(index), donated));
  };

  for (std::size_t buffer = can_move(place.buffer) ? place.buffer : no_index; buffer != no_index;) {
    plan_.buffers[buffer].kind = Plan::Buffer::Kind::result;
    slot_of_buffer_[buffer] = output_slot(output);
    const std::size_t at = plan_.buffers[buffer].written_at;
    const Plan::Step& step = plan_.steps[at];
    const auto earlier = std::ranges::find_if(step.inputs, [&](const Plan::Place& input) {
      return donor != no_index && plan_.buffers[input.buffer].last_read_at == at && is_whole_buffer(plan_, input) &&
             output_may_overwrite(step, position_in_step(buffer), input.buffer) && can_move(input.buffer);
    });
    buffer = earlier == step.inputs.end() ? no_index : earlier->buffer;
  }
}

/// What is copied from a donor is read before any donor is written.
void Body::add_copies(const std::vector<std::size_t>& donors) {
  std::vector<Copy> late;
  for (std::size_t output = 0; output < plan_.outputs.size(); ++output) {
    const Plan::Place& place = plan_.outputs[output];
    if (place.buffer == no_index || place.view.size() == 0) continue;
    Copy copy{place.view, address_of(place), {output_slot(output)}};
    if (copy.from.slot == copy.to.slot) continue;
    if (donors[output] == no_index) {
      copies_.push_back(copy);
      continue;
    }
    const Plan::Buffer& source = plan_.buffers[place.buffer];
    const bool passes_through = source.input == donors[output] && is_whole_buffer(plan_, place);
    if (source.kind == Plan::Buffer::Kind::input && !passes_through && std::ranges::count(donors, source.input) != 0) {
      const Address staged{0, tables_offset_};
      tables_offset_ += round_to_alignment(place.view.spec.bytes());
      copies_.push_back({place.view, copy.from, staged});
      copy = {{place.view.spec, contiguous_strides(place.view.shape()), nullptr}, staged, copy.to};
    }
    late.push_back(copy);
  }
  copies_.insert(copies_.end(), late.begin(), late.end());
}

void Body::add_steps() {
  for (const Plan::Step& step : plan_.steps) {
    steps_.push_back({&step, input_views_.size(), output_views_.size(),
                      step.scratch == no_index ? Address() : address_of({.buffer = step.scratch}),
                      !step.tuned || step.op->traits().checks_values});
    for (const Plan::Place& input : step.inputs) {
      input_views_.push_back(input.view);
      input_addresses_.push_back(address_of(input));
    }
    for (const Plan::Place& output : step.outputs) {
      output_views_.push_back({output.view.spec, nullptr});
      output_addresses_.push_back(address_of(output));
    }
  }
}

BodyRun::BodyRun(const Body& body, std::byte* scratch, Recording* recording, std::int64_t shards)
    : body_(body),
      recording_(recording),
      shards_(shards),
      input_views_(reinterpret_cast<TensorView*>(scratch + body.tables_offset_)),
      output_views_(reinterpret_cast<OutputView*>(
          std::uninitialized_copy(body.input_views_.begin(), body.input_views_.end(), input_views_))),
      slots_(reinterpret_cast<std::byte**>(
          std::uninitialized_copy(body.output_views_.begin(), body.output_views_.end(), output_views_))) {
  std::byte** constant = std::fill_n(slots_, body.output_slot(body.plan_.outputs.size()), scratch);
  for (const void* const address : body.constants_) *constant++ = static_cast<std::byte*>(const_cast<void*>(address));
}

void BodyRun::run() const {
  if (recording_ != nullptr) {
    run_recorded();
  } else {
    for (const Body::Step& step : body_.steps_) run_step(step);
  }
  for (const auto& [source, from, to] : body_.copies_) {
    if (at(from) == at(to)) continue;
    if (source.is_contiguous()) {
      std::memcpy(at(to), at(from), static_cast<std::size_t>(source.spec.bytes()));
    } else {
      kernels::copy_strided(size_of(source.dtype()), source.shape(), at(from), source.strides, at(to),
                            contiguous_strides(source.shape()), body_.plan_.workers);
    }
  }
}

void BodyRun::run_step(const Body::Step& step) const {
  const Plan::Step& planned = *step.planned;
  const std::span<TensorView> inputs(input_views_ + step.first_input, planned.inputs.size());
  const std::span<OutputView> outputs(output_views_ + step.first_output, planned.outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].pointer = at(body_.input_addresses_[step.first_input + i]);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i].pointer = at(body_.output_addresses_[step.first_output + i]);
  const KernelCall call{inputs, outputs, at(step.scratch), body_.plan_.workers};
  if (!step.can_fail) return planned.op->run(call);

  // Under the scope that the op was traced in, so that an error names the layer as it does in eager code.
  const NodeInfoPointer& info = body_.plan_.nodes[planned.node].info;
  const std::string_view name = info == nullptr ? std::string_view() : info->name;
  const std::size_t slash = name.rfind('/');
  const NameScope scope(name.substr(0, slash == std::string_view::npos ? 0 : slash), {.absolute = true});
  if (planned.tuned) {
    planned.op->run(call);
  } else {
    planned.op->reference({.inputs = inputs, .outputs = outputs});
  }
}

void BodyRun::run_recorded() const {
  const Plan& plan = body_.plan_;
  NodeRecords records(plan, *recording_);
  for (const Body::Step& step : body_.steps_) {
    const Plan::Step& planned = *step.planned;
    records.add_idle_nodes_before(planned.node);
    Execution work = time_step([&] {
      if (planned.tuned) return run_step(step);
      const EagerScope unrecorded;  // The ops that a reference calls are part of its own time.
      run_step(step);
    });
    body_time += work.duration;
    for (const Plan::Place& output : planned.outputs) {
      const Plan::Buffer& buffer = plan.buffers[output.buffer];
      if (buffer.kind == Plan::Buffer::Kind::arena && buffer.overwrites == no_index)
        work.requested_bytes += shards_ * buffer.spec.bytes();
    }
    if (!planned.prepares) work.residual_bytes = work.requested_bytes;
    if (planned.scratch != no_index) work.requested_bytes += shards_ * plan.buffers[planned.scratch].spec.bytes();
    records.charge(planned.node, work, !planned.prepares);
  }
  records.add_idle_nodes_before(plan.nodes.size());
}

Execution time_step(FunctionRef<void()> step) {
  const std::chrono::nanoseconds before = body_time;
  const std::chrono::nanoseconds start = steady_time();
  step();
  const std::chrono::nanoseconds enclosed = body_time - before;
  return {.start = start, .duration = steady_time() - start - enclosed, .enclosed = enclosed};
}

void record_fused(Recording& recording, const NodeInfoPointer& node, const NodeInfoPointer& into) {
  recording.add({.node = node, .fused_into = into, .start = steady_time(), .output_bytes = traced_output_bytes(*node)});
}

}  // namespace tinyml::detail
