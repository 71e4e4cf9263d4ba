#include "tinyml/profiler/checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ostream>

#include "profiler/checked_node.hpp"
#include "profiler/output/units.hpp"
#include "profiler/tree_walk.hpp"
#include "tinyml/profiler/diff.hpp"

namespace tinyml::testing {
namespace {

using Faults = std::vector<std::string>;

/// The first rows of the node's subtree. A group's members stand in for its children.
std::string subtree_text(const ProfileTree& tree, const ProfileNode& node, std::vector<ProfileColumn> columns) {
  constexpr std::size_t most_rows = 40;
  ProfileTree part{.root = node, .select = std::move(columns)};
  if (tree.view == View::op && &node != &tree.root) {
    part.root.children.clear();
    part.root.total = node.self;
  }
  for (const ProfileEntry& member : node.graph_nodes) part.root.children.emplace_back(member);
  // Cuts a deep tree before it is written out, as its indentation alone grows with the square of its depth.
  detail::walk_tree(part.root, [&](const ProfileNode& below, std::size_t depth) {
    if (depth == most_rows) const_cast<ProfileNode&>(below).children.clear();
  });
  const std::string whole = to_string(part);
  constexpr std::string_view marker = "\nProfile:\n";
  const std::string table = whole.substr(whole.find(marker) + marker.size());
  std::size_t end = 0;
  for (std::size_t row = 0; row <= most_rows && end < table.size(); ++row) end = table.find('\n', end) + 1;
  return table.substr(0, end) + (end < table.size() ? "...\n" : "");
}

/// `find_faults` gets the node of that name, if there is one.
template <typename FindFaults>
CheckResult check_node(const ProfileTree& tree, std::string_view name, const std::string& expected,
                       const std::vector<ProfileColumn>& columns, const FindFaults& find_faults) {
  const ProfileNode* const node = tree.find(name);
  if (node == nullptr) return {false, fmt::format("{}\nbut {}", expected, detail::missing_node_text(tree, name))};
  const Faults faults = find_faults(*node);
  if (faults.empty()) return {true, expected};
  std::string message = expected;
  for (std::size_t at = 0; at < std::min<std::size_t>(faults.size(), 10); ++at) {
    message += (at == 0 ? "\nbut " : "\nand ") + faults[at];
  }
  if (faults.size() > 10) message += fmt::format("\nand {} more", faults.size() - 10);
  return {false, message + "\n" + subtree_text(tree, *node, columns)};
}

/// Adds a fault for each reason why the node's `unit` were not measured, and returns whether there was none.
bool require_measured(const detail::CheckedNode& node, ProfileColumn column, std::string_view unit, Faults& faults) {
  const Faults gaps = node.gaps_in(column);
  for (const std::string& gap : gaps) faults.push_back(fmt::format("{}, so its {} are unknown", gap, unit));
  return gaps.empty();
}

std::string times_phrase(std::int64_t times) { return times == 1 ? "once" : fmt::format("{} times", times); }

}  // namespace

std::ostream& operator<<(std::ostream& stream, const CheckResult& result) { return stream << result.message; }

CheckResult has_node(const ProfileTree& tree, std::string_view name) {
  return check_node(tree, name, fmt::format("has a node '{}'", name), {}, [](const ProfileNode&) { return Faults(); });
}

CheckResult ran(const ProfileTree& tree, std::string_view name, std::int64_t times) {
  const std::string expected = fmt::format("shows that '{}' ran {}", name, times_phrase(times));
  return check_node(tree, name, expected, {ProfileColumn::occurrence}, [&](const ProfileNode& node) {
    const detail::CheckedNode checked(tree, node);
    Faults faults;
    if (!require_measured(checked, ProfileColumn::occurrence, "runs", faults)) return faults;
    const auto check = [&](const ProfileEntry& entry) {
      if (entry.self.run_count != times) {
        faults.push_back(fmt::format("'{}' ran {}", entry.name, times_phrase(entry.self.run_count)));
      } else if (entry.most_runs > times) {
        faults.push_back(fmt::format("'{}' ran {} in one step", entry.name, times_phrase(entry.most_runs)));
      }
    };
    if (!node.op_type.empty()) {
      check(node);
      if (!node.accounted) faults.emplace_back("the tree does not count it");
      return faults;
    }
    for (const ProfileEntry* member : checked.members()) {
      if (member->kind == NodeKind::op || member->kind == NodeKind::region) check(*member);
    }
    if (!checked.shows_an_op() && (times != 0 || tree.root.total.definition_count == 0)) {
      faults.emplace_back("the tree shows no op in it");
    }
    return faults;
  });
}

CheckResult stays_within(const ProfileTree& tree, std::string_view name, const Budget& budget) {
  struct Limit {
    std::string_view unit;
    std::optional<std::int64_t> most;
    ProfileColumn column;
  };
  std::vector<Limit> limits{{"requested bytes", budget.bytes, ProfileColumn::bytes},
                            {"peak bytes", budget.peak_bytes, ProfileColumn::peak_bytes},
                            {"output bytes", budget.output_bytes, ProfileColumn::output_bytes},
                            {"float ops", budget.float_ops, ProfileColumn::float_ops},
                            {"parameters", budget.parameters, ProfileColumn::params},
                            {"heap allocations", budget.heap_allocations, ProfileColumn::heap_allocations}};
  std::erase_if(limits, [](const Limit& limit) { return !limit.most; });
  std::string expected = fmt::format("keeps '{}' within", name);
  std::vector<ProfileColumn> columns;
  for (const Limit& limit : limits) {
    expected += fmt::format("{} {} {}", columns.empty() ? "" : ",", *limit.most, limit.unit);
    columns.push_back(limit.column);
  }
  if (limits.empty()) return {false, expected + " a budget\nbut the budget sets no limit"};

  return check_node(tree, name, expected, columns, [&](const ProfileNode& node) {
    const detail::CheckedNode checked(tree, node);
    Faults faults;
    for (const Limit& limit : limits) {
      const auto [found, remark] = checked.bound_of(limit.column);
      if (found > *limit.most) faults.push_back(fmt::format("it has {} {}{}", found, limit.unit, remark));
      require_measured(checked, limit.column, limit.unit, faults);
    }
    return faults;
  });
}

CheckResult allocates_nothing(const ProfileTree& tree, std::string_view name) {
  const std::string expected = fmt::format("shows that '{}' took nothing from the heap", name);
  return check_node(
      tree, name, expected, {ProfileColumn::heap_allocations, ProfileColumn::bytes}, [&](const ProfileNode& node) {
        const detail::CheckedNode checked(tree, node);
        Faults faults;
        require_measured(checked, ProfileColumn::heap_allocations, "heap allocations", faults);
        const auto [count, remark] = checked.bound_of(ProfileColumn::heap_allocations);
        if (count == 0) return faults;
        faults.push_back(fmt::format("it did so {}{}", times_phrase(count), remark));
        for (const ProfileEntry* member : checked.members()) {
          if (member->self.heap_allocations == 0 || member->name == name) continue;
          faults.push_back(fmt::format("'{}' did so {}", member->name, times_phrase(member->self.heap_allocations)));
        }
        return faults;
      });
}

CheckResult differs_at_most(const ProfileTree& tree, const ProfileTree& baseline, const ChangeBudget& budget) {
  const std::string expected = "differs from the baseline by no more than the budget";
  const ProfileDiff changes = diff(baseline, tree);
  Faults faults;
  std::string_view innermost = whole_profile;
  // Backwards, a node comes before the scopes that hold it, which only repeat its change.
  for (auto node = changes.nodes.rbegin(); node != changes.nodes.rend(); ++node) {
    if (!node->before || !node->after) continue;
    const auto compare = [&](std::string_view what, std::optional<double> share, std::int64_t from, std::int64_t to) {
      const auto change = static_cast<double>(to - from);
      if (!share || (budget.only_growth ? change : std::abs(change)) <= *share * static_cast<double>(from)) return;
      if (faults.empty() && tree.view != View::code) innermost = node->name;
      faults.push_back(fmt::format("the {} of '{}' went from {} to {} ({}{:g}% is allowed)", what, node->name, from, to,
                                   from == 0 ? "" : fmt::format("{:+.1f}%; ", detail::percent_of(to - from, from)),
                                   100 * *share));
    };
    compare("requested bytes", budget.bytes, node->before->requested_bytes, node->after->requested_bytes);
    compare("float ops", budget.float_ops, node->before->float_ops, node->after->float_ops);
    compare("parameters", budget.parameters, node->before->parameters, node->after->parameters);
    compare("nanoseconds", budget.time, node->before->exec_time.count(), node->after->exec_time.count());
  }
  std::vector<ProfileColumn> columns;
  if (budget.bytes) columns.push_back(ProfileColumn::bytes);
  if (budget.float_ops) columns.push_back(ProfileColumn::float_ops);
  if (budget.parameters) columns.push_back(ProfileColumn::params);
  if (budget.time) columns.push_back(ProfileColumn::micros);
  if (columns.empty()) return {false, expected + "\nbut the budget compares nothing"};
  // The default budget also serves two profiles without steps, which have float ops and parameters but no bytes.
  const bool without_runs = tree.step_time.steps == 0 && baseline.step_time.steps == 0;
  if (without_runs && budget.bytes == ChangeBudget().bytes && columns.size() > 1)
    std::erase(columns, ProfileColumn::bytes);
  for (const ProfileTree* side : {&tree, &baseline}) {
    const detail::CheckedNode whole(*side, side->root);
    for (const ProfileColumn column : columns) {
      for (const std::string& gap : whole.gaps_in(column)) {
        faults.push_back(fmt::format("the {} of the {} are unknown: {}", to_string(column),
                                     side == &tree ? "profile" : "baseline", gap));
      }
    }
  }
  return check_node(tree, innermost, expected, columns, [&](const ProfileNode&) { return faults; });
}

CheckResult is_close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (!actual.defined() || !expected.defined()) return {false, "is close to another tensor\nbut one is undefined"};
  const std::string claim = fmt::format("is within {:g} + {:g} * |x| of {}", tolerance.atol, tolerance.rtol, expected);
  if (actual.spec() != expected.spec()) {
    return {false, fmt::format("{}\nbut it is {}, not {}", claim, actual.spec(), expected.spec())};
  }
  const std::vector<double> found = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  const bool exact = !is_floating(actual.dtype());
  const auto found_integers = exact ? actual.to_vector<std::int64_t>() : std::vector<std::int64_t>();
  const auto wanted_integers = exact ? expected.to_vector<std::int64_t>() : std::vector<std::int64_t>();
  std::int64_t wrong = 0;
  std::size_t worst = 0;
  double worst_gap = -1;
  for (std::size_t at = 0; at < found.size(); ++at) {
    double gap = std::abs(found[at] - wanted[at]);
    const bool same = found[at] == wanted[at] || (std::isnan(found[at]) && std::isnan(wanted[at]));
    const bool near = std::isfinite(gap) && gap <= tolerance.atol + tolerance.rtol * std::abs(wanted[at]);
    if (exact ? found_integers[at] == wanted_integers[at] : same || near) continue;
    ++wrong;
    if (std::isnan(gap)) gap = std::numeric_limits<double>::infinity();
    if (gap > worst_gap) worst = at;
    worst_gap = std::max(worst_gap, gap);
  }
  if (wrong == 0) return {true, claim};

  Shape index = actual.shape();
  auto rest = static_cast<std::int64_t>(worst);
  for (int axis = index.rank() - 1; axis >= 0; --axis) {
    index[axis] = rest % actual.dim(axis);
    rest /= actual.dim(axis);
  }
  return {false, fmt::format("{}\nbut {} of {} elements are not; at {} it has {}, not {}", claim, wrong, found.size(),
                             index, exact ? std::to_string(found_integers[worst]) : fmt::format("{:.9g}", found[worst]),
                             exact ? std::to_string(wanted_integers[worst]) : fmt::format("{:.9g}", wanted[worst]))};
}

}  // namespace tinyml::testing
