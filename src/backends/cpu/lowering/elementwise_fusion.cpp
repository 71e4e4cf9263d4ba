// Joins connected elementwise ops of one shape into a program that makes one sweep over memory.
//
// A group takes the place of its last member. That is right as long as nothing outside the group reads a member's
// value before then, so a group is closed to new members once something does. No cycle can arise.
#include <algorithm>
#include <unordered_map>

#include "backends/cpu/choices/elementwise.hpp"
#include "backends/cpu/lowering/lowering.hpp"

namespace tinyml::detail::cpu {
namespace {

struct FusedElementwise {
  static constexpr std::string_view name = "FusedElementwise";
  static constexpr OpTraits traits{.strided_inputs = true};

  std::vector<kernels::Instruction> program;
  std::vector<DType> outputs;

  [[nodiscard]] SpecList infer(SpecSpan inputs) const {
    Shape shape;
    for (const TensorSpec& input : inputs) shape = broadcast_shapes(name, shape, input.shape);
    SpecList specs;
    for (const DType dtype : outputs) specs.push_back({dtype, shape});
    return specs;
  }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static bool can_overwrite(std::size_t /*input*/) { return true; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const {
    return in_parts(broadcast_rules(inputs, outputs.size()));
  }
  void run(const KernelCall& call) const { kernels::run_program(program, call.inputs, call.outputs, call.workers); }
  // Graphs for the reference kernels are not fused.
  void reference(const KernelCall& call) const { run(call); }
};

/// Nodes, by ascending index.
using FusionGroup = std::vector<std::size_t>;

class ElementwiseFuser {
 public:
  explicit ElementwiseFuser(Graph& graph) : graph_(graph), uses_(graph), group_of_(graph.nodes.size(), no_index) {}

  void run() {
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      if (graph_.nodes[index].kind != GraphNode::Kind::op) continue;
      if (instruction_of(index)) start_group(index);
      for (const ValueId input : graph_.nodes[index].inputs) {
        const std::size_t group = group_of_[uses_.producer[input]];
        if (group != no_index && group != group_of_[index]) closed_[group] = true;
      }
    }
    for (const FusionGroup& group : groups_) {
      if (group.size() > 1) replace(group);
    }
    graph_.compact();
  }

 private:
  [[nodiscard]] std::optional<kernels::Instruction> instruction_of(std::size_t index,
                                                                   std::array<std::uint8_t, 3> arguments = {}) const {
    const GraphNode& node = graph_.nodes[index];
    const auto* op = node.as<Elementwise>();
    return op == nullptr ? std::nullopt : instruction_for(*op, graph_.specs[node.inputs.back()].dtype, arguments);
  }

  [[nodiscard]] ValueId value_of(std::size_t index) const { return graph_.nodes[index].outputs.front(); }

  /// The distinct values that the group reads and does not make.
  [[nodiscard]] std::vector<ValueId> inputs_of(const FusionGroup& group) const {
    std::vector<ValueId> inputs;
    for (const std::size_t member : group) {
      for (const ValueId value : graph_.nodes[member].inputs) {
        if (!std::ranges::binary_search(group, uses_.producer[value]) && std::ranges::count(inputs, value) == 0) {
          inputs.push_back(value);
        }
      }
    }
    return inputs;
  }

  /// Makes a group of the node, and moves into it the open groups of its shape that it reads, while they fit.
  void start_group(std::size_t index) {
    FusionGroup group{index};
    for (const ValueId input : graph_.nodes[index].inputs) {
      const std::size_t other = group_of_[uses_.producer[input]];
      if (other == no_index || closed_[other] || graph_.specs[input].shape != graph_.specs[value_of(index)].shape) {
        continue;
      }
      FusionGroup both(group.size() + groups_[other].size());
      std::ranges::merge(group, groups_[other], both.begin());
      if (both.size() + inputs_of(both).size() > kernels::max_program_slots) continue;
      group = std::move(both);
      groups_[other].clear();
    }
    for (const std::size_t member : group) group_of_[member] = groups_.size();
    groups_.push_back(std::move(group));
    closed_.push_back(false);
  }

