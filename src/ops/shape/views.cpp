// The ops that show their input with other strides, and `slice_update`, which writes through such a view.
#include <algorithm>
#include <limits>

#include "ops/axis_rules.hpp"
#include "ops/recognize.hpp"
#include "ops/shape/rearrange.hpp"
#include "ops/shape/sized.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {
namespace {

using detail::Positions;

/// Makes an op of a `Rule`, which has a name, attributes, a vjp, and these, each for one input: `output_shape`,
/// `layout`, `rules`, and `positions` for the reference.
template <typename Rule>
struct Viewing : Rule {
  static constexpr OpTraits traits{.strided_inputs = true};

  TensorSpec infer(SpecSpan inputs) const { return {inputs[0].dtype, this->output_shape(inputs[0].shape)}; }
  Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) const { return {}; }
  std::optional<Layout> view(const TensorView& input) const { return this->layout(input.shape(), input.strides); }
  AxisRules axis_rules(SpecSpan inputs) const { return detail::in_parts(this->rules(inputs[0].shape)); }
  void reference(const KernelCall& call) const {
    detail::fetch_positions(call.input(), this->positions(call.input().shape()), call.output());
  }
  bool has_kernel(SpecSpan /*inputs*/) const { return true; }
  void run(const KernelCall& call) const {
    const Layout picked = this->layout(call.input().shape(), call.input().strides);
    detail::copy_into(detail::view_through(call.input(), call.output().shape(), picked), call.output(), call.workers);
  }
};

struct TransposeRule {
  static constexpr std::string_view name = "Transpose";
  Axes permutation;

  Config attributes() const { return Config::object({{"permutation", permutation}}); }
  Axes order(int rank) const {
    if (permutation.rank() != rank) {
      throw ShapeError("transpose: expected a permutation of {} axes, got {}", rank, permutation);
    }
    return detail::normalize_axes("transpose", permutation, rank);
  }
  Shape output_shape(const Shape& input) const {
    Shape result;
    for (const std::int64_t axis : order(input.rank())) result.push_back(input[static_cast<int>(axis)]);
    return result;
  }
  Layout layout(const Shape& /*shape*/, const Strides& strides) const { return {0, output_shape(strides)}; }
  AxisRules rules(const Shape& input) const {
    const Axes from = order(input.rank());
    AxisRules all = detail::apart_axes(input.rank());
    for (AxisRule& rule : all) rule.input_axes = {static_cast<int>(from[rule.output_axis(0)])};
    return all;
  }
  Positions positions(const Shape& input) const {
    const Positions all = detail::positions_of(input);
    return input.empty() ? all : Positions(xt::transpose(all, detail::xtensor_shape(order(input.rank()))));
  }
  Tensors vjp(const Backward& backward) const {
    const Axes forward = order(backward.input().rank());
    Axes inverse = forward;
    for (int axis = 0; axis < forward.rank(); ++axis) inverse[static_cast<int>(forward[axis])] = axis;
    return {transpose(backward.gradient(), inverse)};
  }
};

struct BroadcastRule {
  static constexpr std::string_view name = "BroadcastTo";
  Shape shape;

  Config attributes() const { return Config::object({{"shape", shape}}); }
  void for_each_size(const auto& visit) { std::ranges::for_each(shape, visit); }
  Shape output_shape(const Shape& input) const {
    Shape result = shape;
    for (int back = 1; back <= std::min(input.rank(), shape.rank()); ++back) {
      if (shape.at(-back) == open_dim) result[shape.rank() - back] = input.at(-back);
    }
    if (std::any_of(result.begin(), result.end(), [](std::int64_t size) { return size < 0; })) {
      throw ShapeError("broadcast_to: cannot broadcast {} to {}", input, Axes(shape));
    }
    detail::require_broadcasts_to("broadcast_to", input, result);
    return result;
  }
  Layout layout(const Shape& input, const Strides& strides) const {
    return {0, detail::broadcast_strides(input, strides, output_shape(input))};
  }
  AxisRules rules(const Shape& input) const {
    const Shape result = output_shape(input);
    AxisRules all = detail::apart_axes(result.rank());
    for (AxisRule& rule : all) {
      rule.input_axes = {detail::broadcast_axis(input, result, rule.output_axis(0))};
      rule.holds_size = shape[rule.output_axis(0)] != open_dim;
    }
    return all;
  }
  Positions positions(const Shape& input) const {
    return xt::broadcast(detail::positions_of(input), detail::xtensor_shape(output_shape(input)));
  }
  Tensors vjp(const Backward& backward) const { return {backward.gradient()}; }  // The tape sums it back.
};

