// Suite: named benchmarks, with the flags and reports of `tinyml bench`.
#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/bench/compare.hpp"
#include "tinyml/bench/parameter.hpp"
#include "tinyml/bench/state.hpp"

namespace tinyml::bench {

struct RunOptions {
  /// Runs each benchmark whose name contains a match of this ECMAScript expression; "all" selects everything.
  std::string benchmarks = ".";
  Seconds min_time{0.5};  ///< The least time spent in the timed calls of each.
  /// A file for the report of `to_json`. It is replaced after each benchmark, so an interrupted run keeps its results.
  std::string json{};
  bool print = false;  ///< Prints a row to standard output as each one ends, and on a terminal the one that is running.
  std::string html{};  ///< The same as `json`, for the report of `to_html`.
  bool quick = false;  ///< Only checks that the benchmarks run: `State::quick` is true, and `min_time` is cut to 20 ms.
  bool profile = false;  ///< Profiles one further call of each.
};

class Suite {
 public:
  using Benchmark = std::function<void(State&)>;

  /// `benchmark` is called only if it is selected, so build models and data inside it.
  /// Throws ValueError if the name is empty or taken.
  Suite& add(std::string name, Benchmark benchmark);
  /// Adds one for each combination of values, named like "dense/rows:8/rate:0.5/activation:relu". The State gives them.
  /// Throws ValueError for a parameter with no values, a number that is not finite, or text that is not UTF-8.
  Suite& sweep(const std::string& name, const std::vector<Parameter>& parameters, const Benchmark& benchmark);

  /// The selected names, in the order in which they were added. Throws ValueError for a malformed pattern, and for
  /// one that selects nothing.
  [[nodiscard]] std::vector<std::string> names(std::string_view pattern = ".") const;

  /// A benchmark that throws gives a record that has `failed`, and the rest still run. Before anything runs, it throws
  /// as `names` does, and FileError if a report cannot be written.
  std::vector<Result> run(const RunOptions& options = {}) const;

  /// A whole `main`, with the flags of `tinyml bench`. Returns 0; 2 for bad usage; and 1 if a benchmark fails, a
  /// comparison does not pass, or a file cannot be used.
  [[nodiscard]] int main(int argc, const char* const* argv) const;

 private:
  struct Entry {
    std::string name;
    Benchmark benchmark;
    Config arguments = Config::object();
  };

  std::vector<Entry> entries_;
};

}  // namespace tinyml::bench

namespace tinyml::detail {

/// The flags that `Suite::main` and `tinyml bench` share.
struct SuiteFlags {
  /// Also applies --threads and --kernels. Throws ValueError for a flag that is unknown, malformed or would do nothing.
  explicit SuiteFlags(const std::vector<std::string>& arguments = {});
  /// A line for each flag, but for --threads, --kernels and --help.
  [[nodiscard]] static std::string help_text();

  bench::RunOptions run{.print = true};
  bool list = false;
  bool help = false;
  std::vector<std::string> compared{};  ///< With two reports, they are compared, and nothing runs.
  bench::CompareOptions compare{};
};

}  // namespace tinyml::detail
