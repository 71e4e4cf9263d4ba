// The advisor's checker for profiles of several ranks.
#pragma once
#include <string>
#include <vector>

#include "tinyml/profiler/profiler.hpp"

namespace tinyml::detail {

/// Each rank's times, and the rank that the others wait for, if there is one.
[[nodiscard]] std::vector<std::string> check_stragglers(const Profiler& profiler);

}  // namespace tinyml::detail
