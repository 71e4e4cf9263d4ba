// Reports, comparisons and `measure_performance`. Times are made up, or only checked against one another.
#include <catch2/catch.hpp>
#include <cmath>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/bench.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::bench {
namespace {

using Catch::Contains;

/// 40 timings that wander around `seconds` by the share `noise`.
Result wandering(const std::string& name, double seconds, double noise = 0.03, int phase = 0) {
  State state(name);
  for (int i = 0; i < 40; ++i)
    state.add_time(Seconds(seconds * (1 + noise * std::sin(0.3 * i + phase))), Seconds(seconds));
  return state.result();
}

TEST_CASE("a result has the median, mean and spread of its timings", "[bench]") {
  State state("given");
  for (const double time : {5, 1, 2, 4, 13}) state.add_time(Seconds(time), Seconds(2));
  const Result result = state.result();
  CHECK(result.median_time == Seconds(4));
  CHECK(result.mean_time == Seconds(5));
  CHECK(result.cpu_time == Seconds(2));
  CHECK(result.quantile(0.125) == Seconds(1.5));
  CHECK(result.spread() == 0.375);
  CHECK_ERROR(state.add_time(Seconds(-1), Seconds(0)), ValueError, "given");
}

TEST_CASE("the JSON report reads back, as does Google Benchmark's own", "[bench]") {
  const testing::TempDirectory folder;
  Result result = wandering("a/\"b\"", 0.25);
  result.counters = {{"hits", 1.5}};
  const std::vector<Result> read =
      read_json(folder.write("ours.json", to_json(std::vector{result, Result{.name = "c", .error = "no data"}})));
  REQUIRE(read.size() == 2);
  CHECK(read[0].name == result.name);
  CHECK(read[0].times.at(39).count() == Approx(result.times.at(39).count()));
  CHECK(read[0].counters.size() == 1);
  CHECK(read[0].counter("hits") == 1.5);
  CHECK(read[1].error == "no data");

  const auto record = [](int time, const char* kind) {
    return fmt::format(
        R"({{"name": "x", "run_type": "{}", "iterations": 1, "real_time": {}, "cpu_time": 1, "time_unit": "ms"}})",
        kind, time);
  };
  const std::string theirs = fmt::format(R"({{"context": {{}}, "benchmarks": [{}, {}, {}]}})", record(2, "iteration"),
                                         record(4, "iteration"), record(99, "aggregate"));
  CHECK(read_json(folder.write("theirs.json", theirs)).at(0).median_time.count() == Approx(0.003));
  const std::string repeated = to_json(std::vector{wandering("a", 2), wandering("a", 1), wandering("a", 3)});
  CHECK(read_json(folder.write("repeated.json", repeated)).at(0).median_time.count() == Approx(2).epsilon(0.1));

  for (const char* bad : {"", "{", "[]", R"({"context": {}, "benchmarks": [{"name": "x"}]})",
                          R"({"context": {"tinyml_format_version": 99}, "benchmarks": []})"}) {
    CHECK_ERROR(read_json(folder.write("bad.json", bad)), FileError, "bad.json");
  }
}

TEST_CASE("the HTML report keeps names and messages as text", "[bench]") {
  const std::string page =
      to_html(std::vector{wandering("<script>/a", 1e-3), Result{.name = "b", .error = "<img src=x>"}});
  CHECK_THAT(page, Contains("&#60;script&#62;/a") && Contains("<polyline") && !Contains("<script") &&
                       !Contains("<img") && !Contains("nan"));
}

TEST_CASE("a comparison passes noise, and fails a slow-down, a failure or a missing benchmark", "[bench]") {
  const std::vector before{wandering("a", 1)};
  const auto change = [&](const Result& after, double threshold = 0.1) {
    return compare(before, std::vector{after}, {threshold});
  };
  CHECK(change(wandering("a", 1.02, 0.03, 2)).passed());
  CHECK(change(wandering("a", 0.5)).changes.at(0).verdict == Change::Verdict::faster);
  CHECK(change(wandering("a", 1.3), 0.5).passed());
  CHECK(change(wandering("a", 1.2, 0.5)).passed());
  CHECK_FALSE(change({.name = "a", .error = "no data"}).passed());

  const Comparison slower = change(wandering("a", 1.3));
  CHECK_FALSE(slower.passed());
  CHECK(slower.changes.at(0).ratio == Approx(1.3));
  CHECK(slower.changes.at(0).low == Approx(1.27).margin(0.01));
  CHECK(slower.changes.at(0).high == Approx(1.33).margin(0.01));
  CHECK_THAT(to_string(slower), Contains("SLOWER"));

  const std::vector more{wandering("a", 1), wandering("b", 1)};
  CHECK(compare(before, more).passed());
  CHECK_FALSE(compare(more, before).passed());
  CHECK_THAT(to_string(compare(more, before)), Contains("only in the old run") && Contains("0 failed, 1 missing"));
  CHECK_ERROR(change(wandering("other", 1)), ValueError, "in common");
}

TEST_CASE("measure_performance fits a new model and optimizer in each repetition", "[bench]") {
  std::vector<Model> models;
  const auto make_model = [&] {
    return models.emplace_back(Sequential(Input({.shape = {3}}), layers::Dense({.units = 1})));
  };
  const Tensor x = testing::uniform_data({10, 3});
  const Tensor y = testing::uniform_data({10, 1});
  const PerformanceOptions good{.optimizer = [] { return optimizers::Adam(); },
                                .loss = "mse",
                                .batch_size = 4,
                                .run_iters = 2,
                                .distribution_strategy = "One_Device"};
  const Result result = measure_performance(make_model, x, y, good);
  REQUIRE(models.size() == 2);
  for (const Model& model : models) CHECK(model.optimizer().iterations().value().item<std::int64_t>() == 9);
  CHECK(result.iterations == 2);
  CHECK(result.extras.at("distribution_strategy") == "one_device");
  CHECK(result.counter("startup_time") > 0);
  CHECK(result.counter("build_time") + result.counter("compile_time") + 2 * result.counter("avg_epoch_time") <
        result.mean_time.count());

  const auto refuses = [&](const std::function<void(PerformanceOptions&)>& spoil, const char* word) {
    PerformanceOptions options = good;
    spoil(options);
    CHECK_ERROR(measure_performance(make_model, x, y, options), ValueError, word);
  };
  refuses([](PerformanceOptions& options) { options.optimizer = nullptr; }, "optimizer");
  refuses([](PerformanceOptions& options) { options.loss = {}; }, "loss");
  refuses([](PerformanceOptions& options) { options.num_devices = -1; }, "-1");
  refuses([](PerformanceOptions& options) { options.num_devices = 2; }, "one device");
  refuses([](PerformanceOptions& options) { options.distribution_strategy = "tpu"; }, "tpu");
  CHECK_ERROR(measure_performance(make_model, Tensor(), y, good), ValueError, "input");
  CHECK(models.size() == 2);
}

}  // namespace
}  // namespace tinyml::bench
