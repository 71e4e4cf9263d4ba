// Writes elementwise ops, reductions and ops that move elements as those of TensorFlow.js.
#include "io/keras/saved_form.hpp"
#include "io/tfjs/graph/graph_builder.hpp"
#include "io/tfjs/graph/graph_def.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/recognize.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

class PlainWriter {
 public:
  PlainWriter(GraphBuilder& builder, const TracedGraph& graph, const TracedNode& node)
      : builder_(builder), graph_(graph), node_(node), options_(node.op->attributes()) {}

  void write() {
    if (options_ != node_.second_op->attributes() && !is("Reshape Unflatten BroadcastTo Resize StridedSlice")) {
      throw ValueError("its options depend on an open size; give the inputs fixed sizes");
    }
    if (is("Split")) return split();
    if (is("Attention") && options_.at("dropout").as_real() > 0)
      throw ValueError("TensorFlow.js has no dropout for it");
    for (Wire (PlainWriter::*family)() :
         {&PlainWriter::elementwise, &PlainWriter::reduction, &PlainWriter::view, &PlainWriter::copy}) {
      if (Wire y = (this->*family)(); !y.empty()) return builder_.bind(node_.outputs.front(), wrapped(std::move(y)));
    }
    throw ValueError("TensorFlow.js has no such op");
  }

 private:
  [[nodiscard]] bool is(std::string_view names) const { return is_among(exporting::builtin_name(*node_.op), names); }
  [[nodiscard]] const TracedValue& input(std::size_t index = 0) const { return graph_.values[node_.inputs[index]]; }
  [[nodiscard]] const TracedValue& output(std::size_t index = 0) const { return graph_.values[node_.outputs[index]]; }
  [[nodiscard]] int rank() const { return input().rank(); }
  [[nodiscard]] int axis() const { return normalize_axis("axis", options_.at("axis").as_integer(), rank()); }
  /// None stand for all.
  [[nodiscard]] Axes axes() const {
    const Axes given(options_.at("axes").as_shape());
    return given.empty() ? axis_range(0, rank()) : normalize_axes("axes", given, rank());
  }

  Wire x(std::size_t index = 0) { return builder_.wire(node_.inputs[index]); }
  Wire op(std::string_view type, const std::vector<Wire>& inputs,
          std::initializer_list<Config::Entry> attributes = {}) {
    return builder_.add(type, inputs, Config::object(attributes));
  }
  std::vector<Wire> operands() {
    return transformed(node_.inputs, [&](ValueId value) { return builder_.wire(value); });
  }

  // Its bytes are int32, which do not wrap around by themselves.
  Wire wrapped(Wire y) {
    if (output().dtype != DType::uint8) return y;
    if (is("Pow") && !(input(1).is_fixed_constant() && all(input(1).constant <= 3).item<bool>()))
      throw ValueError("TensorFlow.js has no bytes, and their powers may not fit its integers");
    const ElementRow* row = element_row_of(*node_.op);
    const bool computes = row != nullptr && row->takes == ElementRow::Takes::numbers;
    const bool overflows =
        (computes && !is("Abs Sign Relu Relu6 FloorDiv FloorMod")) || (is("Cast") && is_integer(input().dtype));
    return overflows ? op("FloorMod", {y, builder_.integer(256)}) : y;
  }

  Wire converted(Wire values, DType dtype) {
    if (dtype == DType::uint8 && is_floating(input().dtype))
      values = op("Minimum", {op("Maximum", {values, builder_.number(0)}), builder_.number(255)});
    return op("Cast", {values}, {{"SrcT", write_data_type(input().dtype)}, {"DstT", write_data_type(dtype)}});
  }

