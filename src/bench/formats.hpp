// The parts of the benchmark reports that the harness shares.
#pragma once
#include <cstddef>
#include <string>
#include <string_view>

#include "tinyml/bench/result.hpp"

namespace tinyml::bench {

/// Whether a record in the JSON report has this key whatever its counters.
[[nodiscard]] bool is_record_key(std::string_view name);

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
