// The limits that a comparison puts on memory and on counters.
#pragma once
#include <span>
#include <vector>

#include "tinyml/bench/compare.hpp"

namespace tinyml::bench {

/// Throws ValueError for a gate that is malformed or given twice.
void require_valid_gates(const CompareOptions& options);
/// Throws ValueError for a gate on a number that no record of the old run has, which would pass whatever happened.
void require_gated_numbers(std::span<const Result> old_run, const CompareOptions& options);

/// One for each gate whose number `before` has.
[[nodiscard]] std::vector<GatedChange> gated_changes(const Result& before, const Result& after,
                                                     const CompareOptions& options);

}  // namespace tinyml::bench
