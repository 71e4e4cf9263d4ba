// The machine and the build that a run is made on.
#include <thread>

#include "bench/formats.hpp"
#include "platform/build.hpp"
#include "platform/clock.hpp"
#include "platform/memory.hpp"
#include "platform/process.hpp"
#include "platform/processors.hpp"
#include "tinyml/bench/report.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/version.hpp"

namespace tinyml::bench {
namespace {

/// Rises when a key of ours changes its meaning or goes.
constexpr int report_format_version = 1;

}  // namespace

Config context() {
  return Config::object({{"date", detail::now_as_text("%Y-%m-%dT%H:%M:%S+00:00", detail::TimeZone::utc)},
                         {"num_cpus", std::thread::hardware_concurrency()},
                         {"library_build_type", detail::build_type},
                         {"tinyml_format_version", report_format_version},
                         {"tinyml_version", library_version},
                         {"compiler", detail::compiler_name},
                         {"processor", detail::processor_name()},
                         {"memory_bytes", detail::physical_memory_bytes()},
                         {"system", detail::system_name()},
                         {"instruction_set", instruction_set()},
                         {"kernels", active_kernels() == Kernels::tuned ? "tuned" : "reference"},
                         {"pool_threads", num_threads()}});
}

std::string context_text() {
  const Config known = context();
  const auto text = [&](std::string_view key) { return known.at(key).as_string(); };
  return fmt::format("tinyml {} ({}, {}) on {}, {:.1f} GiB, {}; {} kernels, {}, threads: {}", library_version,
                     detail::build_type, detail::compiler_name, text("processor"),
                     known.at("memory_bytes").as_real() / (1 << 30), text("system"), text("kernels"), instruction_set(),
                     num_threads());
}

}  // namespace tinyml::bench
