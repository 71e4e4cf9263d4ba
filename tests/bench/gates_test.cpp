// Comparisons that limit memory and counters. All numbers are made up.
#include <array>
#include <catch2/catch.hpp>
#include <cmath>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/bench.hpp"

namespace tinyml::bench {
namespace {

using Catch::Contains;
using Problems = std::vector<std::string>;

std::vector<Result> run_with(std::int64_t bytes, const std::vector<Result::Counter>& counters = {}) {
  return {{.name = "a", .iterations = 1, .median_time = Seconds(1), .counters = counters, .peak_bytes = bytes}};
}

TEST_CASE("memory may grow up to its threshold, and without one by any amount", "[bench]") {
  const auto problems = [](std::int64_t before, std::int64_t after, double share) {
    return compare(run_with(before), run_with(after), {.memory_threshold = share}).problems();
  };
  CHECK(compare(run_with(100), run_with(100000)).passed());
  CHECK(problems(100, 129, 0.29).empty());
  CHECK(problems(100, 1, 0).empty());
  CHECK(problems(0, 0, 0).empty());
  CHECK(problems(100, 130, 0.29) == Problems{"a: peak memory grew by 30% from 100 to 130 bytes, and 29% is allowed"});
  CHECK(problems(0, 8, 5) == Problems{"a: peak memory grew from 0 to 8 bytes, and 500% is allowed"});

  const Comparison grown = compare(run_with(8000000000), run_with(8000000001), {.memory_threshold = 0});
  CHECK_FALSE(grown.passed());
  CHECK(grown.changes.at(0).verdict == Change::Verdict::same);
  CHECK_THAT(to_string(grown), Contains("8000000000   8000000001    1.000  WORSE") && Contains("0 better, 1 worse"));
}

TEST_CASE("a counter fails only when it moves the wrong way", "[bench]") {
  using enum GatedChange::Verdict;
  const auto verdict = [](double before, double after, Better way) {
    const Comparison comparison =
        compare(run_with(0, {{"c", before}}), run_with(0, {{"c", after}}), {.counters = {{"c", way, 0.25}}});
    const GatedChange::Verdict found = comparison.changes.at(0).gated.at(0).verdict;
    CHECK(comparison.passed() == (found == same || found == better));
    return found;
  };
  CHECK(verdict(8, 10, Better::lower) == same);
  CHECK(verdict(8, 10.5, Better::lower) == worse);
  CHECK(verdict(8, 10.5, Better::higher) == better);
  CHECK(verdict(8, 6, Better::higher) == same);
  CHECK(verdict(8, 5.5, Better::higher) == worse);
  CHECK(verdict(8, 5.5, Better::lower) == better);
  CHECK(verdict(-8, -9, Better::higher) == same);
  CHECK(verdict(-8, -11, Better::higher) == worse);
  CHECK(verdict(-8, 1, Better::lower) == worse);
  CHECK(verdict(0, 1e-9, Better::lower) == worse);
  CHECK(verdict(8, std::nan(""), Better::lower) == missing);

  const CompareOptions both{.counters = {{"c", Better::lower, 0}, {"c", Better::higher, 0.5}, {"d"}}};
  CHECK(compare(run_with(0, {{"c", 2}, {"d", 1}}), run_with(0, {{"c", 0.5}}), both).problems() ==
        Problems{"a: c fell by 75% from 2 to 0.5, and 50% is allowed", "a: d is missing from the new run"});
}

TEST_CASE("a gate passes over a benchmark without its counter, but must apply to some", "[bench]") {
  std::vector<Result> run = run_with(1, {{"hits", 1}, {"misses", 2}});
  run.push_back({.name = "b", .median_time = Seconds(1)});
  const auto gate = [&](const std::vector<CounterGate>& gates) { return compare(run, run, {.counters = gates}); };
  CHECK(gate({{"hits"}}).passed());
  CHECK(gate({{"hits"}}).changes.at(1).gated.empty());
  CHECK_ERROR(gate({{"hit"}}), ValueError, "no counter 'hit'", "hits, misses");
  CHECK_ERROR(gate({{"hits"}, {"hits"}}), ValueError, "'hits'", "two thresholds");
  CHECK_ERROR(gate({{"hits", Better::lower, -1}}), ValueError, "'hits'", "-1");
  CHECK_ERROR(gate({{"peak_bytes"}}), ValueError, "'peak_bytes'", "memory");
  CHECK_ERROR(compare(run, run, {.memory_threshold = std::nan("")}), ValueError, "memory threshold");
  CHECK(compare(run, std::vector<Result>{{.name = "a", .error = "no data"}}, {.counters = {{"hits"}}}).problems() ==
        Problems{"a: failed in the new run", "b: missing from the new run"});
}

TEST_CASE("a report that has no peak memory is not taken to have used none", "[bench]") {
  const testing::TempDirectory folder;
  const std::vector<Result> theirs = read_json(folder.write("theirs.json", R"({"context": {}, "benchmarks": [
      {"name": "a", "iterations": 1, "real_time": 1, "cpu_time": 1, "time_unit": "s"}]})"));
  const std::vector<Result> rewritten = read_json(folder.write("again.json", to_json(theirs)));
  CHECK_ERROR(compare(rewritten, run_with(5), {.memory_threshold = 0}), ValueError, "did not measure memory");
  CHECK(compare(run_with(5), theirs, {.memory_threshold = 0}).problems() ==
        Problems{"a: peak memory is missing from the new run"});
}

TEST_CASE("a benchmark program gates by its flags", "[bench]") {
  const testing::TempDirectory folder;
  const std::string before = folder.write("old.json", to_json(run_with(100, {{"a=b:c", 10}})));
  const std::string after = folder.write("new.json", to_json(run_with(120, {{"a=b:c", 12}})));
  const auto status = [&](const char* flag) {
    const std::array argv{"gates test", "--compare", before.c_str(), after.c_str(), flag};
    return Suite().main(static_cast<int>(argv.size()), argv.data());
  };
  for (const char* flag : {"--memory-threshold=0.2", "--counter=a=b:c=higher", "--counter=a=b:c=lower:0.2"})
    CHECK(status(flag) == 0);
  for (const char* flag : {"--memory-threshold=0.1", "--counter=a=b:c=lower", "--counter=other=lower"})
    CHECK(status(flag) == 1);
  for (const char* flag : {"--memory-threshold=-1", "--memory-threshold=5%", "--counter=c", "--counter=c=0.1",
                           "--counter=c=lower:", "--counter==lower", "--counter=real_time=lower"}) {
    CAPTURE(flag);
    CHECK(status(flag) == 2);
  }
}

}  // namespace
}  // namespace tinyml::bench
