// Runs a plan under a profiler, and tells it the time and memory of each node.
#pragma once
#include "graph/run/frame.hpp"

namespace tinyml::detail {

/// Where the memory of a slot came from.
enum class SlotSource : std::uint8_t { borrowed, pool, heap };

/// For a run that has its own arena, `slots` has an entry for each slot. For a body inside a step it is empty, and the
/// memory is that of so many `copies`, which run side by side.
void run_recorded(const Frame& frame, StepContext& context, std::span<const SlotSource> slots, std::int64_t copies = 1);

}  // namespace tinyml::detail
