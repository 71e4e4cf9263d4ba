// Finds a model's input or output by the name that an option gives.
#pragma once
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {

/// `role` is "input" or "output". Throws ValueError, which starts with `who` and lists the names, if it is not there.
[[nodiscard]] inline std::size_t place_of_end(std::string_view who, std::string_view role, const std::string& name,
                                              const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw ValueError("{}: the model has no {} '{}'; its {}s are {}", who, role, name, role, fmt::join(names, ", "));
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace tinyml::detail
