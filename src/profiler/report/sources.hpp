// The report's page, style and scripts. The build makes their definitions from `sources.cpp.in`.
#pragma once
#include <string>

namespace tinyml::detail {

/// With a comment in the place of each of the other two, and of the data.
[[nodiscard]] std::string report_page();
[[nodiscard]] std::string report_style();
[[nodiscard]] std::string report_script();

}  // namespace tinyml::detail
