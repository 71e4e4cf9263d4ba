#include "layers/features/quantile_summary.hpp"

#include <algorithm>
#include <cmath>

namespace tinyml::detail {
namespace {

using SummaryPoints = std::vector<QuantileSummary::Point>;

/// A point for each `share` of the weight, interpolated. The sums are floats, as they are in Keras.
SummaryPoints thinned_points(const SummaryPoints& points, double share) {
  if (static_cast<double>(points.size()) * share < 1) return points;
  std::vector<float> sums;
  float total = 0;
  for (const QuantileSummary::Point& point : points) sums.push_back(total += point.weight);
  const auto rank_of = [&](std::size_t i) { return static_cast<double>(sums[i] / total); };

  SummaryPoints thinned(static_cast<std::size_t>(std::ceil(1 / share)));
  std::size_t below = 0;
  double covered = 0;
  for (double step = 0; QuantileSummary::Point & point : thinned) {
    const double rank = share + share * step++;
    while (below + 1 < points.size() && rank_of(below + 1) <= rank) ++below;
    const std::size_t above = below + 1 < points.size() && rank > rank_of(below) ? below + 1 : below;
    const double part = above == below ? 0 : (rank - rank_of(below)) / (rank_of(above) - rank_of(below));
    const auto between = [&](double low, double high) { return low + (high - low) * part; };
    const double sum = between(sums[below], sums[above]);
    point = {static_cast<float>(between(points[below].value, points[above].value)), static_cast<float>(sum - covered)};
    covered = sum;
  }
  return thinned;
}

}  // namespace

void QuantileSummary::add(std::vector<float> numbers, double epsilon) {
  if (numbers.empty()) return;
  std::ranges::sort(numbers);
  const double spacing = std::max(static_cast<double>(numbers.size()) / (1 / epsilon), 1.0);
  const auto stride = static_cast<std::size_t>(spacing);
  SummaryPoints merged;
  for (std::size_t i = stride - 1; i < numbers.size(); i += stride)
    merged.push_back({numbers[i], static_cast<float>(spacing)});
  const auto earlier = merged.insert(merged.end(), points.begin(), points.end());
  std::ranges::inplace_merge(merged, earlier, {}, &Point::value);
  points = thinned_points(merged, epsilon);
}

std::vector<double> QuantileSummary::boundaries(std::int64_t bins) const {
  std::vector<double> values;
  for (const Point& point : thinned_points(points, 1 / static_cast<double>(bins))) values.push_back(point.value);
  if (!values.empty()) values.pop_back();
  return values;
}

}  // namespace tinyml::detail
