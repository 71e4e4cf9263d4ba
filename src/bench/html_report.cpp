// Benchmark results as one page: a table for each suite, with a bar for each time and a line of its timings.
#include <algorithm>
#include <cmath>
#include <map>

#include "bench/formats.hpp"
#include "tinyml/bench/report.hpp"

namespace tinyml::bench {
namespace {

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>tinyml benchmarks</title>
<style>
:root { color-scheme: light dark; }
body { font: 14px system-ui, sans-serif; margin: 2em; }
table { border-collapse: collapse; }
th, td { padding: 3px 10px; text-align: left; border-bottom: 1px solid #8884; }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.failed { color: #d33; }
svg { display: block; overflow: visible; }
rect { fill: #4a86c5; } line { stroke: currentColor; } polyline { fill: none; stroke: #4a86c5; }
text { fill: currentColor; font-size: 10px; font-weight: normal; text-anchor: middle; }
</style>
<h1>tinyml benchmarks</h1>
)";
constexpr double bar_width = 320;

std::string html_text(std::string_view text) {
  std::string result;
  for (const char c : text) {
    result +=
        std::string_view("&<>\"'").find(c) == std::string_view::npos ? std::string(1, c) : fmt::format("&#{};", int{c});
  }
  return result;
}

/// A logarithmic axis over whole powers of ten.
class TimeAxis {
 public:
  explicit TimeAxis(const std::vector<const Result*>& results) {
    for (const Result* result : results) {
      if (result->failed()) continue;
      first_ = std::min(first_, static_cast<int>(std::ceil(power_of(result->quantile(0)))) - 1);
      last_ = std::max(last_, static_cast<int>(std::ceil(power_of(result->quantile(1)))));
    }
  }

  [[nodiscard]] std::string labels() const {
    std::string svg = fmt::format(R"(<svg width="{}" height="12">)", bar_width);
    for (int power = first_; power <= last_; ++power) {
      const Seconds time(std::pow(10.0, power));
      const int group = std::clamp((power + 9) / 3, 0, 3);
      svg +=
          fmt::format(R"(<text x="{:.1f}" y="10">{:g} {}</text>)", place(time), std::pow(10.0, power + 9 - 3 * group),
                      std::string_view("nsusmss ").substr(2 * static_cast<std::size_t>(group), 2));
    }
    return svg + "</svg>";
  }

  [[nodiscard]] std::string bar(const Result& result) const {
    return fmt::format(
        R"(<svg width="{}" height="14"><rect width="{:.1f}" height="14"/><line x1="{:.1f}" x2="{:.1f}" y1="7" y2="7"/></svg>)",
        bar_width, place(result.median_time), place(result.quantile(0)), place(result.quantile(1)));
  }

 private:
  static double power_of(Seconds time) { return std::log10(std::clamp(time.count(), 1e-10, 1e6)); }
  [[nodiscard]] double place(Seconds time) const { return bar_width * (power_of(time) - first_) / (last_ - first_); }

  int first_ = 99;
  int last_ = -99;
};

/// The timings in order, from 0 to twice the median.
std::string timings_chart(const Result& result) {
  const std::size_t count = std::min<std::size_t>(result.times.size(), 120);
  if (count < 2 || result.median_time <= Seconds::zero()) return {};
  std::string points;
  for (std::size_t i = 0; i < count; ++i) {
    const double ratio = std::min(result.times[i * result.times.size() / count] / result.median_time, 2.0);
    points +=
        fmt::format("{:.1f},{:.1f} ", 120.0 * static_cast<double>(i) / static_cast<double>(count - 1), 20 - 10 * ratio);
  }
  return fmt::format(R"(<svg width="120" height="20"><polyline points="{}"/></svg>)", points);
}

std::string html_row(const Result& result, const TimeAxis& axis) {
  if (result.failed())
    return fmt::format("<tr class=failed><td>{}<td colspan=7>failed: {}\n", html_text(result.name),
                       html_text(result.error));
  std::string row = fmt::format(
      "<tr><td>{}<td class=number>{}<td class=number>{:.1f}%<td>{}<td>{}<td class=number>{}<td "
      "class=number>{:.1f}<td>{}\n",
      html_text(result.name), seconds_text(result.median_time), 100 * result.spread(), axis.bar(result),
      timings_chart(result), result.iterations, static_cast<double>(result.peak_bytes) / (1 << 20),
      html_text(counters_text(result)));
  if (result.profile.empty()) return row;
  return row + fmt::format("<tr><td colspan=8><details><summary>profile</summary><pre>{}</pre></details>\n",
                           html_text(result.profile));
}

}  // namespace

std::string to_html(std::span<const Result> results) {
  std::map<std::string, std::vector<const Result*>> suites;
  for (const Result& result : results) suites[result.name.substr(0, result.name.find('/'))].push_back(&result);
  std::string page = fmt::format(
      "{}<p>{}<br>{}\n<p>A bar is the median of one call, and its line runs from the least time to the greatest. "
      "Timings are drawn in order, from 0 to twice the median.\n",
      page_head, html_text(context_text()), context().at("date").as_string());
  for (const auto& [name, members] : suites) {
    const TimeAxis axis(members);
    page += fmt::format(
        "<h2>{}</h2>\n<table>\n<tr><th>benchmark<th class=number>median<th class=number>spread<th>{}<th>timings<th "
        "class=number>calls<th class=number>peak MiB<th>counters\n",
        html_text(name), axis.labels());
    for (const Result* result : members) page += html_row(*result, axis);
    page += "</table>\n";
  }
  return page + "</html>\n";
}

}  // namespace tinyml::bench
