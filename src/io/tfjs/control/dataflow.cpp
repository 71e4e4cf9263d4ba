// Finds the branches and loops in a flat graph, which is how the converter writes them by default.
//
// There, a Switch sends a value to one of its two outputs, a node runs only if all that it waits for has run, and a
// Merge hands on whichever input arrives. A loop is a "frame", which values Enter and Exit; each that it carries goes
//
//     Enter -> Merge -> Switch, by the LoopCond -> Exit if false, or else the body -> NextIteration -> the Merge again
#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "io/streams/byte_stream.hpp"
#include "io/tfjs/control/flow_nodes.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail::tfjs {
namespace {

bool has_type(const FlowNode* node, std::string_view type) { return node != nullptr && node->node.type == type; }

/// For a Switch whose choice an If or a While makes now.
void feed_both_sides(FlowNode& node) { node.become("IdentityN", Names(2, node.node.inputs[0])); }

[[noreturn]] void refuse_node(const FlowNode& node, std::string_view reason) {
  throw FileError("node '{}' ({}) {}", excerpt(node.node.name), node.node.type, reason);
}

/// Hands out each node once all that it waits for is finished. A Merge does not wait for the next iteration.
class FlowOrder {
 public:
  FlowOrder(const FlowNodes& nodes, const Producers& producers)
      : nodes_(nodes), waiting_(nodes.size()), readers_(nodes.size()) {
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      for (const std::string& name : nodes[index].sources()) {
        const FlowNode* source = producers.find(name);
        if (source == nullptr || (has_type(source, "NextIteration") && has_type(&nodes[index], "Merge"))) continue;
        readers_[producers.index_of(*source)].push_back(index);
        ++waiting_[index];
      }
      if (waiting_[index] == 0) ready_.insert(index);
    }
  }

  [[nodiscard]] std::optional<std::size_t> next() {
    return ready_.empty() ? std::nullopt : std::optional(ready_.extract(ready_.begin()).value());
  }

  void finish(std::size_t index) {
    for (const std::size_t reader : readers_[index]) {
      if (--waiting_[reader] == 0) ready_.insert(reader);
    }
  }

  void require_all_finished() const {
    for (std::size_t index = 0; index < waiting_.size(); ++index) {
      if (waiting_[index] != 0) refuse_node(nodes_[index], "is in or after a cycle that is no loop");
    }
  }

 private:
  const FlowNodes& nodes_;
  std::vector<std::size_t> waiting_;
  std::vector<std::vector<std::size_t>> readers_;
  std::set<std::size_t> ready_;
};

/// Adds an If for the Merges of each branch in one frame. It gets copies of the nodes that run only in that branch.
class BranchFolder {
 public:
  explicit BranchFolder(FlowNodes& nodes) : nodes_(nodes), producers_(nodes), guards_(nodes.size()) {
    FlowOrder order(nodes_, producers_);
    while (true) {
      // Merges wait until nothing else is ready, so that those of one branch are folded together.
      if (const std::optional<std::size_t> index = order.next()) {
        if (place(*index)) order.finish(*index);
      } else if (!merges_.empty()) {
        const auto innermost = merges_.extract(std::prev(merges_.end()));
        fold(innermost.key(), innermost.mapped());
        for (const Choice& choice : innermost.mapped()) order.finish(choice.merge);
      } else {
        break;
      }
    }
    order.require_all_finished();
    for (FlowNode& node : nodes_) {
      if (has_type(&node, "Switch")) feed_both_sides(node);
    }
  }

  void require_unguarded(const Names& values) const {
    for (const std::string& value : values) {
      if (const auto found = value_guards_.find(value); found != value_guards_.end())
        throw FileError("the value '{}' is needed outside the branch that computes it", excerpt(value));
    }
  }

 private:
  /// A predicate, and the truth that it must have.
  using Guard = std::pair<std::string, bool>;
  using Guards = std::set<Guard>;

  struct Fork {
    std::size_t depth = 0;
    Guards guards{};  ///< Of the If itself.
    std::string predicate{};

    auto operator<=>(const Fork&) const = default;
  };

  struct Choice {
    std::size_t merge = 0;
    std::string if_true{};
    std::string if_false{};
  };

  [[nodiscard]] Guards guards_of(const Names& values) const {
    Guards all;
    for (const std::string& value : values) {
      if (const auto found = value_guards_.find(value); found != value_guards_.end()) {
        for (const Guard& guard : found->second) LoadBudget::spend(std::ssize(guard.first) + 64, 2);
        all.insert(found->second.begin(), found->second.end());
      }
    }
    return all;
  }

  void set_guards(std::size_t index, const Guards& guards) {
    require_within(&FileLimits::graph_depth, guards.size(), "the depth of its branches and loops");
    guards_[index] = guards;
    if (guards.empty()) return;
    for (const std::string& output : nodes_[index].node.outputs) {
      for (const Guard& guard : guards) LoadBudget::spend(std::ssize(guard.first) + 64);
      value_guards_[output] = guards;
    }
  }

