// The executions of a recorded run as bars on a time axis, for the timeline and the report.
#pragma once
#include <cstdint>
#include <vector>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/record.hpp"

namespace tinyml::detail {

struct Span {
  const Execution* execution = nullptr;
  std::int32_t gpu = -1;   ///< An execution with kernels on an accelerator has one span there and one on the host.
  std::int64_t start = 0;  ///< In nanoseconds from the run's origin.
  std::int64_t length = 0;
  std::size_t lane = 0;  ///< Spans of one device, thread and lane never overlap. Enclosing ones get the lower lanes.
};

/// The earliest time in it, in nanoseconds.
[[nodiscard]] std::int64_t origin_of(const RecordedRun& recorded);

/// Of the executions that `wanted` accepts, by their start.
[[nodiscard]] std::vector<Span> spans_of(const RecordedRun& recorded, FunctionRef<bool(const Execution&)> wanted);

}  // namespace tinyml::detail
