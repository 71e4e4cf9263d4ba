// Finds a convolution's patches in memory, so that a tile reads them where they are.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// Cuts the output into chunks that fit the cache: several whole images, or a band of one. A band is a run of
/// slices along the outermost axis that has more than one. Patches are read from the input itself or, if there is
/// padding, from a padded copy of what the chunk needs.
class Patches {
 public:
  struct Chunk {
    std::int64_t image = 0;
    std::int64_t images = 1;
    IndexRange band{};
    std::int64_t first_pixel = 0;  ///< Of the output, counted over the whole batch.
    std::int64_t pixels = 0;
  };

  /// Chunks have about `pixels` output pixels, or one slice if that has more.
  Patches(const ConvShape& shape, std::int64_t pixels);

  /// Over the whole batch.
  [[nodiscard]] std::int64_t slices() const { return shape_.batch * shape_.axes[band_axis_].output; }
  [[nodiscard]] std::int64_t most_pixels() const { return images_ * band_ * slice_pixels_; }
  void for_chunks(IndexRange slices, FunctionRef<void(const Chunk&)> visit) const;

  /// The size of a padded copy, in whole cache lines; 0 if there is no padding.
  [[nodiscard]] std::int64_t padded_floats() const;
  /// From the start of a chunk's first patch to the end of its last.
  [[nodiscard]] std::int64_t span(std::int64_t images, std::int64_t band) const;
  [[nodiscard]] std::int64_t longest_span() const { return span(images_, band_); }
  /// Where the chunk's first patch starts: in `x`, or in `padded` after copying.
  [[nodiscard]] const float* source(const float* x, const Chunk& chunk, float* padded) const;
  /// Calls `visit(offset in the padded copy, offset in x, count)` for each run of elements that both have.
  void for_unpadded_runs(const Chunk& chunk, FunctionRef<void(std::int64_t, std::int64_t, std::int64_t)> visit) const;

  /// From the first patch of a chunk to each of `most_pixels()`.
  void write_pixel_offsets(std::int64_t* offsets) const;
  /// From the start of a patch to each of its segments.
  void write_segment_offsets(std::int64_t* offsets) const;
  /// To the first patch of each line of pixels.
  void write_line_offsets(std::int64_t* offsets) const;
  /// From the start of a patch to each of its elements.
  void write_element_offsets(std::int64_t* offsets) const;
  /// From a patch to its neighbour in a row.
  [[nodiscard]] std::int64_t pixel_step() const { return shape_.axes[2].stride * shape_.channels; }
  /// How many pixels of the chunk follow one another at that step.
  [[nodiscard]] std::int64_t line_pixels(std::int64_t band) const {
    return band_axis_ == 2 ? band : shape_.axes[2].output;
  }

 private:
  [[nodiscard]] std::int64_t outputs_along(std::size_t axis, std::int64_t band) const {
    return axis == band_axis_ ? band : shape_.axes[axis].output;
  }

  ConvShape shape_;
  std::size_t band_axis_ = 0;
  std::int64_t slice_pixels_ = 1;
  std::int64_t band_ = 1;
  std::int64_t images_ = 1;
  std::array<std::int64_t, 3> strides_{};  ///< Of the memory that patches are read from.
  std::int64_t image_stride_ = 0;
};

/// Deals out scratch memory in whole cache lines. Without memory, it only counts.
class ScratchCursor {
 public:
  explicit ScratchCursor(std::byte* memory) : memory_(memory) {}

  template <typename T>
  [[nodiscard]] T* take(std::int64_t count) {
    T* const start = memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + bytes_);
    bytes_ += (count * static_cast<std::int64_t>(sizeof(T)) + 63) / 64 * 64;
    return start;
  }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  std::int64_t bytes_ = 0;
};

}  // namespace tinyml::kernels
