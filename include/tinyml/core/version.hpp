// The library's version. The build reads it from here.
#pragma once
#include <string_view>

namespace tinyml {

inline constexpr std::string_view library_version = "1.0.0";

}  // namespace tinyml