/// A Slice for one size of axis.
struct ResolvedSlice {
  ResolvedSlice(const Slice& range, std::int64_t size) {
    if (range.step == 0) throw ValueError("slice: expected a step other than 0");
    // A longer step picks the same entry, and could overflow a stride.
    step = std::clamp(range.step, -size - 1, size + 1);
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const std::int64_t highest = step > 0 ? size : size - 1;
    const auto bound = [&](const std::optional<std::int64_t>& given, std::int64_t otherwise) {
      return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : otherwise;
    };
    start = bound(range.start, step > 0 ? lowest : highest);
    const std::int64_t stop = bound(range.stop, step > 0 ? highest : lowest);
    count = std::max<std::int64_t>(0, (stop - start + step - (step > 0 ? 1 : -1)) / step);
  }

  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 0;
};

struct SliceRule {
  static constexpr std::string_view name = "StridedSlice";
  std::vector<Slice> slices;  ///< For the leading axes.

  Config attributes() const {
    std::vector<Config> ranges;
    for (const Slice& range : slices) {
      ranges.push_back(Config::object({{"start", range.start ? Config(*range.start) : Config()},
                                       {"stop", range.stop ? Config(*range.stop) : Config()},
                                       {"step", range.step}}));
    }
    return Config::object({{"slices", std::move(ranges)}});
  }
  void for_each_size(const auto& visit) {
    for (Slice& range : slices) {
      if (range.start) visit(*range.start);
      if (range.stop) visit(*range.stop);
    }
  }
  ResolvedSlice along(const Shape& input, int axis) const {
    return {axis < std::ssize(slices) ? slices[static_cast<std::size_t>(axis)] : Slice{}, input[axis]};
  }
  Shape output_shape(const Shape& input) const {
    if (std::ssize(slices) > input.rank()) {
      throw ShapeError("slice: expected at most {} slices for {}, got {}", input.rank(), input, slices.size());
    }
    Shape result;
    for (int axis = 0; axis < input.rank(); ++axis) result.push_back(along(input, axis).count);
    return result;
  }
  Layout layout(const Shape& input, const Strides& strides) const {
    Layout result;
    bool empty = false;
    for (int axis = 0; axis < input.rank(); ++axis) {
      const ResolvedSlice range = along(input, axis);
      result.offset += range.start * strides[axis];
      result.strides.push_back(range.step * strides[axis]);
      empty = empty || range.count == 0;
    }
    if (empty) result.offset = 0;
    return result;
  }
  /// Whether the slice goes on to the end of the axis at any size, or has this size as its bound. Files spell an open
  /// end as the largest integer.
  bool reaches_end(const Shape& input, int axis) const {
    const std::optional<std::int64_t> stop = stop_of(axis);
    return !stop || *stop == input[axis] || *stop >= std::numeric_limits<std::int32_t>::max();
  }
  std::optional<std::int64_t> stop_of(int axis) const {
    return axis < std::ssize(slices) ? slices[static_cast<std::size_t>(axis)].stop : std::nullopt;
  }
  AxisRules rules(const Shape& input) const {
    AxisRules all;
    for (int axis = 0; axis < input.rank(); ++axis) {
      const ResolvedSlice range = along(input, axis);
      const bool from_end = axis < std::ssize(slices) && slices[static_cast<std::size_t>(axis)].start.value_or(0) < 0;
      const bool is_all = range.step == 1 && range.count == input[axis];
      // A bound that lies outside this size cuts a larger one.
      const bool clamped = (from_end && range.start == 0) || (stop_of(axis) > input[axis] && !reaches_end(input, axis));
      if (range.step < 0 || clamped) continue;
      all.push_back(is_all ? detail::apart_along(axis)
                           : detail::window_along(axis, {.first = range.start, .stride = range.step}));
      all.back().holds_size = stop_of(axis) == input[axis];
    }
    return all;
  }
  Positions positions(const Shape& input) const {
    Positions result = detail::positions_of(input);
    for (int axis = 0; axis < std::ssize(slices); ++axis) {
      const ResolvedSlice range = along(input, axis);
      std::vector<std::int64_t> entries;
      for (std::int64_t i = 0; i < range.count; ++i) entries.push_back(range.start + i * range.step);
      result = detail::pick_entries(result, axis, entries);
    }
    return result;
  }
  Tensors vjp(const Backward& backward) const {
    const Tensor& x = backward.input();
    return {slice_update(broadcast_to(zeros({}, x.dtype()), x.shape()), slices, backward.gradient())};
  }
};

