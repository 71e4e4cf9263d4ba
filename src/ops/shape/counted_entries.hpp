// Positions along an axis, for decompositions.
#pragma once
#include <vector>

#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {

/// 1, 2, ... as int32, one for each entry of `axis`. Unlike `arange`, which is a constant, ops count them from `x`, so
/// an export is right for any length. `x` must not be empty.
[[nodiscard]] inline Tensor counted_entries(const Tensor& x, int axis) {
  std::vector<Slice> line(static_cast<std::size_t>(x.rank()), {0, 1});
  line[static_cast<std::size_t>(axis)] = {};
  return cumsum(cast(isnan(flatten(slice(x, line))) || true, DType::int32), 0);
}

}  // namespace tinyml::detail
