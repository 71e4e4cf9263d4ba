// The ops that read or place pixels by position. They take and leave their images with the channels last.
#include <algorithm>

#include "io/onnx/rules/rules.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

Values lower_grid_sample(const NodeCall& call) {
  const std::string mode = call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string edge = call.choice("padding_mode", {"zeros", "border", "reflection"});
  const GridSampleOptions options{.interpolation = mode == "nearest"         ? Interpolation::nearest
                                                   : mode.ends_with("cubic") ? Interpolation::bicubic
                                                                             : Interpolation::bilinear,
                                  .fill_mode = edge == "zeros"    ? FillMode::constant
                                               : edge == "border" ? FillMode::nearest
                                                                  : FillMode::reflect,
                                  .align_corners = call.flag("align_corners")};
  return Value::from_channels_last(grid_sample(call.value().channels_last(), call.tensor(1), options));
}

Values lower_affine_grid(const NodeCall& call) {
  const Shape size = to_shape(call.integers(1));
  if (size.at(0) != call.value().dim(0))
    throw ShapeError("theta {} does not have the batch of the size {}", call.value().shape(), Axes(size));
  return affine_grid(call.tensor(), size.slice(2), {.align_corners = call.flag("align_corners")});
}

Values lower_roi_align(const NodeCall& call) {
  // The attribute came with opset 16, and its default is not what the op did before.
  const bool aligned =
      call.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == "half_pixel" &&
      call.node.version >= 16;
  const RoiAlignOptions options{call.real("spatial_scale", 1), call.integer("sampling_ratio", 0), aligned,
                                call.choice("mode", {"avg", "max"}) == "max" ? RoiPooling::max : RoiPooling::average};
  return Value::from_channels_last(roi_align(call.value().channels_last(), call.tensor(1), call.tensor(2),
                                             {call.positive("output_height", 1), call.positive("output_width", 1)},
                                             options));
}

/// [batch, channels * kernel elements, positions] -> [batch, channels, size...]
Values lower_col2im(const NodeCall& call) {
  const int axes = to_shape(call.integers(1)).rank();
  if (axes < 1 || axes > 3) throw ShapeError("expected an image with 1 to 3 spatial axes, got {}", axes);
  const auto per_axis = [&](std::string_view what, const Integers& given) {
    return Sizes((given.empty() ? Sizes(1) : Sizes(to_shape(given))).per_axis(what, axes));
  };
  const Shape size = per_axis("image_shape", call.integers(1));
  PatchOptions options{per_axis("block_shape", call.integers(2)), per_axis("strides", call.integers("strides")),
                       per_axis("dilations", call.integers("dilations"))};
  const Shape pads = call.has("pads") ? to_shape(call.integers("pads")) : Shape::filled(2 * axes, 0);
  if (pads.rank() != 2 * axes || std::ranges::min(pads) < 0 || std::ranges::max(pads) > 0x7fffffff)
    throw ValueError("pads must be {} numbers of 0 or more, got {}", 2 * axes, Axes(pads));
  Shape positions;
  for (int axis = 0; axis < axes; ++axis) {
    options.padding.push_back({pads[axis], pads[axes + axis]});
    const std::int64_t room =
        size[axis] + pads[axis] + pads[axes + axis] - (options.kernel_size[axis] - 1) * options.dilation_rate[axis] - 1;
    positions.push_back(room < 0 ? 0 : room / options.strides[axis] + 1);
  }
  const Value& x = call.value();
  const std::int64_t taps = options.kernel_size.elements();
  if (x.rank() != 3 || x.dim(1) % taps != 0 || x.dim(2) != positions.elements()) {
    throw ShapeError("expected columns [batch, a multiple of {}, {}], got {}", taps, positions.elements(), x.shape());
  }
  const Tensor columns = x.reshaped({x.dim(0), x.dim(1) / taps, taps, x.dim(2)}).transposed({0, 3, 2, 1}).tensor();
  return Value::from_channels_last(fold(unflatten(flatten(columns, 2), 1, positions), size, options));
}

}  // namespace

OpRules warp_rules() {
  return {
      {"AffineGrid", lower_affine_grid, "align_corners", ".v"},
      {"Col2Im", lower_col2im, "dilations pads strides", ".vv"},
      {"GridSample", lower_grid_sample, "align_corners mode padding_mode"},
      {"RoiAlign", lower_roi_align,
       "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale", ".f"},
  };
}

}  // namespace tinyml::detail::onnx
