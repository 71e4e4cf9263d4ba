// Sweeps: their names, the values that a benchmark gets, and both in the reports.
#include <catch2/catch.hpp>
#include <limits>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/bench.hpp"

namespace tinyml::bench {
namespace {

using Catch::Contains;
using SweptNames = std::vector<std::string>;

void take_a_second(State& state) { state.add_time(Seconds(1), Seconds(1)); }

SweptNames swept_names(const std::vector<Parameter>& parameters) {
  return Suite().sweep("s", parameters, take_a_second).names();
}

TEST_CASE("every way to write integers gives the same names", "[bench]") {
  const SweptNames expected{"s/n:0", "s/n:1"};
  const std::vector<std::int64_t> list{0, 1};
  const int one = 1;
  enum Plain { off, on };
  Parameter filled{.name = "n"};
  for (const std::int64_t value : list) filled.values.push_back(value);
  CHECK(swept_names({{"n", {0, 1}}}) == expected);
  CHECK(swept_names({{.name = "n", .values = {0U, one}}}) == expected);
  CHECK(swept_names({{"n", list}}) == expected);
  CHECK(swept_names({{"n", {list.begin(), list.end()}}}) == expected);
  CHECK(swept_names({{"n", {false, true}}}) == expected);
  CHECK(swept_names({{"n", {off, on}}}) == expected);
  CHECK(swept_names({filled}) == expected);
  CHECK(swept_names({{"n", {0}}}) == SweptNames{"s/n:0"});
  CHECK(swept_names({{"n", {-3, 9007199254740993}}}) == SweptNames{"s/n:-3", "s/n:9007199254740993"});
}

TEST_CASE("names have the shortest digits of a real number, and text as it is", "[bench]") {
  CHECK(swept_names({{"r", {0.1, 2.0, 1e-5, 0.1 + 0.2, 0.7f}}}) ==
        SweptNames{"s/r:0.1", "s/r:2", "s/r:1e-05", "s/r:0.30000000000000004", "s/r:0.7"});
  CHECK(swept_names({{"r", std::vector{0.5, 0.25}}}) == SweptNames{"s/r:0.5", "s/r:0.25"});
  // Two pointers could also be taken for a range.
  CHECK(swept_names({{"t", {"relu", "gelu"}}}) == SweptNames{"s/t:relu", "s/t:gelu"});
  CHECK(swept_names({{"t", SweptNames{"", "{} \"é\""}}}) == SweptNames{"s/t:", "s/t:{} \"é\""});
  CHECK(swept_names({{"t", {std::string_view("a\n\033[2J\u009b")}}}) == SweptNames{R"(s/t:a\x0a\x1b[2J\x9b)"});
}

TEST_CASE("a benchmark gets each value as its own kind, and the reports keep it", "[bench]") {
  const testing::TempDirectory folder;
  const std::string markup = "<b>\"a\"&\n</b>";
  SweptNames seen;
  Suite suite;
  suite.sweep("s", {{"n", {3}}, {"r", {0.5, 2}}, {"t", {"64", markup}}}, [&](State& state) {
    seen.push_back(fmt::format("{} {}", static_cast<double>(state.argument("n")) * state.real_argument("r"),
                               state.part("p").text_argument("t")));
    take_a_second(state.part("p"));
  });
  suite.run({.json = folder.file("r.json"), .html = folder.file("r.html")});
  CHECK(seen == SweptNames{"1.5 64", "1.5 " + markup, "6 64", "6 " + markup});

  const std::vector<Result> read = read_json(folder.file("r.json"));
  REQUIRE(read.size() == 4);
  CHECK(read[0].extras == Config::object({{"n", 3}, {"r", 0.5}, {"t", "64"}}));
  CHECK(read[3].name == R"(s/n:3/r:2/t:<b>"a"&\x0a</b>/p)");
  CHECK(read[3].extras.at("t").as_string() == markup);
  CHECK_THAT(testing::read_file(folder.file("r.html")),
             Contains("t:&#60;b&#62;&#34;a&#34;&#38;") && !Contains("<b>") && !Contains("</b>"));
}

TEST_CASE("a value of another kind, or one that a report cannot hold, is refused", "[bench]") {
  const State state("s", {.arguments = Config::object({{"n", 3}, {"r", 0.5}, {"t", "64"}})});
  CHECK_ERROR(state.argument("r"), ValueError, "'r'", "0.5", "real_argument");
  CHECK_ERROR(state.argument("t"), ValueError, "'t'", "text_argument");
  CHECK_ERROR(state.real_argument("t"), ValueError, "'t'", "text_argument");
  CHECK_ERROR(state.text_argument("n"), ValueError, "'n'", "with argument");
  CHECK_ERROR(state.text_argument("other"), ValueError, "no parameter 'other'", "\"r\"");

  CHECK_ERROR(swept_names({{"r", {}}}), ValueError, "'r'", "no values");
  CHECK_ERROR(swept_names({{"r", {std::numeric_limits<double>::quiet_NaN()}}}), ValueError, "'r'", "finite");
  CHECK_ERROR(swept_names({{"r", {std::numeric_limits<float>::infinity()}}}), ValueError, "'r'", "finite");
  CHECK_ERROR(swept_names({{"t", {"\xff"}}}), ValueError, "'t'", "UTF-8");
  CHECK_ERROR(swept_names({{"x", {1, "1"}}}), ValueError, "s/x:1");
}

}  // namespace
}  // namespace tinyml::bench
