// Checks on profiles and tensors for any test framework. `testing.hpp` makes Catch2 matchers of them.
//
//   EXPECT_TRUE(testing::ran(tree, "dense", 1));            // or, to see why it failed:
//   const auto result = testing::ran(tree, "dense", 1);
//   EXPECT_TRUE(result) << result;
#pragma once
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

std::ostream& operator<<(std::ostream& stream, const CheckResult& result);

/// The name by which a check means the whole profile.
inline constexpr std::string_view whole_profile = "_ProfRoot";

/// The scope view of one warm run of `work`, which is called twice: `profile_of([&] { return model.predict(x); })`.
template <std::invocable Work>
[[nodiscard]] ProfileTree profile_of(const Work& work) {
  static_cast<void>(work());  // It traces the graphs, and fills the memory cache.
  Profiler profiler;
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
};

/// It also fails if the budget is empty, or limits a number that was not measured: the node never ran, holds a Runner's
/// work, or has an op without a rule for float ops.
CheckResult stays_within(const ProfileTree& tree, std::string_view name, const Budget& budget);

/// The node ran, and took no memory for tensors from the heap. For the whole profile, neither did the code in between.
CheckResult allocates_nothing(const ProfileTree& tree, std::string_view name = whole_profile);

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

struct Tolerance {
  double rtol = 1e-5;
  double atol = 1e-6;
};

/// The dtypes and shapes are equal, and each |actual - expected| <= atol + rtol * |expected|. NaN equals NaN,
/// and integers must be equal.
CheckResult is_close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance = {});

}  // namespace tinyml::testing
