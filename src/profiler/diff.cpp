#include "tinyml/profiler/diff.hpp"

#include <algorithm>
#include <map>

#include "profiler/output/units.hpp"
#include "profiler/tree_walk.hpp"
#include "profiler/values.hpp"
#include "tinyml/profiler/options.hpp"

namespace tinyml {

const NodeDiff* ProfileDiff::find(std::string_view name) const {
  const auto found = std::find_if(nodes.begin(), nodes.end(), [&](const NodeDiff& node) { return node.name == name; });
  return found == nodes.end() ? nullptr : &*found;
}

ProfileDiff diff(const ProfileTree& before, const ProfileTree& after) {
  if (before.view != after.view) {
    throw ValueError("diff: the trees must be of one view, got {} and {}", to_string(before.view),
                     to_string(after.view));
  }
  std::map<std::string, NodeDiff> by_name;
  const auto collect = [&](const ProfileTree& tree, std::optional<ProfileValues> NodeDiff::* side) {
    std::vector<std::string> path;
    detail::walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
      if (depth == 0) return;
      path.resize(tree.view == View::code ? depth - 1 : 0);
      path.push_back(path.empty() ? node.name : path.back() + ';' + node.name);
      by_name[path.back()].*side = detail::values_of(tree, node);
    });
  };
  collect(before, &NodeDiff::before);
  collect(after, &NodeDiff::after);

  ProfileDiff result{{{before.root.name, before.root.total, after.root.total}}};
  for (auto& [name, node] : by_name) {
    node.name = name;
    result.nodes.push_back(std::move(node));
  }
  for (NodeDiff& node : result.nodes) {
    node.change = node.after.value_or(ProfileValues());
    detail::combine_values(node.change, node.before.value_or(ProfileValues()), std::minus<std::int64_t>());
  }
  return result;
}

std::string to_string(const ProfileDiff& changes) {
  std::string text = "node name | changes (before -> after)\n";
  for (const NodeDiff& node : changes.nodes) {
    const ProfileValues before = node.before.value_or(ProfileValues());
    const ProfileValues after = node.after.value_or(ProfileValues());
    std::string cells = !node.before ? "new" : !node.after ? "gone" : "";
    const auto add = [&](std::string_view label, std::int64_t from, std::int64_t to,
                         std::string (*unit)(std::int64_t)) {
      if (from == to) return;
      cells += fmt::format("{}{} {} -> {}", cells.empty() ? "" : ", ", label, unit(from), unit(to));
      if (from != 0 && to != 0) cells += fmt::format(" {:+.1f}%", detail::percent_of(to - from, from));
    };
    add("time", before.exec_time.count(), after.exec_time.count(), detail::nanos_text);
    add("bytes", before.requested_bytes, after.requested_bytes, detail::bytes_text);
    add("float_ops", before.float_ops, after.float_ops, detail::count_text);
    add("params", before.parameters, after.parameters, detail::count_text);
    add("runs", before.run_count, after.run_count, detail::count_text);
    if (!cells.empty()) text += fmt::format("{} ({})\n", detail::printable(node.name), cells);
  }
  return text;
}

}  // namespace tinyml
