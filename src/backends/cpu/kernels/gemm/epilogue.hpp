// What a product or a convolution does to its sums while they are still in registers.
#pragma once
#include <cstdint>
#include <limits>

namespace tinyml::kernels {

/// result = clamp(scale * sum + bias + addend, low, high), and then 0 wherever `gate` is not above 0.
struct Epilogue {
  static constexpr float unbounded = std::numeric_limits<float>::infinity();

  const float* bias = nullptr;    ///< One for each column.
  const float* addend = nullptr;  ///< Laid out as the result, and may be the result's own memory.
  const float* gate = nullptr;    ///< Laid out as the result.
  float scale = 1;                ///< Anything else needs an addend and no bias.
  float low = -unbounded;
  float high = unbounded;

  [[nodiscard]] bool clamps() const { return low > -unbounded || high < unbounded; }

  /// For the part of the result that starts `offset` elements in, at the given column.
  [[nodiscard]] Epilogue from(std::int64_t offset, std::int64_t column) const {
    Epilogue part = *this;
    part.advance(offset, column);
    return part;
  }
  /// The same in place.
  void advance(std::int64_t offset, std::int64_t column) {
    if (bias != nullptr) bias += column;
    if (addend != nullptr) addend += offset;
    if (gate != nullptr) gate += offset;
  }

  /// For one of several passes that each add a share of the sum to `result`.
  [[nodiscard]] Epilogue for_pass(bool first, bool last, const float* result) const {
    Epilogue pass = last ? *this : Epilogue{.bias = bias, .addend = addend, .scale = scale};
    if (!first) {
      pass.bias = nullptr;
      pass.addend = result;
    }
    return pass;
  }

  [[nodiscard]] float apply(float sum, std::int64_t offset, std::int64_t column) const {
    float result = scale * sum;
    if (bias != nullptr) result += bias[column];
    if (addend != nullptr) result += addend[offset];
    result = result < low ? low : (result > high ? high : result);
    return gate == nullptr || gate[offset] > 0 ? result : 0;
  }
};

}  // namespace tinyml::kernels
