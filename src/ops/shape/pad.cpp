// The ops that fill each axis of their output from entries of the same axis of their input: pad, tile, repeat and
// roll. Also tril and triu.
#include <algorithm>
#include <array>
#include <cstring>

#include "ops/axis_rules.hpp"
#include "ops/recognize.hpp"
#include "ops/shape/counted_entries.hpp"
#include "ops/shape/rearrange.hpp"
#include "platform/checked_math.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/detail/nested_values.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {
namespace {

/// The entry of the input that entry `index` of the output's `axis` shows, or -1 for none. The axis has `size` there.
using EntryMap = FunctionRef<std::int64_t(int axis, std::int64_t index, std::int64_t size)>;

std::int64_t wrap_index(std::int64_t index, std::int64_t size) {
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  return (index % size + size) % size;
}

std::int64_t multiply_sizes(std::string_view who, std::int64_t size, std::int64_t times) {
  std::int64_t product = 0;
  if (detail::product_overflows(size, times, product)) throw ShapeError("{}: {} times {} overflows", who, size, times);
  return product;
}

std::vector<std::int64_t> mapped_entries(EntryMap map, int axis, const Shape& from, const Shape& to) {
  std::vector<std::int64_t> entries;
  for (std::int64_t i = 0; i < to[axis]; ++i) entries.push_back(map(axis, i, from[axis]));
  return entries;
}

void remap_reference(const KernelCall& call, EntryMap map, double fill = 0) {
  const Shape& from = call.input().shape();
  detail::Positions positions = detail::positions_of(from);
  for (int axis = 0; axis < from.rank(); ++axis) {
    positions = detail::pick_entries(positions, axis, mapped_entries(map, axis, from, call.output().shape()));
  }
  detail::fetch_positions(call.input(), positions, call.output(), fill);
}

/// For a contiguous input, and a map that leaves no entry out. It `wraps` if each entry of the input is followed by the
/// next. Otherwise `whole_at` has for each axis where the output shows all its entries in order.
void remap_tuned(const KernelCall& call, EntryMap map, bool wraps, const Shape& whole_at = {}) {
  const Shape& from = call.input().shape();
  const Shape& to = call.output().shape();
  // Trailing axes that map to themselves move as one block. A map that keeps the size is a rotation.
  int last = from.rank() - 1;
  while (last >= 0 && from[last] == to[last] && map(last, 0, from[last]) == 0) --last;
  if (last < 0) return detail::copy_into(call.input(), call.output(), call.workers);
  const Strides strides = detail::contiguous_strides(from);
  const DType dtype = call.input().dtype();
  const detail::AxisSplit rows(to, last);
  const double row_nanoseconds = 30 + 0.1 * static_cast<double>(rows.size * rows.inner);
  call.workers.for_ranges(rows.outer, row_nanoseconds, [&](IndexRange part) {
    for (std::int64_t row = part.begin; row < part.end; ++row) {
      std::int64_t offset = 0;
      std::int64_t rest = row;
      for (int axis = last - 1; axis >= 0; --axis) {
        offset += map(axis, rest % to[axis], from[axis]) * strides[axis];
        rest /= to[axis];
      }
      for (std::int64_t i = 0, count = 1; i < rows.size; i += count) {
        const std::int64_t entry = map(last, i, from[last]);
        count = wraps || i == whole_at[last] ? std::min(from[last] - entry, rows.size - i) : 1;
        std::memcpy(detail::element_at(call.output().pointer, dtype, (row * rows.size + i) * rows.inner),
                    detail::element_at(call.input().pointer, dtype, offset + entry * rows.inner),
                    static_cast<std::size_t>(count * rows.inner * size_of(dtype)));
      }
    }
  });
}

/// Sums the `copies` of each entry of `axis`, which lie either next to each other or a whole axis apart.
Tensor sum_copies(const Tensor& gradient, int axis, std::int64_t size, std::int64_t copies, bool adjacent) {
  if (copies == 1) return gradient;
  const detail::AxisSplit around(gradient.shape(), axis);
  const Tensor grouped = adjacent ? reshape(gradient, {around.outer * size, copies, around.inner})
                                  : reshape(gradient, {around.outer, copies, size * around.inner});
  return reshape(sum(grouped, 1), gradient.shape().with(axis, size));
}

struct PadOp : detail::WithoutArithmetic {
  Shape before;
  Shape after;
  PadOptions options;

