// The benchmark harness: how often it calls, what it selects, and what it reports. No test depends on a speed.
#include <catch2/catch.hpp>
#include <filesystem>
#include <limits>
#include <thread>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/bench.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::bench {
namespace {

using Catch::Contains;
using Names = std::vector<std::string>;

/// Each of its benchmarks notes that it was set up.
Suite suite_of(const Names& names, Names& started) {
  Suite suite;
  for (const std::string& name : names) {
    suite.add(name, [&started, name](State& state) {
      started.push_back(name);
      state.time([] { return 1; });
    });
  }
  return suite;
}

int run_main(const Suite& suite, const Names& flags) {
  std::vector<const char*> argv{"harness test"};
  for (const std::string& flag : flags) argv.push_back(flag.c_str());
  return suite.main(static_cast<int>(argv.size()), argv.data());
}

TEST_CASE("the harness counts exactly the calls that it times", "[bench]") {
  std::int64_t calls = 0;
  SECTION("a fixed number") {
    State state("fixed", {Seconds(1000)});
    state.time([&] { ++calls; }, {.warmup = 2, .iterations = 1001});
    CHECK(state.result().iterations == 1001);
    CHECK(calls == 1003);
  }
  SECTION("until the least time has passed") {
    State state("timed", {Seconds(0.002)});
    state.time([&] { return ++calls; }, {.iter_volume = 64, .iter_unit = "rows"});
    const Result result = state.result();
    CHECK(result.iterations == calls - 3);
    CHECK(result.mean_time.count() * static_cast<double>(result.iterations) >= 0.00199);
    REQUIRE(result.counters.size() == 1);
    CHECK(result.counters[0].value * result.mean_time.count() == Approx(64));
    CHECK(result.extras == Config::object({{"iter_volume", 64}, {"iter_unit", "rows"}}));
  }
  SECTION("five slow calls at least, in seconds for each") {
    State state("slow", {Seconds(0)});
    state.time([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    CHECK(state.result().iterations == 5);
    CHECK(state.result().median_time >= Seconds(0.001));
    // Three of the five calls took the median or longer.
    CHECK(3 * state.result().median_time <= 5 * state.result().mean_time);
  }
}

TEST_CASE("a misused benchmark state names the benchmark", "[bench]") {
  State state("mine", {Seconds(0)});
  CHECK_ERROR(state.result(), StateError, "mine", "never");
  CHECK_ERROR(state.time([] {}, {.warmup = -1}), ValueError, "mine", "-1");
  CHECK_ERROR(state.set_counter("real_time", 1), ValueError, "real_time");
  CHECK_ERROR(state.set_counter("rate", std::numeric_limits<double>::infinity()), ValueError, "finite");
  state.time([] {});
  CHECK_ERROR(state.time([] {}), StateError, "twice");
}

TEST_CASE("a pattern selects benchmarks, and the others are never set up", "[bench]") {
  Names started;
  Suite suite = suite_of({"rnn/lstm", "layers/rnn-LSTM", "cpu/imdb_lstm"}, started);
  CHECK(suite.names("all").size() == 3);
  CHECK(suite.names("^rnn/") == Names{"rnn/lstm"});
  CHECK_ERROR(suite.names("(lstm"), ValueError, "(lstm", "regular expression");
  CHECK(suite.names("LSTM|imdb") == Names{"layers/rnn-LSTM", "cpu/imdb_lstm"});
  CHECK_ERROR(suite.names("^(?!rnn)"), ValueError, "lookaround");
  CHECK_ERROR(suite.names("gru"), ValueError, "gru", "none");
  CHECK_ERROR(suite.add("rnn/lstm", [](State&) {}), ValueError, "already");
  CHECK_ERROR(suite.run({.min_time = Seconds(-1)}), ValueError, "min_time");
  CHECK(suite.run({.benchmarks = "lstm", .min_time = Seconds(0)}).size() == 2);
  CHECK(started == Names{"rnn/lstm", "cpu/imdb_lstm"});
}

TEST_CASE("the report is Google Benchmark's JSON", "[bench]") {
  const Result result{.name = "a \"b\"",
                      .iterations = 7,
                      .median_time = Seconds(0.25),
                      .mean_time = Seconds(0.5),
                      .cpu_time = Seconds(0.125),
                      .counters = {{"hits", 1.5}}};
  std::string json = to_json(std::vector{result, result});
  std::erase(json, ' ');
  CHECK_THAT(json, Contains(R"("tinyml_format_version":1)") && Contains(R"("name":"a\"b\"")") &&
                       Contains(R"("iterations":7,"real_time":250000000)") && Contains(R"("cpu_time":125000000)") &&
                       Contains(R"("time_unit":"ns","wall_time":0.5)") && Contains("\"hits\":1.5,\"times\":[]},\n{") &&
                       Catch::EndsWith("\"times\":[]}\n]\n}\n"));
}

TEST_CASE("a set-up runs before each call, and a sweep covers each combination", "[bench]") {
  std::string order;
  Suite suite;
  suite.sweep("grid", {{"rows", {1, 2}}, {"depth", {30, 40}}}, [&](State& state) {
    order += fmt::format(" {}", state.argument("rows") + state.argument("depth"));
    state.part("half").time([&] { order += 'w'; }, {.warmup = 1, .iterations = 2, .setup = [&] { order += 's'; }});
  });
  const std::vector<Result> results = suite.run({.benchmarks = "rows:2", .quick = true});
  CHECK(order == " 32swswsw 42swswsw");
  REQUIRE(results.size() == 2);
  CHECK(results[1].name == "grid/rows:2/depth:40/half");
  CHECK(results[1].times.size() == 2);
  CHECK(results[1].extras == Config::object({{"rows", 2}, {"depth", 40}, {"quick", true}}));
}

TEST_CASE("a record has the benchmark's peak memory, and on request its profile", "[bench]") {
  Suite suite;
  for (const std::int64_t size : {1000000, 10}) {
    suite.add(std::to_string(size),
              [=](State& state) { state.time([&] { return -ones({size}); }, {.iterations = 1}); });
  }
  const std::vector<Result> results = suite.run({.profile = true});
  CHECK(results.at(0).peak_bytes - results.at(1).peak_bytes > 3900000);
  CHECK_THAT(results[0].profile, Contains("Neg"));
}

TEST_CASE("a failure stops no other benchmark, and the report grows as they end", "[bench]") {
  const testing::TempDirectory folder;
  const std::string report = folder.write("report.json", "old");
  Suite failing;
  failing.add("broken", [](State&) { throw ValueError("no data"); });
  failing.add("next", [&](State& state) {
    state.set_counter("earlier", static_cast<double>(read_json(report).size()));
    state.add_time(Seconds(1), Seconds(1));
  });
  CHECK(run_main(failing, {"--json", report}) == 1);
  const std::vector<Result> results = read_json(report);
  CHECK(results.at(0).counter("earlier") == 1);
  CHECK_THAT(results.at(1).error, Contains("no data"));
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
  CHECK(run_main(failing, {"--compare", report, report}) == 1);
  CHECK(run_main(failing, {"--benchmarks=next", "--json", report}) == 0);
  CHECK(run_main(failing, {"--compare", report, report}) == 0);
  CHECK(run_main(failing, {"--compare", report, report, "--benchmarks=next"}) == 2);

  Names started;
  CHECK_ERROR(suite_of({"a"}, started).run({.json = folder.file("absent/report.json")}), FileError, "absent");
  CHECK_ERROR(suite_of({"a"}, started).run({.json = report, .html = folder.file("./report.json")}), ValueError,
              "replace");
  CHECK(started.empty());
}

TEST_CASE("a benchmark program takes its flags in both forms", "[bench]") {
  const testing::TempDirectory folder;
  Names started;
  const Suite suite = suite_of({"first", "second"}, started);
  for (const char* bad : {"--what", "--json", "--min-time=-1", "--min-time=nan", "--min-time=1s", "--threads=1.5",
                          "--threads=5000", "--kernels=fast", "--benchmarks=third", "--list=yes", "--threshold=0.2"}) {
    CAPTURE(bad);
    CHECK(run_main(suite, {bad}) == 2);
  }
  CHECK(run_main(suite, {"--list"}) == 0);
  CHECK(run_main(suite, {"--help"}) == 0);
  CHECK(started.empty());

  const int status = run_main(suite, {"--benchmarks=sec", "--min-time", "0", "--threads=3", "--kernels", "reference",
                                      "--json=" + folder.file("report.json")});
  CHECK(num_threads() == 3);
  CHECK(active_kernels() == Kernels::reference);
  set_num_threads(0);
  set_kernels(Kernels::tuned);
  CHECK(status == 0);
  CHECK(started == Names{"second"});
  CHECK_THAT(testing::read_file(folder.file("report.json")), Contains("\"second\"") && Contains("\"reference\""));
}

}  // namespace
}  // namespace tinyml::bench
