// Suite: named benchmarks, with the flags and reports of `tinyml bench`.
#pragma once
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/bench/state.hpp"

namespace tinyml::bench {

struct RunOptions {
  /// Runs each benchmark whose name contains a match of this ECMAScript expression; "all" selects everything.
  std::string benchmarks = ".";
  Seconds min_time{0.5};  ///< The least time spent in the timed calls of each.
  std::string json{};     ///< A file for the report of `to_json`. It is replaced whole, or not at all.
  bool print = false;     ///< Prints a row to standard output as each one ends.
};

class Suite {
 public:
  using Benchmark = std::function<void(State&)>;

  /// `benchmark` is called only if it is selected, so build models and data inside it.
  /// Throws ValueError if the name is empty or taken.
  Suite& add(std::string name, Benchmark benchmark);

  /// The selected names, in the order in which they were added. Throws ValueError for a malformed pattern, and for
  /// one that selects nothing.
  [[nodiscard]] std::vector<std::string> names(std::string_view pattern = ".") const;

  /// Throws as `names` does, FileError before anything runs if the report cannot be written, and whatever a
  /// benchmark throws.
  std::vector<Result> run(const RunOptions& options = {}) const;

  /// A whole `main`, with --benchmarks, --list, --min-time, --json, --threads, --kernels and --help. Returns 0; or
  /// prints one message to standard error, and returns 2 for bad usage and 1 for any other failure.
  [[nodiscard]] int main(int argc, const char* const* argv) const;

 private:
  struct Entry {
    std::string name;
    Benchmark benchmark;
  };

  std::vector<Entry> entries_;
};

/// Google Benchmark's JSON, in which `real_time` is the median of one call. `context` describes this machine.
[[nodiscard]] std::string to_json(std::span<const Result> results);

}  // namespace tinyml::bench
