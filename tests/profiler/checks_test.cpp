// The checks and matchers for users' tests: when they pass, and what they say when they do not.
#include <limits>
#include <sstream>

#include "profiler/profiles.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/testing.hpp"

namespace tinyml::profiler_test {
namespace {

using namespace testing;

std::string failure_of(const CheckResult& result) {
  REQUIRE_FALSE(result);
  std::ostringstream stream;
  stream << result;
  return stream.str();
}

TEST_CASE("a missing node's check lists the nearest names", "[profiler]") {
  const ProfileTree tree = sample_profiler().profile();
  CHECK_THAT(tree, HasNode("b/c/add") && !HasNode("b/add"));
  CHECK_THAT(failure_of(has_node(tree, "Add")), Contains("no node 'Add'; the nearest names are 'b/c/add', "));
  CHECK_THAT(failure_of(ran(tree, "a/mull", 0)), Contains("the nearest names are 'a/mul', "));
  CHECK_THAT(failure_of(allocates_nothing(Profiler().profile(), "x")), Contains("the profile is empty"));
  CHECK_ERROR(tree.at("oot"), ValueError, "'oot'", "are 'out'");
}

TEST_CASE("ran looks at a node, each op of a scope, or a group", "[profiler]") {
  const ProfileTree tree = sample_profiler().profile();
  CHECK_THAT(tree, RanOnce("a") && RanOnce("a/w") && Ran("b/c", 2) && !Ran("out", 2));
  CHECK_THAT(sample_profiler().profile(View::op), Ran("Mul", 2));
  CHECK(failure_of(ran(tree, "b", 1)) ==
        "shows that 'b' ran once\n"
        "but 'b/c/add' ran 2 times\n"
        "node name | op count (run|defined)\n"
        "b (0/3|0/2)\n"
        "  b/c (0/2|0/1)\n"
        "    b/c/add (2/2|1/1)\n"
        "  b/mul (1/1|1/1)\n");
  CHECK_THAT(sample_profiler().profile(View::scope, {.max_depth = 2}), !RanOnce("a"));
}

TEST_CASE("a budget holds up to its limit, and never for want of numbers", "[profiler]") {
  const ProfileTree tree = sample_profiler().profile();
  CHECK_THAT(tree, StaysWithin("b", {.bytes = 900,
                                     .peak_bytes = 450,
                                     .output_bytes = 112,
                                     .float_ops = 120,
                                     .parameters = 0,
                                     .heap_allocations = 0}));
  for (const Budget& budget : {Budget{.bytes = 1347}, Budget{.peak_bytes = 1}, Budget{.output_bytes = 1},
                               Budget{.float_ops = 190}, Budget{.parameters = 9}, Budget{}}) {
    CHECK_THAT(tree, !StaysWithin(budget));
  }
  CHECK_THAT(failure_of(stays_within(tree, "b", {.bytes = 899})),
             Contains("within 899 requested bytes\nbut it has 900") && Contains("    b/c/add (800B/800B)\n"));
  CHECK_THAT(sample_profiler().profile(View::op), StaysWithin("Add", {.float_ops = 100}));

  const ProfileTree idle = Profiler(std::vector{op_info("idle", 5), op_info("custom", std::nullopt)}).profile();
  CHECK_THAT(idle, StaysWithin("idle", {.float_ops = 5}) && !AllocatesNothing());
  CHECK_THAT(failure_of(stays_within(idle, "idle", {.bytes = 5})), Contains("never ran"));
  CHECK_THAT(failure_of(stays_within(idle, whole_profile, {.float_ops = 5})), Contains("'custom' has no rule"));
}

TEST_CASE("a cold step allocates, and a warm one does not", "[profiler]") {
  const Tensor x = ones({1000});
  const auto work = [&] { return negative(x, "layer/op"); };
  release_cached_memory();
  const ProfileTree cold = profile_of(work);
  CHECK_THAT(failure_of(allocates_nothing(cold, "layer")), Contains("'layer/op' did so once"));
  CHECK_THAT(profile_of(work), AllocatesNothing() && AllocatesNothing("layer"));
  CHECK_THAT(profile_of([&] { return Tensors{work(), zeros({77'777})}; }),
             AllocatesNothing("layer") && !AllocatesNothing());
}

TEST_CASE("two profiles differ by no more than a budget", "[profiler]") {
  const auto profile_for = [](std::int64_t size) {
    return profile_of([=] { return negative(ones({size}), "layer/op"); });
  };
  const ProfileTree baseline = profile_for(100);
  CHECK_THAT(profile_for(100), DiffersAtMost(baseline));
  CHECK_THAT(profile_for(110), DiffersAtMost(baseline, {.bytes = 0.1, .float_ops = std::nullopt}) &&
                                   !DiffersAtMost(baseline, {.bytes = 0.1}));
  CHECK_THAT(profile_for(50), DiffersAtMost(baseline, {.only_growth = true}) && !DiffersAtMost(baseline));
  CHECK_THAT(failure_of(differs_at_most(profile_for(200), baseline, {.bytes = 0.5})),
             Contains("\nbut the requested bytes of 'layer/op' went from 400 to 800 (+100.0%; 50% is allowed)\n") &&
                 Contains("\nlayer/op (0/0 params, 200/200 flops, 800B/800B)\n"));
}

TEST_CASE("tensors are close within a tolerance, and a failure shows the worst element", "[profiler]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Tensor expected = tensor({1.0f, 100.0f, std::numeric_limits<float>::quiet_NaN(), infinity}, {2, 2});
  CHECK_THAT(expected * 1.000005, IsCloseTo(expected) && !IsCloseTo(expected, {.rtol = 1e-6}));
  CHECK_THAT(failure_of(is_close(expected * 2, expected)),
             Contains("2 of 4 elements are not; at [0, 1] it has 200, not 100"));
  CHECK_THAT(scalar(1.0f),
             !IsCloseTo(scalar(infinity)) && !IsCloseTo(scalar(1.0)) && !IsCloseTo(ones({1})) && !IsCloseTo({}));
  CHECK_THAT(scalar((std::int64_t{1} << 60) + 1), !IsCloseTo(scalar(std::int64_t{1} << 60)));
}

}  // namespace
}  // namespace tinyml::profiler_test
