// Checks on profiles and tensors for any test framework. `testing.hpp` makes Catch2 matchers of them.
//
//   EXPECT_TRUE(testing::ran(tree, "dense", 1));            // or, to see why it failed:
//   const auto result = testing::ran(tree, "dense", 1);
//   EXPECT_TRUE(result) << result;
#pragma once
#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "tinyml/core/tensor.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::testing {

struct [[nodiscard]] CheckResult {
  bool passed = false;
  /// What was expected. After a failure, also what was found, with the node's subtree or the nearest names.
  std::string message{};

  explicit operator bool() const { return passed; }
};

[[nodiscard]] inline std::string to_string(const CheckResult& result) { return result.message; }
std::ostream& operator<<(std::ostream& stream, const CheckResult& result);

/// The name by which a check means the whole profile.
inline constexpr std::string_view whole_profile = "_ProfRoot";

/// The scope view of one warm run of `work`, which is called twice: `profile_of([&] { return model.predict(x); })`.
template <std::invocable Work>
[[nodiscard]] ProfileTree profile_of(const Work& work, const ProfilerOptions& options = {}) {
  static_cast<void>(work());  // It traces the graphs, and fills the memory cache.
  Profiler profiler(options);
  {
    const Profiler::Step step = profiler.record();
    static_cast<void>(work());
  }
  return profiler.profile();
}

CheckResult has_node(const ProfileTree& tree, std::string_view name);

/// For a scope, such as a layer's, every op in it must have run that often. For a group, its members together.
/// Of several steps, it must hold in each one in which the op ran.
CheckResult ran(const ProfileTree& tree, std::string_view name, std::int64_t times);

/// Limits on a node's totals; for a group of the op view, on its own values. A region is also charged the variables
/// that its ops read, and a fused op the memory of the one that it was fused into.
struct Budget {
  std::optional<std::int64_t> bytes{};       ///< Requested bytes, which include those of the variables that it reads.
  std::optional<std::int64_t> peak_bytes{};  ///< The high-water mark: `ProfileEntry::high_water_bytes`.
  std::optional<std::int64_t> output_bytes{};
  std::optional<std::int64_t> float_ops{};
  std::optional<std::int64_t> parameters{};
  std::optional<std::int64_t> heap_allocations{};
  /// The node's time must stay within this in `percentile` percent of the steps in which it ran.
  std::optional<std::chrono::nanoseconds> time{};
  double percentile = 50;
  /// Its mean time may be at most this fraction of that of the node `share_of`.
  std::optional<double> time_share{};
  std::string share_of{whole_profile};
};

/// It also fails if the budget is empty, or limits a number that was not measured: the node never ran, holds the
/// work of other replicas, or has an op without a rule for float ops.
CheckResult stays_within(const ProfileTree& tree, std::string_view name, const Budget& budget);

/// The node ran, and took no memory for tensors from the heap. For the whole profile, neither did the code in between.
CheckResult allocates_nothing(const ProfileTree& tree, std::string_view name = whole_profile);

/// The node ran, and no op in it ran on reference code.
CheckResult runs_no_reference(const ProfileTree& tree, std::string_view name = whole_profile);

/// An op ran, and no function was traced. Record after the first call, so that any trace is a repeated one.
CheckResult traces_nothing(const ProfileTree& tree);

/// Values were recorded, and no output in the node held NaN or infinity.
CheckResult is_finite(const ProfileTree& tree, std::string_view name = whole_profile);

/// How far each number may move, as a share of its old value: 0.1 is 10%. One without a value is not compared.
struct ChangeBudget {
  std::optional<double> bytes = 0;
  std::optional<double> float_ops = 0;
  std::optional<double> parameters = 0;
  std::optional<double> time{};
  bool only_growth = false;  ///< Any decrease passes.
};

/// Compares the totals of each node that both profiles have. An added or removed node changes its ancestors' totals.
/// It also fails if either profile did not measure a number that is compared.
CheckResult differs_at_most(const ProfileTree& tree, const ProfileTree& baseline, const ChangeBudget& budget = {});

/// The text of a baseline: a line for each node of a scope view. It has times only if the budget compares them.
[[nodiscard]] std::string to_baseline(const ProfileTree& tree, const ChangeBudget& budget = {});

/// As `differs_at_most`, with the baseline in a text file. If the environment variable TINYML_UPDATE_BASELINES is 1, a
/// file that is missing or does not match is written anew, and the check passes. Throws FileError if that fails.
CheckResult matches_baseline(const ProfileTree& tree, const std::string& path, const ChangeBudget& budget = {});

struct Tolerance {
  double rtol = 1e-5;
  double atol = 1e-6;
};

/// The dtypes and shapes are equal, and each |actual - expected| <= atol + rtol * |expected|. NaN equals NaN,
/// and integers must be equal.
CheckResult is_close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance = {});

}  // namespace tinyml::testing

template <>
struct fmt::formatter<tinyml::testing::CheckResult> : tinyml::detail::ToStringFormatter<tinyml::testing::CheckResult> {
};