  /// With dead code kept, a value that nothing reads is still computed.
  [[nodiscard]] bool leaves_group(std::size_t member) const {
    const std::vector<std::size_t>& readers = uses_.consumers[value_of(member)];
    return uses_.escapes[value_of(member)] || readers.empty() ||
           std::ranges::any_of(readers, [&](std::size_t reader) { return group_of_[reader] != group_of_[member]; });
  }

  /// Makes one instruction of the last four, if they are a hard gate. They are those of the last four `members`.
  void join_hard_gate(std::vector<kernels::Instruction>& program, std::span<const std::size_t> members) const {
    using F = ElementFunction;
    constexpr std::array functions{F::add, F::relu6, F::multiply, F::multiply};
    if (program.size() < functions.size()) return;
    const std::span last = std::span(program).last(functions.size());
    if (!std::ranges::equal(last, functions, {}, &kernels::Instruction::function)) return;
    members = members.last(functions.size());
    for (std::size_t i = 0; i + 1 < members.size(); ++i) {
      if (uses_.sole_consumer(value_of(members[i])) != members[i + 1]) return;
    }
    const auto inputs = [&](std::size_t i) -> const std::vector<ValueId>& { return graph_.nodes[members[i]].inputs; };
    if (inputs(2)[0] != value_of(members[1]) || std::ranges::count(inputs(3), inputs(0)[0]) == 0) return;
    last[0] = {kernels::hard_gate,
               {last[0].arguments[0], last[0].arguments[1], last[2].arguments[1]},
               last[3].result,
               last[3].output};
    program.resize(program.size() - 3);
  }

  /// Slots are reused after their last read, because fewer slots make for longer blocks.
  [[nodiscard]] GraphNode compile(const FusionGroup& group) const {
    GraphNode fused{.inputs = inputs_of(group)};
    FusedElementwise op;
    std::unordered_map<ValueId, std::uint8_t> slot_of;
    std::uint8_t slots = 0;
    for (const ValueId input : fused.inputs) slot_of[input] = slots++;
    std::vector<std::uint8_t> free_slots;

    for (const std::size_t& member : group) {
      const std::vector<ValueId>& inputs = graph_.nodes[member].inputs;
      std::array<std::uint8_t, 3> arguments{};
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        arguments[i] = slot_of.at(inputs[i]);
        const std::size_t producer = uses_.producer[inputs[i]];
        const bool ends_here = group_of_[producer] == group_of_[member] && !leaves_group(producer) &&
                               uses_.consumers[inputs[i]].back() == member;
        if (ends_here && std::ranges::count(free_slots, arguments[i]) == 0) free_slots.push_back(arguments[i]);
      }
      if (free_slots.empty()) free_slots.push_back(slots++);
      kernels::Instruction& instruction = op.program.emplace_back(*instruction_of(member, arguments));
      instruction.result = slot_of[value_of(member)] = free_slots.back();
      free_slots.pop_back();
      if (leaves_group(member)) {
        instruction.output = static_cast<std::int8_t>(fused.outputs.size());
        fused.outputs.push_back(value_of(member));
      }
      join_hard_gate(op.program, {group.data(), &member + 1});
    }
    for (const ValueId value : fused.outputs) op.outputs.push_back(graph_.specs[value].dtype);
    fused.set_op(std::move(op));
    return fused;
  }

  /// Profiles charge the group to its costliest member.
  void replace(const FusionGroup& group) {
    GraphNode fused = compile(group);
    const std::size_t costliest = std::ranges::max(group, {}, [&](std::size_t member) {
      const GraphNode& node = graph_.nodes[member];
      if (node.info == nullptr) return -1.0;
      const ElementFunction function = node.as<Elementwise>()->function;
      return function == ElementFunction::cast ? 0.0 : kernels::nanoseconds_per_element(function);
    });
    fused.info = std::move(graph_.nodes[costliest].info);
    for (const std::size_t member : group) fused.absorb(graph_.nodes[member]);
    graph_.nodes[group.back()] = std::move(fused);
  }

  Graph& graph_;
  ValueUses uses_;
  std::vector<std::size_t> group_of_;  ///< For each node.
  std::vector<FusionGroup> groups_;    ///< One that has joined a later one is empty.
  std::vector<bool> closed_;
};

}  // namespace

void fuse_elementwise(Graph& graph) { ElementwiseFuser(graph).run(); }

}  // namespace tinyml::detail::cpu
