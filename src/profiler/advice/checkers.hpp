// The built-in checkers that have files of their own.
#pragma once
#include <string>
#include <vector>

#include "tinyml/profiler/profiler.hpp"

namespace tinyml::detail {

/// For a profile that `merge_ranks` made; nothing for any other.
[[nodiscard]] std::vector<std::string> check_stragglers(const Profiler& profiler);

// Each of these says how much time of a step is at stake.
[[nodiscard]] std::vector<std::string> check_reference_code(const Profiler& profiler);
[[nodiscard]] std::vector<std::string> check_retracing(const Profiler& profiler);
[[nodiscard]] std::vector<std::string> check_input_pipeline(const Profiler& profiler);
[[nodiscard]] std::vector<std::string> check_idle_workers(const Profiler& profiler);
[[nodiscard]] std::vector<std::string> check_layout_copies(const Profiler& profiler);
[[nodiscard]] std::vector<std::string> check_roofline(const Profiler& profiler);

/// The profile's own. If it has none, and was recorded in this process, this machine's, which is measured once for each
/// choice of threads and instruction set.
[[nodiscard]] MachinePeak machine_for(const Profiler& profiler);

}  // namespace tinyml::detail
