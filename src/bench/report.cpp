// Benchmark results as a table for people, and as Google Benchmark's JSON for tools.
#include "bench/report.hpp"

#include <fmt/format.h>

#include <array>
#include <ctime>
#include <fstream>
#include <thread>

#include "tinyml/bench/suite.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/version.hpp"

namespace tinyml::bench {
namespace {

/// Rises when a key of ours changes its meaning or goes.
constexpr int report_format_version = 1;

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown processor";
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S+00:00", &parts)};
}

std::string_view kernels_name() { return active_kernels() == Kernels::tuned ? "tuned" : "reference"; }

#ifdef __OPTIMIZE__
constexpr std::string_view build_type = "release";
#else
constexpr std::string_view build_type = "debug";
#endif

Config report_context() {
  return Config::object({{"date", utc_now()},
                         {"num_cpus", std::thread::hardware_concurrency()},
                         {"library_build_type", build_type},
                         {"tinyml_format_version", report_format_version},
                         {"tinyml_version", library_version},
                         {"compiler", __VERSION__},
                         {"processor", processor_name()},
                         {"instruction_set", instruction_set()},
                         {"kernels", kernels_name()},
                         {"pool_threads", num_threads()}});
}

Config report_record(const Result& result) {
  Config record = Config::object({{"name", result.name},
                                  {"run_name", result.name},
                                  {"run_type", "iteration"},
                                  {"repetitions", 1},
                                  {"repetition_index", 0},
                                  {"threads", 1},  // Google Benchmark's count of calling threads.
                                  {"iterations", result.iterations},
                                  {"real_time", result.median_time.count() * 1e9},
                                  {"cpu_time", result.cpu_time.count() * 1e9},
                                  {"time_unit", "ns"},
                                  {"wall_time", result.mean_time.count()},
                                  {"extras", result.extras}});
  for (const Result::Counter& counter : result.counters) record.set(counter.name, counter.value);
  return record;
}

std::string seconds_text(Seconds time) {
  const double seconds = time.count();
  if (seconds < 1e-6) return fmt::format("{:.1f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.2f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.3f} ms", seconds * 1e3) : fmt::format("{:.3f} s ", seconds);
}

}  // namespace

bool is_record_key(std::string_view name) { return report_record({}).find(name) != nullptr; }

std::string table_header(std::size_t name_width) {
  return fmt::format("tinyml {} ({}) on {}; {} kernels, {}, threads: {}\n{:<{}} {:>12} {:>12} {:>12} {:>10}\n",
                     library_version, build_type, processor_name(), kernels_name(), instruction_set(), num_threads(),
                     "benchmark", name_width, "median", "mean", "cpu", "calls");
}

std::string table_row(const Result& result, std::size_t name_width) {
  std::string row =
      fmt::format("{:<{}} {:>12} {:>12} {:>12} {:>10}", result.name, name_width, seconds_text(result.median_time),
                  seconds_text(result.mean_time), seconds_text(result.cpu_time), result.iterations);
  for (const Result::Counter& counter : result.counters) row += fmt::format("  {}={:.4g}", counter.name, counter.value);
  return row + '\n';
}

std::string to_json(std::span<const Result> results) {
  std::string json = fmt::format("{{\n  \"context\": {},\n  \"benchmarks\": [", report_context());
  for (const Result& result : results) {
    json += fmt::format("{}\n    {}", &result == results.data() ? "" : ",", report_record(result));
  }
  return json + "\n  ]\n}\n";
}

}  // namespace tinyml::bench
