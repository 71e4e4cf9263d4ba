// Selecting and running benchmarks.
#include "tinyml/bench/suite.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "bench/formats.hpp"
#include "platform/process.hpp"
#include "profiler/query/name_pattern.hpp"
#include "tinyml/bench/report.hpp"
#include "tinyml/core/allocator.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::bench {
namespace {

constexpr Seconds quick_min_time{0.02};

class ReportFile {
 public:
  /// Throws now if the file cannot be written.
  ReportFile(std::string path, std::string (*format)(std::span<const Result>))
      : path_(std::move(path)), format_(format) {
    if (path_.empty()) return;
    std::error_code error;
    is_stream_ = std::filesystem::is_other(path_, error);
    if (!is_stream_) const detail::AtomicFile trial(path_);
  }

  /// A pipe or a terminal cannot be rewritten, so it gets only the last report.
  void update(std::span<const Result> results, bool last) const {
    if (path_.empty() || (is_stream_ && !last)) return;
    detail::write_whole_file(path_, format_(results));
  }

 private:
  std::string path_;
  std::string (*format_)(std::span<const Result>);
  bool is_stream_ = false;
};

void show(std::FILE* stream, const std::string& text) {
  fmt::print(stream, "{}", text);
  std::fflush(stream);
}

std::vector<Result> run_benchmark(const std::string& name, const Suite::Benchmark& benchmark,
                                  const Settings& settings) {
  // So that no benchmark's memory depends on those before it.
  release_cached_memory();
  reset_peak_memory();
  try {
    State state(name, settings);
    benchmark(state);
    return state.results();
  } catch (const std::exception& error) {
    return {{.name = name, .error = *error.what() != '\0' ? error.what() : "an exception with no message"}};
  } catch (...) {
    return {{.name = name, .error = "an exception that is no std::exception"}};
  }
}

}  // namespace

Suite& Suite::add(std::string name, Benchmark benchmark) {
  if (name.empty() || !benchmark) throw ValueError("a benchmark needs a name and a function, got the name '{}'", name);
  if (std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.name == name; })) {
    throw ValueError("the suite already has a benchmark named '{}'", name);
  }
  entries_.push_back({std::move(name), std::move(benchmark)});
  return *this;
}

std::vector<std::string> Suite::names(std::string_view pattern) const {
  const detail::NamePattern expression("benchmarks", {std::string(pattern == "all" ? ".*" : pattern)});
  std::vector<std::string> selected;
  for (const Entry& entry : entries_) {
    if (expression.matches(entry.name, detail::NamePattern::Extent::part)) selected.push_back(entry.name);
  }
  if (selected.empty()) throw ValueError("'{}' matches none of the {} benchmarks", pattern, entries_.size());
  return selected;
}

std::vector<Result> Suite::run(const RunOptions& options) const {
  if (!std::isfinite(options.min_time.count()) || options.min_time < Seconds::zero()) {
    throw ValueError("min_time must be finite and 0 or more, got {}", options.min_time.count());
  }
  const std::vector<std::string> selected = names(options.benchmarks);
  if (std::error_code error; !options.json.empty() && !options.html.empty() &&
                             detail::real_path(options.json) == detail::real_path(options.html) &&
                             !std::filesystem::is_other(options.json, error)) {
    throw ValueError("the HTML report would replace the JSON report '{}'; give it another name", options.json);
  }
  const ReportFile json(options.json, to_json);
  const ReportFile html(options.html, to_html);

  constexpr std::size_t room_for_parts = 12;
  std::size_t width = 0;
  for (const std::string& name : selected) width = std::max(width, name.size() + room_for_parts);
  if (options.print) show(stdout, table_header(width));
  const bool shows_progress = options.print && detail::is_terminal(stderr);
  const Seconds min_time = options.quick ? std::min(options.min_time, quick_min_time) : options.min_time;

  std::vector<Result> results;
  std::size_t started = 0;
  for (const Entry& entry : entries_) {
    if (started == selected.size() || entry.name != selected[started]) continue;
    ++started;
    if (shows_progress) show(stderr, fmt::format("[{}/{}] {}", started, selected.size(), entry.name));
    std::vector<Result> records =
        run_benchmark(entry.name, entry.benchmark, {min_time, options.quick, options.profile, entry.arguments});
    if (shows_progress) show(stderr, "\r\033[K");
    for (Result& record : records) {
      if (options.print) show(stdout, table_row(record, width));
      results.push_back(std::move(record));
    }
    json.update(results, started == selected.size());
    html.update(results, started == selected.size());
  }
  return results;
}

}  // namespace tinyml::bench
