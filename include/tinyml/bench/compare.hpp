// Comparing two benchmark runs.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tinyml/bench/result.hpp"

namespace tinyml::bench {

struct CompareOptions {
  /// A benchmark is slower if its whole interval is above 1 + this, and faster if it is below the reciprocal.
  double threshold = 0.1;
};

struct Change {
  enum class Verdict : std::uint8_t { same, faster, slower, failed, added, removed };

  std::string name{};
  Verdict verdict = Verdict::same;
  Seconds old_time{};  ///< The medians; 0 where there is none.
  Seconds new_time{};
  /// New over old, and its 95% confidence interval. A side with a single timing adds nothing to the interval.
  double ratio = 1;
  double low = 1;
  double high = 1;
  /// What shows that the two timed different work: "quick", "model" or "input_shapes". Empty if nothing does.
  std::string unlike{};
};

struct Comparison {
  std::vector<Change> changes{};

  /// Whether the new run has every benchmark of the old one, none of which became slower, and nothing in it failed.
  [[nodiscard]] bool passed() const;
};

/// Matches records by name. Throws ValueError for a negative threshold, or if the runs have no name in common.
[[nodiscard]] Comparison compare(std::span<const Result> old_run, std::span<const Result> new_run,
                                 const CompareOptions& options = {});

/// A table, and a line that sums it up.
[[nodiscard]] std::string to_string(const Comparison& comparison);

}  // namespace tinyml::bench
