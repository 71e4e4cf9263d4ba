#include "tinyml/bench/compare.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "bench/gates.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::bench {
namespace {

using Verdict = Change::Verdict;

double log_time(Seconds time) { return std::log(std::max(time.count(), 1e-12)); }

/// Half the 95% interval of the median's logarithm. Neighbouring timings share whatever disturbs the machine, so the
/// independent samples are the medians of up to ten stretches of the run.
double median_uncertainty(const Result& result) {
  constexpr std::array<double, 9> student_t{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
  const std::ptrdiff_t size = std::ssize(result.times);
  const std::ptrdiff_t stretches = std::min(size, std::ssize(student_t) + 1);
  if (stretches < 2) return 0;
  std::vector<double> medians;
  double mean = 0;
  for (std::ptrdiff_t i = 0; i < stretches; ++i) {
    const Result stretch{
        .times = {result.times.begin() + size * i / stretches, result.times.begin() + size * (i + 1) / stretches}};
    mean += medians.emplace_back(log_time(stretch.quantile(0.5))) / static_cast<double>(stretches);
  }
  double variance = 0;
  for (const double median : medians)
    variance += (median - mean) * (median - mean) / static_cast<double>(stretches - 1);
  return student_t[medians.size() - 2] * std::sqrt(variance / static_cast<double>(stretches));
}

Change change_between(const Result& before, const Result& after, double threshold) {
  const double ratio = std::exp(log_time(after.median_time) - log_time(before.median_time));
  const double factor = std::exp(std::hypot(median_uncertainty(before), median_uncertainty(after)));
  Change change{after.name, Verdict::same,  before.median_time, after.median_time,
                ratio,      ratio / factor, ratio * factor};
  if (change.low > 1 + threshold) change.verdict = Verdict::slower;
  if (change.high < 1 / (1 + threshold)) change.verdict = Verdict::faster;
  for (const char* key : {"quick", "input_files", "model", "input_shapes"}) {
    const Config* old_value = before.extras.find(key);
    const Config* new_value = after.extras.find(key);
    if (old_value && new_value ? *old_value != *new_value : old_value != new_value) change.unlike = key;
  }
  return change;
}

const Result* find_result(std::span<const Result> run, const std::string& name) {
  const auto found = std::find_if(run.begin(), run.end(), [&](const Result& each) { return each.name == name; });
  return found == run.end() ? nullptr : &*found;
}

}  // namespace

bool Comparison::passed() const { return problems().empty(); }

Comparison compare(std::span<const Result> old_run, std::span<const Result> new_run, const CompareOptions& options) {
  if (!(options.threshold >= 0))
    throw ValueError("compare: expected a threshold of 0 or more, got {}", options.threshold);
  require_valid_gates(options);
  Comparison comparison;
  bool overlap = false;
  for (const Result& after : new_run) {
    const Result* before = find_result(old_run, after.name);
    overlap = overlap || before != nullptr || after.failed();
    if (after.failed() || before == nullptr || before->failed()) {
      comparison.changes.push_back({.name = after.name,
                                    .verdict = after.failed() ? Verdict::failed : Verdict::added,
                                    .new_time = after.median_time});
    } else {
      comparison.changes.push_back(change_between(*before, after, options.threshold));
      comparison.changes.back().gated = gated_changes(*before, after, options);
    }
  }
  if (!overlap)
    throw ValueError("compare: the runs have no benchmark in common; they have {} and {}", old_run.size(),
                     new_run.size());
  require_gated_numbers(old_run, options);
  for (const Result& before : old_run) {
    if (find_result(new_run, before.name) == nullptr)
      comparison.changes.push_back({before.name, Verdict::removed, before.median_time});
  }
  return comparison;
}

}  // namespace tinyml::bench
