// Lets graph passes recognize ops whose structs are private to their files.
#pragma once
#include <memory>
#include <optional>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// The axis of a `take` with a tensor of indices; none for any other op.
[[nodiscard]] std::optional<int> gather_axis(const Op& op);
/// The axis of a `concatenate`; none for any other op.
[[nodiscard]] std::optional<int> concat_axis(const Op& op);

/// The op of `reshape(x, shape)`.
[[nodiscard]] std::shared_ptr<const Op> reshape_op(const Shape& shape);

/// For the gradient of a `take`, which scatters into zeros: the op that scatters into a third input. Otherwise null.
[[nodiscard]] std::shared_ptr<const Op> scatter_onto_base(const Op& op);

}  // namespace tinyml::detail
