// The ops that rearrange elements. Most of them only change which axis of the stored tensor is which.
#include <algorithm>

#include "io/onnx/rules/rules.hpp"
#include "io/op_graph/empty_tensors.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

Values lower_reshape(const NodeCall& call) {
  const Value& x = call.value();
  const Shape given = to_shape(call.sizes(1));
  Shape shape = given;
  int open = -1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = x.dim(axis);
    if (shape[axis] == -1 && open < 0) shape[open = axis] = 1;
  }
  if (open >= 0) shape[open] = op_graph::inferred_size(x.shape(), shape);
  if (shape.elements() != x.stored().size())
    throw ShapeError("cannot arrange the elements of {} as {}", x.shape(), Axes(given));
  return x.reshaped(shape);
}

Values lower_flatten(const NodeCall& call) {
  const Shape shape = call.value().shape();
  const std::int64_t given = call.integer("axis", 1);
  const int axis = given == shape.rank() ? shape.rank() : normalize_axis("Flatten", given, shape.rank());
  return call.value().reshaped({size_ratio(shape.slice(0, axis)), size_ratio(shape.slice(axis))});
}

Values lower_squeeze(const NodeCall& call) {
  const Shape from = call.value().shape();
  const Axes axes = normalize_axes("Squeeze", to_axes(listed(call, "axes", 1)), from.rank());
  Shape shape;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (axes.contains(axis) && from[axis] != 1) throw ShapeError("expected size 1 on axis {}, got {}", axis, from);
    if (axes.empty() ? from[axis] != 1 : !axes.contains(axis)) shape.push_back(from[axis]);
  }
  return call.value().reshaped(shape);
}

Values lower_unsqueeze(const NodeCall& call) {
  const Shape from = call.value().shape();
  const Axes given = to_axes(listed(call, "axes", 1));
  const int rank = from.rank() + given.rank();
  const Axes axes = normalize_axes("Unsqueeze", given, rank);
  Shape shape;
  for (int axis = 0, next = 0; axis < rank; ++axis) shape.push_back(axes.contains(axis) ? 1 : from[next++]);
  return call.value().reshaped(shape);
}

Values lower_transpose(const NodeCall& call) {
  Axes reversed = all_axes(call.value().rank());
  std::ranges::reverse(reversed);
  return call.value().transposed(call.has("perm") ? to_axes(call.integers("perm")) : reversed);
}

/// A size for each axis of `x`, in the order of its stored tensor.
Shape in_stored_order(const Value& x, const Shape& sizes) {
  if (sizes.rank() != x.rank())
    throw ShapeError("expected a number for each axis of {}, got {}", x.shape(), Axes(sizes));
  Shape stored = sizes;
  for (int axis = 0; axis < x.rank(); ++axis) stored[x.stored_axis(axis)] = sizes[axis];
  return stored;
}

Values lower_expand(const NodeCall& call) {
  const Shape from = call.value().shape();
  const Shape shape = broadcast_shapes("Expand", from, to_shape(call.sizes(1)));
  const Value x = call.value().reshaped(concatenate(Shape::filled(shape.rank() - from.rank(), 1), from));
  return x.expanded(shape);
}

Values lower_tile(const NodeCall& call) {
  const Value& x = call.value();
  return x.like(tile(x.stored(), in_stored_order(x, to_shape(call.integers(1)))));
}

Values lower_split(const NodeCall& call) {
  const Value& x = call.value();
  const int axis = x.stored_axis(call.integer("axis", 0));
  const std::int64_t size = x.stored().dim(axis);
  pin_size(size);
  const std::int64_t count = std::ssize(call.node.outputs);
  Integers sizes = listed(call, "split", 1);
  for (std::int64_t left = size; std::ssize(sizes) < count && !call.has(1) && !call.has("split");
       left -= sizes.back()) {
    sizes.push_back(std::min(left, (size + count - 1) / count));
  }
  Values parts;
  std::int64_t first = 0;
  for (const std::int64_t part : sizes) {
    if (part < 0 || part > size - first) break;
    parts.push_back(x.like(slice(x.stored(), axis, {first, first + part})));
    first += part;
  }
  if (std::ssize(parts) != count || first != size)
    throw ShapeError("the sizes of {} parts do not add up to {}, in {}", count, size, x.shape());
  return parts;
}

/// The axes that an op's lists are for: those given, or else the first `count`.
Integers axes_or_leading(Integers axes, std::size_t count) {
  if (!axes.empty() && axes.size() != count) throw ShapeError("expected {} axes, got {}", count, axes.size());
  while (axes.size() < count) axes.push_back(std::ssize(axes));
  return axes;
}

Values lower_slice(const NodeCall& call) {
  const Value& x = call.value();
  const Integers starts = listed_sizes(call, "starts", 1);
  const Integers ends = listed_sizes(call, "ends", 2);
  const Integers axes = axes_or_leading(listed(call, "axes", 3), starts.size());
  const Integers steps = call.has(4) ? call.integers(4) : Integers(starts.size(), 1);
  std::vector<Slice> slices(static_cast<std::size_t>(x.rank()));
  for (std::size_t i = 0; i < starts.size(); ++i) {
    // To ONNX Runtime, the largest integer means "to the end" in either direction.
    const bool to_the_end =
        ends.at(i) == std::numeric_limits<std::int64_t>::max() || ends[i] == std::numeric_limits<std::int32_t>::max();
    const auto within = [](std::span<const std::int64_t> sizes) { return std::max(sizes[0], -sizes[1]); };
    const std::int64_t start =
        starts[i] < 0 && steps.at(i) < 0 ? computed_size(within, Shape{starts[i], x.dim(axes[i])}) : starts[i];
    slices[static_cast<std::size_t>(x.stored_axis(axes[i]))] = {
        start, to_the_end ? std::nullopt : std::optional(ends[i]), steps.at(i)};
  }
  return x.like(sized_slice(x.stored(), slices));
}

