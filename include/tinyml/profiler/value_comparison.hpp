// Compares the values of two runs node by node, such as a tuned one with one on the reference kernels.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/profiler/profiler.hpp"

namespace tinyml {

struct NodeError {
  std::string name{};
  std::string kernel{};
  /// The largest difference in an output, as a share of that output's largest magnitude in the reference. It is
  /// infinite where NaN or infinity differ.
  double error = 0;
  double added_error = 0;  ///< What `error` is above the largest among its inputs.
};

struct ValueComparison {
  std::vector<NodeError> nodes{};  ///< In the order in which they ran.
  /// The ops that only one run has, or whose outputs differ in number or size.
  std::vector<std::string> unmatched{};

  [[nodiscard]] const NodeError* find(std::string_view name) const;
  /// The node that adds most; null if none adds any.
  [[nodiscard]] const NodeError* worst() const;
};

/// Compares the latest steps. Throws ValueError unless both were recorded with `RecordedValues::elements`.
[[nodiscard]] ValueComparison compare_values(const Profiler& run, const Profiler& reference);

/// A row for each node that has an error, from the one that adds most.
[[nodiscard]] std::string to_string(const ValueComparison& comparison);

template <>
inline constexpr bool detail::is_profile_result<ValueComparison> = true;

}  // namespace tinyml
