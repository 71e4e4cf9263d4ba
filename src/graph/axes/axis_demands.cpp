// The backward walk, which checks that what the entries are joined with depends on neither their number nor their
// position.
#include <algorithm>
#include <cstring>

#include "graph/axes/axis_follower.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail {
namespace {

/// Whether, within each of their `groups`, all stretches of `bytes` of both tensors are the same.
bool repeat_one_stretch(const Tensor& whole, const Tensor& part, std::int64_t groups, std::int64_t bytes) {
  if (whole.size() == 0 || part.size() == 0) return whole.size() == 0;
  const EagerScope eager;
  const Tensor model = part.contiguous();
  const std::byte* const first = model.view().data<std::byte>();
  return std::ranges::all_of(Tensors{whole.contiguous(), model}, [&](const Tensor& tensor) {
    const std::int64_t per_group = tensor.spec().bytes() / bytes / groups;
    for (std::int64_t i = 0; i < groups * per_group; ++i) {
      if (std::memcmp(tensor.view().data<std::byte>() + i * bytes,
                      first + i / per_group * (model.spec().bytes() / groups), static_cast<std::size_t>(bytes)) != 0) {
        return false;
      }
    }
    return true;
  });
}

}  // namespace

void AxisFollower::demand(ValueId value, const AxisDemand& what) {
  if (flows_[value].kind != AxisFlow::Kind::unrelated) return;
  // A single index has no other to differ from.
  const AxisDemand wanted = what && whole_.specs[value].shape[what->axis] == 1 ? AxisDemand() : what;
  if (std::ranges::count(demands_[value], wanted) == 0) demands_[value].push_back(wanted);
}

void AxisFollower::demand_of_inputs(const GraphNode& node, const AxisRule& rule, const AxisPlace& place) {
  if (rule.draws && !flows_[node.outputs.front()].fresh) block(node, depends_on_position);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId input = node.inputs[i];
    const int axis = rule.input_axis(i);
    if (axis >= whole_.specs[input].rank()) block(node, "its axis rule names an axis that an input lacks");
    const bool numbers_draws = rule.draws && whole_.specs[input].dtype == DType::int64;
    if (axis < 0) {
      demand(input);
    } else if (!numbers_draws) {
      demand(input, place.on(axis));
    }
  }
}

void AxisFollower::settle() {
  for (std::size_t n = whole_.nodes.size(); n-- > 0;) {
    const Twins node{whole_.nodes[n], part_.nodes[n]};
    for (std::size_t k = 0; k < node.whole.outputs.size(); ++k) {
      for (const AxisDemand& demand : demands_[node.whole.outputs[k]]) {
        try {
          demand ? require_even(node, k, *demand) : require_same(node, node.whole.outputs[k]);
        } catch (AxisBlocked& blocked) {
          // A constant's name says little, so the op that reads it is named.
          if (node.whole.kind == GraphNode::Kind::op) throw;
          const auto reader = std::ranges::find_if(whole_.nodes, [&](const GraphNode& other) {
            return std::ranges::count(other.inputs, node.whole.outputs[k]) != 0;
          });
          if (reader != whole_.nodes.end()) blocked.obstacle.node = *reader;
          throw;
        }
      }
    }
  }
}

void AxisFollower::require_same_op(const Twins& node) const {
  // The library's ops list all their members as attributes. A user's may leave one out.
  const Op& op = *node.whole.op;
  if (!(op.is_builtin() ? op.attributes() == node.part.op->attributes() : op.same_as(*node.part.op)))
    block(node.whole, depends_on_size);
}

void AxisFollower::require_same(const Twins& node, ValueId value) {
  const auto& [whole, part] = node;
  const TensorSpec& spec = whole_.specs[value];
  if (spec != part_.specs[twin_[value]] || (whole.kind == GraphNode::Kind::constant &&
                                            !repeat_one_stretch(whole.constant, part.constant, 1, spec.bytes()))) {
    block(whole, depends_on_size);
  }
  if (whole.kind != GraphNode::Kind::op) return;
  if (is_control(whole) &&
      std::ranges::any_of(whole.inputs, [&](ValueId input) { return flows_[input].kind == AxisFlow::Kind::along; })) {
    return;  // Following the entries through it has settled its other outputs.
  }
  require_same_op(node);
  require_same_subgraphs(node);
  for (const ValueId input : whole.inputs) demand(input);
}

void AxisFollower::require_even(const Twins& node, std::size_t output, const AxisPlace& place) {
  const GraphNode& whole = node.whole;
  const ValueId value = whole.outputs[output];
  if (!fits(value, place)) block(whole, depends_on_position);
  if (whole.kind == GraphNode::Kind::input) return;
  if (whole.kind == GraphNode::Kind::constant) {
    // A lone entry is as long as the trace, so its indices are compared. So are those that entries do not fill.
    const Shape& shape = whole.constant.shape();
    const std::int64_t inner = setting_.whole_entries == 1 || place.extra != 0 ? 1 : place.inner;
    const std::int64_t groups =
        shape.slice(0, place.axis).elements() * shape[place.axis] / place.size(setting_.whole_entries);
    const std::int64_t bytes = inner * shape.slice(place.axis + 1).elements() * size_of(whole.constant.dtype());
    if (repeat_one_stretch(whole.constant, node.part.constant, groups, bytes)) return;
  }
  if (whole.kind != GraphNode::Kind::op) block(whole, depends_on_position);

  for (const AxisRule& rule : whole.op->axis_rules(whole_.specs_of(whole.inputs))) {
    if (rule.kind == AxisRule::Kind::regrouped) {
      const std::optional<AxisPlace> before = regrouped(value, place, whole.inputs.front());
      if (before) return demand(whole.inputs.front(), before);
    } else if (rule.kind == AxisRule::Kind::apart && rule.output_axis(output) == place.axis) {
      if (!rule.holds_size) require_same_op(node);
      return demand_of_inputs(whole, rule, place);
    }
  }
  block(whole, depends_on_position);
}

}  // namespace tinyml::detail
