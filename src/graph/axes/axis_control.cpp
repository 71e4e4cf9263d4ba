// The rules of loops and branches, which come from following the axis through their subgraphs.
#include <algorithm>
#include <array>

#include "graph/axes/axis_follower.hpp"

namespace tinyml::detail {
namespace {

bool is_along(const AxisFlow& flow) { return flow.kind == AxisFlow::Kind::along; }

/// What the flow of a subgraph's input may be.
void require_along_or_unrelated(const GraphNode& node, const AxisFlow& flow) {
  if (!is_along(flow) && flow.kind != AxisFlow::Kind::unrelated)
    AxisFollower::block(node, "it reads what only the start or the end of that axis gives");
}

AxisPlace shifted(AxisPlace place, int axes) {
  place.axis += axes;
  return place;
}

/// Whether the loop takes one step for each entry of its sequences, and none can tell which it is.
bool takes_equal_steps(const Graph& outer, const LoopParts& loop) {
  const auto count = std::ranges::find(outer.nodes, std::vector{loop.count}, &GraphNode::outputs);
  if (loop.proceed != no_index || !ValueUses(loop.body).is_unused(loop.index) || count == outer.nodes.end() ||
      count->kind != GraphNode::Kind::constant) {
    return false;
  }
  return std::ranges::all_of(loop.sequences, [&](const LoopParts::Link& link) {
    const TensorSpec& sequence = outer.specs[link.outer];
    return !is_stash(sequence) && sequence.shape.front() == count->constant.item<std::int64_t>();
  });
}

}  // namespace

void AxisFollower::require_same_subgraphs(const Twins& node) const {
  const std::vector<const Graph*> wholes = subgraphs_of(node.whole);
  const std::vector<const Graph*> parts = subgraphs_of(node.part);
  for (std::size_t i = 0; i < wholes.size(); ++i) {
    AxisFollower inside(setting_, *wholes[i], *parts[i], {});
    for (const ValueId output : wholes[i]->outputs) {
      if (output != no_index) inside.demand(output);
    }
    inside.settle();
  }
}

void AxisFollower::follow_cond(const Twins& node) {
  const GraphNode& whole = node.whole;
  if (flows_[whole.inputs.front()].kind != AxisFlow::Kind::unrelated) block(whole, mixes_entries);
  demand(whole.inputs.front());
  const std::span<const ValueId> operands = std::span(whole.inputs).subspan(1);
  std::vector<AxisFlow> entering;
  for (const ValueId operand : operands) require_along_or_unrelated(whole, entering.emplace_back(flows_[operand]));

  const std::vector<const Graph*> graphs = subgraphs_of(whole);
  const std::vector<const Graph*> twins = subgraphs_of(node.part);
  std::array sides{AxisFollower(setting_, *graphs[0], *twins[0], entering),
                   AxisFollower(setting_, *graphs[1], *twins[1], entering)};
  for (std::size_t k = 0; k < whole.outputs.size(); ++k) {
    AxisDemand place;
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const AxisFlow& flow = sides[side].flow(graphs[side]->outputs[k]);
      require_along_or_unrelated(whole, flow);
      if (is_along(flow) && place && *place != flow.place) block(whole, mixes_entries);
      if (is_along(flow)) place = flow.place;
    }
    for (std::size_t side = 0; side < sides.size(); ++side) sides[side].demand(graphs[side]->outputs[k], place);
    flows_[whole.outputs[k]].kind = AxisFlow::Kind::unrelated;
    if (place) set_along(whole, whole.outputs[k], *place);
  }
  for (std::size_t side = 0; side < sides.size(); ++side) {
    sides[side].settle();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      for (const AxisDemand& what : sides[side].demands(graphs[side]->inputs[i])) demand(operands[i], what);
    }
  }
}

