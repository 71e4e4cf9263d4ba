// Google Benchmark's JSON, written and read.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "bench/formats.hpp"
#include "support/json.hpp"
#include "tinyml/bench/report.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::bench {
namespace {

double nanoseconds_of(Seconds time) { return std::round(time.count() * 1e11) / 100; }

Config report_record(const Result& result) {
  std::vector<Config> times;
  times.reserve(result.times.size());
  for (const Seconds time : result.times) times.emplace_back(nanoseconds_of(time));
  Config record = Config::object({{"name", result.name},
                                  {"run_name", result.name},
                                  {"run_type", "iteration"},
                                  {"repetitions", 1},
                                  {"repetition_index", 0},
                                  {"threads", 1},  // Google Benchmark's count of calling threads.
                                  {"iterations", result.iterations},
                                  {"real_time", nanoseconds_of(result.median_time)},
                                  {"cpu_time", nanoseconds_of(result.cpu_time)},
                                  {"time_unit", "ns"},
                                  {"wall_time", result.mean_time.count()},
                                  {"spread", result.spread()},
                                  {std::string(memory_key), result.peak_bytes},
                                  {"extras", result.extras}});
  if (!result.has_peak_bytes) record.erase(memory_key);
  for (const Result::Counter& counter : result.counters) record.set(counter.name, counter.value);
  return record.set("times", std::move(times));
}

Seconds read_time(const Config& value, const std::string& unit) {
  const double scale = unit == "ns" ? 1e-9 : unit == "us" ? 1e-6 : unit == "ms" ? 1e-3 : 1;
  if (scale == 1 && unit != "s") throw ValueError("expected the time unit ns, us, ms or s, got '{}'", unit);
  if (!std::isfinite(value.as_real()) || value.as_real() < 0)
    throw ValueError("expected a time of 0 or more, got {}", value);
  return Seconds(value.as_real() * scale);
}

void read_record(const Config& record, std::vector<Result>& results) {
  if (const Config* kind = record.find("run_type"); kind != nullptr && *kind == "aggregate") return;
  const std::string& name = record.at("name").as_string();
  const auto earlier =
      std::find_if(results.begin(), results.end(), [&](const Result& each) { return each.name == name; });
  const bool repeated = earlier != results.end();
  Result& result = repeated ? *earlier : results.emplace_back(Result{.name = name});
  if (const Config* message = record.find("error_message")) {
    result.error = message->as_string();
    return;
  }
  const std::string& unit = record.at("time_unit").as_string();
  const Seconds real_time = read_time(record.at("real_time"), unit);
  const Config* times = record.find("times");
  for (const Config& time : times != nullptr ? times->as_list() : std::vector<Config>{record.at("real_time")})
    result.times.push_back(read_time(time, unit));
  result.median_time = times != nullptr && !repeated ? real_time : result.quantile(0.5);
  result.mean_time = record.find("wall_time") != nullptr ? read_time(record.at("wall_time"), "s") : result.median_time;
  result.cpu_time = read_time(record.at("cpu_time"), unit);
  result.iterations = record.at("iterations").as_integer();
  result.has_peak_bytes = record.find(memory_key) != nullptr;
  if (result.has_peak_bytes) result.peak_bytes = record.at(memory_key).as_integer();
  if (const Config* extras = record.find("extras")) result.extras = *extras;
  result.counters.clear();
  for (const auto& [key, value] : record.as_object()) {
    if (value.is_number() && !is_record_key(key)) result.counters.push_back({key, value.as_real()});
  }
}

}  // namespace

bool is_record_key(std::string_view name) { return name == "error_message" || report_record({}).find(name) != nullptr; }

std::string to_json(std::span<const Result> results) {
  std::string records;
  Config failures = Config::list();  // Apart, since tools take ratios of whatever is among the benchmarks.
  for (const Result& result : results) {
    if (result.failed()) {
      failures.as_list().push_back(Config::object({{"name", result.name}, {"error_message", result.error}}));
    } else {
      records += fmt::format("{}\n    {}", records.empty() ? "" : ",", report_record(result));
    }
  }
  return fmt::format("{{\n  \"context\": {},\n  \"failures\": {},\n  \"benchmarks\": [{}\n  ]\n}}\n", context(),
                     failures, records);
}

std::vector<Result> read_json(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  std::ostringstream text;
  if (!file || !(text << file.rdbuf())) throw FileError("cannot read '{}', or it is empty", path);
  std::vector<Result> results;
  try {
    const Config report = detail::parse_json(text.str());
    const Config* version = report.at("context").find("tinyml_format_version");
    if (version != nullptr && version->as_integer() > context().at("tinyml_format_version").as_integer()) {
      throw ValueError("a later tinyml wrote it, in version {} of the format", *version);
    }
    for (const Config& record : report.at("benchmarks").as_list()) read_record(record, results);
    if (const Config* failures = report.find("failures")) {
      for (const Config& record : failures->as_list()) read_record(record, results);
    }
  } catch (const ValueError& error) {
    throw FileError("'{}' is no benchmark report: {}", path, error.message());
  }
  return results;
}

}  // namespace tinyml::bench
