#include "tinyml/profiler/checks.hpp"

#include <algorithm>
#include <ostream>

#include "profiler/checks/checked_node.hpp"
#include "profiler/checks/verdict.hpp"
#include "profiler/output/text.hpp"
#include "profiler/output/units.hpp"
#include "profiler/tree_walk.hpp"
#include "profiler/values.hpp"
#include "recording/phase.hpp"

namespace tinyml::testing {
namespace {

using detail::check_node;
using detail::Faults;
using detail::require_measured;

std::string times_phrase(std::int64_t times) { return times == 1 ? "once" : fmt::format("{} times", times); }

void check_time(const ProfileTree& tree, const ProfileNode& node, const Budget& budget, Faults& faults) {
  if (!require_measured(detail::CheckedNode(tree, node), ProfileColumn::micros, "times", faults)) return;
  const ProfileValues& values = detail::values_of(tree, node);
  if (!node.fused_into.empty() || !detail::has_time(values)) {
    return faults.push_back(
        "it has no time of its own, as its ops were fused into others or ran no kernel; Passes::unfused() keeps them "
        "apart");
  }
  if (budget.time && node.total_time_statistics.steps == 0) {
    faults.emplace_back("only the scope view has percentiles for each node");
  } else if (const std::chrono::nanoseconds found = node.total_time_statistics.percentile(budget.percentile);
             budget.time && found > *budget.time) {
    faults.push_back(fmt::format("it takes {} ({})", detail::nanos_text(found.count()), node.total_time_statistics));
  }
  if (!budget.time_share) return;
  const ProfileNode* const whole = tree.find(budget.share_of);
  if (whole == nullptr) return faults.push_back(detail::missing_node_text(tree, budget.share_of));
  const std::int64_t time = detail::values_of(tree, *whole).exec_time.count();
  if (!(static_cast<double>(values.exec_time.count()) <= *budget.time_share * static_cast<double>(time))) {
    faults.push_back(fmt::format("it takes {}, and '{}' takes {}", detail::nanos_text(values.exec_time.count()),
                                 whole->name, detail::nanos_text(time)));
  }
}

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
  if (budget.time) {
    expected += fmt::format("{} {} in {:g}% of the steps", columns.empty() ? "" : ",",
                            detail::nanos_text(budget.time->count()), budget.percentile);
    columns.push_back(ProfileColumn::micros);
  }
  if (budget.time_share) {
    expected += fmt::format("{} {:g}% of the time of '{}'", columns.empty() ? "" : ",", 100 * *budget.time_share,
                            budget.share_of);
    columns.push_back(ProfileColumn::micros);
  }
  if (columns.empty()) return {false, expected + " a budget\nbut the budget sets no limit"};

  return check_node(tree, name, expected, columns, [&](const ProfileNode& node) {
    const detail::CheckedNode checked(tree, node);
    Faults faults;
    for (const Limit& limit : limits) {
      const auto [found, remark] = checked.bound_of(limit.column);
      if (found > *limit.most) faults.push_back(fmt::format("it has {} {}{}", found, limit.unit, remark));
      require_measured(checked, limit.column, limit.unit, faults);
    }
    if (budget.time || budget.time_share) check_time(tree, node, budget, faults);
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

CheckResult runs_no_reference(const ProfileTree& tree, std::string_view name) {
  const std::string expected = fmt::format("shows that no reference code ran in '{}'", name);
  return check_node(tree, name, expected, {ProfileColumn::micros}, [&](const ProfileNode& node) {
    const detail::CheckedNode checked(tree, node);
    Faults faults;
    for (const ProfileEntry* member : checked.kernels()) {
      if (member->self.reference_time.count() > 0) {
        faults.push_back(fmt::format("'{}' took {} on reference code", member->name,
                                     detail::nanos_text(member->self.reference_time.count())));
      }
    }
    if (std::ranges::all_of(checked.kernels(), &std::string::empty, &ProfileEntry::kernel)) {
      faults.emplace_back("the tree names no kernel in it");
    }
    require_measured(checked, ProfileColumn::occurrence, "kernels", faults);
    return faults;
  });
}

CheckResult traces_nothing(const ProfileTree& tree) {
  return check_node(
      tree, whole_profile, "shows that nothing was traced", {ProfileColumn::micros}, [&](const ProfileNode& root) {
        const detail::CheckedNode checked(tree, root);
        Faults faults;
        bool has_phases = false;
        for (const ProfileEntry* member : checked.members()) {
          if (member->kind != NodeKind::phase || member->time_statistics.steps == 0) continue;
          has_phases = true;
          if (!detail::phases::is_a_trace(member->name)) continue;
          faults.push_back(fmt::format("'{}' ran in {} of {} steps, last for the inputs {}", member->name,
                                       member->time_statistics.steps, tree.step_time.steps,
                                       detail::input_signature(*member, ", ")));
        }
        if (faults.empty() && tree.traces > 0)
          faults.push_back(
              fmt::format("a function was traced {}, in phases that the options leave out", times_phrase(tree.traces)));
        if (!has_phases) faults.emplace_back("the tree counts no phase, so it would not show a trace");
        if (root.total.run_count == 0) faults.emplace_back("no op ran");
        return faults;
      });
}

CheckResult is_finite(const ProfileTree& tree, std::string_view name) {
  const std::string expected = fmt::format("shows only finite values in '{}'", name);
  return check_node(tree, name, expected, {}, [&](const ProfileNode& node) {
    const detail::CheckedNode checked(tree, node);
    Faults faults;
    bool has_values = false;
    for (const ProfileEntry* member : checked.members()) {
      for (const ValueSummary& values : member->values) {
        has_values = true;
        if (values.nans + values.infinities > 0) faults.push_back(fmt::format("'{}' has {}", member->name, values));
      }
    }
    if (!faults.empty() && tree.first_bad) faults.insert(faults.begin(), "it is not so. " + to_string(*tree.first_bad));
    if (tree.unseen_runs > 0) {
      faults.emplace_back("the values of a Runner or of replicas are not recorded");
    } else if (!has_values) {
      faults.emplace_back("it has no values; record with .values = RecordedValues::summaries");
    }
    return faults;
  });
}

}  // namespace tinyml::testing
