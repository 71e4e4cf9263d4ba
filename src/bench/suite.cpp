// Selecting and running benchmarks.
#include "tinyml/bench/suite.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <optional>
#include <regex>
#include <utility>

#include "bench/report.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::bench {

Suite& Suite::add(std::string name, Benchmark benchmark) {
  if (name.empty() || !benchmark) throw ValueError("a benchmark needs a name and a function, got the name '{}'", name);
  if (std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.name == name; })) {
    throw ValueError("the suite already has a benchmark named '{}'", name);
  }
  entries_.push_back({std::move(name), std::move(benchmark)});
  return *this;
}

std::vector<std::string> Suite::names(std::string_view pattern) const {
  std::vector<std::string> selected;
  try {
    const std::regex expression(std::string(pattern == "all" ? "." : pattern));
    for (const Entry& entry : entries_) {
      if (std::regex_search(entry.name, expression)) selected.push_back(entry.name);
    }
  } catch (const std::regex_error& error) {
    throw ValueError("'{}' is not a regular expression: {}", pattern, error.what());
  }
  if (selected.empty()) throw ValueError("'{}' matches none of the {} benchmarks", pattern, entries_.size());
  return selected;
}

std::vector<Result> Suite::run(const RunOptions& options) const {
  if (!std::isfinite(options.min_time.count()) || options.min_time < Seconds::zero()) {
    throw ValueError("min_time must be finite and 0 or more, got {}", options.min_time.count());
  }
  const std::vector<std::string> selected = names(options.benchmarks);
  std::optional<AtomicFile> report;
  if (!options.json.empty()) report.emplace(options.json);

  const auto show = [&](const std::string& text) {
    fmt::print("{}", text);
    std::fflush(stdout);
  };
  std::size_t width = std::string_view("benchmark").size();
  for (const std::string& name : selected) width = std::max(width, name.size());
  if (options.print) show(table_header(width));

  std::vector<Result> results;
  for (const Entry& entry : entries_) {
    if (std::find(selected.begin(), selected.end(), entry.name) == selected.end()) continue;
    State state(entry.name, options.min_time);
    entry.benchmark(state);
    results.push_back(state.result());
    if (options.print) show(table_row(results.back(), width));
  }
  if (report) {
    report->write(to_json(results));
    report->commit();
  }
  return results;
}

}  // namespace tinyml::bench
