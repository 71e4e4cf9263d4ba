// What a profiler adds to the time of some work.
#pragma once
#include <cstdint>
#include <vector>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::cli {

/// Medians over rounds that each run the work three times, in alternating order, so that a drifting clock favours none.
struct RecordingCost {
  double plain = 0;      ///< Seconds, with no profiler on the thread.
  double recorded = 0;   ///< More than that in a step, from its beginning to its end.
  double idle = 0;       ///< More than that just after a step, which should be noise.
  double accounted = 0;  ///< The share of a step's wall time that its tree holds.
};

[[nodiscard]] RecordingCost measure_recording(FunctionRef<void()> work, Profiler& profiler, std::int64_t rounds);

[[nodiscard]] double seconds_for(FunctionRef<void()> work);
[[nodiscard]] double median_of(std::vector<double> values);

}  // namespace tinyml::cli
