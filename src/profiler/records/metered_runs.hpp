// Turns what a RunMeter has seen into a profile.
#pragma once
#include <chrono>

#include "graph/run/run_meter.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::detail {

/// Its sums are of all runs, and its one whole step is the worst of them.
[[nodiscard]] Profiler profile_of_runs(const MeterReading& reading, std::chrono::nanoseconds deadline);

}  // namespace tinyml::detail
