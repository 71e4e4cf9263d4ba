#include "profiler/checks/verdict.hpp"

#include <algorithm>

#include "profiler/tree_walk.hpp"

namespace tinyml::detail {
namespace {

/// The first rows of the node's subtree. A group's members stand in for its children.
std::string subtree_text(const ProfileTree& tree, const ProfileNode& node, std::vector<ProfileColumn> columns) {
  constexpr std::size_t most_rows = 40;
  const bool has_times = columns.empty() || std::ranges::count(columns, ProfileColumn::micros) != 0;
  ProfileTree part{
      .root = node, .select = std::move(columns), .style = has_times ? ProfileStyle::table : ProfileStyle::tfprof};
  if (tree.view == View::op && &node != &tree.root) {
    part.root.children.clear();
    part.root.total = node.self;
  }
  for (const ProfileEntry& member : node.graph_nodes) part.root.children.emplace_back(member);
  // Cuts a deep tree before it is written out, as its indentation alone grows with the square of its depth.
  walk_tree(part.root, [&](const ProfileNode& below, std::size_t depth) {
    if (depth == most_rows) const_cast<ProfileNode&>(below).children.clear();
  });
  const std::string whole = to_string(part);
  constexpr std::string_view marker = "\nProfile:\n";
  const std::string table = whole.substr(whole.find(marker) + marker.size());
  std::size_t end = 0;
  for (std::size_t row = 0; row <= most_rows && end < table.size(); ++row) end = table.find('\n', end) + 1;
  return table.substr(0, end) + (end < table.size() ? "...\n" : "");
}

}  // namespace

testing::CheckResult check_node(const ProfileTree& tree, std::string_view name, const std::string& expected,
                                const std::vector<ProfileColumn>& columns,
                                FunctionRef<Faults(const ProfileNode&)> find_faults) {
  const ProfileNode* const node = tree.find(name);
  if (node == nullptr) return {false, fmt::format("{}\nbut {}", expected, missing_node_text(tree, name))};
  const Faults faults = find_faults(*node);
  if (faults.empty()) return {true, expected};
  std::string message = expected;
  for (std::size_t at = 0; at < std::min<std::size_t>(faults.size(), 10); ++at) {
    message += (at == 0 ? "\nbut " : "\nand ") + faults[at];
  }
  if (faults.size() > 10) message += fmt::format("\nand {} more", faults.size() - 10);
  return {false, message + "\n" + subtree_text(tree, *node, columns)};
}

bool require_measured(const CheckedNode& node, ProfileColumn column, std::string_view unit, Faults& faults) {
  const Faults gaps = node.gaps_in(column);
  for (const std::string& gap : gaps) faults.push_back(fmt::format("{}, so its {} are unknown", gap, unit));
  return gaps.empty();
}

}  // namespace tinyml::detail
