// The machine and the build that a run is made on.
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <fstream>
#include <thread>

#include "bench/formats.hpp"
#include "tinyml/bench/report.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/version.hpp"

namespace tinyml::bench {
namespace {

/// Rises when a key of ours changes its meaning or goes.
constexpr int report_format_version = 1;

#ifdef __OPTIMIZE__
constexpr std::string_view build_type = "release";
#else
constexpr std::string_view build_type = "debug";
#endif

#ifdef __clang__
constexpr std::string_view compiler_name = __VERSION__;
#else
constexpr std::string_view compiler_name = "GCC " __VERSION__;
#endif

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown processor";
}

std::string system_name() {
  utsname names{};
  return uname(&names) == 0 ? fmt::format("{} {} {}", names.sysname, names.release, names.machine) : "unknown system";
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S+00:00", &parts)};
}

}  // namespace

Config context() {
  return Config::object({{"date", utc_now()},
                         {"num_cpus", std::thread::hardware_concurrency()},
                         {"library_build_type", build_type},
                         {"tinyml_format_version", report_format_version},
                         {"tinyml_version", library_version},
                         {"compiler", compiler_name},
                         {"processor", processor_name()},
                         {"memory_bytes", std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE)},
                         {"system", system_name()},
                         {"instruction_set", instruction_set()},
                         {"kernels", active_kernels() == Kernels::tuned ? "tuned" : "reference"},
                         {"pool_threads", num_threads()}});
}

std::string context_text() {
  const Config known = context();
  const auto text = [&](std::string_view key) { return known.at(key).as_string(); };
  return fmt::format("tinyml {} ({}, {}) on {}, {:.1f} GiB, {}; {} kernels, {}, threads: {}", library_version,
                     build_type, compiler_name, text("processor"), known.at("memory_bytes").as_real() / (1 << 30),
                     text("system"), text("kernels"), instruction_set(), num_threads());
}

}  // namespace tinyml::bench