struct FlipRule {
  static constexpr std::string_view name = "Reverse";
  Axes axes;

  Config attributes() const { return Config::object({{"axes", axes}}); }
  Shape output_shape(const Shape& input) const { return input; }
  Layout layout(const Shape& input, const Strides& strides) const {
    Layout result{0, strides};
    for (int axis = 0; axis < input.rank() && input.elements() != 0; ++axis) {
      if (!axes.empty() && !axes.contains(axis)) continue;
      result.offset += (input[axis] - 1) * strides[axis];
      result.strides[axis] = -strides[axis];
    }
    return result;
  }
  AxisRules rules(const Shape& input) const { return detail::apart_axes(axes.empty() ? 0 : input.rank(), axes); }
  std::vector<Slice> as_slices(int rank) const {
    std::vector<Slice> slices;
    for (int axis = 0; axis < rank; ++axis) slices.push_back({.step = axes.empty() || axes.contains(axis) ? -1 : 1});
    return slices;
  }
  Positions positions(const Shape& input) const { return SliceRule{as_slices(input.rank())}.positions(input); }
  Tensors decompose(TensorSpan inputs) const { return {slice(inputs[0], as_slices(inputs[0].rank()))}; }
  Tensors vjp(const Backward& backward) const { return {flip(backward.gradient(), axes)}; }
};

/// One entry of an axis, without that axis.
struct EntryRule {
  static constexpr std::string_view name = "SliceEntry";
  std::int64_t index;
  int axis;

  Config attributes() const { return Config::object({{"index", index}, {"axis", axis}}); }
  void for_each_size(const auto& visit) { visit(index); }
  std::int64_t entry(const Shape& input) const {
    const std::int64_t size = input[axis];
    if (index < -size || index >= size) {
      throw IndexError("take: index {} is out of range for axis {} of {}", index, axis, input);
    }
    return index < 0 ? index + size : index;
  }
  Shape without_axis(const Shape& values) const { return concatenate(values.slice(0, axis), values.slice(axis + 1)); }
  Shape output_shape(const Shape& input) const {
    static_cast<void>(entry(input));
    return without_axis(input);
  }
  Layout layout(const Shape& input, const Strides& strides) const {
    return {input.elements() == 0 ? 0 : entry(input) * strides[axis], without_axis(strides)};
  }
  AxisRules rules(const Shape& input) const {
    AxisRules all = detail::apart_axes(input.rank(), {axis});
    for (int kept = 0; AxisRule & rule : all) rule.output_axes = {kept++};
    all.push_back({.kind = AxisRule::Kind::window, .input_axes = {axis}, .window = {.first = entry(input)}});
    return all;
  }
  Positions positions(const Shape& input) const {
    return detail::pick_entries(detail::positions_of(input), axis, {entry(input)});
  }
  Tensors vjp(const Backward& backward) const {
    const Shape& input = backward.input().shape();
    std::vector<PadWidth> widths(static_cast<std::size_t>(input.rank()));
    widths[static_cast<std::size_t>(axis)] = {entry(input), input[axis] - 1 - entry(input)};
    return {pad(expand_dims(backward.gradient(), axis), widths)};
  }
};

