#include "profiler/checks/checked_node.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "profiler/query/mean_sum.hpp"
#include "profiler/tree_walk.hpp"

namespace tinyml::detail {
namespace {

/// Calls `visit(entry, is_shown)` for each accounted op, variable or region that a node stands for.
template <typename Visit>
void visit_members(const ProfileTree& tree, const ProfileNode& node, const Visit& visit) {
  walk_tree(node, [&](const ProfileNode& below, std::size_t) {
    if (below.graph_nodes.empty() && below.accounted && !below.op_type.empty()) visit(below, true);
    for (const ProfileEntry& member : below.graph_nodes) visit(member, true);
    for (const ProfileEntry& member : below.hidden_nodes) visit(member, false);
    return tree.view == View::op && &node != &tree.root;
  });
}

/// "dense" for "model/dense/kernel".
std::string_view innermost_scope_of(std::string_view name) {
  const std::string_view scope = scope_of(name);
  return scope.substr(scope.rfind('/') + 1);
}

/// Whether a fused op has this number only through the one that it was fused into.
bool is_charged_to_kernel(ProfileColumn column) {
  return column == ProfileColumn::bytes || column == ProfileColumn::peak_bytes ||
         column == ProfileColumn::heap_allocations;
}

}  // namespace

CheckedNode::CheckedNode(const ProfileTree& tree, const ProfileNode& node)
    : tree_(tree), node_(node), values_(values_of(tree, node)) {
  std::int64_t most_steps = 0;
  visit_members(tree, node, [&](const ProfileEntry& member, bool is_shown) {
    members_.push_back(&member);
    most_steps = std::max(most_steps, member.time_statistics.steps);
    shows_an_op_ = shows_an_op_ || (is_shown && (member.kind == NodeKind::op || member.kind == NodeKind::region));
  });
  if (is_root()) return;
  // A part that seldom runs is judged by the steps in which it does.
  if (most_steps > 0 && most_steps < tree.step_time.steps) {
    MeanSum sum;
    for (const ProfileEntry* member : members_) sum.add(*member, most_steps);
    values_ = sum.values();
  }
  find_outside_nodes();
}

void CheckedNode::find_outside_nodes() {
  std::unordered_map<std::string_view, const ProfileEntry*> by_name;
  visit_members(tree_, tree_.root, [&](const ProfileEntry& entry, bool) { by_name[entry.name] = &entry; });
  const auto find = [&](std::string_view name) {
    const auto found = by_name.find(name);
    return found == by_name.end() ? nullptr : found->second;
  };
  const auto is_in_region = [&](std::string_view name) {
    while (!(name = scope_of(name)).empty()) {
      if (find(name) != nullptr && find(name)->kind == NodeKind::region) return true;
    }
    return false;
  };

  std::unordered_set<const ProfileEntry*> counted(members_.begin(), members_.end());
  const auto count = [&](const ProfileEntry* entry) {
    if (entry != nullptr && counted.insert(entry).second) outside_.push_back(entry);
  };
  for (const ProfileEntry* member : members_) {
    if (!member->fused_into.empty() && find(member->fused_into) == nullptr)
      absent_kernels_.push_back(member->fused_into);
    if (!member->fused_into.empty()) count(find(member->fused_into));
    if (tree_.view != View::scope) continue;
    // A variable has one name: a region does not change it, and nor does a second model that has the same layer.
    const std::string_view layer = innermost_scope_of(member->name);
    for (const std::string& variable : member->variables) {
      if (is_in_region(member->name) || (!layer.empty() && innermost_scope_of(variable) == layer))
        count(find(variable));
    }
  }
}

std::vector<const ProfileEntry*> CheckedNode::kernels() const {
  std::vector<const ProfileEntry*> all = members_;
  all.insert(all.end(), outside_.begin(), outside_.end());
  return all;
}

bool CheckedNode::has_member(NodeKind kind) const {
  return std::ranges::any_of(members_, [&](const ProfileEntry* member) { return member->kind == kind; });
}

bool CheckedNode::misses_runs(ProfileColumn column) const {
  using enum ProfileColumn;
  const auto has_unseen_runs = [&](NodeKind kind) {
    return std::ranges::any_of(
        members_, [&](const ProfileEntry* member) { return member->kind == kind && member->unseen_runs > 0; });
  };
  // Replicas have the same variables and run the same ops.
  if (has_unseen_runs(NodeKind::op)) return column != params && column != occurrence;
  // The allocator and the clock see what a metered Runner does, and a region counts its own runs.
  if ((column == heap_allocations || column == micros) && values_.run_count > 0) return false;
  if (column == occurrence && !node_.op_type.empty()) return false;
  return has_unseen_runs(NodeKind::region) || (is_root() && tree_.unseen_runs > 0);
}

std::vector<std::string> CheckedNode::gaps_in(ProfileColumn column) const {
  using enum ProfileColumn;
  const bool has_steps = tree_.step_time.steps > 0;
  if (misses_runs(column)) {
    return {
        "it holds work that a profile does not see, such as that of other replicas or of a RunnerProfiler's Runner"};
  }
  if (column == occurrence)
    return has_steps ? std::vector<std::string>() : std::vector<std::string>{"no step was recorded"};
  const bool needs_run = column != params && (column != float_ops || has_steps);
  if (node_.kind == NodeKind::phase && values_.exec_time.count() > 0) return {};
  if (needs_run && values_.run_count == 0) return {"it never ran"};
  if (values_.definition_count == 0) return {"the tree counts no node in it"};
  if (!has_member(NodeKind::op) && (column == float_ops || (column == params && !has_member(NodeKind::variable)))) {
    return {"the tree has no op in it"};
  }
  if (column == peak_bytes && !node_.high_water_bytes) {
    return {tree_.root.high_water_bytes ? "only the scope and op views have a high-water mark for each node"
                                        : "the profile has sums of steps from before high-water marks were kept"};
  }

  std::vector<std::string> gaps;
  for (const ProfileEntry* member : members_) {
    if (column != float_ops || !member->float_ops_unknown) continue;
    gaps.push_back(member->self.static_float_ops == 0
                       ? fmt::format("'{}' has no rule for float ops", member->name)
                       : fmt::format("'{}' is in a loop whose length only a run shows", member->name));
  }
  if (is_charged_to_kernel(column) && !absent_kernels_.empty()) {
    gaps.push_back(fmt::format("it was fused into '{}', which the tree does not count", absent_kernels_.front()));
  }
  return gaps;
}

CheckedNode::Bound CheckedNode::bound_of(ProfileColumn column) const {
  Bound bound{column == ProfileColumn::peak_bytes ? node_.high_water_bytes.value_or(0) : number_in(values_, column)};
  if (column == ProfileColumn::heap_allocations && is_root()) bound.most = std::max(bound.most, tree_.heap_allocations);
  for (const ProfileEntry* other : outside_) {
    const bool is_variable = other->kind == NodeKind::variable;
    if ((!is_variable && !is_charged_to_kernel(column)) || number_in(other->self, column) == 0) continue;
    // A variable is read in each run, and is in memory once.
    const std::int64_t runs = is_variable && column == ProfileColumn::peak_bytes ? other->self.run_count : 1;
    bound.most = saturating_sum(bound.most, number_in(other->self, column) / std::max<std::int64_t>(runs, 1));
    if (!is_variable) {
      bound.remark =
          fmt::format(", with those of '{}', into which it was fused; Passes::unfused() keeps them apart", other->name);
    } else if (bound.remark.empty()) {
      bound.remark = fmt::format(", with the variables that it reads, such as '{}'", other->name);
    }
  }
  return bound;
}

}  // namespace tinyml::detail
