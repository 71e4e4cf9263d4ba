// Whether a function may take its samples batch by batch.
#pragma once
#include <cstdint>
#include <span>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

enum class FirstAxis : std::uint8_t {
  apart,       ///< Each output has an entry for each of the inputs', which depends on that one alone.
  one_size,    ///< The function assigns variables and takes only this many entries, as a stateful layer does.
  not_proven,  ///< Entries are mixed, an op states no rule, or the function cannot be traced.
};

/// What the first axis of `batch` is to `function`. With `any_size`, it is traced for more entries as well.
[[nodiscard]] FirstAxis first_axis_of(FunctionRef<Tensors(TensorSpan)> function, std::span<const TensorSpec> batch,
                                      bool any_size = true);

}  // namespace tinyml::detail
