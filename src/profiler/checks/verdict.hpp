// Turns what a check found into its result.
#pragma once
#include <string>
#include <vector>

#include "profiler/checks/checked_node.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/profiler/checks.hpp"

namespace tinyml::detail {

using Faults = std::vector<std::string>;

/// `find_faults` gets the node of that name, if there is one. A failure shows its subtree, with these columns.
testing::CheckResult check_node(const ProfileTree& tree, std::string_view name, const std::string& expected,
                                const std::vector<ProfileColumn>& columns,
                                FunctionRef<Faults(const ProfileNode&)> find_faults);

/// Adds a fault for each reason why the node's `unit` were not measured, and returns whether there was none.
bool require_measured(const CheckedNode& node, ProfileColumn column, std::string_view unit, Faults& faults);

}  // namespace tinyml::detail
