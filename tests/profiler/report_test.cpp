// The data of the HTML report. tests/interop/profiler/check-report checks what the page makes of it.
#include <set>

#include "profiler/profiles.hpp"
#include "support/json.hpp"

namespace tinyml::profiler_test {
namespace {

Config data_of_report(Profiler profiler, const ReportOptions& options = {}) {
  profiler.set_machine({1e9, 1e9, 1});
  const std::string page = profiler.html_report(options);
  const std::size_t start = page.find(R"({"title")");
  return detail::parse_json(page.substr(start, page.find("</script", start) - start));
}

/// Each as "name, track, lane, start, length, step".
std::vector<std::string> spans_in_report(const Config& data) {
  std::vector<std::string> spans;
  const Config& timeline = data.at("timeline");
  for (const Config& span : timeline.at("spans").as_list()) {
    const auto at = [&](std::size_t field) { return span.as_list()[field].as_integer(); };
    spans.push_back(fmt::format("{}, {}, {}, {}, {}, {}", data.at("scopes").as_list()[at(0)].as_list()[0].as_string(),
                                timeline.at("tracks").as_list()[at(1)].as_string(), at(2), at(3), at(4), at(5)));
  }
  return spans;
}

/// `count` executions of one op, of 1, 2, 3... nanoseconds.
Trace growing_executions(std::int64_t count) {
  const Info node = op_info("op");
  Trace trace;
  for (std::int64_t at = 0; at < count; ++at)
    trace.executions.push_back({.node = node, .start = nanoseconds(at * count), .duration = nanoseconds(at + 1)});
  return trace;
}

}  // namespace

TEST_CASE("the report's timeline has all steps, threads and workers on one clock", "[profiler]") {
  const Info node = op_info("op");
  Profiler profiler;
  profiler.add_step(0, {.executions = {{.node = node, .start = nanoseconds(1000), .duration = nanoseconds(50)}},
                        .workers = {{node, 2, nanoseconds(1010), nanoseconds(30)}}});
  profiler.add_step(
      1, {.executions = {{.node = node, .thread = 1, .start = nanoseconds(1020), .duration = nanoseconds(70)}}});
  CHECK(spans_in_report(data_of_report(profiler)) == std::vector<std::string>{"op, thread 0, 0, 0, 50, 0",
                                                                              "op, worker 2, 0, 10, 30, 0",
                                                                              "op, thread 1, 0, 20, 70, 1"});
  CHECK(spans_in_report(data_of_report(profiler, {.step = 1})) ==
        std::vector<std::string>{"op, thread 1, 0, 0, 70, 1"});
}

TEST_CASE("the report's timeline keeps the latest steps that fit, and counts the others", "[profiler]") {
  Profiler profiler;
  for (std::int64_t step = 0; step < 3; ++step) profiler.add_step(step, growing_executions(17'000));
  const Config timeline = data_of_report(profiler).at("timeline");
  std::set<std::int64_t> steps;
  for (const Config& span : timeline.at("spans").as_list()) steps.insert(span.as_list()[5].as_integer());
  CHECK(steps == std::set<std::int64_t>{1, 2});
  CHECK(timeline.at("omittedSteps").as_integer() == 1);
  CHECK(timeline.at("omittedSpans").as_integer() == 0);
}

TEST_CASE("a step that is too long for the report's timeline loses its shortest spans", "[profiler]") {
  Profiler profiler;
  profiler.add_step(0, growing_executions(50'010));
  const Config timeline = data_of_report(profiler).at("timeline");
  REQUIRE(timeline.at("spans").as_list().size() == 50'000);
  CHECK(timeline.at("spans").as_list().front().as_list()[4].as_integer() == 11);
  CHECK(timeline.at("omittedSpans").as_integer() == 10);
}

TEST_CASE("the report has each node's kernel, stage and percentiles", "[profiler]") {
  const Info node = info_of({.name = "op", .op_type = "Op", .stage = TrainingStage::backward});
  const auto kernel = std::make_shared<const detail::KernelInfo>(detail::KernelInfo{"gemm", "in tiles"});
  Profiler profiler;
  for (const std::int64_t time : {10, 30, 20})
    profiler.add_step(time, {.executions = {{.node = node, .duration = nanoseconds(time), .kernel = kernel}}});
  const Config row = data_of_report(profiler).at("scopes").as_list()[1];
  const Config& details = row.as_list()[3];
  CHECK(details.at("kernel").as_string() == "gemm");
  CHECK(details.at("method").as_string() == "in tiles");
  CHECK(details.at("stage").as_string() == "backward");
  Numbers percentiles;
  for (const Config& time : row.as_list()[5].as_list()) percentiles.push_back(time.as_integer());
  CHECK(percentiles == Numbers{10, 20, 30, 30, 30});
}

TEST_CASE("the report names its baseline, counts folded steps, and leaves out silent checkers", "[profiler]") {
  Profiler profiler = Profiler::aggregate();
  for (std::int64_t step = 0; step < 4; ++step) profiler.add_step(step, growing_executions(2));
  const Config data = data_of_report(profiler, {.baseline = &profiler, .baseline_name = "</script>"});
  CHECK(data.at("baselineName").as_string() == "</script>");
  CHECK(data.at("foldedSteps").as_integer() == 3);
  std::set<std::string> checkers;
  for (const Config& checker : data.at("advice").as_list()) checkers.emplace(checker.as_list()[0].as_string());
  CHECK(checkers.contains("ExpensiveOperationChecker"));
  CHECK_FALSE(checkers.contains("StragglerChecker"));
}

}  // namespace tinyml::profiler_test
