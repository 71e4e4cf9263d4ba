// The walk behind `follow_axis`, over one graph or subgraph and its twin from the part's trace.
//
// Forwards, it finds each value's flow. Where an op joins entries with a value that is unrelated to them, that value
// must be the same for a part as for the whole. Backwards, these demands are checked against what makes the values.
#pragma once
#include <exception>
#include <span>
#include <unordered_set>
#include <utility>

#include "graph/axes/axis_analysis.hpp"
#include "graph/control/control_ops.hpp"

namespace tinyml::detail {

/// Ends the walk. It never leaves `follow_axis`.
struct AxisBlocked : std::exception {
  explicit AxisBlocked(AxisObstacle found) : obstacle(std::move(found)) {}

  AxisObstacle obstacle;
};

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

  /// Walks forwards. `looking_back` is null in a subgraph, where no op can keep state.
  AxisFollower(const Setting& setting, const Graph& whole, const Graph& part, std::span<const AxisFlow> inputs,
               std::vector<AxisAnswer::LookingBack>* looking_back = nullptr);

  [[nodiscard]] const AxisFlow& flow(ValueId value) const { return flows_[value]; }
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
  void follow_window(const Twins& node, const AxisRule& rule, const AxisPlace& place);
  [[nodiscard]] bool picks_an_end(const Twins& node, const AxisRule& rule, const AxisPlace& place);
  void look_back(const Twins& node, ValueId input);
  void set_along(const GraphNode& node, ValueId value, const AxisPlace& place);
  /// Whether the part's value has the whole's shape, but for fewer entries at `place`.
  [[nodiscard]] bool fits(ValueId value, const AxisPlace& place) const;
  /// Where the entries at `place` of `from` are in `to`, which has the same elements in another shape.
  [[nodiscard]] std::optional<AxisPlace> regrouped(ValueId from, const AxisPlace& place, ValueId to) const;

  // axis_demands.cpp
  void require_same_op(const Twins& node) const;
  void require_same(const Twins& node, ValueId value);
  void require_even(const Twins& node, std::size_t output, const AxisPlace& place);
  /// Of the inputs that are unrelated: equal entries where the rule takes entries, and otherwise the same value.
  void demand_of_inputs(const GraphNode& node, const AxisRule& rule, std::int64_t inner);

  // axis_control.cpp
  void follow_cond(const Twins& node);
  void follow_loop(const Twins& node);
  void follow_steps(const Twins& node, const LoopParts& loop, const AxisPlace& place);
  void require_same_subgraphs(const Twins& node) const;

  const Setting& setting_;
  const Graph& whole_;
  const Graph& part_;
  std::vector<AxisAnswer::LookingBack>* looking_back_;
  std::vector<ValueId> twin_;  ///< For each value of the whole, as are the next two.
  std::vector<AxisFlow> flows_;
  std::vector<std::vector<AxisDemand>> demands_;
};

inline constexpr std::string_view mixes_entries = "it mixes the entries along that axis";
inline constexpr std::string_view depends_on_size = "it depends on the size of that axis";
inline constexpr std::string_view depends_on_position = "it depends on the position along that axis";

}  // namespace tinyml::detail
