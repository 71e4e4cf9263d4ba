#include "core/sizes/size_map.hpp"

#include <algorithm>

namespace tinyml::detail {

SizeMap::SizeMap(std::span<const std::int64_t> open) {
  for (const std::int64_t size : open) entries_.push_back({size});
}

std::int64_t SizeMap::operator()(std::int64_t traced) const {
  const auto found = std::ranges::find(entries_, traced, &Entry::traced);
  return found == entries_.end() ? traced : found->now;
}

Shape SizeMap::operator()(Shape traced) const {
  for (std::int64_t& size : traced) size = (*this)(size);
  return traced;
}

bool SizeMap::learn(std::int64_t traced, std::int64_t now) {
  const auto found = std::ranges::find(entries_, traced, &Entry::traced);
  if (found == entries_.end()) return now == traced;
  if (found->now != 0) return now == found->now;
  found->now = now;
  return traced > 0 ? now > 1 : now < -1;
}

bool SizeMap::learn(const TensorSpec& traced, const TensorSpec& now) {
  return traced.dtype == now.dtype &&
         std::ranges::equal(traced.shape, now.shape, [&](std::int64_t a, std::int64_t b) { return learn(a, b); });
}

}  // namespace tinyml::detail
