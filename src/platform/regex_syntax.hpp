// The flags for a std::regex whose pattern comes from a file.
#pragma once
#include <regex>

namespace tinyml::detail {

/// ECMAScript's syntax, with a search that cannot take exponential time. libc++ instead throws where it would.
#ifdef __GLIBCXX__
inline constexpr auto bounded_regex_syntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
#else
inline constexpr auto bounded_regex_syntax = std::regex::ECMAScript;
#endif

}  // namespace tinyml::detail
