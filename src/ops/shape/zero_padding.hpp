// Recognizes a pad with zeros, for the pass that merges it into a convolution.
#pragma once
#include <optional>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// One width for each axis.
struct ZeroPadding {
  Shape before;
  Shape after;
};

/// None for any other op.
[[nodiscard]] std::optional<ZeroPadding> zero_padding_of(const Op& op);

}  // namespace tinyml::detail
