// Products, convolution, pooling, resizing, normalization and attention.
#include <algorithm>

#include "io/onnx/export/writer.hpp"
#include "ops/products/convolution_op.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// The attributes that place a window on input 0. Over an open size with a stride, only the runtime knows the pads.
Config window_attributes(const Writer& w, const Shape& window, const Shape& strides, const Shape& dilations,
                         Padding padding) {
  Config attributes = Config::object({{"kernel_shape", window}, {"strides", strides}});
  if (dilations != Shape::filled(window.rank(), 1)) attributes.set("dilations", dilations);
  Shape before;
  Shape after;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const Size size = w.input().size(axis + 1);
    if (padding == Padding::same && size.is_open() && strides[axis] > 1) {
      if (attributes.find("dilations") != nullptr) throw ValueError("a dilated and strided window over an open size");
      return attributes.set("auto_pad", "SAME_UPPER");
    }
    const WindowPlacement placed =
        place_window(w.node().op->name(), size.first, window[axis], strides[axis], dilations[axis], padding);
    const std::int64_t reach = (placed.outputs - 1) * strides[axis] + (window[axis] - 1) * dilations[axis] + 1;
    before.push_back(placed.pad_before);
    after.push_back(std::max<std::int64_t>(reach - size.first - placed.pad_before, 0));
  }
  return attributes.set("pads", concatenate(before, after));
}

/// Input 1, [window..., a, b], as [b, a, window...]; with `swapped`, as [a, b, window...].
std::string channels_first_filter(Writer& w, bool swapped) {
  const TracedValue& filter = w.input(1);
  const int axes = filter.rank() - 2;
  Axes permutation = swapped ? Axes{axes, axes + 1} : Axes{axes + 1, axes};
  for (int axis = 0; axis < axes; ++axis) permutation.push_back(axis);
  return filter.is_fixed_constant() ? w.constant(transpose(filter.constant, permutation), filter.name, filter.trainable)
                                    : w.transposed(w.in(1), permutation);
}

void write_convolution(Writer& w) {
  const Convolution& op = *w.node().op->as<Convolution>();
  const Shape& filter = w.input(1).first;
  Config attributes = window_attributes(w, filter.slice(0, -2), op.strides, op.dilation, op.padding);
  attributes.set("group", op.depthwise ? filter.at(-2) : op.groups);
  w.out(w.add("Conv", {w.in(0, true), channels_first_filter(w, op.depthwise)}, attributes), true);
}

void write_transposed_convolution(Writer& w) {
  const Convolution& op = *w.node().op->as<Convolution>();
  const ConvShape geometry = op.geometry(w.input(0).first, w.input(1).first);
  Shape before;
  Shape after;
  Shape extra;
  for (const ConvAxis& axis : std::span(geometry.axes).last(static_cast<std::size_t>(op.strides.rank()))) {
    const std::int64_t surplus = axis.reach(axis.output) - axis.pad_before - axis.input;
    before.push_back(axis.pad_before);
    after.push_back(std::max<std::int64_t>(surplus, 0));
    extra.push_back(std::max<std::int64_t>(-surplus, 0));
  }
  const Config attributes = Config::object({{"strides", op.strides},
                                            {"dilations", op.dilation},
                                            {"group", op.groups},
                                            {"pads", concatenate(before, after)},
                                            {"output_padding", extra}});
  w.out(w.add("ConvTranspose", {w.in(0, true), channels_first_filter(w, false)}, attributes), true);
}

/// ONNX Runtime fuses a MatMul with a transpose or a factor beside it into an op that it has no float64 kernel for.
void write_matmul(Writer& w) {
  const int rank = w.input(1).rank();
  if (w.output().dtype != DType::float64 || w.input().rank() < 2 || (rank != 2 && rank != w.input().rank()))
    return w.out(w.add("MatMul", {w.in(0), w.in(1)}));
  w.out(w.add("Einsum", {w.in(0), w.in(1)},
              Config::object({{"equation", rank == 2 ? "...ij,jk->...ik" : "...ij,...jk->...ik"}})));
}

void write_pool(Writer& w) {
  const Shape window = w.attribute("pool_size").as_shape();
  const Padding padding = w.attribute("padding").as_string() == "same" ? Padding::same : Padding::valid;
  const Config attributes =
      window_attributes(w, window, w.attribute("strides").as_shape(), Shape::filled(window.rank(), 1), padding);
  w.out(w.add(w.node().op->name() == "MaxPool" ? "MaxPool" : "AveragePool", {w.in(0, true)}, attributes), true);
}

