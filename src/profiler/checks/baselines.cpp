// Compares a profile with an earlier one, which is a tree or a text file.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <unordered_map>

#include "profiler/checks/verdict.hpp"
#include "profiler/output/units.hpp"
#include "profiler/tree_walk.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/profiler/diff.hpp"

namespace tinyml::testing {
namespace {

using detail::check_node;
using detail::Faults;

constexpr std::string_view baseline_heading = "tinyml baseline 1";
constexpr std::string_view how_to_update = "to write it anew, run with TINYML_UPDATE_BASELINES=1";

/// Their times are short and noisy, and still count in the nodes above them.
bool is_only_phases(const ProfileValues& values) {
  return values.definition_count == 0 && values.exec_time.count() > 0;
}

/// `whole_baseline` is null if only the numbers of `baseline` are known.
CheckResult compare_with(const ProfileTree& tree, const ProfileTree& baseline, const ProfileTree* whole_baseline,
                         const ChangeBudget& budget, const std::string& expected) {
  const ProfileDiff changes = diff(baseline, tree);
  Faults faults;
  Faults added;
  std::string_view innermost = whole_profile;
  // Backwards, a node comes before the scopes that hold it, which only repeat its change.
  for (auto node = changes.nodes.rbegin(); node != changes.nodes.rend(); ++node) {
    const ProfileValues known = node->after ? *node->after : node->before.value_or(ProfileValues());
    if (node != std::prev(changes.nodes.rend()) && is_only_phases(known)) continue;
    if (!node->before && known.definition_count == 1) added.push_back(fmt::format("'{}' is new", node->name));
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
  if (!faults.empty())
    faults.insert(faults.begin(), added.begin(), added.begin() + std::min<std::ptrdiff_t>(std::ssize(added), 4));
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
  for (const ProfileTree* side : {&tree, whole_baseline}) {
    if (side == nullptr) continue;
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

/// A flat tree with the numbers of the file's nodes. Throws FileError, naming the line.
ProfileTree read_baseline(const std::string& path, const ProfileTree& like, bool needs_times) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw FileError("'{}' cannot be read", path);
  const std::string bytes((std::istreambuf_iterator<char>(file)), {});
  std::unordered_map<std::string, std::string> names;
  detail::walk_tree(like.root,
                    [&](const ProfileNode& node, std::size_t) { names[detail::printable(node.name)] = node.name; });

  ProfileTree baseline{.step_time = like.step_time};
  std::istringstream lines(bytes.starts_with("\xef\xbb\xbf") ? bytes.substr(3) : bytes);
  int headings = 0;
  bool has_times = false;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    line.erase(line.find_last_not_of(" \t\r") + 1);
    line.erase(0, line.find_first_not_of(" \t"));
    if (line.empty() || line.starts_with('#')) continue;
    if (headings == 0 && line != baseline_heading)
      throw FileError("'{}' does not begin with '{}'", path, baseline_heading);
    if (headings == 1) has_times = line.find("nanoseconds") != std::string::npos;
    if (headings++ < 2) continue;

    std::istringstream cells(line);
    cells.imbue(std::locale::classic());
    ProfileEntry node;
    std::int64_t time = 0;
    cells >> node.total.requested_bytes >> node.total.float_ops >> node.total.parameters;
    if (has_times) cells >> time;
    if (!std::getline(cells >> std::ws, node.name) ||
        std::min({node.total.requested_bytes, node.total.float_ops, node.total.parameters, time}) < 0) {
      throw FileError("line {} of '{}' is not {} whole numbers and a name", number, path, has_times ? 4 : 3);
    }
    if (names.contains(node.name)) node.name = names[node.name];
    node.total.exec_time = std::chrono::nanoseconds(time);
    node.total.definition_count = 1;
    if (node.name == whole_profile) {
      static_cast<ProfileEntry&>(baseline.root) = std::move(node);
    } else {
      baseline.root.children.emplace_back(std::move(node));
    }
  }
  if (baseline.root.name != whole_profile) throw FileError("'{}' has no line for '{}'", path, whole_profile);
  if (needs_times && !has_times) throw FileError("'{}' has no times", path);
  return baseline;
}

CheckResult compare_with_file(const ProfileTree& tree, const std::string& path, const ChangeBudget& budget,
                              const std::string& expected) try {
  return compare_with(tree, read_baseline(path, tree, budget.time.has_value()), nullptr, budget, expected);
} catch (const FileError& error) {
  return {false, fmt::format("{}\nbut {}\n", expected, error.message())};
}

}  // namespace

CheckResult differs_at_most(const ProfileTree& tree, const ProfileTree& baseline, const ChangeBudget& budget) {
  return compare_with(tree, baseline, &baseline, budget, "differs from the baseline by no more than the budget");
}

std::string to_baseline(const ProfileTree& tree, const ChangeBudget& budget) {
  if (tree.view != View::scope)
    throw ValueError("a baseline is of the scope view, got the {} view", to_string(tree.view));
  std::vector<const ProfileNode*> nodes = tree.find_all("(?s).*");
  std::sort(nodes.begin() + 1, nodes.end(),
            [](const ProfileNode* a, const ProfileNode* b) { return a->name < b->name; });
  // The widths are fixed, so that a number which grows changes only its own line.
  std::string text = fmt::format("{}\n{:>12} {:>14} {:>12}{}  node\n", baseline_heading, "bytes", "float_ops",
                                 "parameters", budget.time ? "  nanoseconds" : "");
  for (const ProfileNode* const node : nodes) {
    const ProfileValues& total = node->total;
    if (node != &tree.root && is_only_phases(total)) continue;
    text +=
        fmt::format("{:>12} {:>14} {:>12}{}  {}\n", total.requested_bytes, total.float_ops, total.parameters,
                    budget.time ? fmt::format(" {:>12}", total.exec_time.count()) : "", detail::printable(node->name));
  }
  return text;
}

CheckResult matches_baseline(const ProfileTree& tree, const std::string& path, const ChangeBudget& budget) {
  const std::string text = to_baseline(tree, budget);
  const std::string expected = fmt::format("differs from '{}' by no more than the budget", path);
  // A profile that lacks a number can be no baseline, and matches none.
  if (CheckResult own = compare_with(tree, tree, nullptr, budget, expected); !own) return own;
  CheckResult result = compare_with_file(tree, path, budget, expected);
  if (result) return result;
  const char* const update = std::getenv("TINYML_UPDATE_BASELINES");  // NOLINT(concurrency-mt-unsafe)
  if (update == nullptr || std::string_view(update) != "1")
    return {false, fmt::format("{}({})", result.message, how_to_update)};
  detail::write_whole_file(path, text);
  return {true, fmt::format("is the new baseline '{}'", path)};
}

}  // namespace tinyml::testing
