// The parts of the benchmark reports that the harness shares.
#pragma once
#include <cstddef>
#include <string>
#include <string_view>

#include "tinyml/bench/result.hpp"

namespace tinyml::bench {

/// What the JSON report and a comparison call the peak memory.
inline constexpr std::string_view memory_key = "peak_bytes";

/// Whether a record in the JSON report has this key whatever its counters.
[[nodiscard]] bool is_record_key(std::string_view name);

/// With "\x0a" and the like for control characters, so that it stays on its line and cannot steer a terminal.
[[nodiscard]] std::string printable_text(std::string_view text);
/// With the unit that suits it: "12.35 us".
[[nodiscard]] std::string seconds_text(Seconds time);
/// "name=value  name=value".
[[nodiscard]] std::string counters_text(const Result& result);
/// The `context` in one line.
[[nodiscard]] std::string context_text();

/// The lines above the rows, for names of up to `name_width` characters.
[[nodiscard]] std::string table_header(std::size_t name_width);
[[nodiscard]] std::string table_row(const Result& result, std::size_t name_width);

}  // namespace tinyml::bench
