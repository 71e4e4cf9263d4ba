// Follows a NaN back to the node that caused it.
#pragma once
#include <optional>

#include "profiler/records/records.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {

/// `bad` is what the earlier steps have shown.
void find_bad_value(std::optional<BadValue>& bad, std::int64_t number, const StepRecord& step,
                    const ProfileRecords& records);

/// The innermost frame in the user's code, or else the innermost.
[[nodiscard]] SourceFrame source_of(const NodeInfo& node);

/// Calls `visit(producer)` for each input of a node. One that it returns false for, such as a view, which has no values
/// of its own, is passed over for its own inputs.
void visit_producers(const ProfileRecords& records, NodeIndex node, FunctionRef<bool(NodeIndex)> visit);

}  // namespace tinyml::detail
