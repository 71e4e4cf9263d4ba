// The geometry of pooling over channels-last images.
#pragma once
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::detail {

/// How windows slide along one spatial axis.
struct PoolAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t window = 1;
  std::int64_t stride = 1;
  std::int64_t pad_before = 0;

  /// The input entries in the window of output `index`. There is at least one.
  [[nodiscard]] constexpr IndexRange covered(std::int64_t index) const {
    const std::int64_t first = index * stride - pad_before;
    return {first < 0 ? 0 : first, first + window < input ? first + window : input};
  }
  /// Whether the windows are whole, adjacent and of this size.
  [[nodiscard]] constexpr bool is_tiled_by(std::int64_t size) const {
    return window == size && stride == size && pad_before == 0 && output == input / size;
  }
};

/// x [batch, depth, height, width, channels] and y, which has the axes' output sizes. Unused axes come first.
struct PoolGeometry {
  std::int64_t batch = 1;
  PoolAxis depth{};
  PoolAxis height{};
  PoolAxis width{};
  std::int64_t channels = 1;

  /// Whether the windows are adjacent pairs, or adjacent squares of four.
  [[nodiscard]] constexpr bool halves() const {
    return depth.is_tiled_by(1) && (height.is_tiled_by(1) || height.is_tiled_by(2)) && width.is_tiled_by(2);
  }
};

}  // namespace tinyml::detail
