// The forward walk through ops whose outputs read a window of the followed axis.
#include <algorithm>
#include <utility>

#include "graph/axes/axis_follower.hpp"
#include "ops/recognize.hpp"

namespace tinyml::detail {
namespace {

/// The window of a node along an axis of its first input; none if it has no such rule.
std::optional<AxisWindow> window_of(const Graph& graph, const GraphNode& node, int axis) {
  for (const AxisRule& rule : node.op->axis_rules(graph.specs_of(node.inputs))) {
    if (rule.input_axis(0) == axis && (rule.kind == AxisRule::Kind::window || rule.kind == AxisRule::Kind::apart))
      return rule.window;
  }
  return std::nullopt;
}

/// Whether both ops are slices, and differ at most in their bounds along `axis`.
bool differ_only_in_bounds(const Op& whole, const Op& part, int axis) {
  const std::optional<std::vector<Slice>> ours = slices_of(whole);
  const std::optional<std::vector<Slice>> theirs = slices_of(part);
  if (!ours || !theirs || ours->size() != theirs->size()) return false;
  for (std::size_t i = 0; i < ours->size(); ++i) {
    const Slice& a = (*ours)[i];
    const Slice& b = (*theirs)[i];
    if (a.step != b.step || (std::cmp_not_equal(i, axis) && (a.start != b.start || a.stop != b.stop))) return false;
  }
  return true;
}

}  // namespace

std::optional<AxisRule> AxisFollower::rule_of_extension(const GraphNode& node, const AxisPlace& place) const {
  const auto is_along = [&](ValueId value) { return flows_[value].kind == AxisFlow::Kind::along; };
  if (!setting_.in_order || std::ranges::count_if(node.inputs, is_along) != 1) return std::nullopt;
  AxisRule rule{.kind = AxisRule::Kind::window, .output_axes = {place.axis}};
  if (const std::optional<AnyPadding> padding = padding_of(*node.op)) {
    rule.window.first = -padding->before[place.axis];
    if (padding->options.mode == PadMode::wrap && rule.window.first != 0)
      block(node, "it looks ahead, to what the end of that axis gives");
  } else if (concat_axis(*node.op) == place.axis) {
    for (auto input = node.inputs.begin(); !is_along(*input); ++input) {
      rule.window.first -= whole_.specs[*input].shape[place.axis];
      rule.input_axes.push_back(AxisRule::none);
    }
  } else {
    return std::nullopt;
  }
  require_state(node, first_along(node));
  rule.input_axes.push_back(place.axis);
  return rule;
}

void AxisFollower::follow_window(const Twins& node, const AxisRule& rule, const AxisPlace& place) {
  const GraphNode& whole = node.whole;
  const AxisWindow& window = rule.window;
  if (window.stride < 1 || window.spread < 1) block(whole, mixes_entries);
  if (picks_an_end(node, rule, place)) return;
  const ValueId input = first_along(whole);
  if (window.first < 0 || window.first + window.count > window.stride) require_state(whole, input);
  if (place.inner % window.stride != 0) {
    block(whole, fmt::format("it gets blocks of {} steps, and has a stride of {}; use a multiple of it", place.inner,
                             window.stride));
  }

  constexpr std::string_view changes_length = "it adds or drops steps at an end of that axis";
  const bool is_one_trace = setting_.whole_entries == setting_.part_entries;
  const bool may_change_length = setting_.in_order && rules_ != nullptr && copies(input) == 1;
  for (std::size_t k = 0; k < whole.outputs.size(); ++k) {
    AxisPlace after{rule.output_axis(k), place.inner / window.stride * window.spread};
    if (after.axis == AxisRule::none) block(whole, changes_length);
    after.extra = whole_.specs[whole.outputs[k]].shape[after.axis] - copies(input) * after.size(setting_.whole_entries);
    // One trace cannot tell "all but the last steps" from "the first steps".
    if (may_change_length ? is_one_trace && after.extra < 0 : after.extra != 0 || place.extra != 0)
      block(whole, changes_length);
    set_along(whole, whole.outputs[k], after);
  }
  require_same_window(node, rule, place.axis);
}

void AxisFollower::require_same_window(const Twins& node, const AxisRule& rule, int axis) const {
  const std::optional<AxisWindow> own = window_of(part_, node.part, axis);
  if (own && own->first != rule.window.first) block(node.whole, depends_on_size);
  // The shapes have shown that the slices leave out as many indices at the end.
  if (own && differ_only_in_bounds(*node.whole.op, *node.part.op, axis)) return;
  if (!rule.holds_size) require_same_op(node);
}

/// Whether the op takes as many entries of a part as of the whole, all from the first part or all from the last.
bool AxisFollower::picks_an_end(const Twins& node, const AxisRule& rule, const AxisPlace& place) {
  const AxisWindow& window = rule.window;
  const ValueId output = node.whole.outputs.front();
  const TensorSpec& spec = whole_.specs[output];
  const bool has_axis = rule.output_axis(0) != AxisRule::none;
  const std::int64_t taken = has_axis ? spec.shape[rule.output_axis(0)] : 1;
  const std::int64_t size = place.size(setting_.whole_entries);
  const bool is_one_trace = setting_.whole_entries == setting_.part_entries;
  if (!setting_.in_order || node.whole.inputs.size() != 1 || window.count != 1 || window.spread != 1 ||
      spec != part_.specs[twin_[output]] || copies(node.whole.inputs.front()) != 1 ||
      (is_one_trace && (taken != 1 || window.stride != 1 || (place.extra != 0 && has_axis)))) {
    return false;
  }
  const std::int64_t end = window.first + (taken - 1) * window.stride + 1;
  const bool is_latest = window.first >= size - place.inner && (is_one_trace ? end == size : end <= size);
  if (!is_latest && (window.first < 0 || end > place.inner)) return false;

  // Code that counts the last step from the size gives the part another index.
  const std::optional<AxisWindow> own = window_of(part_, node.part, place.axis);
  const std::int64_t skipped = is_latest ? size - place.size(setting_.part_entries) : 0;
  if (!own || own->first != window.first - skipped) require_same_op(node);
  flows_[output].kind = is_latest ? AxisFlow::Kind::latest : AxisFlow::Kind::earliest;
  return true;
}

}  // namespace tinyml::detail
