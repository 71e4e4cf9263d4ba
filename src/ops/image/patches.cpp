// Patches of a tensor, and their sum. Each of the two is the other's gradient.
#include <algorithm>
#include <limits>

#include "ops/axis_rules.hpp"
#include "ops/image/patches_op.hpp"
#include "ops/products/conv_shape.hpp"
#include "ops/shape/counted_entries.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {
namespace detail {
namespace {

/// How many patches fit along each axis.
Shape patch_positions(const Patches& op, const Shape& sizes) {
  Shape positions;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    const std::int64_t padded = sizes[axis] + op.before[axis] + op.after[axis];
    positions.push_back(place_window(op.folded ? "fold" : "unfold", padded, op.kernel[axis], op.strides[axis],
                                     op.dilation[axis], Padding::valid)
                            .outputs);
  }
  return positions;
}

/// The sizes of an op, as if it had three spatial axes.
struct PatchWalk {
  PatchWalk(const Patches& op, const Shape& image, const Shape& patches) {
    const int first = op.first_axis(image.rank());
    const auto of_three = [](const Shape& given, std::int64_t fill) {
      return concatenate(Shape::filled(3 - given.rank(), fill), given);
    };
    sizes = of_three(image.slice(first, -1), 1);
    positions = of_three(patches.slice(first, -1), 1);
    kernel = of_three(op.kernel, 1);
    strides = of_three(op.strides, 1);
    dilation = of_three(op.dilation, 1);
    before = of_three(op.before, 0);
    images = image.slice(0, first).elements();
    channels = image.back();
  }

  /// Calls `visit(offset in the image, offset in the patch, count)` for each stretch of a patch that is no padding.
  template <typename Visitor>
  void for_stretches(std::int64_t position, const Visitor& visit) const {
    std::array<std::int64_t, 3> start{};
    std::array<IndexRange, 3> taps{};
    for (int axis = 2; axis >= 0; position /= positions[axis--]) {
      start.data()[axis] = position % positions[axis] * strides[axis] - before[axis];
      taps.data()[axis] = steps_inside(start.data()[axis], dilation[axis], kernel[axis], sizes[axis]);
    }
    const std::int64_t together = dilation[2] == 1 ? taps[2].size() : 1;
    for (std::int64_t z = taps[0].begin; z < taps[0].end; ++z) {
      for (std::int64_t y = taps[1].begin; y < taps[1].end; ++y) {
        const std::int64_t line = (start[0] + z * dilation[0]) * sizes[1] + start[1] + y * dilation[1];
        for (std::int64_t x = taps[2].begin; x < taps[2].end; x += together) {
          visit((line * sizes[2] + start[2] + x * dilation[2]) * channels,
                ((z * kernel[1] + y) * kernel[2] + x) * channels, together * channels);
        }
      }
    }
  }

  Shape sizes;
  Shape positions;
  Shape kernel;
  Shape strides;
  Shape dilation;
  Shape before;
  std::int64_t images = 0;
  std::int64_t channels = 0;
};

template <typename T>
void copy_patches(const Patches& op, const KernelCall& call) {
  const PatchWalk walk(op, call.input().shape(), call.output().shape());
  const std::int64_t count = walk.positions.elements();
  const std::int64_t width = call.output().shape().back();
  const std::int64_t image_size = walk.sizes.elements() * walk.channels;
  call.workers.for_ranges(walk.images * count, 20 + 0.3 * static_cast<double>(width), [&](IndexRange part) {
    for (std::int64_t i = part.begin; i < part.end; ++i) {
      const T* image = call.input().data<T>() + i / count * image_size;
      T* patch = call.output().data<T>() + i * width;
      std::fill_n(patch, width, T{0});
      walk.for_stretches(i % count, [&](std::int64_t from, std::int64_t to, std::int64_t length) {
        std::copy_n(image + from, length, patch + to);
      });
    }
  });
}

template <typename T>
void add_up_patches(const Patches& op, const KernelCall& call) {
  const PatchWalk walk(op, call.output().shape(), call.input().shape());
  const std::int64_t count = walk.positions.elements();
  const std::int64_t width = call.input().shape().back();
  const std::int64_t image_size = walk.sizes.elements() * walk.channels;
  call.workers.for_ranges(walk.images, static_cast<double>(count * width), [&](IndexRange part) {
    for (std::int64_t i = part.begin; i < part.end; ++i) {
      T* image = call.output().data<T>() + i * image_size;
      std::fill_n(image, image_size, T{0});
      for (std::int64_t position = 0; position < count; ++position) {
        const T* patch = call.input().data<T>() + (i * count + position) * width;
        walk.for_stretches(position, [&](std::int64_t to, std::int64_t from, std::int64_t length) {
          for (std::int64_t j = 0; j < length; ++j) image[to + j] += patch[from + j];
        });
      }
    }
  });
}

Tensor padded_along(const Tensor& x, int axis, const PadWidth& width) {
  if (width.before == 0 && width.after == 0) return x;
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  widths[static_cast<std::size_t>(axis)] = width;
  return pad(x, widths);
}

/// From the last spatial axis to the first, each one's taps join the channels.
Tensor unfolded_by_gathers(const Patches& op, Tensor x) {
  const int first = op.first_axis(x.rank());
  for (int axis = op.kernel.rank() - 1; axis >= 0; --axis) {
    const int at = first + axis;
    x = padded_along(x, at, {op.before[axis], op.after[axis]});
    const std::optional<std::int64_t> stop = op.span(axis) > 1 ? std::optional(1 - op.span(axis)) : std::nullopt;
    const Tensor starts = slice(counted_entries(x, at), 0, {0, stop, op.strides[axis]});
    const Tensor taps = take(x, expand_dims(starts, 1) + arange(-1, op.span(axis) - 1, op.dilation[axis]), at);
    x = flatten(moveaxis(taps, at + 1, -2), -2);
  }
  return x;
}

/// Along each axis, a pixel sums what each tap brings it. A tap that brings nothing reads an added zero.
Tensor folded_by_gathers(const Patches& op, Tensor x) {
  const int first = op.first_axis(x.rank());
  for (int axis = 0; axis < op.kernel.rank(); ++axis) {
    const int at = first + axis;
    const std::int64_t taps = op.kernel[axis];
    const std::int64_t none = x.dim(at) * taps;
    TensorBuilder sources({(*op.folded)[axis], taps}, DType::int32);
    for (std::int64_t i = 0; std::int32_t& source : sources.values<std::int32_t>()) {
      const std::int64_t start = i / taps + op.before[axis] - i % taps * op.dilation[axis];
      const bool is_met = start >= 0 && start % op.strides[axis] == 0;
      source = static_cast<std::int32_t>(is_met ? std::min(start / op.strides[axis] * taps + i % taps, none) : none);
      ++i;
    }
    const Tensor listed = flatten(moveaxis(unflatten(x, -1, {taps, x.dim(-1) / taps}), -2, at + 1), at, at + 1);
    x = sum(take(padded_along(listed, at, {0, 1}), std::move(sources).build(), at), at + 1);
  }
  return x;
}

Patches patches_for(std::string_view who, const Tensor& x, const PatchOptions& options) {
  const int axes = x.rank() - 2;
  if (axes < 1 || axes > 3) throw ShapeError("{}: expected [batch, 1 to 3 axes, channels], got {}", who, x.shape());
  if (!is_floating(x.dtype())) throw TypeError("{}: expected a floating dtype, got {}", who, x.dtype());
  Patches op{options.kernel_size.per_axis(fmt::format("{}: kernel_size", who), axes),
             options.strides.per_axis(fmt::format("{}: strides", who), axes),
             options.dilation_rate.per_axis(fmt::format("{}: dilation_rate", who), axes)};
  std::vector<PadWidth> widths = options.padding;
  if (widths.size() <= 1) widths.resize(static_cast<std::size_t>(axes), widths.empty() ? PadWidth() : widths.front());
  if (std::ssize(widths) != axes)
    throw ValueError("{}: expected the padding of 1 or {} axes, got that of {}", who, axes, widths.size());
  for (const auto& [before, after] : widths) {
    if (std::min(before, after) < 0 || std::max(before, after) > std::numeric_limits<std::int32_t>::max())
      throw ValueError("{}: expected padding of 0 or more and below 2^31, got {} and {}", who, before, after);
    op.before.push_back(before);
    op.after.push_back(after);
  }
  return op;
}

}  // namespace

