// The parts of the JSON export that the report uses too.
#pragma once
#include <string>

#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml::detail {

[[nodiscard]] std::string to_json(const TimeStatistics& time);
[[nodiscard]] std::string to_json(const ValueSummary& values);
[[nodiscard]] std::string to_json(const std::optional<BadValue>& bad);
[[nodiscard]] std::string to_json(const MemoryPeak& peak);
[[nodiscard]] std::string to_json(const MachinePeak& machine);
[[nodiscard]] std::string_view kind_name(NodeKind kind);

}  // namespace tinyml::detail
