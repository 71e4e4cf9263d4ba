// Benchmark results as files.
#pragma once
#include <span>
#include <string>
#include <vector>

#include "tinyml/bench/result.hpp"

namespace tinyml::bench {

/// The date, the processor, memory and system, the compiler, the instruction set and the threads: a report's `context`.
[[nodiscard]] Config context();

/// Google Benchmark's JSON, in which `real_time` is the median of one call.
[[nodiscard]] std::string to_json(std::span<const Result> results);
/// A page with charts, which needs no other file and no script.
[[nodiscard]] std::string to_html(std::span<const Result> results);

/// Reads a file of `to_json`, or one of Google Benchmark's own, whose repetitions become the times. Throws FileError.
[[nodiscard]] std::vector<Result> read_json(const std::string& path);

}  // namespace tinyml::bench
