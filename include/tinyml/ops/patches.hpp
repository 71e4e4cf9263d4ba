// Cuts tensors [batch, spatial..., channels] into the patches that a convolution sees, and adds patches up again.
// There are one to three spatial axes, and the dtype is floating.
#pragma once
#include <vector>

#include "tinyml/ops/padding.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {

struct PatchOptions {
  Sizes kernel_size{};
  Sizes strides = 1;
  Sizes dilation_rate = 1;
  std::vector<PadWidth> padding{};  ///< Zeros around the spatial axes: none, one width for all, or one for each.
};

/// Also known as im2col: [batch, spatial..., channels] -> [batch, positions..., kernel elements * channels], with the
/// channels innermost. Throws ShapeError if no patch fits, and ValueError for a bad option.
[[nodiscard]] Tensor unfold(const Tensor& x, const PatchOptions& options, const CallSite& site = {});

/// Also known as col2im, the transpose of `unfold`: it adds each patch to its place in [batch, size..., channels].
/// Throws ShapeError unless `patches` has a shape that `unfold` gives for that size.
[[nodiscard]] Tensor fold(const Tensor& patches, const Shape& size, const PatchOptions& options,
                          const CallSite& site = {});

}  // namespace tinyml
