// Brings the ranks' profiles to rank 0.
#pragma once
#include "tinyml/profiler/ranks.hpp"
#include "train/replica_group.hpp"

namespace tinyml::detail {

/// See `distribute::gather_profiles`.
[[nodiscard]] inline Profiler gather_profiles(const Strategy& strategy, const Profiler& own) {
  ReplicaGroup* const ranks = StrategyAccess::ranks(strategy);
  if (ranks == nullptr) return own;
  return together(strategy, [&] {
    static_cast<void>(ranks->meet("gather_profiles", {}));
    const std::vector<std::string> saved = ranks->gather(own.serialize());
    if (!strategy.is_chief()) return own;
    std::vector<Profiler> profiles;
    for (const std::string& bytes : saved) profiles.push_back(Profiler::deserialize(bytes));
    return merge_ranks(profiles);
  });
}

}  // namespace tinyml::detail