Config Patches::attributes() const {
  return Config::object({{"kernel_size", kernel},
                         {"strides", strides},
                         {"dilation_rate", dilation},
                         {"pad_before", before},
                         {"pad_after", after},
                         {"size", folded ? Config(*folded) : Config()}});
}

TensorSpec Patches::infer(SpecSpan inputs) const {
  const Shape& shape = inputs[0].shape;
  const Shape leading = shape.slice(0, first_axis(shape.rank()));
  const Shape spatial = shape.slice(leading.rank(), -1);
  if (!folded) {
    const Shape width{concatenate(kernel, shape.slice(-1)).elements()};
    return {inputs[0].dtype, concatenate(concatenate(leading, patch_positions(*this, spatial)), width)};
  }
  if (spatial != patch_positions(*this, *folded) || shape.back() % kernel.elements() != 0) {
    throw ShapeError("fold: the size {} has {} patches, each with a multiple of {} elements, got {}", *folded,
                     patch_positions(*this, *folded), kernel.elements(), shape);
  }
  return {inputs[0].dtype, concatenate(concatenate(leading, *folded), Shape{shape.back() / kernel.elements()})};
}

AxisRules Patches::axis_rules(SpecSpan inputs) const {
  const int first = first_axis(inputs[0].rank());
  AxisRules rules = in_parts(apart_axes(first));
  for (int axis = 0; axis < kernel.rank() && !folded; ++axis)
    rules.push_back(window_along(first + axis, {-before[axis], span(axis), strides[axis]}));
  return rules;
}

Tensors Patches::vjp(const Backward& backward) const {
  const Shape& shape = backward.input().shape();
  Patches transposed = *this;
  transposed.folded = folded ? std::nullopt : std::optional(shape.slice(first_axis(shape.rank()), -1));
  return {apply(transposed, backward.gradient())};
}

Tensors Patches::decompose(TensorSpan inputs) const {
  if (inputs[0].size() == 0) return {};
  return {folded ? folded_by_gathers(*this, inputs[0]) : unfolded_by_gathers(*this, inputs[0])};
}

void Patches::run(const KernelCall& call) const {
  if (call.input().dtype() == DType::float32) {
    folded ? add_up_patches<float>(*this, call) : copy_patches<float>(*this, call);
  } else {
    folded ? add_up_patches<double>(*this, call) : copy_patches<double>(*this, call);
  }
}

}  // namespace detail

Tensor unfold(const Tensor& x, const PatchOptions& options, const CallSite& site) {
  return apply(detail::patches_for("unfold", x, options), x, site);
}

Tensor fold(const Tensor& patches, const Shape& size, const PatchOptions& options, const CallSite& site) {
  detail::Patches op = detail::patches_for("fold", patches, options);
  if (size.rank() != op.kernel.rank())
    throw ShapeError("fold: expected {} sizes for the patches {}, got {}", op.kernel.rank(), patches.shape(), size);
  op.folded = Sizes(size).per_axis("fold: size", size.rank());
  return apply(op, patches, site);
}

}  // namespace tinyml
