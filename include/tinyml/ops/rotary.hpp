// Rotary position embedding: it turns pairs of a query's or a key's features by angles that grow with the position.
#pragma once
#include <cstdint>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// The cosine and the sine of each pair's angle: both [steps, pairs], or both [batch, steps, pairs].
struct RotaryAngles {
  Tensor cos{};
  Tensor sin{};
};

struct RotaryAnglesOptions {
  double max_wavelength = 10000;  ///< Also known as the base, or theta.
  DType dtype = DType::float32;
};

/// positions [steps] or [batch, steps] -> the angles position / max_wavelength^(2 i / width) of the width / 2 pairs.
/// Throws ValueError unless `width` is even and positive, and `max_wavelength` positive.
[[nodiscard]] RotaryAngles rotary_angles(const Tensor& positions, std::int64_t width,
                                         const RotaryAnglesOptions& options = {}, const CallSite& site = {});

struct RotaryOptions {
  /// A pair is two neighbouring features, as in GPT-J. Otherwise it is features i and i + pairs, as in Llama.
  bool interleaved = false;
};

/// Turns the first 2 * pairs features of x [batch, steps, heads, width], and keeps the rest. Throws ShapeError for
/// angles that do not fit.
[[nodiscard]] Tensor rotary_embedding(const Tensor& x, const RotaryAngles& angles, const RotaryOptions& options = {},
                                      const CallSite& site = {});

}  // namespace tinyml