  Wire elementwise() {
    if (is("FloorDiv") && is_floating(output().dtype)) return {};
    const ElementRow* row = element_row_of(*node_.op);
    if (row != nullptr && !row->names.tfjs.empty()) return op(row->names.tfjs, operands());
    if (is("Identity StopGradient")) return op("Identity", {x()});
    if (is("Cast")) return converted(x(), output().dtype);
    if (!is("LeakyRelu Elu")) return {};
    if (input(1).is_fixed_constant() && input(1).rank() == 0) {
      const auto factor = input(1).constant.item<double>();
      if (is("LeakyRelu")) return op("LeakyRelu", {x()}, {{"alpha", factor}});
      if (factor == 1) return op("Elu", {x()});
    }
    return op("Prelu", {is("Elu") ? op("Elu", {x()}) : x(), x(1)});
  }

  Wire reduction() {
    if (is("Sum Mean Prod Max Min Any All")) {
      const Wire values = is("Any All") && input().dtype != DType::boolean ? converted(x(), DType::boolean) : x();
      return op(node_.op->name(), {values, builder_.integers(axes())}, {{"keep_dims", options_.at("keepdims")}});
    }
    if (is("ArgMax ArgMin") && axes().rank() == 1)
      return builder_.reshaped(op(node_.op->name(), {x(), builder_.integer(axes()[0])}), output());
    if (is("Cumsum"))
      return op("Cumsum", {x(), builder_.integer(axis())},
                {{"exclusive", options_.at("exclusive")}, {"reverse", options_.at("reverse")}});
    if (is("TopKIndices ArgSort") && axis() == rank() - 1) {
      const Wire values = is("ArgSort") ? op("Neg", {x()}) : x();
      return op("TopKV2", {values, builder_.size(output().size(-1))}, {{"sorted", true}}) + ":1";
    }
    return is("Softmax LogSoftmax") && options_.at("axes") == 1 ? op(node_.op->name(), {x()}) : Wire();
  }

  // The two lists are from the two traces, and a bound that differs follows an open size.
  Wire sliced(const std::vector<Slice>& slices, const std::vector<Slice>& others) {
    std::vector<Size> begin;
    std::vector<Size> end;
    std::vector<Size> strides;
    std::int64_t begin_mask = 0;
    std::int64_t end_mask = 0;
    // Its integers have 32 bits, and any number beyond an axis means the same.
    const auto bounded = [](std::int64_t first, std::int64_t second) {
      constexpr std::int64_t far = 1 << 30;
      return Size{std::clamp(first, -far, far), std::clamp(second, -far, far)};
    };
    for (std::size_t i = 0; i < slices.size(); ++i) {
      begin_mask |= slices[i].start ? 0 : 1 << i;
      end_mask |= slices[i].stop ? 0 : 1 << i;
      begin.push_back(bounded(slices[i].start.value_or(0), others[i].start.value_or(0)));
      end.push_back(bounded(slices[i].stop.value_or(0), others[i].stop.value_or(0)));
      strides.push_back(bounded(slices[i].step, others[i].step));
    }
    return op("StridedSlice", {x(), builder_.sizes(begin), builder_.sizes(end), builder_.sizes(strides)},
              {{"begin_mask", begin_mask}, {"end_mask", end_mask}});
  }

  Wire sliced_on_axis(const Slice& range) {
    std::vector<Slice> slices(static_cast<std::size_t>(axis()) + 1);
    slices.back() = range;
    return sliced(slices, slices);
  }

