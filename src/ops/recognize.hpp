// Lets graph passes recognize ops whose structs are private to their files.
#pragma once
#include <memory>
#include <optional>
#include <vector>

#include "tinyml/core/op.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {

/// The axis of a `concatenate`; none for any other op.
[[nodiscard]] std::optional<int> concat_axis(const Op& op);

/// One width for each axis.
struct ZeroPadding {
  Shape before;
  Shape after;
};

/// The widths of a pad with zeros; none for any other op.
[[nodiscard]] std::optional<ZeroPadding> zero_padding_of(const Op& op);

struct AnyPadding {
  Shape before;
  Shape after;
  PadOptions options;
};

/// The widths and the mode of a `pad`; none for any other op.
[[nodiscard]] std::optional<AnyPadding> padding_of(const Op& op);

/// The ranges of a `slice`, for the leading axes; none for any other op.
[[nodiscard]] std::optional<std::vector<Slice>> slices_of(const Op& op);

/// The options of a `cumsum`; none for any other op.
[[nodiscard]] std::optional<CumsumOptions> cumsum_options_of(const Op& op);

/// The op of `reshape(x, shape)`.
[[nodiscard]] std::shared_ptr<const Op> reshape_op(const Shape& shape);

}  // namespace tinyml::detail
