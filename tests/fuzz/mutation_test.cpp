// A short, seeded run of each fuzz target.
#include <catch2/catch.hpp>

#include "fuzz/targets.hpp"
#include "support/limits_guard.hpp"

namespace tinyml::fuzz {

TEST_CASE("each parser takes a changed file or refuses it with an Error", "[fuzz]") {
  const Target& target = targets[GENERATE(range(std::size_t{0}, targets.size()))];
  CAPTURE(target.name);
  const testing::LimitsGuard guard(low_limits);
  const Seeds seeds = target.seeds();
  REQUIRE_FALSE(seeds.empty());
  int accepted = 0;
  constexpr int runs = 300;
  for (int run = 0; run < runs; ++run) {
    CAPTURE(run);
    Dice dice(runs * std::uint64_t{Catch::rngSeed()} + run);
    std::string bytes = dice.among(seeds);
    for (int change = 0; change <= run % 3; ++change) bytes = target.mutate(bytes, dice);
    REQUIRE_NOTHROW(accepted += accepts(target, bytes) ? 1 : 0);
  }
  // Changes that were all refused, or all harmless, would test little.
  CHECK(accepted > 0);
  CHECK(accepted < runs);
}

}  // namespace tinyml::fuzz