  bool is_constant() const { return options.mode == PadMode::constant; }
  std::string_view name() const { return is_constant() ? "Pad" : "MirrorPad"; }
  OpTraits traits() const { return {.strided_inputs = is_constant()}; }
  Config attributes() const {
    return Config::object({{"before", before},
                           {"after", after},
                           {"mode", to_string(options.mode)},
                           {"constant_values", options.constant_values}});
  }
  TensorSpec infer(SpecSpan inputs) const {
    TensorSpec result = inputs[0];
    for (int axis = 0; axis < result.rank(); ++axis) {
      std::int64_t& size = result.shape[axis];
      if (detail::sum_overflows(size, before[axis], size) || detail::sum_overflows(size, after[axis], size)) {
        throw ShapeError("pad: the size of axis {} overflows", axis);
      }
      if (!is_constant() && inputs[0].shape[axis] == 0 && size != 0) {
        throw ShapeError("pad: mode '{}' cannot extend the empty axis {} of {}", options.mode, axis, inputs[0].shape);
      }
    }
    return result;
  }
  AxisRules axis_rules(SpecSpan /*inputs*/) const {
    AxisRules rules;
    for (int axis = 0; axis < before.rank(); ++axis) {
      if (before[axis] == 0 && after[axis] == 0) {
        rules.push_back(detail::apart_along(axis));
      } else if (is_constant()) {
        rules.push_back(detail::window_along(axis, {.first = -before[axis]}));
      }
    }
    return detail::in_parts(std::move(rules));
  }
  std::int64_t operator()(int axis, std::int64_t index, std::int64_t size) const {
    const std::int64_t i = index - before[axis];
    if (i >= 0 && i < size) return i;
    switch (options.mode) {
      case PadMode::constant: return -1;
      case PadMode::edge: return i < 0 ? 0 : size - 1;
      case PadMode::wrap: return wrap_index(i, size);
      case PadMode::symmetric: return std::min(wrap_index(i, 2 * size), wrap_index(-1 - i, 2 * size));
      case PadMode::reflect: break;
    }
    return size == 1 ? 0 : std::min(wrap_index(i, 2 * size - 2), wrap_index(-i, 2 * size - 2));
  }
  void reference(const KernelCall& call) const { remap_reference(call, *this, options.constant_values); }
  void run(const KernelCall& call) const {
    if (!is_constant()) return remap_tuned(call, *this, options.mode == PadMode::wrap, before);
    const TensorView& x = call.input();
    const OutputView& y = call.output();
    std::int64_t bits = 0;
    detail::convert_real(options.constant_values, x.dtype(), &bits);
    // Each axis fills its two borders within the interior of the axes before it, so no element is written twice.
    TensorView border{y.spec, Shape::filled(y.spec.rank(), 0), &bits};
    Layout interior{0, detail::contiguous_strides(y.shape())};
    for (int axis = 0; axis < y.spec.rank(); ++axis) {
      border.spec.shape[axis] = before[axis];
      detail::copy_into(border, y, interior, call.workers);
      interior.offset += before[axis] * interior.strides[axis];
      border.spec.shape[axis] = after[axis];
      const Layout end{interior.offset + x.shape()[axis] * interior.strides[axis], interior.strides};
      detail::copy_into(border, y, end, call.workers);
      border.spec.shape[axis] = x.shape()[axis];
    }
    detail::copy_into(x, y, interior, call.workers);
  }
  Tensors vjp(const Backward& backward) const {
    const Shape& from = backward.input().shape();
    const Shape& to = backward.output().shape();
    Tensor gradient = backward.gradient();
    if (is_constant()) {
      std::vector<Slice> interior;
      for (int axis = 0; axis < from.rank(); ++axis) interior.push_back({before[axis], before[axis] + from[axis]});
      return {slice(gradient, interior)};
    }
    for (int axis = 0; axis < from.rank(); ++axis) {
      if (from[axis] == to[axis]) continue;
      const Tensor nothing = broadcast_to(zeros({}, gradient.dtype()), gradient.shape().with(axis, from[axis]));
      gradient = scatter_add(nothing, tensor(mapped_entries(*this, axis, from, to)), gradient, axis);
    }
    return {gradient};
  }
  /// Gathers the entries of one axis after another, for any mode but the constant one.
  Tensors decompose(TensorSpan inputs) const {
    if (is_constant()) return {};
    const Shape padded = infer({&inputs[0].spec(), 1}).shape;
    Tensor y = inputs[0];
    for (int axis = 0; axis < y.rank(); ++axis) {
      if (y.dim(axis) != padded[axis]) y = take(y, tensor(mapped_entries(*this, axis, y.shape(), padded)), axis);
    }
    return {y};
  }
};

struct TileOp : detail::WithoutArithmetic {
  static constexpr std::string_view name = "Tile";
  Shape repeats;  ///< One for each axis.

