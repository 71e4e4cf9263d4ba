// Walks and searches of a profile tree, none of which recurses.
#pragma once
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml::detail {

inline constexpr std::string_view root_name = "_ProfRoot";

/// "a/b" for "a/b/c", and "" for "a".
[[nodiscard]] inline std::string_view scope_of(std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

/// Calls `visit(node, depth)` depth first, parents before children. If one returns true, this stops and gives its node.
template <typename Visit>
const ProfileNode* walk_tree(const ProfileNode& root, const Visit& visit) {
  std::vector<std::pair<const ProfileNode*, std::size_t>> pending{{&root, 0}};
  while (!pending.empty()) {
    const auto [node, depth] = pending.back();
    pending.pop_back();
    if constexpr (std::is_void_v<decltype(visit(*node, depth))>) {
      visit(*node, depth);
    } else if (visit(*node, depth)) {
      return node;
    }
    for (auto child = node->children.rbegin(); child != node->children.rend(); ++child) {
      pending.emplace_back(&*child, depth + 1);
    }
  }
  return nullptr;
}

/// What a node stands for. The total of an op group holds all later groups, so for one of those it is `self`.
[[nodiscard]] inline const ProfileValues& values_of(const ProfileTree& tree, const ProfileNode& node) {
  return tree.view == View::op && &node != &tree.root ? node.self : node.total;
}

/// "there is no node 'X'", and the names that are most like it.
[[nodiscard]] std::string missing_node_text(const ProfileTree& tree, std::string_view name);

}  // namespace tinyml::detail
