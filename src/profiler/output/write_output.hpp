// Writes the output that a query asks for.
#pragma once
#include <string>
#include <string_view>

#include "profiler/output/spans.hpp"
#include "profiler/query/query.hpp"

namespace tinyml::detail {

void write_output(const Profiler& profiler, const Answer& answer, const ProfileOptions& options);
/// One file for all whole steps. Throws ValueError if there is none.
void write_whole_timeline(const Profiler& profiler, const ProfileTree& tree, const std::string& path);

/// Chrome's trace format: each execution of a node that `tree` shows, and the live memory.
[[nodiscard]] std::string execution_timeline(const ProfileTree& tree, const RecordedSteps& steps, std::int64_t origin);
/// The same format: a row for each depth, in which a node is as wide as its total time.
[[nodiscard]] std::string flame_timeline(const ProfileTree& tree);

/// A gzipped profile.proto.
[[nodiscard]] std::string pprof_profile(const std::vector<StackSample>& samples, ProfileColumn metric);

}  // namespace tinyml::detail
