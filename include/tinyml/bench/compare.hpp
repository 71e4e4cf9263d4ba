// Comparing two benchmark runs.
#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tinyml/bench/result.hpp"

namespace tinyml::bench {

enum class Better : std::uint8_t { lower, higher };

/// A limit on how far a counter may move the wrong way, in each benchmark that has it in the old run.
struct CounterGate {
  std::string name{};
  Better better = Better::lower;
  double threshold = 0.1;  ///< A share of the old value's magnitude, so a counter that was 0 may not get worse at all.
};

struct CompareOptions {
  /// A benchmark is slower if its whole interval is above 1 + this, and faster if it is below the reciprocal.
  double threshold = 0.1;
  /// The share by which `peak_bytes` may grow. Without one, memory is not compared.
  std::optional<double> memory_threshold{};
  std::vector<CounterGate> counters{};
};

/// The peak memory or one counter of a benchmark, in both runs.
struct GatedChange {
  enum class Verdict : std::uint8_t { same, better, worse, missing };

  std::string name{};  ///< The counter's, or "peak_bytes".
  Verdict verdict = Verdict::same;
  double old_value = 0;
  double new_value = 0;  ///< 0 if it is missing.
  double threshold = 0;
};

struct Change {
  enum class Verdict : std::uint8_t { same, faster, slower, failed, added, removed };

  std::string name{};
  Verdict verdict = Verdict::same;  ///< Memory and counters have their own, in `gated`.
  Seconds old_time{};               ///< The medians; 0 where there is none.
  Seconds new_time{};
  /// New over old, and its 95% confidence interval. A side with a single timing adds nothing to the interval.
  double ratio = 1;
  double low = 1;
  double high = 1;
  /// What shows that the two timed different work: "quick", "model", "input_files" or "input_shapes"; or empty.
  std::string unlike{};
  std::vector<GatedChange> gated{};
};

struct Comparison {
  std::vector<Change> changes{};

  /// Whether nothing in the new run failed, and it has every benchmark and gated number of the old one, none of which
  /// became slower or worse.
  [[nodiscard]] bool passed() const;
  /// A line for each reason why it has not passed: "sort: peak memory grew by 25% from 800 to 1000 bytes, ...".
  [[nodiscard]] std::vector<std::string> problems() const;
};

/// Matches records by name. Throws ValueError for a negative threshold, if the runs have no name in common, and for a
/// gate that is given twice or whose number is nowhere in the old run.
[[nodiscard]] Comparison compare(std::span<const Result> old_run, std::span<const Result> new_run,
                                 const CompareOptions& options = {});

/// A table, and a line that sums it up.
[[nodiscard]] std::string to_string(const Comparison& comparison);

}  // namespace tinyml::bench

namespace tinyml::detail {

/// The first few `problems`, for the message with which a program exits.
[[nodiscard]] std::string problems_in_a_line(const bench::Comparison& comparison);

}  // namespace tinyml::detail