  Config attributes() const { return Config::object({{"repeats", repeats}}); }
  TensorSpec infer(SpecSpan inputs) const {
    TensorSpec result = inputs[0];
    for (int axis = 0; axis < result.rank(); ++axis) {
      result.shape[axis] = multiply_sizes("tile", result.shape[axis], repeats[axis]);
    }
    return result;
  }
  std::int64_t operator()(int /*axis*/, std::int64_t index, std::int64_t size) const { return index % size; }
  AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules;
    for (int axis = 0; axis < repeats.rank(); ++axis) {
      if (repeats[axis] == 1) {
        rules.push_back(detail::apart_along(axis));
      } else if (inputs[0].shape[axis] == 1) {
        rules.push_back({.output_axes = {axis}, .holds_size = true});
      }
    }
    return rules;
  }
  void reference(const KernelCall& call) const { remap_reference(call, *this); }
  void run(const KernelCall& call) const { remap_tuned(call, *this, true); }
  Tensors vjp(const Backward& backward) const {
    Tensor gradient = backward.gradient();
    for (int axis = 0; axis < repeats.rank(); ++axis) {
      gradient = sum_copies(gradient, axis, backward.input().dim(axis), repeats[axis], false);
    }
    return {gradient};
  }
};

struct RepeatOp : detail::WithoutArithmetic {
  static constexpr std::string_view name = "Repeat";
  std::int64_t repeats;
  int axis;

  Config attributes() const { return Config::object({{"repeats", repeats}, {"axis", axis}}); }
  TensorSpec infer(SpecSpan inputs) const {
    return {inputs[0].dtype, inputs[0].shape.with(axis, multiply_sizes("repeat", inputs[0].shape[axis], repeats))};
  }
  AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules = detail::apart_axes(inputs[0].rank(), {axis});
    if (repeats > 0) rules.push_back(detail::window_along(axis, {.spread = repeats}));
    if (inputs[0].shape[axis] == 1) rules.push_back({.output_axes = {axis}, .holds_size = true});
    return rules;
  }
  void reference(const KernelCall& call) const {
    remap_reference(call, [&](int along, std::int64_t index, std::int64_t /*size*/) {
      return along == axis ? index / repeats : index;
    });
  }
  void run(const KernelCall& call) const {
    const detail::AxisSplit x(call.input().shape(), axis);
    if (x.inner == 1 && repeats < 8) {
      // Rows of a few elements would take longer to start than to copy.
      return visit_dtype(call.input().dtype(), [&]<typename T>() {
        T* y = call.output().data<T>();
        for (const T value : std::span(call.input().data<T>(), static_cast<std::size_t>(call.input().size())))
          y = std::fill_n(y, repeats, value);
      });
    }
    const TensorSpec copies{call.input().dtype(), {x.outer * x.size, repeats, x.inner}};
    detail::copy_into({copies, {x.inner, 0, 1}, call.input().pointer}, call.output(), call.workers);
  }
  Tensors vjp(const Backward& backward) const {
    return {sum_copies(backward.gradient(), axis, backward.input().dim(axis), repeats, true)};
  }
  Tensors decompose(TensorSpan inputs) const {
    const Tensor single = expand_dims(inputs[0], axis + 1);
    return {flatten(tile(single, Shape::filled(single.rank(), 1).with(axis + 1, repeats)), axis, axis + 1)};
  }
};

