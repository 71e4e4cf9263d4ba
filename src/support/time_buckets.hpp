// The buckets of a histogram of times. Each keeps the six highest bits of a time, so its middle is within 2% of it.
#pragma once
#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tinyml::detail {

[[nodiscard]] constexpr std::size_t bucket_of(std::int64_t time) {
  const auto bits = static_cast<std::uint64_t>(time);
  const auto dropped = static_cast<std::uint64_t>(std::bit_width(bits | 63U) - 6);
  return (dropped << 5U) + (bits >> dropped);
}

[[nodiscard]] constexpr std::int64_t middle_of_bucket(std::size_t bucket) {
  const std::size_t dropped = std::max<std::size_t>(bucket >> 5U, 1) - 1;
  return static_cast<std::int64_t>(((bucket - (dropped << 5U)) << dropped) + (std::size_t{1} << dropped >> 1U));
}

}  // namespace tinyml::detail
