// Reads JSON as Python writes it. `to_string(Config)` is the other direction.
#pragma once
#include <string_view>

#include "tinyml/core/config.hpp"

namespace tinyml::detail {

/// Also takes NaN, Infinity and -Infinity. Throws ValueError, giving the place, for any other departure from JSON, and
/// past one of the `FileLimits`.
[[nodiscard]] Config parse_json(std::string_view text);

}  // namespace tinyml::detail
