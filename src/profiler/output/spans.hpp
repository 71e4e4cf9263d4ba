// The executions of recorded runs as bars on one time axis, for the timeline and the report.
#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/record.hpp"

namespace tinyml::detail {

/// By the numbers of their steps.
using RecordedSteps = std::map<std::int64_t, RecordedRun>;

struct Span {
  const NodeInfo* node = nullptr;
  const Execution* execution = nullptr;  ///< Null on a worker.
  std::int64_t step = 0;
  std::uint32_t thread = 0;
  std::int32_t gpu = -1;   ///< An execution with kernels on an accelerator has one span there and one on the host.
  std::int64_t start = 0;  ///< In nanoseconds from the origin.
  std::int64_t length = 0;
  std::size_t lane = 0;  ///< Spans of one device, thread and lane never overlap. Enclosing ones get the lower lanes.

  /// Whether it is that of the phase "_untracked", which lasts as long as its step.
  [[nodiscard]] bool is_step() const;
  /// "thread 0", "worker 1" or "gpu:0".
  [[nodiscard]] std::string track() const;
};

/// The earliest time in it, in nanoseconds.
[[nodiscard]] std::int64_t origin_of(const RecordedRun& recorded);
[[nodiscard]] std::int64_t origin_of(const RecordedSteps& steps);

/// Of the nodes that `wanted` accepts, by their start.
[[nodiscard]] std::vector<Span> spans_of(const RecordedSteps& steps, std::int64_t origin,
                                         FunctionRef<bool(const NodeInfo&)> wanted);

}  // namespace tinyml::detail
