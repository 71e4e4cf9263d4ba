// The forward walk, which finds what each value has to do with the followed axis.
#include "graph/axes/axis_analysis.hpp"

#include <algorithm>
#include <tuple>

#include "graph/axes/axis_follower.hpp"
#include "graph/passes/passes.hpp"
#include "ops/nn/recurrent_ops.hpp"

namespace tinyml::detail {
namespace {

using Flow = AxisFlow::Kind;

bool is_initial_state(const GraphNode& node, std::size_t input) {
  const auto* const recurrent = node.as<Recurrent>();
  return recurrent != nullptr && recurrent->has_state && input >= recurrent->state_input(0) &&
         input < recurrent->state_input(0) + recurrent->states();
}

}  // namespace

AxisFollower::AxisFollower(const Setting& setting, const Graph& whole, const Graph& part,
                           std::span<const AxisFlow> inputs, AxisAnswer::Rules* rules)
    : setting_(setting),
      whole_(whole),
      part_(part),
      rules_(rules),
      twin_(whole.specs.size(), no_index),
      flows_(whole.specs.size()),
      demands_(whole.specs.size()) {
  const GraphNode nothing;
  const GraphNode& last = whole.nodes.empty() ? nothing : whole.nodes.back();
  if (whole.inputs.size() != part.inputs.size() || whole.outputs.size() != part.outputs.size())
    block(last, depends_on_size);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (whole.inputs[i] != no_index) flows_[whole.inputs[i]] = inputs[i];
  }
  for (std::size_t n = 0; n < whole.nodes.size(); ++n) {
    const Twins node{whole.nodes[n], n < part.nodes.size() ? part.nodes[n] : nothing};
    pair_up(node);
    visit(node);
  }
  const auto twin_of = [&](ValueId value) { return value == no_index ? no_index : twin_[value]; };
  if (!std::ranges::equal(whole.outputs, part.outputs, {}, twin_of)) block(last, depends_on_size);
}

void AxisFollower::block(const GraphNode& node, std::string_view reason) {
  throw AxisBlocked({node, std::string(reason)});
}

std::int64_t AxisFollower::copies(ValueId value) const {
  const AxisPlace& place = flows_[value].place;
  return whole_.specs[value].shape[place.axis] / place.size(setting_.whole_entries);
}

void AxisFollower::pair_up(const Twins& node) {
  const auto& [whole, part] = node;
  const bool alike = whole.kind == part.kind && whole.outputs.size() == part.outputs.size() &&
                     std::ranges::equal(whole.inputs, part.inputs, {}, [&](ValueId value) { return twin_[value]; }) &&
                     (whole.kind != GraphNode::Kind::op || whole.op->name() == part.op->name()) &&
                     whole.variable.id() == part.variable.id();
  if (!alike) block(whole, depends_on_size);
  for (std::size_t k = 0; k < whole.outputs.size(); ++k) twin_[whole.outputs[k]] = part.outputs[k];
}

void AxisFollower::visit(const Twins& node) {
  const GraphNode& whole = node.whole;
  if (whole.kind == GraphNode::Kind::variable && setting_.assigned.contains(whole.variable.id()))
    flows_[whole.outputs.front()] = {.kind = setting_.in_order ? Flow::earliest : Flow::unrelated, .fresh = true};
  if (whole.kind != GraphNode::Kind::op) return;

  AxisFlow entering{.fresh = whole.op->traits().stateful};
  bool has_both_ends = false;
  for (const ValueId input : whole.inputs) {
    const AxisFlow& flow = flows_[input];
    if (flow.kind == Flow::mixed) block(whole, depends_on_size);
    entering.fresh = entering.fresh || flow.fresh;
    if (flow.kind == Flow::unrelated || entering.kind == Flow::along) continue;
    has_both_ends = has_both_ends || (entering.kind != Flow::unrelated && entering.kind != flow.kind);
    entering.kind = flow.kind;
    entering.place = flow.place;
  }
  for (const ValueId output : whole.outputs) flows_[output] = entering;

  if (entering.kind == Flow::along) {
    if (whole.as<Loop>() != nullptr) return follow_loop(node);
    return whole.as<Cond>() != nullptr ? follow_cond(node) : follow_op(node, entering);
  }
  if (has_both_ends) block(whole, "it joins the start of that axis with its end");
  if (entering.kind == Flow::unrelated) return;
  for (const ValueId output : whole.outputs) require_same(node, output);
}

AxisRule AxisFollower::rule_for(const GraphNode& node, const AxisFlow& entering) const {
  for (AxisRule& rule : node.op->axis_rules(whole_.specs_of(node.inputs))) {
    bool takes_all = rule.summed_outputs.empty();
    for (std::size_t i = 0; i < node.inputs.size() && rule.kind != AxisRule::Kind::regrouped; ++i) {
      const AxisFlow& flow = flows_[node.inputs[i]];
      if (flow.kind == Flow::along) takes_all = takes_all && flow.place == entering.place.on(rule.input_axis(i));
    }
    if (takes_all) return std::move(rule);
  }
  if (std::optional<AxisRule> rule = rule_of_extension(node, entering.place)) return std::move(*rule);
  block(node, mixes_entries);
}

