// Gives each nanosecond of a run to exactly one execution: the innermost that was under way.
#pragma once
#include <algorithm>
#include <chrono>
#include <span>
#include <vector>

#include "recording/run_log.hpp"

namespace tinyml::detail {

class Intervals {
 public:
  /// It starts with one open span, which is the whole run.
  explicit Intervals(std::chrono::nanoseconds begin) : moments_{begin}, open_{{begin, 0}} {}

  [[nodiscard]] std::chrono::nanoseconds now() const { return moments_.back(); }
  [[nodiscard]] std::span<const std::chrono::nanoseconds> moments() const { return moments_; }
  /// For the interval after each moment but the last.
  [[nodiscard]] const std::vector<std::size_t>& owners() const { return owners_; }

  void open(std::chrono::nanoseconds time) {
    advance(time);
    open_.push_back({now(), unowned_.size()});
  }

  /// Ends the innermost span, and gives its times to `execution`, whose number is `owner`.
  void close(std::chrono::nanoseconds time, Execution& execution, std::size_t owner) {
    advance(time);
    finish(execution, owner);
  }

  /// The same at the latest moment.
  void finish(Execution& execution, std::size_t owner) {
    const Open span = open_.back();
    open_.pop_back();
    for (const std::size_t interval : std::span(unowned_).subspan(span.first_unowned)) {
      owners_[interval] = owner;
      execution.duration += moments_[interval + 1] - moments_[interval];
    }
    unowned_.resize(span.first_unowned);
    execution.start = span.start;
    execution.enclosed = now() - span.start - execution.duration;
  }

  /// Leaves the time of the innermost span to the one around it.
  void drop() { open_.pop_back(); }

  void advance(std::chrono::nanoseconds time) {
    unowned_.push_back(owners_.size());
    owners_.emplace_back();
    moments_.push_back(std::max(time, now()));
  }

 private:
  struct Open {
    std::chrono::nanoseconds start;
    std::size_t first_unowned;
  };

  std::vector<std::chrono::nanoseconds> moments_;
  std::vector<std::size_t> owners_;
  std::vector<std::size_t> unowned_;
  std::vector<Open> open_;
};

/// Cuts the span of each worker at the moments, and calls `visit(worker, interval, start, length)` for each piece.
template <typename Visit>
void visit_worker_pieces(const RunLog& log, std::span<const std::chrono::nanoseconds> moments, const Visit& visit) {
  const RunLog::Clock clock(log);
  for (const WorkerSpan& worker : log.workers) {
    const std::chrono::nanoseconds begin = clock.time_at(worker.begin);
    const std::chrono::nanoseconds end = clock.time_at(worker.end);
    auto at = static_cast<std::size_t>(std::ranges::upper_bound(moments, begin) - moments.begin());
    for (; at < moments.size() && moments[at - 1] < end; ++at) {
      const std::chrono::nanoseconds start = std::max(begin, moments[at - 1]);
      if (std::min(end, moments[at]) > start) visit(worker, at - 1, start, std::min(end, moments[at]) - start);
    }
  }
}

}  // namespace tinyml::detail
