// Runs a plan under a profiler, and tells it the time, the memory and the values of each node.
#pragma once
#include "graph/run/frame.hpp"
#include "graph/run/node_records.hpp"

namespace tinyml::detail {

/// For `slots` and `copies`, see `work_of`.
void run_recorded(const Frame& frame, StepContext& context, std::span<const SlotSource> slots, std::int64_t copies = 1);

/// Tells a recording the values of a plan's inputs, variables and constants.
void record_sources(const Plan& plan, TensorSpan inputs, Recording& recording);

}  // namespace tinyml::detail
