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
  sequence,    ///< A recurrence, a convolution or attention goes along it.
  not_proven,  ///< Entries are mixed in another way, an op states no rule, or the function cannot be traced.
};

/// Stands for a number of samples that is not known yet.
inline constexpr std::int64_t many_samples = 65537;

/// What the first axis is to `function`, when so many `samples` are cut into parts of the specs `batch`.
[[nodiscard]] FirstAxis first_axis_of(FunctionRef<Tensors(TensorSpan)> function, std::span<const TensorSpec> batch,
                                      std::int64_t samples);

}  // namespace tinyml::detail
