// Convolution and pooling. They take their input with the channels last, and leave their output so.
#include <algorithm>
#include <cmath>

#include "io/onnx/rules/rules.hpp"
#include "ops/products/convolution_op.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// `count` numbers of an attribute, each `least` by default and at least that.
Shape window_attribute(const NodeCall& call, std::string_view name, int count, std::int64_t least) {
  const Shape given = call.has(name) ? to_shape(call.integers(name)) : Shape::filled(count, least);
  const auto fits = [&](std::int64_t number) {
    return number >= least && number <= std::numeric_limits<std::int32_t>::max();
  };
  if (given.rank() != count || !std::ranges::all_of(given, fits)) {
    throw ValueError("{} must be {} numbers of {} or more, got {}", name, count, least, Axes(given));
  }
  return given;
}

int spatial_count(const NodeCall& call) {
  const int count = call.value().rank() - 2;
  if (count < 1 || count > 3)
    throw ShapeError("expected [batch, channels, 1 to 3 spatial axes], got {}", call.value().shape());
  return count;
}

std::string auto_pad_of(const NodeCall& call) {
  return call.text("auto_pad", "").empty() ? "NOTSET"
                                           : call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

/// How a window slides over input 0. Each list has an entry for each spatial axis.
struct SlidingWindow {
  SlidingWindow(const NodeCall& call, const Shape& window)
      : axes(spatial_count(call)),
        sizes(window),
        strides(window_attribute(call, "strides", axes, 1)),
        dilations(window_attribute(call, "dilations", axes, 1)),
        automatic(auto_pad_of(call)),
        rounds_up(!automatic.starts_with("SAME") && call.flag("ceil_mode")) {
    const Shape pads = automatic == "NOTSET" ? window_attribute(call, "pads", 2 * axes, 0) : Shape::filled(2 * axes, 0);
    before = pads.slice(0, axes);
    after = pads.slice(axes);
    place_on(call.value().shape());
  }

  /// For an input [batch, channels, spatial...].
  void place_on(const Shape& input) {
    inputs = input.slice(2);
    outputs = {};
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t stride = strides[axis];
      if (automatic.starts_with("SAME")) {
        const std::int64_t total = same_padding(axis);
        before[axis] = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
        after[axis] = total - before[axis];
      }
      const std::int64_t room = inputs[axis] + before[axis] + after[axis] - span(axis);
      if (room + (rounds_up ? stride - 1 : 0) < 0)
        throw ShapeError("the window {} is larger than the padded input {}", sizes, input);
      outputs.push_back((room + (rounds_up ? stride - 1 : 0)) / stride + 1);
      // No window starts in the padding at the end.
      if (rounds_up && (outputs[axis] - 1) * stride >= inputs[axis] + before[axis]) --outputs[axis];
    }
  }

  [[nodiscard]] std::int64_t span(int axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }
  [[nodiscard]] std::int64_t same_outputs(int axis) const { return (inputs[axis] + strides[axis] - 1) / strides[axis]; }
  [[nodiscard]] std::int64_t same_padding(int axis) const {
    return std::max<std::int64_t>((same_outputs(axis) - 1) * strides[axis] + span(axis) - inputs[axis], 0);
  }
  /// How far the last window reaches past the input.
  [[nodiscard]] std::int64_t overhang(int axis) const {
    return std::max<std::int64_t>((outputs[axis] - 1) * strides[axis] + span(axis) - before[axis] - inputs[axis], 0);
  }
  [[nodiscard]] bool is_dilated() const { return dilations != Shape::filled(axes, 1); }

  /// The mode that places the windows as they are here, if there is one.
  [[nodiscard]] std::optional<Padding> padding() const {
    bool valid = true;
    bool same = true;
    for (int axis = 0; axis < axes; ++axis) {
      valid = valid && before[axis] == 0 && overhang(axis) == 0 &&
              (outputs[axis] - 1) == (inputs[axis] - span(axis)) / strides[axis];
      same = same && outputs[axis] == same_outputs(axis) && before[axis] == same_padding(axis) / 2;
    }
    return valid ? Padding::valid : same ? std::optional(Padding::same) : std::nullopt;
  }

  [[nodiscard]] SlidingWindow placed_on(const Shape& input) const {
    SlidingWindow window = *this;
    window.place_on(input);
    return window;
  }

  /// Keeps the input's sizes open as far as `padding`, and if that gives none `padded`, do the same for them.
  void rely_on_padding(const Shape& input) const {
    if (!sizes_are_logged()) return;
    if (!padding()) rely_on_amounts(input);
    rely_on_sizes(input, [traced = *this](const Shape& other) {
      const SlidingWindow window = traced.placed_on(other);
      return window.padding() ? Shape{static_cast<std::int64_t>(*window.padding())} : Shape();
    });
  }

  /// The same for `padded` alone.
  void rely_on_amounts(const Shape& input) const {
    if (!sizes_are_logged()) return;
    rely_on_sizes(input, [traced = *this](const Shape& other) {
      const SlidingWindow window = traced.placed_on(other);
      Shape amounts = window.before;
      for (int axis = 0; axis < window.axes; ++axis) amounts.push_back(window.overhang(axis));
      return amounts;
    });
  }

  /// Without the first and last taps if they only ever meet padding, which may be far larger than the input. `before`
  /// may then be negative.
  [[nodiscard]] SlidingWindow trimmed() const {
    SlidingWindow window = *this;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t travel = (outputs[axis] - 1) * strides[axis];
      const IndexRange taps = steps_inside(travel - before[axis], dilations[axis], sizes[axis], inputs[axis] + travel);
      if (taps.size() == 0) continue;
      window.sizes[axis] = taps.size();
      window.before[axis] -= taps.begin * dilations[axis];
    }
    return window;
  }

  /// How many entries of each window are in the input or, `with_pads`, in its padding: [outputs..., 1]. What
  /// `ceil_mode` adds past the pads never counts.
  [[nodiscard]] Tensor counts(bool with_pads) const {
    Tensor all = ones({1}, DType::float64);
    for (int axis = axes; axis-- > 0;) {
      const std::int64_t first = with_pads ? 0 : -before[axis];
      const std::int64_t limit = inputs[axis] + (with_pads ? before[axis] + after[axis] : 0);
      std::vector<std::int64_t> along(static_cast<std::size_t>(outputs[axis]));
      for (std::int64_t start = first; std::int64_t& count : along) {
        count = steps_inside(start, dilations[axis], sizes[axis], limit).size();
        start += strides[axis];
      }
      all = all * cast(tensor(along, Shape::filled(all.rank() + 1, 1).with(0, outputs[axis])), DType::float64);
    }
    return all;
  }

  /// `x`, with the channels last, and with all that the windows reach.
  [[nodiscard]] Tensor padded(Tensor x, double fill) const {
    std::vector<PadWidth> widths(1);
    bool pads = false;
    for (int axis = 0; axis < axes; ++axis) {
      // Trimming may also leave room for more windows than there are.
      const std::int64_t end = (outputs[axis] - 1) * strides[axis] + span(axis) - before[axis];
      if (before[axis] < 0 || (end > 0 && end + strides[axis] <= inputs[axis])) {
        pin_size(inputs[axis]);
        x = slice(x, axis + 1, {std::max<std::int64_t>(-before[axis], 0), std::min(end, inputs[axis])});
      }
      widths.push_back({std::max<std::int64_t>(before[axis], 0), overhang(axis)});
      pads = pads || before[axis] > 0 || overhang(axis) > 0;
    }
    widths.emplace_back();
    return pads ? pad(x, widths, {.constant_values = fill}) : x;
  }

  /// Each window of a padded tensor: [batch, outputs..., channels, the window's elements].
  [[nodiscard]] Tensor unfolded(const Tensor& x) const {
    Tensors taps;
    const Strides steps = contiguous_strides(sizes);
    for (std::int64_t tap = 0; tap < sizes.elements(); ++tap) {
      std::vector<Slice> slices(1);
      for (int axis = 0; axis < axes; ++axis) {
        const std::int64_t first = tap / steps[axis] % sizes[axis] * dilations[axis];
        slices.push_back({first, first + (outputs[axis] - 1) * strides[axis] + 1, strides[axis]});
      }
      taps.push_back(slice(x, slices));
    }
    return stack(taps, -1);
  }

  [[nodiscard]] Tensor means_of_padded(const Tensor& x) const {
    return is_dilated() ? mean(unfolded(x), -1) : average_pool(x, {Sizes(sizes), Sizes(strides)});
  }

  int axes;
  Shape sizes;
  Shape strides;
  Shape dilations;
  std::string automatic;
  bool rounds_up;
  Shape inputs;
  Shape before;
  Shape after;
  Shape outputs;
};