struct RollOp : detail::WithoutArithmetic {
  static constexpr std::string_view name = "Roll";
  std::int64_t shift;
  Axes axes;  ///< Empty for the flattened tensor.

  Config attributes() const { return Config::object({{"shift", shift}, {"axes", axes}}); }
  TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  std::int64_t operator()(int axis, std::int64_t index, std::int64_t size) const {
    return axes.empty() || axes.contains(axis) ? wrap_index(index - shift % size, size) : index;
  }
  AxisRules axis_rules(SpecSpan inputs) const { return detail::apart_axes(axes.empty() ? 0 : inputs[0].rank(), axes); }
  void roll_with(const KernelCall& call, FunctionRef<void(const KernelCall&)> remap) const {
    if (!axes.empty()) return remap(call);
    const TensorSpec flat{call.input().dtype(), {call.input().size()}};
    const TensorView input{flat, {1}, call.input().pointer};
    const OutputView output{flat, call.output().pointer};
    remap({.inputs = {&input, 1}, .outputs = {&output, 1}, .workers = call.workers});
  }
  void reference(const KernelCall& call) const {
    roll_with(call, [&](const KernelCall& shaped) { remap_reference(shaped, *this); });
  }
  void run(const KernelCall& call) const {
    roll_with(call, [&](const KernelCall& shaped) { remap_tuned(shaped, *this, true); });
  }
  Tensors vjp(const Backward& backward) const { return {roll(backward.gradient(), -shift, axes)}; }
  /// Rolls of one axis each, and for such a roll two slices.
  Tensors decompose(TensorSpan inputs) const {
    Tensor y = inputs[0];
    if (axes.empty()) return {reshape(roll(flatten(y), shift, 0), y.shape())};
    if (axes.rank() > 1) {
      for (const std::int64_t axis : axes) y = roll(y, shift, static_cast<int>(axis));
      return {y};
    }
    const auto axis = static_cast<int>(axes[0]);
    const std::int64_t cut = -(shift % std::max<std::int64_t>(y.dim(axis), 1));
    return {cut == 0 ? y : concatenate({slice(y, axis, {.start = cut}), slice(y, axis, {.stop = cut})}, axis)};
  }
};

struct TriangleOp : detail::WithoutArithmetic {
  std::int64_t k;
  bool lower;

  std::string_view name() const { return lower ? "Tril" : "Triu"; }
  Config attributes() const { return Config::object({{"k", k}, {"lower", lower}}); }
  TensorSpec infer(SpecSpan inputs) const {
    if (inputs[0].rank() < 2) {
      throw ShapeError("{}: expected at least 2 axes, got {}", lower ? "tril" : "triu", inputs[0].shape);
    }
    return inputs[0];
  }
  static AxisRules axis_rules(SpecSpan inputs) { return detail::apart_axes(inputs[0].rank() - 2); }
  void reference(const KernelCall& call) const {
    const Shape& shape = call.input().shape();
    detail::Positions positions = detail::positions_of(shape);
    for (std::int64_t& position : positions.storage()) {
      const std::int64_t diagonal = position % shape.at(-1) - position / shape.at(-1) % shape.at(-2);
      if (lower ? diagonal > k : diagonal < k) position = -1;
    }
    detail::fetch_positions(call.input(), positions, call.output());
  }
  void run(const KernelCall& call) const {
    const OutputView& y = call.output();
    const std::int64_t rows = y.shape().at(-2);
    const std::int64_t columns = y.shape().at(-1);
    detail::copy_into(call.input(), y, call.workers);
    const std::int64_t diagonal = std::clamp(k, -rows, columns) + (lower ? 1 : 0);
    const std::int64_t all_rows = y.size() / columns;
    for (std::int64_t row = 0; row < all_rows; ++row) {
      const std::int64_t edge = std::clamp<std::int64_t>(row % rows + diagonal, 0, columns);
      const IndexRange zeroed = lower ? IndexRange{edge, columns} : IndexRange{0, edge};
      std::memset(detail::element_at(y.pointer, y.dtype(), row * columns + zeroed.begin), 0,
                  static_cast<std::size_t>(zeroed.size() * size_of(y.dtype())));
    }
  }
  Tensors vjp(const Backward& backward) const { return {apply(*this, backward.gradient())}; }
  Tensors decompose(TensorSpan inputs) const {
    const Tensor& x = inputs[0];
    if (x.size() == 0) return {x};
    const Tensor diagonals =
        detail::counted_entries(x, x.rank() - 1) - expand_dims(detail::counted_entries(x, x.rank() - 2), 1);
    return {where(lower ? diagonals <= k : diagonals >= k, x, zeros({}, x.dtype()))};
  }
};

}  // namespace

