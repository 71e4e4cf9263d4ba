#include "train/optimizers/name_patterns.hpp"

#include <regex>

#include "platform/regex_syntax.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {

bool name_has_pattern(std::string_view who, const std::string& name, const std::string& pattern) {
  // A file can give the pattern, so neither it nor the search may grow without bound.
  constexpr std::size_t longest_pattern = 256;
  if (pattern.size() > longest_pattern)
    throw ValueError("{}: a pattern may have {} characters, got one of {}", who, longest_pattern, pattern.size());
  if (pattern.find('{') != std::string::npos)
    throw ValueError("{}: counts in braces are not supported, got '{}'", who, pattern);
  try {
    return std::regex_search(name, std::regex(pattern, bounded_regex_syntax));
  } catch (const std::regex_error& error) {
    throw ValueError("{}: cannot search for '{}': {}", who, pattern, error.what());
  }
}

}  // namespace tinyml::detail