/// `amounts` has those before each of `axes`, then those after. A negative one cuts.
Value padded_or_cut(const Value& x, const Integers& axes, const Integers& amounts, const PadOptions& options) {
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  Tensor y = x.stored();
  bool grows = false;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = x.stored_axis(axes[i]);
    const std::int64_t before = std::max(amounts.at(i), -y.dim(axis));
    const std::int64_t after = std::max(amounts.at(axes.size() + i), -y.dim(axis));
    if (before < 0 || after < 0) {
      pin_size(y.dim(axis));
      y = slice(y, axis, {-std::min<std::int64_t>(before, 0), y.dim(axis) + std::min<std::int64_t>(after, 0)});
    }
    widths[static_cast<std::size_t>(axis)] = {std::max<std::int64_t>(before, 0), std::max<std::int64_t>(after, 0)};
    grows = grows || before > 0 || after > 0;
  }
  return x.like(grows ? pad(y, widths, options) : y);
}

Values lower_pad(const NodeCall& call) {
  const Integers amounts = listed(call, "pads", 1);
  const Integers axes =
      axes_or_leading(call.has(3) ? call.integers(3) : Integers(),
                      call.has(3) ? amounts.size() / 2 : static_cast<std::size_t>(call.value().rank()));
  const std::string mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  PadOptions options{.constant_values =
                         call.has(2) && call.tensor(2).size() != 0 ? call.reals(2).front() : call.real("value", 0)};
  for (const PadMode each : {PadMode::reflect, PadMode::edge, PadMode::wrap}) {
    if (mode == to_string(each)) options.mode = each;
  }
  return padded_or_cut(call.value(), axes, amounts, options);
}

Values lower_center_crop_pad(const NodeCall& call) {
  const Integers sizes = call.integers(1);
  const Integers axes = axes_or_leading(call.integers("axes"), sizes.size());
  Integers amounts(2 * sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::int64_t growth = std::max<std::int64_t>(sizes[i], 0) - call.value().dim(axes[i]);
    amounts[i] = growth / 2;
    amounts[sizes.size() + i] = growth - growth / 2;
  }
  return padded_or_cut(call.value(), axes, amounts, {});
}

Shape image_shape_of(const Value& x) {
  if (x.rank() != 4) throw ShapeError("expected [batch, channels, height, width], got {}", x.shape());
  return x.shape();
}

Values lower_depth_to_space(const NodeCall& call) {
  const Shape s = image_shape_of(call.value());
  const std::int64_t block = call.positive("blocksize");
  const std::int64_t channels = s[1] / (block * block);
  const Value blocks =
      call.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? call.value().reshaped({s[0], block, block, channels, s[2], s[3]}).transposed({0, 4, 1, 5, 2, 3})
          : call.value().reshaped({s[0], channels, block, block, s[2], s[3]}).transposed({0, 4, 2, 5, 3, 1});
  return Value::from_channels_last(reshape(blocks.tensor(), {s[0], s[2] * block, s[3] * block, channels}));
}

Values lower_space_to_depth(const NodeCall& call) {
  const Shape s = image_shape_of(call.value());
  const std::int64_t block = call.positive("blocksize");
  const Value blocks =
      call.value().reshaped({s[0], s[1], s[2] / block, block, s[3] / block, block}).transposed({0, 2, 4, 3, 5, 1});
  return Value::from_channels_last(flatten(blocks.tensor(), 3));
}

Values lower_trilu(const NodeCall& call) {
  const std::int64_t k = call.has(1) ? call.integer(1) : 0;
  return call.flag("upper", true) ? triu(call.tensor(), k) : tril(call.tensor(), k);
}

}  // namespace

OpRules shape_rules() {
  const OpRules rules{
      {"CenterCropPad", lower_center_crop_pad, "axes", ".v"},
      {"Concat",
       [](const NodeCall& call) -> Values { return op_graph::concatenated(call.inputs, call.integer("axis")); },
       "axis"},
      {"DepthToSpace", lower_depth_to_space, "blocksize mode"},
      {"Expand", lower_expand, "", ".v"},
      {"Flatten", lower_flatten, "axis"},
      {"Pad", lower_pad, "mode pads value", ".vvv"},
      {"Reshape", lower_reshape, "allowzero", ".v"},
      {"Slice", lower_slice, "axes ends starts", ".vvvv"},
      {"SpaceToDepth", lower_space_to_depth, "blocksize"},
      {"Split", lower_split, "axis num_outputs split", ".v"},
      {"Squeeze", lower_squeeze, "axes", ".v"},
      {"Tile", lower_tile, "", ".v"},
      {"Transpose", lower_transpose, "perm"},
      {"Trilu", lower_trilu, "upper", ".v"},
      {"Unsqueeze", lower_unsqueeze, "axes", ".v"},
  };
  return keeping_sizes_open(rules, "CenterCropPad DepthToSpace SpaceToDepth");
}

}  // namespace tinyml::detail::onnx
