#include "profiler/query/mean_sum.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tinyml::detail {
namespace {

constexpr std::int64_t fraction_unit = std::int64_t{1} << 32;

std::int64_t saturating_ceil(long double number) {
  return number >= 0x1p63L - 1 ? INT64_MAX : static_cast<std::int64_t>(std::ceil(number));
}

}  // namespace

double weight_of(const ProfileEntry& node) {
  const std::int64_t steps = node.time_statistics.steps;
  return steps == 0 || steps >= node.averaged_steps
             ? 1
             : static_cast<double>(steps) / static_cast<double>(node.averaged_steps);
}

void MeanSum::add(const ProfileEntry& node, std::int64_t most_steps) {
  const std::int64_t steps = node.time_statistics.steps;
  const std::int64_t divisor = std::min(node.averaged_steps, most_steps);
  ProfileValues measured = node.self;
  if (node.kind == NodeKind::phase) measured.run_count = measured.definition_count = 0;
  if (steps == 0 || steps >= divisor) {
    whole_ += measured;
    return;
  }
  // These hold whether it runs or not.
  whole_ += {.definition_count = std::exchange(measured.definition_count, 0),
             .parameters = std::exchange(measured.parameters, 0),
             .static_float_ops = std::exchange(measured.static_float_ops, 0),
             .state_elements = std::exchange(measured.state_elements, 0)};
  const auto rest_of = [&](std::int64_t own) { return static_cast<long double>(own % divisor) * steps / divisor; };
  combine_values(whole_, measured, [&](std::int64_t sum, std::int64_t own) {
    return saturating_sum(sum, own / divisor * steps + static_cast<std::int64_t>(rest_of(own)));
  });
  // Rounded up, so that three thirds make one.
  combine_values(fractions_, measured, [&](std::int64_t sum, std::int64_t own) {
    return sum + saturating_ceil((rest_of(own) - std::floor(rest_of(own))) * fraction_unit);
  });
}

void MeanSum::add_own(const ProfileNode& node) {
  if (node.graph_nodes.empty()) add(node);
  for (const ProfileEntry& member : node.graph_nodes) add(member);
}

MeanSum& MeanSum::operator+=(const MeanSum& other) {
  whole_ += other.whole_;
  fractions_ += other.fractions_;
  return *this;
}

ProfileValues MeanSum::values() const {
  ProfileValues values = whole_;
  combine_values(values, fractions_, [](std::int64_t whole, std::int64_t fraction) {
    return std::max<std::int64_t>(saturating_sum(whole, fraction / fraction_unit), fraction > 0 ? 1 : 0);
  });
  derive_times(values);
  return values;
}

std::int64_t RunningRounder::next(const ProfileValues& own, double weight) {
  const long double unit = time_field_of(column_) != nullptr ? 1000 : 1;
  const long double owed = static_cast<long double>(unrounded(own, column_)) * weight - ahead_;
  constexpr long double error_of_weights = 1e-6L;
  const std::int64_t rounded = std::max<std::int64_t>(saturating_ceil(owed / unit - error_of_weights), 0);
  ahead_ = static_cast<long double>(rounded) * unit - owed;
  return rounded;
}

}  // namespace tinyml::detail
