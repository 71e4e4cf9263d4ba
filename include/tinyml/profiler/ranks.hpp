// Profiles of several ranks of a distributed job, side by side.
#pragma once
#include <chrono>
#include <span>
#include <vector>

#include "tinyml/profiler/profiler.hpp"

namespace tinyml {

/// One profile in which the nodes of `ranks[r]` are named "rank_r/...", and run on thread r of the timeline. Machines
/// have clocks of their own, so each step is shifted to let its last collective end at one time on all ranks.
[[nodiscard]] Profiler merge_ranks(std::span<const Profiler> ranks);

/// Where one rank's time goes, as the mean over the steps.
struct RankTimes {
  std::chrono::nanoseconds compute{};      ///< In all ops but collectives.
  std::chrono::nanoseconds collectives{};  ///< Moving data: the time of the last rank to reach each collective.
  std::chrono::nanoseconds waiting{};      ///< The rest of its time in collectives, spent waiting for slower ranks.
};

/// For each rank of a merged profile; empty for any other.
[[nodiscard]] std::vector<RankTimes> rank_times(const Profiler& merged);

}  // namespace tinyml
