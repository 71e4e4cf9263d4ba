// Dataset::parallel_map.
#include <atomic>
#include <catch2/catch.hpp>
#include <latch>

#include "support/matchers.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing::parallel_map_test {

TEST_CASE("parallel_map overlaps its calls, and keeps the order", "[data]") {
  // The first element cannot end before the third.
  std::latch third_is_done(1);
  const auto twice = [&](const Example& example) {
    const int number = example.input().item<int>();
    if (number == 0) third_is_done.wait();
    if (number == 2) third_is_done.count_down();
    return Example{.inputs = {example.input() * 2}};
  };
  const Dataset doubled = Dataset::range(100).parallel_map(twice, {.threads = 2});
  CHECK(doubled.cardinality() == 100);
  CHECK_THAT(doubled.batch(1000).begin()->input(), AllClose(arange(100, DType::int64) * 2));
}

TEST_CASE("parallel_map gives an error after the elements before it", "[data]") {
  const auto refuse_three = [](const Example& example) {
    if (example.input().item<int>() == 3) throw ValueError("three");
    return example;
  };
  const Dataset numbers = Dataset::range(10);
  for (const Dataset& each :
       {numbers.parallel_map(refuse_three), numbers.map(refuse_three).parallel_map(std::identity())}) {
    const Dataset::Pass pass = each.pass(0);
    Example example;
    for (int number = 0; number < 3; ++number) CHECK((pass.next(example) && example.input().item<int>() == number));
    CHECK_ERROR(pass.next(example), ValueError, "three");
  }
  CHECK_ERROR(numbers.parallel_map(refuse_three, {.threads = -1}), ValueError, "threads");
}

TEST_CASE("parallel_map reads no further ahead than its buffer", "[data]") {
  std::atomic<int> calls = 0;
  const auto count = [&](const Example& example) {
    ++calls;
    return example;
  };
  CHECK(Dataset::range(Dataset::infinite)
            .parallel_map(count, {.threads = 4, .buffer_size = 3})
            .begin()
            ->input()
            .item<int>() == 0);
  CHECK(calls <= 4);
}

}  // namespace tinyml::testing::parallel_map_test
