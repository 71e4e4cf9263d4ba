// What a query writes, and saved profiles. tests/interop/profiler has the checks with pprof and a browser.
#include <filesystem>
#include <limits>
#include <map>
#include <sstream>

#include "profiler/profiles.hpp"
#include "profiler/records/archive.hpp"
#include "profiler/records/gzip.hpp"
#include "support/json.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::profiler_test {
namespace {

using Format = ProfileOutput::Format;
using testing::read_file;
using testing::TempDirectory;

std::vector<Config> events_in(const std::string& path, std::string_view phase) {
  std::vector<Config> events = detail::parse_json(read_file(path)).at("traceEvents").as_list();
  std::erase_if(events, [&](const Config& event) { return event.at("ph").as_string() != phase; });
  return events;
}

/// A saved profile's bytes behind its checksum, to change and to load.
struct OpenedProfile {
  explicit OpenedProfile(const std::string& saved)
      : heading(saved.substr(0, saved.find('\n') + 1)), archive(*detail::gzip_expand(saved.substr(heading.size()))) {}

  [[nodiscard]] Profiler load_with(std::size_t at, std::string_view replacement) const {
    return Profiler::deserialize(heading + detail::gzip_compress(std::string(archive).replace(at, 1, replacement)));
  }

  std::string heading;
  std::string archive;
};

/// "name@ts+dur" for each complete event.
std::string bars_in(const std::string& path) {
  std::string text;
  for (const Config& event : events_in(path, "X")) {
    text +=
        fmt::format("{}@{:g}+{:g} ", event.at("name").as_string(), event.at("ts").as_real(), event.at("dur").as_real());
  }
  return text;
}

TEST_CASE_METHOD(TempDirectory, "the text goes to a string, a stream or a file", "[profiler]") {
  const Profiler profiler = sample_profiler();
  std::string text = "old";
  std::ostringstream stream;
  write("out.txt", std::string(10'000, 'x'));
  const ProfileTree tree = profiler.profile(View::op, {.output = {.format = Format::text, .text = &text}});
  profiler.profile(View::op, {.output = {.format = Format::text, .stream = &stream}});
  profiler.profile(View::op, {.output = ProfileOutput::parse("file:outfile=" + file("out.txt"))});
  CHECK(text == to_string(tree));
  CHECK(stream.str() == text);
  CHECK(read_file(file("out.txt")) == text);
}

TEST_CASE_METHOD(TempDirectory, "an output that cannot be given is an error, and writes nothing", "[profiler]") {
  const Profiler profiler = sample_profiler();
  const ProfileOutput pprof{Format::pprof, file("out")};
  const ProfileOutput timeline{Format::timeline, file("out")};
  using enum ProfileColumn;
  CHECK_ERROR(profiler.profile(View::op, {.output = timeline}), ValueError, "op view", "timeline");
  CHECK_ERROR(profiler.profile(View::graph, {.step = 3, .output = timeline}), ValueError, "no step 3");
  CHECK_ERROR(Profiler().profile(View::graph, {.output = timeline}), ValueError, "needs a step");
  CHECK_ERROR(profiler.profile(View::scope, {.output = pprof}), ValueError, "code view");
  CHECK_ERROR(profiler.profile(View::code, {.select = {micros, bytes}, .output = pprof}), ValueError, "exactly one");
  CHECK_ERROR(profiler.profile(View::code, {.select = {device}, .output = pprof}), ValueError, "exactly one");
  CHECK_ERROR(profiler.profile(View::code, {.output = {Format::pprof}}), ValueError, "needs a path");
  CHECK_ERROR(profiler.profile(View::scope, {.output = {Format::text, file("no/folder")}}), FileError, "no/folder");
  CHECK(std::filesystem::is_empty(path()));
}

TEST_CASE_METHOD(TempDirectory, "the graph view's timeline has each execution, on its device", "[profiler]") {
  Profiler profiler = sample_profiler();
  profiler.add_step(
      7, {.executions = {{.node = op_info("outer"), .duration = microseconds(1), .enclosed = microseconds(2)},
                         {.node = op_info("inner"), .start = nanoseconds(500), .duration = microseconds(2)}}});
  profiler.profile(View::graph, {.hide_name_regexes = {"out"}, .output = {Format::timeline, file("t")}});
  CHECK(bars_in(file("t_0")) ==
        "a/w@1000+0 a/mul@1000+30 b/c/add@1030+5 b/c/add@1030+2 b/c/add@1035+5 b/c/add@1035+2 b/mul@1040+20 ");
  CHECK(bars_in(file("t")) == bars_in(file("t_7")) + bars_in(file("t_0")));
  std::vector<std::string> processes;
  for (const Config& event : events_in(file("t_0"), "M")) {
    if (event.at("name").as_string() == "process_name") processes.push_back(event.at("args").at("name").as_string());
  }
  CHECK(processes == std::vector<std::string>{"cpu:0", "gpu:0"});
  const std::vector<Config> arrows = events_in(file("t_0"), "f");
  REQUIRE(arrows.size() == 4);  // Two inputs from the CPU, for each of two executions.
  CHECK(arrows[0].at("pid").as_integer() != events_in(file("t_0"), "s")[0].at("pid").as_integer());

  CHECK(bars_in(file("t_7")) == "outer@0+3 inner@0.5+2 ");
  const std::vector<Config> nested = events_in(file("t_7"), "X");
  CHECK(nested[0].at("tid").as_integer() == nested[1].at("tid").as_integer());
}

TEST_CASE_METHOD(TempDirectory, "the timeline counts live bytes, and names the ten largest holders", "[profiler]") {
  Profiler profiler;
  const std::int64_t before = memory_stats().live_bytes;
  record_step(profiler, [] {
    Tensors kept;
    for (std::int64_t size = 1; size <= 12; ++size)
      kept.push_back(negative(zeros({100 * size}), fmt::format("n{}", size)));
    return kept.size();
  });
  profiler.profile(View::graph, {.step = 0, .output = {Format::timeline, file("t")}});
  std::int64_t most = 0;
  std::int64_t last = 0;
  std::map<std::string, std::int64_t> holders;
  bool at_peak = false;
  for (const Config& event : events_in(file("t_0"), "C")) {
    if (event.at("name").as_string() == "live bytes") {
      last = event.at("args").at("bytes").as_integer();
      at_peak = last > most;
      most = std::max(most, last);
    } else if (at_peak) {
      for (const Config::Entry& holder : event.at("args").as_object()) holders[holder.key] = holder.value.as_integer();
    }
  }
  CHECK(most == before + std::int64_t{400} * (78 + 12));
  CHECK(last == before);
  std::erase_if(holders, [](const auto& holder) { return holder.second == 0; });
  CHECK(holders.size() == 10);
  CHECK(holders["n12"] == 4800);
  CHECK_FALSE(holders.contains("n2"));
}

TEST_CASE_METHOD(TempDirectory, "the scope and code views' timeline is a flame chart", "[profiler]") {
  sample_profiler().profile(View::scope, {.hide_name_regexes = {"a/w"}, .output = {Format::timeline, file("mean")}});
  CHECK(bars_in(file("mean")) ==
        "_ProfRoot@0+69.001 a@0+30.001 a/mul@0+30 b@30.001+34 b/c@30.001+14 b/c/add@30.001+14 "
        "b/mul@44.001+20 out@64.001+5 ");
  sample_profiler().profile(View::code, {.step = 0, .output = {Format::timeline, file("code")}});
  CHECK_THAT(bars_in(file("code_0")), Contains("b.cpp:20:b@30.001+14 "));
}

TEST_CASE_METHOD(TempDirectory, "a pprof file keeps the nodes of a hidden frame", "[profiler]") {
  sample_profiler().profile(View::code, {.hide_name_regexes = {"b\\.cpp.*"},
                                         .select = {ProfileColumn::peak_bytes},
                                         .output = {Format::pprof, file("p")}});
  const std::optional<std::string> message = detail::gzip_expand(read_file(file("p")));
  REQUIRE(message.has_value());
  CHECK_THAT(*message,
             Contains("peak_bytes") && Contains("b/c/add") && Contains("main.cpp:2:main") && !Contains("b.cpp"));
}

TEST_CASE("JSON, CSV and folded stacks hold the tree", "[profiler]") {
  const ProfileTree tree =
      sample_profiler().profile(View::scope, {.select = {ProfileColumn::device, ProfileColumn::float_ops}});
  CHECK(to_folded_stacks(tree) == "a;mul 70\nb;c;add 100\nb;mul 20\nout 1\n");
  CHECK(to_folded_stacks(sample_profiler().profile(View::op)) == "Add 14\nMul 50\nSum 5\nVariable 1\n");
  CHECK_THAT(to_csv(tree), Catch::StartsWith("name,depth,op_type,devices,fused_into,exec_nanos,") &&
                               Contains("\nb/c/add,4,Add,gpu:0,,14000,10000,4000,14,10,4,2,1,800,400,200,100,"));

  const Config json = detail::parse_json(to_json(tree));
  CHECK(json.at("version").as_integer() == 1);
  const std::vector<Config>& top = json.at("root").at("children").as_list();
  REQUIRE(top.size() == 3);
  CHECK(top[1].at("total").at("float_ops").as_integer() == 120);
  CHECK(top[1].at("children").as_list()[1].at("name").as_string() == "b/mul");
  const Config groups = detail::parse_json(to_json(sample_profiler().profile(View::op)));
  CHECK(groups.at("root").at("children").as_list()[0].at("graph_nodes").as_list()[0].at("name").as_string() ==
        "b/c/add");
}

TEST_CASE_METHOD(TempDirectory, "a name stays text in every output", "[profiler]") {
  const std::string name = "</script><b>,\"=1+1";
  Profiler profiler;
  profiler.set_machine({1e9, 1e9, 1});
  record_step(profiler, [&] { return Tensors{negative(ones({4}), name), negative(ones({4}), "=2;\n\xff")}; });
  const ProfileTree tree = profiler.profile(View::graph, {.output = {Format::timeline, file("t")}});

  CHECK_THAT(table_of(tree), Contains("\n  " + name + " (") && Contains("\n  =2;\\x0a"));
  CHECK_THAT(to_csv(tree), Contains("\n\"</script><b>,\"\"=1+1\",2,") && Contains("\n\"'=2;\n\xef\xbf\xbd\",2,"));
  CHECK_THAT(to_csv(Profiler(std::vector{op_info("  @SUM(A1)")}).profile()), Contains("\n'  @SUM(A1),2,"));
  // By float ops, since a stack of under a microsecond may have no line.
  const ProfileTree by_work = profiler.profile(View::graph, {.select = {ProfileColumn::float_ops}});
  CHECK_THAT(to_folded_stacks(by_work), Catch::StartsWith(name + " ") && Contains("\n=2:\\x0a"));
  CHECK(detail::parse_json(to_json(tree)).at("root").at("children").as_list()[0].at("name").as_string() == name);
  CHECK_THAT(bars_in(file("t_0")), Contains(" " + name + "@"));
  CHECK(Profiler::deserialize(profiler.serialize()).profile().find(name) != nullptr);

  const std::string page = profiler.html_report({.title = name, .baseline = &profiler});
  CHECK_THAT(page, !Contains("<b>"));
  constexpr std::string_view opening = "type=\"application/json\">";
  const std::size_t start = page.find(opening) + opening.size();
  const Config data = detail::parse_json(page.substr(start, page.find("</script", start) - start));
  CHECK(data.at("title").as_string() == name);
  CHECK(data.at("scopes").as_list()[2].as_list()[0].as_string() == name);
}

TEST_CASE_METHOD(TempDirectory, "a saved profile answers every query as before, and takes more steps", "[profiler]") {
  Profiler profiler = sample_profiler();
  const Variable weight(ones({3}), {.name = "weight"});
  record_step(profiler, [&] { return cast(weight * 2, DType::int32); });
  profiler.add_nodes(std::vector{op_info("never", std::nullopt)});
  profiler.annotate("out", {.tags = {"last"}, .float_ops = 3});
  profiler.attach_checkpoint({{"weight", zeros({3})}});
  profiler.set_machine({1.5e9, 2.5e9, 3, "avx2"});
  profiler.save(file("saved"));
  CHECK(Profiler::is_profile_file(file("saved")));

  Profiler loaded = Profiler::from_file(file("saved"));
  ProfileOptions options;
  options.set("select", "params,float_ops,bytes,micros,device,op_types,occurrence,input_shapes,statistics,throughput");
  for (const View view : {View::scope, View::graph, View::op, View::code}) {
    for (options.step = -1; options.step < 2; ++options.step) {
      CHECK((loaded.profile(view, options) == profiler.profile(view, options)));
      CHECK(to_string(loaded.profile(view, options)) == to_string(profiler.profile(view, options)));
    }
  }
  CHECK(loaded.serialize() == profiler.serialize());
  CHECK(loaded.html_report() == profiler.html_report());
  CHECK(loaded.coverage() == profiler.coverage());
  CHECK(loaded.trace(1).executions.back().node->attributes.at("dtype").as_string() == "int32");
  CHECK(loaded.record().number() == 2);

  profiler.save_annotations(file("notes"));
  Profiler other = sample_profiler();
  other.load_annotations(file("notes"));
  CHECK(other.profile(View::scope, {.account_type_regexes = {"last"}}).root.total.float_ops == 3);
  CHECK_ERROR(other.load_annotations(file("saved")), FileError, "saved", "not a tinyml annotations file");
}

TEST_CASE_METHOD(TempDirectory, "a damaged profile is an error that names the file", "[profiler]") {
  const std::string good = sample_profiler().serialize();
  const std::size_t body = good.find('\n') + 1;
  CHECK_ERROR(Profiler::from_file(file("missing")), FileError, "missing");
  CHECK_ERROR(Profiler::from_file(path().string()), FileError, "cannot read");
  CHECK_ERROR(Profiler::from_file(write("empty", "")), FileError, "empty", "not a tinyml profile");
  CHECK_ERROR(Profiler::from_file(write("new", "tinyml profile 3\n" + good.substr(body))), FileError, "version 3");
  CHECK_ERROR(Profiler::from_file(write("long", good + "x")), FileError, "long", "damaged");
  for (std::size_t size = 0; size < good.size(); size += 7)
    CHECK_THROWS_AS(Profiler::deserialize(good.substr(0, size)), FileError);

  // Behind a checksum that holds, any byte may be wrong: the file is refused, or it can be queried.
  const OpenedProfile opened(good);
  int refused = 0;
  for (std::size_t at = 0; at < opened.archive.size(); ++at) {
    const std::string changed(1, static_cast<char>(opened.archive[at] ^ (at % 2 == 0 ? 0x41 : 0x82)));
    try {
      static_cast<void>(to_string(opened.load_with(at, changed).profile(View::graph)));
    } catch (const FileError&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("a saved profile with an extreme number anywhere is refused, or has no negative total", "[profiler]") {
  Profiler profiler = GENERATE(Profiler(), Profiler::aggregate());
  const Trace trace{.executions = {{.node = op_info("a"), .duration = microseconds(3), .requested_bytes = 8}},
                    .memory = {{.node = op_info("a"), .bytes = 8, .block = 1}, {.bytes = -8, .block = 1}}};
  for (const std::int64_t step : {0, 1}) profiler.add_step(step, trace);
  const OpenedProfile opened(profiler.serialize());
  std::int64_t number = GENERATE(std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max());
  detail::ArchiveWriter extreme;
  extreme.integer(number);

  std::size_t refused = 0;
  for (std::size_t at = 0; at < opened.archive.size(); ++at) {
    CAPTURE(number, at);
    try {
      const ProfileTree tree = opened.load_with(at, extreme.bytes()).profile();
      const ProfileValues& total = tree.root.total;
      CHECK(std::min({total.float_ops, total.requested_bytes, total.run_count, tree.arena_bytes}) >= 0);
      CHECK(tree.memory_peak.bytes < std::int64_t{1} << 62);
    } catch (const FileError&) {
      ++refused;
    }
  }
  CHECK((refused > 0 && refused < opened.archive.size()));
}

TEST_CASE_METHOD(TempDirectory, "a sum that no file can hold is refused as it is added", "[profiler]") {
  Profiler profiler;
  const Trace huge{.memory = {{.bytes = std::int64_t{1} << 60}}};
  profiler.add_step(0, huge);
  profiler.add_step(0, {.duration = nanoseconds(1)});
  const std::string before = profiler.serialize();
  constexpr std::int64_t most = (std::int64_t{1} << 61) - 1;
  for (const Trace& second :
       {huge, Trace{.memory = {{.bytes = 1}}, .live_bytes_before = 1 - most}, Trace{.duration = nanoseconds(most)}}) {
    CHECK_NOTHROW(Profiler().add_step(0, second));
    CHECK_ERROR(profiler.add_step(0, second), ValueError, "step 0", "2^61");
  }
  CHECK(profiler.serialize() == before);

  // An aggregate's sums over its steps have no such bound.
  Profiler sums = Profiler::aggregate();
  const detail::Execution long_run{.node = op_info("a"), .duration = nanoseconds(std::int64_t{1} << 60)};
  for (int step = 0; step < 4; ++step) sums.add_step(step, {.executions = {long_run}});
  sums.save(file("saved"));
  CHECK(Profiler::from_file(file("saved")).profile().at("a").self.exec_time == long_run.duration);
}

}  // namespace
}  // namespace tinyml::profiler_test
