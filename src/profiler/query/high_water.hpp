// The most memory that each scope and each op type held at once.
#pragma once
#include "profiler/records/records.hpp"

namespace tinyml::detail {

/// Raises each mark to the most that one of these steps held.
///
/// A block counts for the node that took it, for as long as it lives. Memory that has no block of its own, as in a tile
/// or in the body of a loop, counts as if it were held throughout, up to the mark of the whole step.
void raise_high_water(HighWaterMarks& marks, const ProfileRecords& records, const std::vector<NumberedStep>& steps);

}  // namespace tinyml::detail
