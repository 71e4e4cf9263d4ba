// Benchmark results as a table for the terminal.
#include "bench/formats.hpp"

namespace tinyml::bench {

std::string seconds_text(Seconds time) {
  const double seconds = time.count();
  if (seconds < 1e-6) return fmt::format("{:.1f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.2f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.3f} ms", seconds * 1e3) : fmt::format("{:.3f} s ", seconds);
}

std::string counters_text(const Result& result) {
  std::string text;
  for (const Result::Counter& counter : result.counters)
    text += fmt::format("  {}={:.4g}", counter.name, counter.value);
  return text;
}

std::string table_header(std::size_t name_width) {
  return fmt::format("{}\n{:<{}} {:>12} {:>7} {:>12} {:>12} {:>9} {:>9}\n", context_text(), "benchmark", name_width,
                     "median", "spread", "mean", "cpu", "calls", "peak MiB");
}

std::string table_row(const Result& result, std::size_t name_width) {
  if (result.failed()) return fmt::format("{:<{}} FAILED: {}\n", result.name, name_width, result.error);
  return fmt::format("{:<{}} {:>12} {:>6.1f}% {:>12} {:>12} {:>9} {:>9.1f}{}\n{}", result.name, name_width,
                     seconds_text(result.median_time), 100 * result.spread(), seconds_text(result.mean_time),
                     seconds_text(result.cpu_time), result.iterations,
                     static_cast<double>(result.peak_bytes) / (1 << 20), counters_text(result), result.profile);
}

}  // namespace tinyml::bench
