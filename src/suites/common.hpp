// What several suites share.
#pragma once

#include "platform/file.hpp"
#include "platform/memory.hpp"
#include "tinyml/bench/state.hpp"

namespace tinyml::cli {

/// Sets `exp_per_sec` and `us_per_exp` from the mean time, for the suites that count calls.
void add_call_rates(bench::State& state);

using detail::resident_memory;
using detail::ScratchFolder;

}  // namespace tinyml::cli
