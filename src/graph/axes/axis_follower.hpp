// The walk behind `follow_axis`, over one graph or subgraph and its twin from the part's trace.
//
// Forwards, it finds each value's flow. Where an op joins entries with a value that is unrelated to them, that value
// must be the same for a part as for the whole. Backwards, these demands are checked against what makes the values.
#pragma once
#include <span>
#include <unordered_set>

#include "graph/axes/axis_analysis.hpp"
#include "graph/control/control_ops.hpp"

namespace tinyml::detail {

/// With a place, an unrelated value must have equal entries there. Without, it must be the same in both traces.
using AxisDemand = std::optional<AxisPlace>;

class AxisFollower {
 public:
  struct Setting {
    std::int64_t whole_entries = 1;
    std::int64_t part_entries = 1;
    bool in_order = false;
    std::unordered_set<const void*> assigned{};  ///< The ids of the variables that a run changes.
  };

  /// Walks forwards. `rules` gets those that it takes. It is null in a subgraph, where no op can keep state.
  AxisFollower(const Setting& setting, const Graph& whole, const Graph& part, std::span<const AxisFlow> inputs,
               AxisAnswer::Rules* rules = nullptr);

  [[nodiscard]] const AxisFlow& flow(ValueId value) const { return flows_[value]; }
  /// The same value in the part's graph; `no_index` for one that no node makes.
  [[nodiscard]] ValueId twin(ValueId value) const { return twin_[value]; }
  /// How many times over a value has the entries.
  [[nodiscard]] std::int64_t copies(ValueId value) const;
  /// It is passed over unless the value is unrelated.
  void demand(ValueId value, const AxisDemand& what = {});
  /// Walks backwards. What is left is demanded of the inputs.
  void settle();
  [[nodiscard]] const std::vector<AxisDemand>& demands(ValueId value) const { return demands_[value]; }

  [[noreturn]] static void block(const GraphNode& node, std::string_view reason);

 private:
  /// A node in both traces.
  struct Twins {
    const GraphNode& whole;
    const GraphNode& part;
  };

  // axis_analysis.cpp
  void pair_up(const Twins& node);
  void visit(const Twins& node);
  void follow_op(const Twins& node, const AxisFlow& entering);
  [[nodiscard]] AxisRule rule_for(const GraphNode& node, const AxisFlow& entering) const;
  [[nodiscard]] ValueId first_along(const GraphNode& node) const;
  /// Blocks unless the node may keep state for the entries of this input.
  void require_state(const GraphNode& node, ValueId input) const;
  void set_along(const GraphNode& node, ValueId value, const AxisPlace& place);
  /// Whether the part's value has the whole's shape, but for fewer entries at `place`.
  [[nodiscard]] bool fits(ValueId value, const AxisPlace& place) const;
  /// Where the entries at `place` of `from` are in `to`, which has the same elements in another shape.
  [[nodiscard]] std::optional<AxisPlace> regrouped(ValueId from, const AxisPlace& place, ValueId to) const;

  // axis_windows.cpp
  /// The rule of an op that puts indices around a stream's which are not all the same.
  [[nodiscard]] std::optional<AxisRule> rule_of_extension(const GraphNode& node, const AxisPlace& place) const;
  void follow_window(const Twins& node, const AxisRule& rule, const AxisPlace& place);
  void require_same_window(const Twins& node, const AxisRule& rule, int axis) const;
  [[nodiscard]] bool picks_an_end(const Twins& node, const AxisRule& rule, const AxisPlace& place);

  // axis_demands.cpp
  void require_same_op(const Twins& node) const;
  void require_same(const Twins& node, ValueId value);
  void require_even(const Twins& node, std::size_t output, const AxisPlace& place);
  /// Of the inputs that are unrelated: equal entries where the rule takes entries, and otherwise the same value.
  void demand_of_inputs(const GraphNode& node, const AxisRule& rule, const AxisPlace& place);

  // axis_control.cpp
  void follow_cond(const Twins& node);
  void follow_loop(const Twins& node);
  void follow_steps(const Twins& node, const LoopParts& loop, const AxisPlace& place);
  void require_same_subgraphs(const Twins& node) const;

  const Setting& setting_;
  const Graph& whole_;
  const Graph& part_;
  AxisAnswer::Rules* rules_;
  std::vector<ValueId> twin_;  ///< For each value of the whole, as are the next two.
  std::vector<AxisFlow> flows_;
  std::vector<std::vector<AxisDemand>> demands_;
};

}  // namespace tinyml::detail
