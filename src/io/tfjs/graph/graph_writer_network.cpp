// Writes convolutions, pools and products as the ops of TensorFlow.js, fused where it has such a form.
#include <algorithm>

#include "io/keras/saved_form.hpp"
#include "io/tfjs/graph/graph_builder.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

// A product's weights, with the ops after it that have been taken in.
struct FusedTail {
  Tensor filter{};
  Tensor bias{};
  std::string activation{};
  ValueId output = 0;
  std::size_t nodes = 1;
};

// TensorFlow.js has windows over two and three axes, so one over a single axis gets another of size 1 before it.
Shape window_list(const Config& sizes) {
  const Shape given = sizes.as_shape();
  return concatenate(concatenate(given.rank() == 1 ? Shape{1, 1} : Shape{1}, given), {1});
}

Config window_attributes(const Config& options) {
  const bool volume = options.at("strides").as_list().size() == 3;
  return Config::object({{"T", "DT_FLOAT"},
                         {"strides", window_list(options.at("strides"))},
                         {"padding", options.at("padding") == "same" ? "SAME" : "VALID"},
                         {"data_format", volume ? "NDHWC" : "NHWC"}});
}

// With zeros between its taps, a filter needs no dilation.
Tensor dilated_filter(Tensor filter, const Shape& rates) {
  for (int axis = 0; axis < rates.rank(); ++axis) {
    const Shape wide = filter.shape().with(axis, (filter.dim(axis) - 1) * rates[axis] + 1);
    std::vector<Slice> taps(static_cast<std::size_t>(axis) + 1);
    taps.back().step = rates[axis];
    filter = slice_update(zeros(wide), taps, filter);
  }
  return filter;
}

class NetworkWriter {
 public:
  NetworkWriter(GraphBuilder& builder, const TracedGraph& graph, std::size_t first, const std::vector<int>& readers)
      : builder_(builder),
        graph_(graph),
        first_(first),
        node_(graph.nodes[first]),
        readers_(readers),
        options_(node_.op->attributes()) {}

  std::size_t write() {
    const std::string_view op = exporting::builtin_name(*node_.op);
    if (!is_among(op,
                  "MatMul Conv1D Conv2D Conv3D DepthwiseConv1D DepthwiseConv2D Conv1DBackpropInput Conv2DBackpropInput "
                  "MaxPool AvgPool"))
      return 0;
    tail_.output = node_.outputs.front();
    const Wire y = op == "MatMul"          ? product()
                   : op.ends_with("Pool")  ? pool()
                   : op.ends_with("Input") ? transposed()
                                           : convolution();
    builder_.bind(tail_.output, y);
    return tail_.nodes;
  }

 private:
  [[nodiscard]] const TracedValue& input(std::size_t index) const { return graph_.values[node_.inputs[index]]; }
  [[nodiscard]] const TracedValue& output() const { return graph_.values[node_.outputs.front()]; }
  [[nodiscard]] bool is_line() const { return input(0).rank() == 3; }

  Wire as_image(const Wire& x, std::int64_t axis = 1) {
    return is_line() ? builder_.add("ExpandDims", {x, builder_.integer(axis)}) : x;
  }
  Wire from_image(const Wire& y) {
    return is_line() ? builder_.add("Squeeze", {y}, Config::object({{"squeeze_dims", Shape{1}}})) : y;
  }

  // Takes in the next node if it alone reads the result so far, and its other operands are constants.
  bool absorb_next() {
    if (first_ + tail_.nodes == graph_.nodes.size() || readers_[tail_.output] != 1 || !tail_.activation.empty())
      return false;
    const TracedNode& next = graph_.nodes[first_ + tail_.nodes];
    if (next.inputs.empty() || next.inputs.front() != tail_.output) return false;
    Tensors operands;
    for (std::size_t i = 1; i < next.inputs.size(); ++i) {
      const TracedValue& operand = graph_.values[next.inputs[i]];
      if (!operand.is_fixed_constant() || operand.first != tail_.bias.shape()) return false;
      operands.push_back(operand.constant);
    }
    const std::string_view op = exporting::builtin_name(*next.op);
    if (op == "Add") {
      tail_.bias += operands[0];
    } else if (op == "BatchNorm" && (next.op->attributes().at("axis").as_integer() + 1) % output().rank() == 0) {
      const Tensor scale = operands[0] * rsqrt(operands[3] + next.op->attributes().at("epsilon").as_real());
      tail_.filter *= node_.op->name().starts_with("Depthwise") ? expand_dims(scale, 1) : scale;
      tail_.bias = (tail_.bias - operands[2]) * scale + operands[1];
    } else if (is_among(op, "Relu Relu6")) {
      tail_.activation = op;
    } else {
      return false;
    }
    tail_.output = next.outputs.front();
    ++tail_.nodes;
    return true;
  }

