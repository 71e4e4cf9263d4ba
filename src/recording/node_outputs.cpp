#include "recording/node_outputs.hpp"

#include <algorithm>
#include <cmath>

#include "core/strided.hpp"

namespace tinyml {

ValueSummary& ValueSummary::operator+=(const ValueSummary& other) {
  nans += other.nans;
  infinities += other.infinities;
  if (other.finite == 0) return *this;
  least = finite == 0 ? other.least : std::min(least, other.least);
  greatest = finite == 0 ? other.greatest : std::max(greatest, other.greatest);
  finite += other.finite;
  const double share = static_cast<double>(other.finite) / static_cast<double>(finite);
  mean = std::clamp(mean * (1 - share) + other.mean * share, least, greatest);
  return *this;
}

detail::RecordedOutput detail::output_of(NodeInfoPointer node, std::size_t index, const TensorView& view,
                                         RecordedValues kept) {
  const auto elements = std::make_shared<std::vector<double>>(static_cast<std::size_t>(view.size()));
  if (!elements->empty()) copy_elements(view, DType::float64, elements->data());
  ValueSummary summary;
  for (const double x : *elements) {
    if (!std::isfinite(x)) {
      ++(std::isnan(x) ? summary.nans : summary.infinities);
      continue;
    }
    summary.least = summary.finite == 0 ? x : std::min(summary.least, x);
    summary.greatest = summary.finite++ == 0 ? x : std::max(summary.greatest, x);
  }
  // Each term is divided first, as the sum itself may overflow.
  for (const double x : *elements) summary.mean += std::isfinite(x) ? x / static_cast<double>(summary.finite) : 0;
  summary.mean = std::clamp(summary.mean, summary.least, summary.greatest);
  return {std::move(node), static_cast<std::int64_t>(index), summary,
          kept == RecordedValues::elements ? elements : nullptr};
}

}  // namespace tinyml