  /// The value that this one is a mere copy of.
  [[nodiscard]] const std::string& origin_of(const std::string& value) const {
    const auto found = origins_.find(value);
    return found == origins_.end() ? value : found->second;
  }

  /// Works out when a node runs. Returns false for a Merge that now waits to be folded.
  bool place(std::size_t index) {
    FlowNode& flow = nodes_[index];
    const OpNode& node = flow.node;
    if (node.type == "Merge" && node.inputs.size() == 1) flow.become("Identity", node.inputs);
    if (node.type == "Merge") {
      await_fold(index);
      return false;
    }
    Guards guards = guards_of(node.inputs);
    guards.merge(guards_of(flow.captured));
    for (const std::string& name : flow.after) {  // Who waits for a Switch waits for neither of its sides.
      if (const FlowNode* source = producers_.find(name)) {
        const Guards& own = guards_[producers_.index_of(*source)];
        guards.insert(own.begin(), own.end());
      }
    }
    set_guards(index, guards);
    if (node.type == "Identity" && !node.inputs.empty()) origins_.emplace(node.outputs[0], origin_of(node.inputs[0]));
    if (node.type == "Switch") {
      for (std::size_t side = 0; side < node.outputs.size(); ++side)
        value_guards_[node.outputs[side]].emplace(origin_of(node.inputs[1]), side == 1);
    }
    return true;
  }

  void await_fold(std::size_t index) {
    const Names& inputs = nodes_[index].node.inputs;
    if (inputs.size() == 2) {
      const Guards second = guards_of({inputs[1]});
      for (const auto& [predicate, truth] : guards_of({inputs[0]})) {
        if (!second.contains({predicate, !truth})) continue;
        Guards outer = guards_of(inputs);
        outer.erase({predicate, true});
        outer.erase({predicate, false});
        merges_[{outer.size(), outer, predicate}].push_back({index, inputs[truth ? 0 : 1], inputs[truth ? 1 : 0]});
        return;
      }
    }
    refuse_node(nodes_[index], "does not join the two sides of a Switch");
  }

  void fold(const Fork& fork, const std::vector<Choice>& choices) {
    const auto branch = [&](bool truth) {
      const Guard guard(fork.predicate, truth);
      FlowGraph graph{.outputs = transformed(choices, truth ? &Choice::if_true : &Choice::if_false)};
      graph.nodes = needed_nodes(producers_, graph.outputs, [&](const FlowNode& node) {
        return guards_[producers_.index_of(node)].contains(guard);
      });
      for (FlowNode& node : graph.nodes) {
        if (has_type(&node, "Switch")) feed_both_sides(node);
      }
      return graph;
    };
    FlowNode joined{.node = {.name = nodes_[choices.front().merge].node.name}};
    joined.become("If", {fork.predicate});
    set_branches(joined, branch(true), branch(false));
    for (const Choice& choice : choices) {
      FlowNode& merge = nodes_[choice.merge];
      if (merge.node.outputs.size() > 1) refuse_node(merge, "is asked which input arrived, which is not supported");
      merge.become("Identity", {joined.node.outputs.emplace_back(merge.node.outputs[0] + ":chosen")});
      merge.after.clear();
      set_guards(choice.merge, fork.guards);
    }
    nodes_.push_back(std::move(joined));
    producers_.add_last();
    guards_.push_back(fork.guards);
  }

  FlowNodes& nodes_;
  Producers producers_;
  std::vector<Guards> guards_;                            ///< Of each node: what must hold for it to run.
  std::unordered_map<std::string, Guards> value_guards_;  ///< Of each value that has any.
  std::unordered_map<std::string, std::string> origins_;
  std::map<Fork, std::vector<Choice>> merges_;
};

struct LoopFrame {
  std::size_t parent = 0;
  std::string name{};
  FlowNodes nodes{};
  FlowNodes exits{};
};

/// The first is the graph's own, and each comes after its parent.
std::vector<LoopFrame> frames_of(FlowNodes nodes) {
  const Producers producers(nodes);
  std::vector<LoopFrame> frames(1);
  std::map<std::pair<std::size_t, std::string>, std::size_t> by_name;
  std::vector<std::size_t> runs_in(nodes.size());
  FlowOrder order(nodes, producers);
  while (const std::optional<std::size_t> index = order.next()) {
    const FlowNode& node = nodes[*index];
    std::size_t& frame = runs_in[*index];
    for (const std::string& name : node.sources()) {
      const FlowNode* source = producers.find(name);
      if (source == nullptr || has_type(source, "NextIteration")) continue;
      const std::size_t own = runs_in[producers.index_of(*source)];
      const std::size_t given_in = has_type(source, "Exit") ? frames[own].parent : own;
      if (given_in != 0 && frame != 0 && given_in != frame) refuse_node(node, "reads from two loops");
      frame = std::max(frame, given_in);
    }
    if (node.node.type == "Enter") {
      const std::string& name = node.node.attributes.at("frame_name").as_string();
      const auto [found, is_new] = by_name.try_emplace({frame, name}, frames.size());
      if (is_new) frames.push_back({frame, name});
      frame = found->second;
    }
    if (frame == 0 && op_graph::is_listed(node.node.type, "Exit LoopCond NextIteration"))
      refuse_node(node, "is in no loop");
    order.finish(*index);
  }
  order.require_all_finished();
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    LoopFrame& frame = frames[runs_in[index]];
    (has_type(&nodes[index], "Exit") ? frame.exits : frame.nodes).push_back(std::move(nodes[index]));
  }
  return frames;
}

