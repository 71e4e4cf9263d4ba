// The difference between two profiles, node by node.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml {

struct NodeDiff {
  std::string name{};
  /// Its totals, or for an op group its own values; none in a profile that lacks it.
  std::optional<ProfileValues> before{};
  std::optional<ProfileValues> after{};
  ProfileValues change{};  ///< `after` less `before`, where a missing one counts as 0.
};

struct ProfileDiff {
  /// The root, then the rest by name. A frame of the code view is named by its whole path, joined by ';'.
  std::vector<NodeDiff> nodes{};

  [[nodiscard]] const NodeDiff* find(std::string_view name) const;
};

/// Throws ValueError if the trees are of different views.
[[nodiscard]] ProfileDiff diff(const ProfileTree& before, const ProfileTree& after);

/// A row for each node whose time, requested bytes, float ops, parameters or runs changed.
[[nodiscard]] std::string to_string(const ProfileDiff& changes);

template <>
inline constexpr bool detail::is_profile_result<ProfileDiff> = true;

}  // namespace tinyml