struct SliceUpdate : detail::WithoutArithmetic {
  static constexpr std::string_view name = "StridedSliceUpdate";
  static constexpr OpTraits traits{.strided_inputs = true};
  SliceRule part;

  Config attributes() const { return part.attributes(); }
  TensorSpec infer(SpecSpan inputs) const {
    detail::require_broadcasts_to("slice_update", inputs[1].shape, part.output_shape(inputs[0].shape));
    return inputs[0];
  }
  AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules = part.rules(inputs[0].shape);
    std::erase_if(rules, [](const AxisRule& rule) { return rule.kind != AxisRule::Kind::apart; });
    const Shape written = part.output_shape(inputs[0].shape);
    for (AxisRule& rule : rules)
      rule.input_axes.push_back(detail::broadcast_axis(inputs[1].shape, written, rule.output_axis(0)));
    return rules;
  }
  void reference(const KernelCall& call) const {
    const Shape& shape = call.output().shape();
    detail::copy_elements(call.input(0), call.output().dtype(), call.output().pointer);
    TensorBuilder updates(part.output_shape(shape), call.output().dtype());
    if (updates.view().size() == 0) return;
    const Positions sources = BroadcastRule{part.output_shape(shape)}.positions(call.input(1).shape());
    detail::fetch_positions(call.input(1), sources, updates.view());
    detail::place_positions(std::move(updates).build().view(), part.positions(shape), call.output());
  }
  void run(const KernelCall& call) const {
    const Shape& shape = call.output().shape();
    detail::copy_into(call.input(0), call.output(), call.workers);
    detail::copy_into(detail::broadcast_view(call.input(1), part.output_shape(shape)), call.output(),
                      part.layout(shape, detail::contiguous_strides(shape)), call.workers);
  }
  Tensors vjp(const Backward& backward) const {
    const Tensor& gradient = backward.gradient();
    return {backward.needs(0) ? slice_update(gradient, part.slices, zeros({}, gradient.dtype())) : Tensor(),
            backward.needs(1) ? slice(gradient, part.slices) : Tensor()};
  }
  /// Spreads the updates over the whole shape, and chooses between them and the input.
  Tensors decompose(TensorSpan inputs) const {
    const Tensor& x = inputs[0];
    if (part.output_shape(x.shape()).elements() == 0) return {x};
    Tensor spread = inputs[1];
    while (spread.rank() < x.rank()) spread = expand_dims(spread, 0);
    Tensor inside = scalar(true);
    for (int axis = 0; axis < x.rank(); ++axis) {
      const ResolvedSlice range = part.along(x.shape(), axis);
      if (range.count == x.dim(axis) && range.step > 0) continue;
      std::vector<std::int64_t> entries(static_cast<std::size_t>(x.dim(axis)), -1);
      for (std::int64_t i = 0; i < range.count; ++i)
        entries[static_cast<std::size_t>(range.start + i * range.step)] = i;
      const Tensor sources = tensor(entries);
      if (spread.dim(axis) > 1) spread = take(spread, maximum(sources, 0), axis);
      inside = inside && reshape(sources >= 0, Shape::filled(x.rank(), 1).with(axis, -1));
    }
    return {where(inside, spread, x)};
  }
};

