// Chooses weights by regular expressions over their names.
#pragma once
#include <string>
#include <string_view>

namespace tinyml::detail {

/// Whether `pattern` is found anywhere in `name`. Throws ValueError, naming `who`, for a pattern that is not valid, is
/// longer than 256 characters, or has a back reference or a count in braces.
[[nodiscard]] bool name_has_pattern(std::string_view who, const std::string& name, const std::string& pattern);

}  // namespace tinyml::detail