/// Input 1, [a, b, window...], as [window..., b, a]; with `swapped`, as [window..., a, b].
Tensor window_first_filter(const NodeCall& call, bool swapped = false) {
  const Value& filter = call.value(1);
  if (filter.rank() != spatial_count(call) + 2)
    throw ShapeError("the filter {} does not fit the input {}", filter.shape(), call.value().shape());
  return filter.transposed(Axes(concatenate(all_axes(filter.rank()).slice(2), swapped ? Shape{0, 1} : Shape{1, 0})))
      .tensor();
}

Value with_channel_bias(const NodeCall& call, const Tensor& y) {
  return Value::from_channels_last(call.has(2) ? y + call.tensor(2) : y);
}

Values lower_conv(const NodeCall& call) {
  const std::int64_t groups = call.positive("group", 1);
  const bool depthwise =
      groups > 1 && call.value().dim(1) == groups && call.value(1).dim(0) == groups && call.value(1).dim(1) == 1;
  const Tensor filter = window_first_filter(call, depthwise);
  const SlidingWindow window(call, filter.shape().slice(0, -2));
  pin_sizes(filter.shape());
  window.rely_on_padding(call.value().shape());
  const Tensor x = window.padding() ? call.value().channels_last() : window.padded(call.value().channels_last(), 0);
  const Padding padding = window.padding().value_or(Padding::valid);
  const Sizes strides(window.strides);
  const Sizes dilations(window.dilations);
  return with_channel_bias(call, depthwise ? depthwise_conv(x, filter, {strides, padding, dilations})
                                           : conv(x, filter, {strides, padding, dilations, groups}));
}

