// The check of a tensor's elements.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tinyml/profiler/checks.hpp"

namespace tinyml::testing {

CheckResult is_close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (!actual.defined() || !expected.defined()) return {false, "is close to another tensor\nbut one is undefined"};
  const std::string claim = fmt::format("is within {:g} + {:g} * |x| of {}", tolerance.atol, tolerance.rtol, expected);
  if (actual.spec() != expected.spec()) {
    return {false, fmt::format("{}\nbut it is {}, not {}", claim, actual.spec(), expected.spec())};
  }
  const std::vector<double> found = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  const bool exact = !is_floating(actual.dtype());
  const auto found_integers = exact ? actual.to_vector<std::int64_t>() : std::vector<std::int64_t>();
  const auto wanted_integers = exact ? expected.to_vector<std::int64_t>() : std::vector<std::int64_t>();
  std::int64_t wrong = 0;
  std::size_t worst = 0;
  double worst_gap = -1;
  for (std::size_t at = 0; at < found.size(); ++at) {
    double gap = std::abs(found[at] - wanted[at]);
    const bool same = found[at] == wanted[at] || (std::isnan(found[at]) && std::isnan(wanted[at]));
    const bool near = std::isfinite(gap) && gap <= tolerance.atol + tolerance.rtol * std::abs(wanted[at]);
    if (exact ? found_integers[at] == wanted_integers[at] : same || near) continue;
    ++wrong;
    if (std::isnan(gap)) gap = std::numeric_limits<double>::infinity();
    if (gap > worst_gap) worst = at;
    worst_gap = std::max(worst_gap, gap);
  }
  if (wrong == 0) return {true, claim};

  Shape index = actual.shape();
  auto rest = static_cast<std::int64_t>(worst);
  for (int axis = index.rank() - 1; axis >= 0; --axis) {
    index[axis] = rest % actual.dim(axis);
    rest /= actual.dim(axis);
  }
  return {false, fmt::format("{}\nbut {} of {} elements are not; at {} it has {}, not {}", claim, wrong, found.size(),
                             index, exact ? std::to_string(found_integers[worst]) : fmt::format("{:.9g}", found[worst]),
                             exact ? std::to_string(wanted_integers[worst]) : fmt::format("{:.9g}", wanted[worst]))};
}

}  // namespace tinyml::testing
