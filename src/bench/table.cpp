// Benchmark results as a table for the terminal.
#include "bench/formats.hpp"

namespace tinyml::bench {

std::string printable_text(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are control characters too.
    if (byte == 0xC2 && i + 1 < text.size() && (static_cast<unsigned char>(text[i + 1]) & 0xE0U) == 0x80) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else {
      result += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, text[i]);
    }
  }
  return result;
}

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
