// Fills the vector lanes of a convolution that has few filters.
//
// Several neighbouring output pixels count as one, with as many times the filters. Their filter is a band of shifted
// copies of the real one, with zeros around it. Those zeros must not meet NaN or infinity, so the product takes 0 for
// such a value, and its terms are added apart.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/conv/conv_shape.hpp"

namespace tinyml::kernels {

class Widening {
 public:
  /// Which side of the filter runs along the vector lanes.
  enum class Lanes : std::uint8_t { filters, patch };

  /// Chooses the number of pixels that takes the least work, which may be 1.
  Widening(const ConvShape& original, Lanes lanes);

  [[nodiscard]] std::int64_t pixels() const { return pixels_; }
  [[nodiscard]] const ConvShape& shape() const { return wide_; }
  /// From one pixel's part of a wide segment to the next one's.
  [[nodiscard]] std::int64_t shift() const { return original_.axes[2].stride * original_.channels; }
  /// Of the whole convolution, in multiply-adds of vectors.
  [[nodiscard]] double work() const;
  /// The scratch for a wide filter, in whole cache lines; none for one pixel.
  [[nodiscard]] std::int64_t filter_floats() const;

  /// `filter` itself for one pixel, and otherwise `scratch`, filled.
  [[nodiscard]] const float* widen_filter(const float* filter, float* scratch) const;
  /// Adds the gradient of the wide filter to that of the real one.
  void add_narrowed(const float* wide_gradient, float* gradient) const;

 private:
  /// Calls `visit(offset in the real filter, offset in the wide one)` for each copy of each row of the real filter.
  template <typename Visitor>
  void for_copies(const Visitor& visit) const;

  ConvShape original_;
  ConvShape wide_;
  Lanes lanes_;
  std::int64_t pixels_ = 1;
};

}  // namespace tinyml::kernels