void AxisFollower::follow_op(const Twins& node, const AxisFlow& entering) {
  const GraphNode& whole = node.whole;
  const AxisRule rule = rule_for(whole, entering);
  for (std::size_t i = 0; i < whole.inputs.size(); ++i) {
    const Flow kind = flows_[whole.inputs[i]].kind;
    if (kind == Flow::latest) block(whole, "it looks ahead, to what the end of that axis gives");
    if (kind == Flow::earliest && !(rule.kind == AxisRule::Kind::running && is_initial_state(whole, i)))
      block(whole, "it reads a value that only the first block has, or a variable that each run changes");
  }
  demand_of_inputs(whole, rule, entering.place);
  if (rules_ != nullptr) rules_->emplace(node.part.outputs.front(), rule);
  if (rule.kind == AxisRule::Kind::window) return follow_window(node, rule, entering.place);
  if (!rule.holds_size) require_same_op(node);

  if (rule.kind == AxisRule::Kind::regrouped) {
    const std::optional<AxisPlace> place = regrouped(whole.inputs.front(), entering.place, whole.outputs.front());
    if (!place) block(whole, mixes_entries);
    return set_along(whole, whole.outputs.front(), *place);
  }
  if (rule.kind == AxisRule::Kind::running) require_state(whole, first_along(whole));
  for (std::size_t k = 0; k < whole.outputs.size(); ++k) {
    if (rule.output_axis(k) != AxisRule::none) {
      set_along(whole, whole.outputs[k], entering.place.on(rule.output_axis(k)));
    } else if (rule.kind == AxisRule::Kind::running) {
      flows_[whole.outputs[k]].kind = Flow::latest;
    } else {
      block(whole, mixes_entries);
    }
  }
}

ValueId AxisFollower::first_along(const GraphNode& node) const {
  return *std::ranges::find(node.inputs, Flow::along, [&](ValueId value) { return flows_[value].kind; });
}

void AxisFollower::require_state(const GraphNode& node, ValueId input) const {
  if (!setting_.in_order || copies(input) != 1) block(node, mixes_entries);
  if (rules_ == nullptr) block(node, "it needs the steps of other blocks, and is inside a loop or a branch");
}

void AxisFollower::set_along(const GraphNode& node, ValueId value, const AxisPlace& place) {
  if (!fits(value, place)) block(node, depends_on_size);
  flows_[value].kind = Flow::along;
  flows_[value].place = place;
}

bool AxisFollower::fits(ValueId value, const AxisPlace& place) const {
  const Shape& shape = whole_.specs[value].shape;
  if (place.axis < 0 || place.axis >= shape.rank() || place.inner < 1) return false;
  const std::int64_t size = place.size(setting_.whole_entries);
  return size > 0 && shape[place.axis] % size == 0 &&
         part_.specs[twin_[value]].shape ==
             shape.with(place.axis, shape[place.axis] / size * place.size(setting_.part_entries));
}

std::optional<AxisPlace> AxisFollower::regrouped(ValueId from, const AxisPlace& place, ValueId to) const {
  const Shape& shape = whole_.specs[to].shape;
  const std::int64_t trailing = whole_.specs[from].shape.slice(place.axis + 1).elements();
  const std::int64_t entry = place.inner * trailing;
  const std::int64_t extra = place.extra * trailing;
  // Two traces leave one choice. A lone entry fits wherever it is whole, so it stays as like what it was as it can,
  // and failing that on axis 1, where layers have time.
  const auto rank_of = [&](const AxisPlace& choice) {
    return std::tuple{choice.inner == place.inner, shape[choice.axis] == choice.inner, choice.axis == 1, choice.axis};
  };
  std::optional<AxisPlace> best;
  for (int axis = 0; axis < shape.rank() && entry != 0; ++axis) {
    const std::int64_t index = shape.slice(axis + 1).elements();
    if (index == 0 || entry % index != 0 || extra % index != 0) continue;
    const AxisPlace choice{axis, entry / index, extra / index};
    if (fits(to, choice) && (!best || rank_of(choice) > rank_of(*best))) best = choice;
  }
  return best;
}

AxisAnswer follow_axis(AxisQuestion question) {
  AxisFollower::Setting setting{question.whole_entries, question.part_entries, question.in_order};
  for (const Graph::Assignment& assignment : question.whole.assignments)
    setting.assigned.insert(assignment.variable.id());
  // Only what the outputs need is followed.
  for (Graph* graph : {&question.whole, &question.part}) {
    graph->assignments.clear();
    remove_dead_code(*graph);
  }
  const Graph& whole = question.whole;

  AxisAnswer answer;
  try {
    AxisFollower follower(setting, whole, question.part, question.inputs, &answer.rules);
    const ValueUses uses(whole);
    for (const ValueId output : whole.outputs) {
      if (output == no_index) continue;
      const GraphNode& producer = whole.nodes[uses.producer[output]];
      const AxisFlow& flow = answer.outputs.emplace_back(follower.flow(output));
      if (flow.kind == Flow::earliest)
        AxisFollower::block(producer, "only the first block has it, or it reads a variable that each run changes");
      if (flow.kind == Flow::mixed || (flow.kind == Flow::along && follower.copies(output) != 1))
        AxisFollower::block(producer, mixes_entries);
      follower.demand(output);
    }
    follower.settle();
    for (const ValueId input : whole.inputs) {
      if (input != no_index && std::ranges::any_of(follower.demands(input), &AxisDemand::has_value))
        AxisFollower::block(whole.nodes[uses.producer[input]], depends_on_position);
    }
    answer.values.resize(question.part.specs.size());
    for (ValueId value = 0; value < whole.specs.size(); ++value) {
      if (follower.twin(value) == no_index) continue;
      const AxisFlow& flow = follower.flow(value);
      answer.values[follower.twin(value)] = {flow, flow.kind == Flow::along ? follower.copies(value) : 1};
    }
  } catch (AxisBlocked& blocked) {
    return {.obstacle = std::move(blocked.obstacle)};
  }
  return answer;
}

}  // namespace tinyml::detail