Values lower_conv_transpose(const NodeCall& call) {
  const int axes = spatial_count(call);
  const Tensor x = call.value().channels_last();
  const Tensor filter = window_first_filter(call);
  Convolution op{.result = Convolution::Result::input_gradient,
                 .strides = window_attribute(call, "strides", axes, 1),
                 .dilation = window_attribute(call, "dilations", axes, 1),
                 .groups = call.positive("group", 1)};
  if (x.dim(-1) != filter.dim(-1))
    throw ShapeError("the filter {} does not fit the input {}", call.value(1).shape(), call.value().shape());
  op.result_shape = x.shape().with(-1, filter.dim(-2) * op.groups);
  for (int axis = 0; axis < axes; ++axis)
    op.result_shape[axis + 1] =
        (x.dim(axis + 1) - 1) * op.strides[axis] + (filter.dim(axis) - 1) * op.dilation[axis] + 1;

  const Shape pads = window_attribute(call, "pads", 2 * axes, 0);
  const Shape extra = window_attribute(call, "output_padding", axes, 0);
  const Shape wanted = to_shape(call.integers("output_shape"));
  const std::string automatic = auto_pad_of(call);
  Shape firsts;
  Shape kept = op.result_shape;
  bool same = true;
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t whole = op.result_shape[axis + 1] + extra[axis];
    std::int64_t first = pads[axis];
    std::int64_t size = whole - pads[axis] - pads[axes + axis];
    if (!wanted.empty() || automatic.starts_with("SAME")) {
      size = wanted.empty() ? x.dim(axis + 1) * op.strides[axis] : wanted.at(axis - axes);
      const std::int64_t total = size < 0 ? 0 : std::max<std::int64_t>(whole - size, 0);
      first = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
    }
    if (size < 1) throw ShapeError("the padding leaves nothing of the output {}", op.result_shape);
    const WindowPlacement placed =
        place_window("ConvTranspose", size, filter.dim(axis), op.strides[axis], op.dilation[axis], Padding::same);
    same = same && placed.outputs == x.dim(axis + 1) && placed.pad_before == first;
    firsts.push_back(first);
    kept[axis + 1] = size;
  }
  // With a large dilation, what is cut off can be far larger than what is kept.
  if (same && op.dilation != Shape::filled(axes, 1)) {
    op.padding = Padding::same;
    op.result_shape = kept;
    return with_channel_bias(call, apply(op, {x, cast(filter, x.dtype())}));
  }

  Tensor y = apply(op, {x, cast(filter, x.dtype())});
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t first = firsts[axis];
    const std::int64_t size = kept[axis + 1];
    if (first != 0 || size < y.dim(axis + 1)) y = slice(y, axis + 1, {first, first + size});
    std::vector<PadWidth> widths(static_cast<std::size_t>(y.rank()));
    widths[static_cast<std::size_t>(axis) + 1].after = size - y.dim(axis + 1);
    if (size > y.dim(axis + 1)) y = pad(y, widths);
  }
  return with_channel_bias(call, y);
}