/// Resize has another order of operations, which takes the other neighbour where a centre falls on a border.
void write_nearest_resize(Writer& w, int axis) {
  const Size from = w.input().size(axis);
  const Size to = w.output().size(axis);
  const auto real = [&](const std::string& x) { return w.cast_to(x, DType::float32); };
  const std::string centres = w.add("Mul", {w.add("Add", {real(w.index_ramp(to)), w.number(0.5, DType::float32)}),
                                            w.add("Div", {real(w.sizes({from})), real(w.sizes({to}))})});
  const std::string last = w.add("Sub", {w.sizes({from}), w.integers({1})});
  const bool moved = w.prefers_channels_first(w.input().rank());
  w.out(w.add("Gather", {w.in(0, moved), w.add("Min", {w.cast_to(centres, DType::int64), last})},
              Config::object({{"axis", moved ? channels_first_axis(axis, w.input().rank()) : axis}})),
        moved);
}

/// One axis. Filters that ONNX defines otherwise, or not at all, become a product with their matrix.
void write_resize(Writer& w) {
  const int axis = static_cast<int>(w.attribute("axis").as_integer());
  const int rank = w.input().rank();
  const Size from = w.input().size(axis);
  const Size to = w.output().size(axis);
  const std::string method = w.attribute("interpolation").as_string();
  const bool whole = to.first % from.first == 0 && to.first / from.first * from.second == to.second;
  const bool linear = method == "bilinear" && (whole || !w.attribute("antialias").as_bool());
  if (method == "nearest" && !(rank == 4 && whole)) return write_nearest_resize(w, axis);
  if (rank == 4 && (linear || method == "nearest")) {
    // All four axes are listed, since ONNX Runtime mishandles the attribute that names fewer.
    Names inputs{w.in(0, true), ""};
    if (whole) {
      inputs.push_back(w.constant(slice_update(ones({4}), {{axis + 1, axis + 2}}, scalar(to.first / from.first))));
    } else {
      inputs.insert(inputs.end(),
                    {"", w.sizes({w.output().size(0), w.output().size(3), w.output().size(1), w.output().size(2)})});
    }
    return w.out(
        w.add("Resize", inputs,
              Config::object({{"mode", linear ? "linear" : "nearest"}, {"nearest_mode", "round_prefer_ceil"}})),
        true);
  }
  if (from.is_open() || to.is_open()) throw ValueError("a {} resize of an open size", method);
  w.decompose();
}

void write_batch_norm(Writer& w) {
  const int axis = static_cast<int>(w.attribute("axis").as_integer());
  const int rank = w.input().rank();
  const bool moved = axis == rank - 1;
  if (rank < 2 || (axis != 1 && !moved)) return w.decompose();
  w.out(w.add("BatchNormalization", {w.in(0, moved), w.in(1), w.in(2), w.in(3), w.in(4)},
              Config::object({{"epsilon", w.attribute("epsilon").as_real()}})),
        moved);
}

/// ONNX Runtime takes the variance from the mean of the squares, which is accurate only for an input that is centred.
void write_layer_norm(Writer& w) {
  const std::string centred = w.add("Sub", {w.in(), w.add("ReduceMean", {w.in(), w.integers({-1})})});
  w.out(
      w.add("LayerNormalization", {centred, w.in(1), w.in(2)}, Config::object({{"epsilon", w.attribute("epsilon")}})));
}

void write_softmax(Writer& w) {
  if (w.attribute("axes") != 1) return w.decompose();
  w.out(w.add(w.node().op->name(), {w.in()}));
}

void write_attention(Writer& w) {
  if (w.attribute("dropout").as_real() > 0) throw ValueError("attention with dropout during inference");
  w.decompose();
}

}  // namespace

void add_network_translations(Translations& table) {
  for (const std::string_view op :
       {"Conv1D", "Conv2D", "Conv3D", "DepthwiseConv1D", "DepthwiseConv2D", "DepthwiseConv3D"})
    table[op] = write_convolution;
  for (const std::string_view op : {"Conv1DBackpropInput", "Conv2DBackpropInput", "Conv3DBackpropInput"})
    table[op] = write_transposed_convolution;
  table.insert({{"Attention", write_attention},
                {"AvgPool", write_pool},
                {"BatchNorm", write_batch_norm},
                {"LayerNorm", write_layer_norm},
                {"LogSoftmax", write_softmax},
                {"MatMul", write_matmul},
                {"MatrixDeterminant", [](Writer& w) { w.out(w.add("Det", {w.in()})); }},
                {"MaxPool", write_pool},
                {"Resize", write_resize},
                {"RmsNorm", write_decomposition},
                {"Softmax", write_softmax}});
}

}  // namespace tinyml::detail::onnx
