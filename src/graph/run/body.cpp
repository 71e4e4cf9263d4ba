#include "graph/run/body.hpp"

#include <algorithm>
#include <cstring>

#include "graph/plan/derived_weight.hpp"
#include "graph/run/recorded_run.hpp"
#include "graph/run/run_meter.hpp"

namespace tinyml::detail {
namespace {

bool is_whole_buffer(const Plan& plan, const Plan::Place& place) {
  return place.byte_offset == 0 && place.view.is_contiguous() &&
         place.view.spec.bytes() == plan.buffers[place.buffer].spec.bytes();
}

}  // namespace

Body::Body(Graph graph, const std::vector<std::size_t>& donors, const Backend& backend, Workers workers,
           Frame::Views views)
    : input_count_(graph.inputs.size()),
      views_(views),
      plan_(plan_steps(std::move(graph), backend, workers)),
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
  for (std::size_t index = 0; index < plan_.buffers.size(); ++index) plan_.buffers[index].slot = slot_of_buffer_[index];
  plan_.slots = output_slot(plan_.outputs.size()) + constants_.size();
  scratch_bytes_ = tables_offset_ + Frame::table_bytes(plan_, views);
}

void Body::add_records(std::span<const Execution> before, std::span<const Execution> after) {
  plan_.records = std::make_shared<const RecordTable>(plan_, before, after);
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
      tables_offset_ += aligned(place.view.spec.bytes());
      copies_.push_back({place.view, copy.from, staged});
      copy = {{place.view.spec, contiguous_strides(place.view.shape()), nullptr}, staged, copy.to};
    }
    late.push_back(copy);
  }
  copies_.insert(copies_.end(), late.begin(), late.end());
}

BodyRun::BodyRun(const Body& body, std::byte* scratch, std::int64_t shards)
    : body_(body), shards_(shards), frame_(body.plan_, body.views_, scratch, scratch + body.tables_offset_) {
  std::size_t slot = body.output_slot(body.plan_.outputs.size());
  for (const void* const address : body.constants_) frame_.set_slot(slot++, address);
}

void BodyRun::run(StepContext& context) const {
  if (context.recording != nullptr) {
    run_recorded(frame_, context, {}, shards_);
  } else if (context.meter != nullptr) {
    context.meter->run_body(frame_, context);
  } else {
    frame_.run(context);
  }
  for (const auto& [source, from, to] : body_.copies_) {
    if (at(from) == at(to)) continue;
    if (source.is_contiguous()) {
      std::memcpy(at(to), at(from), static_cast<std::size_t>(source.spec.bytes()));
    } else {
      copy_strided({source.spec, source.strides, at(from)}, at(to), contiguous_strides(source.shape()),
                   body_.plan_.workers);
    }
  }
}

}  // namespace tinyml::detail