  void split() {
    std::int64_t start = 0;
    for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
      const Size size = output(i).size(axis());
      if (size.is_open() && i + 1 < node_.outputs.size()) throw ValueError("it cuts an axis whose size is open");
      builder_.bind(node_.outputs[i],
                    sliced_on_axis({start, size.is_open() ? std::nullopt : std::optional(start + size.first)}));
      start += size.first;
    }
  }

  Wire view() {
    if (is("Reshape Flatten Unflatten ExpandDims Squeeze")) return builder_.reshaped(x(), output());
    if (is("BroadcastTo")) return op("BroadcastTo", {x(), builder_.shape_of(output())});
    if (is("Reverse")) return op("ReverseV2", {x(), builder_.integers(axes())});
    if (is("Transpose")) {
      Axes order = normalize_axes("transpose", Axes(options_.at("permutation").as_shape()), rank());
      for (int each = order.rank(); each < rank(); ++each) order.push_back(rank() - 1 - each);
      return op("Transpose", {x(), builder_.integers(order)});
    }
    if (is("SliceEntry")) {
      const std::int64_t index = options_.at("index").as_integer();
      return op("Squeeze", {sliced_on_axis({index, index == -1 ? std::nullopt : std::optional(index + 1)})},
                {{"squeeze_dims", Shape{axis()}}});
    }
    return is("StridedSlice") ? sliced(slices_of(*node_.op).value(), slices_of(*node_.second_op).value()) : Wire();
  }

  Wire padded() {
    const Shape before = options_.at("before").as_shape();
    const Shape after = options_.at("after").as_shape();
    std::vector<std::int64_t> widths;
    for (int each = 0; each < rank(); ++each) widths.insert(widths.end(), {before.at(each), after.at(each)});
    const Wire amounts = builder_.constant(tensor(widths, {rank(), 2}));
    const std::string& mode = options_.at("mode").as_string();
    if (mode == "constant")
      return op("PadV2", {x(), amounts, builder_.number(options_.at("constant_values").as_real())});
    if (mode != "reflect" && mode != "symmetric") throw ValueError("TensorFlow.js has no padding mode '{}'", mode);
    return op("MirrorPad", {x(), amounts}, {{"mode", mode == "reflect" ? "REFLECT" : "SYMMETRIC"}});
  }

  Wire resized() {
    const std::string& kind = options_.at("interpolation").as_string();
    if (rank() == 4 && (kind == "nearest" || (kind == "bilinear" && options_.at("antialias") == false))) {
      return op(kind == "nearest" ? "ResizeNearestNeighbor" : "ResizeBilinear",
                {x(), builder_.sizes({output().size(1), output().size(2)})},
                {{"align_corners", false}, {"half_pixel_centers", true}});
    }
    return {};
  }

  // TensorFlow.js has no indices that count from the end.
  Wire indices() {
    if (is("Embedding") || (input(1).is_fixed_constant() && all(input(1).constant >= 0).item<bool>())) return x(1);
    return op("FloorMod", {x(1), builder_.size(input().size(axis()))});
  }

  // TensorFlow.js can vary the indices along the axes before this one, but not along those after it.
  Wire gathered_by_sample() {
    const int along = axis();
    const Shape picked = input(1).shape();
    if (picked.slice(0, along) != input().shape().slice(0, along) ||
        picked.slice(along + 1) != Shape::filled(rank() - along - 1, 1))
      return {};
    const Wire rows = builder_.reshaped(
        indices(), {.first = input(1).first.slice(0, along + 1), .second = input(1).second.slice(0, along + 1)});
    return op("GatherV2", {x(), rows, builder_.integer(along)}, {{"batch_dims", along}});
  }

  Wire copy() {
    if (is("Pad MirrorPad")) return padded();
    if (is("Resize")) return resized();
    if (is("Gather Embedding")) return op("GatherV2", {x(), indices(), builder_.integer(axis())});
    if (is("GatherElements")) return gathered_by_sample();
    if (is("Concat")) {
      std::vector<Wire> inputs = operands();
      inputs.push_back(builder_.integer(axis()));
      return op("ConcatV2", inputs, {{"N", node_.inputs.size()}});
    }
    if (is("Tile") && output().rank() == rank()) {
      const Shape repeats = options_.at("repeats").as_shape();
      return op("Tile", {x(), builder_.integers(concatenate(Shape::filled(rank() - repeats.rank(), 1), repeats))});
    }
    return {};
  }

  GraphBuilder& builder_;
  const TracedGraph& graph_;
  const TracedNode& node_;
  Config options_;
};

}  // namespace

void write_plain_op(GraphBuilder& builder, const TracedGraph& graph, const TracedNode& node) {
  PlainWriter(builder, graph, node).write();
}

}  // namespace tinyml::detail::tfjs