  // Writes the fused form of the op if anything can be fused into it.
  Wire with_tail(std::string_view plain, std::string_view fused, const Wire& x, Config attributes, bool line) {
    if (input(1).is_fixed_constant() && output().dtype == DType::float32) {
      tail_.filter = input(1).constant;
      tail_.bias = zeros({output().first.back()});
      while (absorb_next()) continue;
    }
    if (tail_.nodes == 1) {
      const Wire filter = builder_.wire(node_.inputs[1]);
      return builder_.add(plain, {x, line ? as_image(filter, 0) : filter}, attributes);
    }
    std::vector<Config> ops{"BiasAdd"};
    if (!tail_.activation.empty()) ops.emplace_back(tail_.activation);
    const Wire filter = builder_.constant(line ? expand_dims(tail_.filter, 0) : tail_.filter, input(1).name);
    return builder_.add(fused, {x, filter, builder_.constant(tail_.bias, node_.name + "/bias")},
                        attributes.set("fused_ops", ops).set("num_args", 1));
  }

  Wire product() {
    if (widens_to_int32(output().dtype))
      throw ValueError("TensorFlow.js has no product of {} matrices", output().dtype);
    if (input(0).rank() == 2 && input(1).rank() == 2)
      return with_tail("MatMul", "_FusedMatMul", builder_.wire(node_.inputs[0]), Config::object(), false);
    std::vector<Wire> sides;
    for (std::size_t i = 0; i < 2; ++i) {
      sides.push_back(builder_.wire(node_.inputs[i]));
      // TensorFlow.js is right only about a side that is one matrix, or that has them all.
      const TracedValue& side = input(i);
      if (side.rank() == 2 || side.shape().slice(0, -2) == output().shape().slice(0, -2)) continue;
      const TracedValue whole{.first = concatenate(output().first.slice(0, -2), side.first.slice(-2)),
                              .second = concatenate(output().second.slice(0, -2), side.second.slice(-2))};
      sides.back() = builder_.add("BroadcastTo", {sides.back(), builder_.shape_of(whole)});
    }
    return builder_.add("BatchMatMulV2", sides);
  }

  Wire pool() {
    const std::string op = fmt::format("{}{}", node_.op->name(), input(0).rank() == 5 ? "3D" : "");
    const Config attributes = window_attributes(options_).set("ksize", window_list(options_.at("pool_size")));
    return from_image(builder_.add(op, {as_image(builder_.wire(node_.inputs[0]))}, attributes));
  }

  Wire convolution() {
    Wire x = builder_.wire(node_.inputs[0]);
    const Shape rates = options_.at("dilation_rate").as_shape();
    const Shape ones = Shape::filled(rates.rank(), 1);
    if (rates != ones && options_.at("strides").as_shape() != ones)
      throw ValueError("TensorFlow.js cannot both stride and dilate");
    if (options_.at("padding") == "causal") {
      const std::int64_t before = (input(1).first[0] - 1) * rates[0];
      x = builder_.add("Pad", {x, builder_.constant(tensor<std::int64_t>({0, 0, before, 0, 0, 0}, {3, 2}))});
    }
    x = as_image(x);
    const Config attributes = window_attributes(options_).set("dilations", window_list(rates));
    if (node_.op->name().starts_with("Depthwise"))
      return from_image(with_tail("DepthwiseConv2dNative", "FusedDepthwiseConv2dNative", x, attributes, is_line()));
    const std::int64_t groups = options_.at("groups").as_integer();
    if (groups == 1 && rates.rank() < 3)
      return from_image(with_tail("Conv2D", "_FusedConv2D", x, attributes, is_line()));

    const Wire last = builder_.integer(std::max(input(0).rank(), 4) - 1);
    const auto in_groups = [&](const Wire& whole) {
      return groups == 1 ? whole : builder_.add("Split", {last, whole}, Config::object({{"num_split", groups}}));
    };
    const Wire images = in_groups(x);
    const Wire filters = in_groups(as_image(builder_.wire(node_.inputs[1]), 0));
    std::vector<Wire> parts;
    for (std::int64_t i = 0; i < groups; ++i) {
      parts.push_back(builder_.add(rates.rank() == 3 ? "Conv3D" : "Conv2D",
                                   {fmt::format("{}:{}", images, i), fmt::format("{}:{}", filters, i)}, attributes));
    }
    parts.push_back(last);
    return from_image(groups == 1 ? parts.front() : builder_.add("ConcatV2", parts, Config::object({{"N", groups}})));
  }

  Wire transposed() {
    if (!input(1).is_fixed_constant()) throw ValueError("its filter must be a weight");
    const Tensor filter = dilated_filter(input(1).constant, options_.at("dilation_rate").as_shape());
    std::vector<Size> sizes = output().sizes();
    if (is_line()) sizes.insert(sizes.begin() + 1, {1, 1});
    const std::vector<Wire> inputs{builder_.sizes(sizes),
                                   builder_.constant(is_line() ? expand_dims(filter, 0) : filter, input(1).name),
                                   as_image(builder_.wire(node_.inputs[0]))};
    return from_image(builder_.add("Conv2DBackpropInput", inputs, window_attributes(options_)));
  }

  GraphBuilder& builder_;
  const TracedGraph& graph_;
  std::size_t first_;
  const TracedNode& node_;
  const std::vector<int>& readers_;
  Config options_;
  FusedTail tail_;
};

}  // namespace

std::size_t write_network_op(GraphBuilder& builder, const TracedGraph& graph, std::size_t first,
                             const std::vector<int>& readers) {
  return NetworkWriter(builder, graph, first, readers).write();
}

}  // namespace tinyml::detail::tfjs
