// A comparison as a table, and as the reasons why it does not pass.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "bench/formats.hpp"
#include "tinyml/bench/compare.hpp"

namespace tinyml::bench {
namespace {

std::ptrdiff_t count_verdicts(const Comparison& comparison, Change::Verdict verdict) {
  return std::ranges::count(comparison.changes, verdict, &Change::verdict);
}

std::string gated_label(const GatedChange& change) {
  return change.name == memory_key ? "peak memory" : printable_text(change.name);
}

/// Whole numbers in full, since a threshold of 0 fails on one byte.
std::string gated_value_text(double value) {
  return value == std::trunc(value) && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                              : fmt::format("{:.6g}", value);
}

std::string gated_row(const GatedChange& change, std::size_t width) {
  constexpr std::array<std::string_view, 4> verdicts{"", "  better", "  WORSE", "  MISSING: only in the old run"};
  const bool missing = change.verdict == GatedChange::Verdict::missing;
  const std::string ratio =
      missing || change.old_value == 0 ? "" : fmt::format("{:.3f}", change.new_value / change.old_value);
  return fmt::format("  {:<{}} {:>12} {:>12} {:>8}{}\n", gated_label(change), width - 2,
                     gated_value_text(change.old_value), missing ? "" : gated_value_text(change.new_value), ratio,
                     verdicts[static_cast<std::size_t>(change.verdict)]);
}

std::string gated_problem(const GatedChange& change) {
  if (change.verdict == GatedChange::Verdict::missing) return gated_label(change) + " is missing from the new run";
  const double step = change.new_value - change.old_value;
  const std::string share =
      change.old_value == 0 ? "" : fmt::format(" by {:.4g}%", 100 * std::abs(step / change.old_value));
  return fmt::format("{} {}{} from {} to {}{}, and {:g}% is allowed", gated_label(change), step > 0 ? "grew" : "fell",
                     share, gated_value_text(change.old_value), gated_value_text(change.new_value),
                     change.name == memory_key ? " bytes" : "", 100 * change.threshold);
}

/// Empty if nothing was gated.
std::string gated_summary(const Comparison& comparison) {
  std::vector<GatedChange::Verdict> verdicts;
  for (const Change& change : comparison.changes) {
    for (const GatedChange& each : change.gated) verdicts.push_back(each.verdict);
  }
  if (verdicts.empty()) return {};
  return fmt::format("{} compared in memory or a counter: {} better, {} worse, {} missing\n", verdicts.size(),
                     std::ranges::count(verdicts, GatedChange::Verdict::better),
                     std::ranges::count(verdicts, GatedChange::Verdict::worse),
                     std::ranges::count(verdicts, GatedChange::Verdict::missing));
}

}  // namespace

std::vector<std::string> Comparison::problems() const {
  std::vector<std::string> lines;
  for (const Change& change : changes) {
    const auto add = [&](std::string_view what) {
      lines.push_back(fmt::format("{}: {}", printable_text(change.name), what));
    };
    if (change.verdict == Change::Verdict::slower) add(fmt::format("slower by {:.4g}%", 100 * (change.ratio - 1)));
    if (change.verdict == Change::Verdict::failed) add("failed in the new run");
    if (change.verdict == Change::Verdict::removed) add("missing from the new run");
    for (const GatedChange& each : change.gated) {
      if (each.verdict >= GatedChange::Verdict::worse) add(gated_problem(each));
    }
  }
  return lines;
}

std::string to_string(const Comparison& comparison) {
  using enum Change::Verdict;
  constexpr std::array<std::string_view, 6> verdicts{
      "", "  faster", "  SLOWER", "  FAILED", "  only in the new run", "  MISSING: only in the old run"};
  std::size_t width = std::string_view("benchmark").size();
  for (const Change& change : comparison.changes) {
    width = std::max(width, printable_text(change.name).size());
    for (const GatedChange& each : change.gated) width = std::max(width, gated_label(each).size() + 2);
  }
  std::string text =
      fmt::format("{:<{}} {:>12} {:>12} {:>8}  95% interval\n", "benchmark", width, "old", "new", "new/old");
  const auto time_text = [](Seconds time) { return time > Seconds::zero() ? seconds_text(time) : std::string(); };
  double log_sum = 0;
  int compared = 0;
  for (const Change& change : comparison.changes) {
    text += fmt::format("{:<{}} {:>12} {:>12}", printable_text(change.name), width, time_text(change.old_time),
                        time_text(change.new_time));
    if (change.verdict <= slower) {
      text += fmt::format(" {:>8.3f}  ", change.ratio);
      text += change.low < change.high ? fmt::format("{:.3f} to {:.3f}", change.low, change.high) : "no interval   ";
      if (!change.unlike.empty()) text += fmt::format("  (the runs differ in '{}')", change.unlike);
      log_sum += std::log(change.ratio);
      ++compared;
    }
    text += fmt::format("{}\n", verdicts[static_cast<std::size_t>(change.verdict)]);
    for (const GatedChange& each : change.gated) text += gated_row(each, width);
  }
  return text +
         fmt::format("{} compared, with a geometric mean of {:.3f}: {} faster, {} slower, {} failed, {} missing\n",
                     compared, std::exp(log_sum / std::max(compared, 1)), count_verdicts(comparison, faster),
                     count_verdicts(comparison, slower), count_verdicts(comparison, failed),
                     count_verdicts(comparison, removed)) +
         gated_summary(comparison);
}

}  // namespace tinyml::bench

std::string tinyml::detail::problems_in_a_line(const bench::Comparison& comparison) {
  constexpr std::size_t most = 4;
  std::vector<std::string> problems = comparison.problems();
  if (const std::size_t count = problems.size(); count > most) {
    problems.resize(most);
    problems.push_back(fmt::format("and {} more", count - most));
  }
  return fmt::format("{}", fmt::join(problems, "; "));
}
