// One profile of all the ranks of a strategy.
#pragma once
#include "tinyml/profiler/ranks.hpp"
#include "tinyml/train/strategy.hpp"

namespace tinyml::distribute {

/// Every rank calls it with its own profiler. Rank 0 gets `merge_ranks` of them all, and the others their own back, as
/// does a single process.
[[nodiscard]] Profiler gather_profiles(const Strategy& strategy, const Profiler& own);

}  // namespace tinyml::distribute