void AxisFollower::follow_loop(const Twins& node) {
  const GraphNode& whole = node.whole;
  const LoopParts loop = open_loop(whole);
  const LoopParts twin = open_loop(node.part);
  require_same_op(node);
  if (loop.carried.size() != twin.carried.size() || loop.sequences.size() != twin.sequences.size())
    block(whole, depends_on_size);
  for (const ValueId value : {loop.count, loop.enter}) {
    if (flows_[value].kind != AxisFlow::Kind::unrelated) block(whole, mixes_entries);
  }
  demand(loop.enter);
  for (const LoopParts::Link& link : loop.sequences) {
    const AxisFlow& flow = flows_[link.outer];
    if (is_along(flow) && flow.place.axis == 0) return follow_steps(node, loop, flow.place);
  }
  demand(loop.count);

  // The body's inputs are the index, and then the node's from its third on.
  const std::size_t first_sequence = 1 + loop.carried.size();
  const auto is_sequence = [&](std::size_t i) {
    return i >= first_sequence && i < first_sequence + loop.sequences.size();
  };
  std::vector<AxisFlow> entering(1);
  for (std::size_t i = 1; i < loop.body.inputs.size(); ++i) {
    require_along_or_unrelated(whole, entering.emplace_back(flows_[whole.inputs[i + 1]]));
    if (is_sequence(i)) entering[i].place = shifted(entering[i].place, -1);
  }
  // A carried value has the entries from the first step on if any step gives it them.
  std::optional<AxisFollower> body;
  for (bool changed = true; std::exchange(changed, false);) {
    body.emplace(setting_, loop.body, twin.body, entering);
    for (std::size_t k = 0; k < loop.carried.size(); ++k) {
      const AxisFlow& next = body->flow(loop.carried[k].next);
      require_along_or_unrelated(whole, next);
      if (!is_along(next)) continue;
      if (is_along(entering[1 + k]) && entering[1 + k].place != next.place) block(whole, mixes_entries);
      changed = changed || !is_along(entering[1 + k]);
      entering[1 + k] = next;
    }
  }

  for (const ValueId output : whole.outputs) flows_[output].kind = AxisFlow::Kind::unrelated;
  if (loop.proceed != no_index) {
    if (body->flow(loop.proceed).kind != AxisFlow::Kind::unrelated) block(whole, mixes_entries);
    body->demand(loop.proceed);
  }
  for (std::size_t k = 0; k < loop.carried.size(); ++k) {
    const AxisDemand place = is_along(entering[1 + k]) ? AxisDemand(entering[1 + k].place) : AxisDemand();
    body->demand(loop.carried[k].next, place);
    demand(loop.carried[k].initial, place);
    if (place) set_along(whole, loop.carried[k].last, *place);
  }
  for (const LoopParts::Link& link : loop.stacks) {
    const AxisFlow& flow = body->flow(link.inner);
    require_along_or_unrelated(whole, flow);
    body->demand(link.inner);
    if (is_along(flow)) set_along(whole, link.outer, shifted(flow.place, 1));
  }
  body->settle();
  for (std::size_t i = 1; i < loop.body.inputs.size(); ++i) {
    for (const AxisDemand& what : body->demands(loop.body.inputs[i])) {
      if (what && i < first_sequence) block(whole, depends_on_position);
      demand(whole.inputs[i + 1], what && is_sequence(i) ? shifted(*what, 1) : what);
    }
  }
}

/// For a loop that takes a step for each index of the followed axis.
void AxisFollower::follow_steps(const Twins& node, const LoopParts& loop, const AxisPlace& place) {
  const GraphNode& whole = node.whole;
  if (!takes_equal_steps(whole_, loop) || !takes_equal_steps(part_, open_loop(node.part)))
    block(whole, depends_on_position);
  if (loop.reverse && !loop.carried.empty()) block(whole, "it goes backwards");
  require_same_subgraphs(node);

  ValueId sequence = no_index;
  for (const LoopParts::Link& link : loop.sequences) {
    const AxisFlow& flow = flows_[link.outer];
    require_along_or_unrelated(whole, flow);
    if (is_along(flow) && flow.place != place) block(whole, mixes_entries);
    if (is_along(flow)) sequence = link.outer;
    demand(link.outer, place);
  }
  for (const LoopParts::Link& link : loop.invariants) {
    if (flows_[link.outer].kind != AxisFlow::Kind::unrelated) block(whole, mixes_entries);
    demand(link.outer);
  }
  for (const LoopParts::Carried& each : loop.carried) {
    const AxisFlow::Kind start = flows_[each.initial].kind;
    if (start != AxisFlow::Kind::unrelated && start != AxisFlow::Kind::earliest)
      block(whole, "it looks ahead, to what the end of that axis gives");
    demand(each.initial);
    flows_[each.last].kind = AxisFlow::Kind::latest;
  }
  if (!loop.carried.empty()) require_state(whole, sequence);
  if (rules_ != nullptr && copies(sequence) == 1) {
    rules_->emplace(node.part.outputs.front(), AxisRule{.kind = AxisRule::Kind::running});
  }
  flows_[loop.trips].kind = AxisFlow::Kind::mixed;
  for (const LoopParts::Link& link : loop.stacks) set_along(whole, link.outer, place);
}

}  // namespace tinyml::detail