/// Appends a frame's While to the nodes `around` it. The frames inside it are folded already.
void fold_frame(LoopFrame frame, FlowNodes& around) {
  const Producers producers(frame.nodes);
  FlowNode loop{.node = {.name = frame.name}};
  FlowGraph condition;
  FlowGraph body;
  Names initial;
  const auto is_loop_switch = [&](const FlowNode* node) {
    return has_type(node, "Switch") && has_type(producers.find(node->node.inputs[1]), "LoopCond");
  };
  for (const FlowNode& flow : frame.nodes) {
    const OpNode& node = flow.node;
    const auto input_from = [&](std::string_view type) {
      const auto found = std::ranges::find_if(
          node.inputs, [&](const std::string& name) { return has_type(producers.find(name), type); });
      return found == node.inputs.end() ? nullptr : producers.find(*found);
    };
    if (const FlowNode* next = node.type == "Merge" ? input_from("NextIteration") : nullptr) {
      const FlowNode* enter = input_from("Enter");
      if (enter == nullptr || node.inputs.size() != 2) refuse_node(flow, "does not join an Enter and a NextIteration");
      initial.push_back(enter->node.inputs[0]);
      loop.node.outputs.push_back(node.outputs[0] + ":last");
      body.inputs.push_back(node.outputs[0]);
      body.outputs.push_back(next->node.outputs[0]);
      continue;
    }
    FlowNode& kept = body.nodes.emplace_back(flow);
    if (node.type == "Enter") loop.after.insert(loop.after.end(), flow.after.begin(), flow.after.end());
    if (node.type == "LoopCond") condition.outputs.push_back(node.outputs[0]);
    if (op_graph::is_listed(node.type, "Enter LoopCond NextIteration")) kept.become("Identity", node.inputs);
    if (is_loop_switch(&flow)) feed_both_sides(kept);
  }
  if (condition.outputs.size() != 1 || initial.empty()) {
    throw FileError("the loop '{}' needs one LoopCond and a value to carry, but has {} and {}", excerpt(frame.name),
                    condition.outputs.size(), initial.size());
  }
  for (FlowNode& exit : frame.exits) {
    const FlowNode* last = producers.find(exit.node.inputs[0]);
    if (!is_loop_switch(last) || last->node.outputs[0] != exit.node.inputs[0])
      refuse_node(exit, "does not read the false side of a loop's Switch");
    exit.become("Identity", {last->node.inputs[0] + ":last"});
    around.push_back(std::move(exit));
  }
  {
    const BranchFolder folder(body.nodes);
    folder.require_unguarded(body.outputs);
    folder.require_unguarded(condition.outputs);
  }
  condition.inputs = body.inputs;
  condition.nodes =
      needed_nodes(Producers(body.nodes), condition.outputs, [](const FlowNode& /*node*/) { return true; });
  loop.become("While", initial);
  add_loop(around, std::move(loop), std::move(condition), std::move(body));
}

}  // namespace

FlowNodes fold_dataflow(FlowNodes nodes, const Names& outputs) {
  bool has_dataflow = false;
  for (const FlowNode& flow : nodes) {
    if (flow.node.rule != nullptr || !op_graph::is_listed(flow.node.type, dataflow_ops)) continue;
    has_dataflow = true;
    const std::size_t ports = flow.node.type == "Switch" ? 2 : 1;
    if (flow.node.type != "Merge" && (flow.node.inputs.size() != ports || flow.node.outputs.size() > ports))
      refuse_node(flow, fmt::format("must have {0} inputs, and at most {0} outputs", ports));
  }
  if (!has_dataflow) return nodes;
  std::vector<LoopFrame> frames = frames_of(std::move(nodes));
  for (; frames.size() > 1; frames.pop_back()) {
    FlowNodes& around = frames[frames.back().parent].nodes;
    fold_frame(std::move(frames.back()), around);
  }
  BranchFolder(frames.front().nodes).require_unguarded(outputs);
  return std::move(frames.front().nodes);
}

}  // namespace tinyml::detail::tfjs
