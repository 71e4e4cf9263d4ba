// What the CTC loss and the decoders share: the checks of their inputs, and sums in log space.
#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

#include "tinyml/core/op.hpp"

namespace tinyml::detail::ctc {

/// The logarithm of a probability of 0.
inline constexpr double impossible = -std::numeric_limits<double>::infinity();

/// log(exp(a) + exp(b)). Only the difference is taken to `T`, so a long sum of floats does not drift.
template <typename T>
[[nodiscard]] double log_sum(double a, double b) {
  constexpr double negligible = sizeof(T) == sizeof(float) ? -18 : -38;  // Its exponential is lost beside 1.
  const double high = a < b ? b : a;
  const double gap = (a < b ? a : b) - high;
  if (gap > negligible) return high + static_cast<double>(std::log(1 + std::exp(static_cast<T>(gap))));
  return std::isnan(b) ? b : high;
}

/// The blank's class, counted from the start. Throws unless `logits` are [batch, steps, classes] and have it.
inline std::int64_t blank_of(std::string_view who, const Shape& logits, std::int64_t mask_index) {
  if (logits.rank() != 3) throw ShapeError("{}: expected logits of shape [batch, steps, classes], got {}", who, logits);
  if (mask_index < -logits[2] || mask_index >= logits[2])
    throw IndexError("{}: mask_index {} is none of the {} classes of the logits", who, mask_index, logits[2]);
  return mask_index < 0 ? mask_index + logits[2] : mask_index;
}

inline void require_lengths(std::string_view who, std::string_view name, const Shape& lengths, const Shape& logits) {
  if (lengths == logits.slice(0, 1)) return;
  throw ShapeError("{}: logits of shape {} need {} of shape {}, got {}", who, logits, name, logits.slice(0, 1),
                   lengths);
}

[[nodiscard]] inline double number_at(const TensorView& view, std::int64_t index) {
  return visit_dtype(view.dtype(), [&]<typename T>() { return static_cast<double>(view.data<T>()[index]); });
}

/// Throws IndexError unless it is in [0, most].
[[nodiscard]] inline std::int64_t length_at(std::string_view who, std::string_view name, const TensorView& lengths,
                                            std::int64_t sample, std::int64_t most) {
  const double length = number_at(lengths, sample);
  if (!(length >= 0 && length <= static_cast<double>(most)))
    throw IndexError("{}: {} of sample {} is {}, which is outside [0, {}]", who, name, sample, length, most);
  return static_cast<std::int64_t>(length);
}

}  // namespace tinyml::detail::ctc
