// Reads floating images, with the channels last, at places that other tensors give. The numbers are PyTorch's.
#pragma once
#include <cstdint>

#include "tinyml/ops/image.hpp"

namespace tinyml {

struct GridSampleOptions {
  Interpolation interpolation = Interpolation::bilinear;  ///< `nearest`, `bilinear` or `bicubic`.
  FillMode fill_mode = FillMode::constant;                ///< `constant` for zeros, `nearest` or `reflect`.
  /// -1 and 1 are the centres of the first and the last pixel, and not their outer edges.
  bool align_corners = false;
};

/// images [batch, height, width, channels], grid [batch, points..., 2] -> [batch, points..., channels]. A point is
/// (x, y), each from -1 to 1 across the image. With one or three spatial axes, it is (x) or (x, y, z), where x runs
/// along the last of them. A NaN in a point gives NaN.
///
/// Both inputs have a gradient, which cannot be differentiated again. Throws ShapeError for shapes that do not fit, and
/// ValueError for another interpolation or fill mode.
[[nodiscard]] Tensor grid_sample(const Tensor& images, const Tensor& grid, const GridSampleOptions& options = {},
                                 const CallSite& site = {});

struct AffineGridOptions {
  bool align_corners = false;
};

/// The grid that takes each pixel of an image of `size` through a matrix: theta [batch, 2, 3] and {height, width} give
/// [batch, height, width, 2]; theta [batch, 3, 4] and {depth, height, width} give [batch, depth, height, width, 3].
[[nodiscard]] Tensor affine_grid(const Tensor& theta, const Shape& size, const AffineGridOptions& options = {},
                                 const CallSite& site = {});

enum class RoiPooling : std::uint8_t {
  average,
  max,  ///< As ONNX defines it: the largest product of a pixel and its bilinear weight, over a bin's samples.
};

struct RoiAlignOptions {
  double spatial_scale = 1;  ///< Turns the boxes' coordinates into pixels.
  /// The samples along each side of a bin, at most 1024. With 0, there is one for each pixel that the side spans.
  std::int64_t sampling_ratio = 0;
  /// Pixel i has its centre at i + 0.5. Otherwise it has it at i, and a box is at least one pixel wide and high.
  bool aligned = true;
  RoiPooling pooling = RoiPooling::average;
};

/// Cuts each box into `size`, {rows, columns}, bins and pools bilinear samples in each:
///
///     images [batch, height, width, channels], boxes [n, 4], image_indices [n] -> [n, rows, columns, channels]
///
/// A box is (x1, y1, x2, y2). Only the images have a gradient, which cannot be differentiated again. Throws IndexError
/// for an index outside [0, batch), and ValueError for a coordinate that is NaN or beyond 2^31 pixels.
[[nodiscard]] Tensor roi_align(const Tensor& images, const Tensor& boxes, const Tensor& image_indices,
                               const Shape& size, const RoiAlignOptions& options = {}, const CallSite& site = {});

}  // namespace tinyml