std::string_view to_string(PadMode mode) {
  constexpr std::array<std::string_view, 5> names = {"constant", "reflect", "symmetric", "edge", "wrap"};
  return names.at(static_cast<std::size_t>(mode));
}

std::optional<detail::ZeroPadding> detail::zero_padding_of(const detail::Op& op) {
  const auto* pad = op.as<PadOp>();
  if (pad == nullptr || !pad->is_constant() || pad->options.constant_values != 0) return std::nullopt;
  return ZeroPadding{pad->before, pad->after};
}

std::optional<detail::AnyPadding> detail::padding_of(const detail::Op& op) {
  const auto* pad = op.as<PadOp>();
  return pad == nullptr ? std::nullopt : std::optional(AnyPadding{pad->before, pad->after, pad->options});
}

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const PadOptions& options, const CallSite& site) {
  if (widths.size() != 1 && std::ssize(widths) != x.rank()) {
    throw ShapeError("pad: expected one width, or one for each axis of {}, got {}", x.shape(), widths.size());
  }
  PadOp op{{}, {}, {}, options};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const PadWidth& width = widths[widths.size() == 1 ? 0 : static_cast<std::size_t>(axis)];
    if (width.before < 0 || width.after < 0) {
      throw ValueError("pad: expected widths of 0 or more, got {} and {} on axis {}", width.before, width.after, axis);
    }
    op.before.push_back(width.before);
    op.after.push_back(width.after);
  }
  return apply(op, x, site);
}

Tensor tile(const Tensor& x, const Shape& repeats, const CallSite& site) {
  if (std::any_of(repeats.begin(), repeats.end(), [](std::int64_t count) { return count < 0; })) {
    throw ValueError("tile: expected repeats of 0 or more, got {}", Axes(repeats));
  }
  const Axes leading = detail::axis_range(0, repeats.rank() - x.rank());
  const Tensor input = leading.empty() ? x : expand_dims(x, leading, site.unnamed());
  return apply(TileOp{{}, concatenate(Shape::filled(input.rank() - repeats.rank(), 1), repeats)}, input, site);
}

Tensor repeat(const Tensor& x, std::int64_t repeats, std::optional<int> axis, const CallSite& site) {
  if (repeats < 0) throw ValueError("repeat: expected repeats of 0 or more, got {}", repeats);
  if (!axis) return repeat(flatten(x, 0, -1, site.unnamed()), repeats, 0, site);
  return apply(RepeatOp{{}, repeats, normalize_axis("repeat", *axis, x.rank())}, x, site);
}

Tensor roll(const Tensor& x, std::int64_t shift, const Axes& axes, const CallSite& site) {
  return apply(RollOp{{}, shift, detail::normalize_axes("roll", axes, x.rank())}, x, site);
}

Tensor tril(const Tensor& x, std::int64_t k, const CallSite& site) { return apply(TriangleOp{{}, k, true}, x, site); }

Tensor triu(const Tensor& x, std::int64_t k, const CallSite& site) { return apply(TriangleOp{{}, k, false}, x, site); }

}  // namespace tinyml
