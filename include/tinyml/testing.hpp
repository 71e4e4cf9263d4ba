// Assertions on profiles and tensors. The plain checks of `profiler/checks.hpp` work in any framework. Include this
// after Catch2, version 2 or 3, and they are matchers too:
//
//   CHECK_THAT(tree, Ran("dense", 1) && StaysWithin("dense", {.bytes = 4096}));
#pragma once
#include "tinyml/profiler/checks.hpp"

#if defined(CATCH_TEST_MACROS_HPP_INCLUDED) || defined(CATCH_MATCHERS_HPP_INCLUDED)
#include <catch2/catch_tostring.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#define TINYML_CATCH_MATCHER_BASE Catch::Matchers::MatcherBase
#elif defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED)
#define TINYML_CATCH_MATCHER_BASE Catch::MatcherBase
#endif

#ifdef TINYML_CATCH_MATCHER_BASE
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

namespace tinyml::testing {

/// Any plain check as a matcher.
template <typename Subject>
class CheckMatcher : public TINYML_CATCH_MATCHER_BASE<Subject> {
 public:
  explicit CheckMatcher(std::function<CheckResult(const Subject&)> check) : check_(std::move(check)) {}

  bool match(const Subject& subject) const override {
    result_ = check_(subject);
    return result_.passed;
  }
  std::string describe() const override { return result_.message.empty() ? "(not checked)" : result_.message; }

 private:
  std::function<CheckResult(const Subject&)> check_;
  mutable CheckResult result_;
};

using ProfileMatcher = CheckMatcher<ProfileTree>;

inline ProfileMatcher HasNode(const std::string& name) {
  return ProfileMatcher([=](const ProfileTree& tree) { return has_node(tree, name); });
}

inline ProfileMatcher Ran(const std::string& name, std::int64_t times) {
  return ProfileMatcher([=](const ProfileTree& tree) { return ran(tree, name, times); });
}

inline ProfileMatcher RanOnce(const std::string& name) { return Ran(name, 1); }

inline ProfileMatcher StaysWithin(const std::string& name, const Budget& budget) {
  return ProfileMatcher([=](const ProfileTree& tree) { return stays_within(tree, name, budget); });
}

inline ProfileMatcher StaysWithin(const Budget& budget) { return StaysWithin(std::string(whole_profile), budget); }

inline ProfileMatcher AllocatesNothing(const std::string& name = std::string(whole_profile)) {
  return ProfileMatcher([=](const ProfileTree& tree) { return allocates_nothing(tree, name); });
}

inline ProfileMatcher DiffersAtMost(const ProfileTree& baseline, const ChangeBudget& budget = {}) {
  return ProfileMatcher([=](const ProfileTree& tree) { return differs_at_most(tree, baseline, budget); });
}

inline ProfileMatcher MatchesBaseline(const std::string& path, const ChangeBudget& budget = {}) {
  return ProfileMatcher([=](const ProfileTree& tree) { return matches_baseline(tree, path, budget); });
}

inline ProfileMatcher RunsNoReference(const std::string& name = std::string(whole_profile)) {
  return ProfileMatcher([=](const ProfileTree& tree) { return runs_no_reference(tree, name); });
}

inline ProfileMatcher TracesNothing() { return ProfileMatcher(traces_nothing); }

inline ProfileMatcher IsFinite(const std::string& name = std::string(whole_profile)) {
  return ProfileMatcher([=](const ProfileTree& tree) { return is_finite(tree, name); });
}

inline CheckMatcher<Tensor> IsCloseTo(const Tensor& expected, const Tolerance& tolerance = {}) {
  return CheckMatcher<Tensor>([=](const Tensor& actual) { return is_close(actual, expected, tolerance); });
}

}  // namespace tinyml::testing

// Partial specializations, so that a user's own take precedence.
namespace Catch {
template <typename T>
struct StringMaker<T, std::enable_if_t<std::is_same_v<T, tinyml::ProfileTree>>> {
  static std::string convert(const T& /*tree*/) { return "the profile"; }
};
template <typename T>
struct StringMaker<T, std::enable_if_t<std::is_same_v<T, tinyml::Tensor>>> {
  static std::string convert(const T& tensor) { return tensor.defined() ? to_string(tensor) : "undefined"; }
};
}  // namespace Catch

#undef TINYML_CATCH_MATCHER_BASE
#endif