std::vector<Slice> slices_along(const Tensor& x, int axis, const Slice& range) {
  std::vector<Slice> slices(static_cast<std::size_t>(normalize_axis("slice", axis, x.rank())));
  slices.push_back(range);
  return slices;
}

}  // namespace

std::optional<std::vector<Slice>> detail::slices_of(const detail::Op& op) {
  const auto* slicing = op.as<Viewing<SliceRule>>();
  return slicing == nullptr ? std::nullopt : std::optional(slicing->slices);
}

Tensor transpose(const Tensor& x, const Axes& permutation, const CallSite& site) {
  Axes reversed = detail::axis_range(0, x.rank());
  std::reverse(reversed.begin(), reversed.end());
  return apply(Viewing<TransposeRule>{{permutation.empty() ? reversed : permutation}}, x, site);
}

Tensor swapaxes(const Tensor& x, int axis1, int axis2, const CallSite& site) {
  Axes order = detail::axis_range(0, x.rank());
  std::swap(order[normalize_axis("swapaxes", axis1, x.rank())], order[normalize_axis("swapaxes", axis2, x.rank())]);
  return transpose(x, order, site);
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination, const CallSite& site) {
  if (source.rank() != destination.rank()) {
    throw ShapeError("moveaxis: expected as many destinations as sources, got {} for {}", destination, source);
  }
  const Axes from = detail::normalize_axes("moveaxis", source, x.rank());
  const Axes to = detail::normalize_axes("moveaxis", destination, x.rank());
  Axes order = detail::axis_range(0, x.rank());
  for (int i = 0; i < from.rank(); ++i) order[static_cast<int>(to[i])] = from[i];
  for (int axis = 0, next = 0; axis < x.rank(); ++axis) {
    if (to.contains(axis)) continue;
    while (from.contains(next)) ++next;
    order[axis] = next++;
  }
  return transpose(x, order, site);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape, const CallSite& site) {
  return apply(Viewing<BroadcastRule>{{shape}}, x, site);
}

Tensor flip(const Tensor& x, const Axes& axes, const CallSite& site) {
  return apply(Viewing<FlipRule>{{detail::normalize_axes("flip", axes, x.rank())}}, x, site);
}

Tensor slice(const Tensor& x, const std::vector<Slice>& slices, const CallSite& site) {
  return apply(Viewing<SliceRule>{{slices}}, x, site);
}

Tensor slice(const Tensor& x, int axis, const Slice& range, const CallSite& site) {
  return slice(x, slices_along(x, axis, range), site);
}

Tensor slice_update(const Tensor& x, const std::vector<Slice>& slices, const Tensor& updates, const CallSite& site) {
  const Tensor values = updates.dtype() == x.dtype() ? updates : cast(updates, x.dtype(), site.unnamed());
  return apply(SliceUpdate{{}, {slices}}, {x, values}, site);
}

Tensor take(const Tensor& x, std::int64_t index, int axis, const CallSite& site) {
  return apply(Viewing<EntryRule>{{index, normalize_axis("take", axis, x.rank())}}, x, site);
}

Tensor detail::sized_broadcast(const Tensor& x, const Shape& shape) {
  return apply_sized(Viewing<BroadcastRule>{{shape}}, x);
}

Tensor detail::sized_slice(const Tensor& x, const std::vector<Slice>& slices) {
  return apply_sized(Viewing<SliceRule>{{slices}}, x);
}

Tensor detail::sized_slice(const Tensor& x, int axis, const Slice& range) {
  return sized_slice(x, slices_along(x, axis, range));
}

Tensor detail::sized_take(const Tensor& x, std::int64_t index, int axis) {
  return apply_sized(Viewing<EntryRule>{{index, normalize_axis("take", axis, x.rank())}}, x);
}

Tensor Tensor::operator[](std::int64_t index) const { return take(*this, index, 0); }

}  // namespace tinyml