SlidingWindow pool_window_of(const NodeCall& call) {
  if (!call.has("kernel_shape")) throw ValueError("{} needs the attribute 'kernel_shape'", call.node.type);
  return {call, window_attribute(call, "kernel_shape", spatial_count(call), 1)};
}

/// Where each element of input 0 is in its flattened form, with the channels last.
Tensor flat_positions(const NodeCall& call) {
  const Shape shape = call.value().shape();
  Axes order = all_axes(shape.rank());
  if (call.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  return Value(reshape(arange(shape.elements(), DType::int64), call.value().transposed(order).shape()), order)
      .channels_last();
}

Values lower_max_pool(const NodeCall& call) {
  const SlidingWindow whole = pool_window_of(call);
  const SlidingWindow window = whole.padding() && !whole.is_dilated() && !call.wants(1) ? whole : whole.trimmed();
  const auto taps_in_use = [whole](const Shape& input) { return whole.placed_on(input).trimmed().sizes; };
  whole.rely_on_padding(call.value().shape());
  if (!whole.padding()) rely_on_sizes(call.value().shape(), taps_in_use);
  if (window.sizes != whole.sizes || whole.is_dilated()) pin_sizes(whole.inputs);
  if (call.wants(1)) pin_sizes(call.value().shape());
  const Tensor x = call.value().channels_last();
  if (!window.is_dilated() && !call.wants(1)) {
    const PoolOptions options{Sizes(window.sizes), Sizes(window.strides), window.padding().value_or(Padding::valid)};
    return Value::from_channels_last(max_pool(window.padding() ? x : window.padded(x, -HUGE_VAL), options));
  }
  const Tensor windows = window.unfolded(window.padded(x, -HUGE_VAL));
  Values results = Value::from_channels_last(max(windows, -1));
  if (call.wants(1)) {
    const Tensor positions = window.unfolded(window.padded(flat_positions(call), 0));
    results.push_back(
        Value::from_channels_last(squeeze(take_along_axis(positions, argmax(windows, -1, {.keepdims = true})), -1)));
  }
  return results;
}

Values lower_average_pool(const NodeCall& call) {
  const SlidingWindow window = pool_window_of(call);
  const Tensor x = call.value().channels_last();
  const bool counts_pads = call.flag("count_include_pad");
  if (!window.is_dilated() && window.padding() && (!counts_pads || window.padding() == Padding::valid)) {
    window.rely_on_padding(call.value().shape());
    return Value::from_channels_last(average_pool(x, {Sizes(window.sizes), Sizes(window.strides), *window.padding()}));
  }
  const SlidingWindow trimmed = window.trimmed();
  if (counts_pads && !window.rounds_up && !window.is_dilated() && trimmed.sizes == window.sizes) {
    window.rely_on_amounts(call.value().shape());
    return Value::from_channels_last(window.means_of_padded(window.padded(x, 0)));
  }
  pin_sizes(window.inputs);
  const Tensor shares = window.counts(counts_pads) / trimmed.sizes.elements();
  const Tensor means = trimmed.means_of_padded(trimmed.padded(x, 0));
  return Value::from_channels_last(all(shares == 1).item<bool>() ? means
                                                                 : means / cast(expand_dims(shares, 0), x.dtype()));
}

Values lower_lp_pool(const NodeCall& call) {
  const SlidingWindow window = pool_window_of(call).trimmed();
  const double p = call.real("p", 2);
  const Tensor powers = window.padded(power(abs(call.value().channels_last()), p), 0);
  return Value::from_channels_last(power(window.means_of_padded(powers) * window.sizes.elements(), 1 / p));
}

}  // namespace

OpRules window_rules() {
  const OpRules rules{
      {"AveragePool", lower_average_pool, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
      {"Conv", lower_conv, "auto_pad dilations group kernel_shape pads strides"},
      {"ConvTranspose", lower_conv_transpose,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
      {"LpPool", lower_lp_pool, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
      {"MaxPool", lower_max_pool, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
  };
  return keeping_sizes_open(rules, "ConvTranspose LpPool");
}

}  // namespace tinyml::detail::onnx
