// Rewrites the ops that TensorFlow.js lacks as ops that it has.
#include <algorithm>
#include <functional>

#include "graph/control/control_ops.hpp"
#include "graph/trace/tracing.hpp"
#include "io/tfjs/graph/graph_builder.hpp"
#include "ops/products/convolution_op.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

using exporting::TracedGraph;
using exporting::TracedNode;
using exporting::TracedValue;
using Substitute = std::function<Tensor(TensorSpan)>;

/// `values`, which has one axis, along an axis of a tensor of this rank.
Tensor along_axis(const Tensor& values, int axis, int rank) {
  return reshape(values, Shape::filled(rank, 1).with(axis, -1));
}

/// A plain convolution, with the filter turned round, over an input that has zeros between its entries.
Tensor transposed_as_plain(const Convolution& op, Tensor x, Tensor filter) {
  const ConvShape geometry = op.geometry(x.shape(), filter.shape());
  for (int axis = 1; axis <= 3; ++axis) {
    const ConvAxis& along = geometry.axes.at(static_cast<std::size_t>(axis - 1));
    std::vector<PadWidth> gaps(6);
    gaps[static_cast<std::size_t>(axis) + 1].after = along.stride - 1;
    if (along.stride > 1) x = flatten(pad(expand_dims(x, axis + 1), gaps), axis, axis + 1);
    const std::int64_t before = (along.window - 1) * along.dilation - along.pad_before;
    const std::int64_t after = along.input + along.pad_before - x.dim(axis);
    std::vector<PadWidth> ends(5);
    ends[static_cast<std::size_t>(axis)] = {std::max<std::int64_t>(before, 0), std::max<std::int64_t>(after, 0)};
    x = pad(x, ends);
    if (before < 0) x = slice(x, axis, {.start = -before});
    if (after < 0) x = slice(x, axis, {.stop = after});
  }
  filter = swapaxes(flip(filter, {0, 1, 2}), -1, -2);
  return conv(x, filter, {.dilation_rate = Sizes(op.dilation)});
}

Tensor rolled_by_slices(const Tensor& x, std::int64_t shift, const Axes& axes) {
  Tensor y = axes.empty() ? flatten(x) : x;
  for (const std::int64_t each : axes.empty() ? Axes(0) : axes) {
    const auto axis = static_cast<int>(each);
    const std::int64_t cut = -(shift % std::max<std::int64_t>(y.dim(axis), 1));
    if (cut != 0) y = concatenate({slice(y, axis, {.start = cut}), slice(y, axis, {.stop = cut})}, axis);
  }
  return reshape(y, x.shape());
}

Tensor gathered_from_flat(const Tensor& x, const Tensor& indices, int axis) {
  const auto stride = [&](int each) { return x.shape().slice(each + 1).elements(); };
  Tensor places = cast(indices, DType::int32) % x.dim(axis) * stride(axis);
  for (int each = 0; each < x.rank(); ++each) {
    if (each != axis) places = places + along_axis(arange(x.dim(each)) * stride(each), each, x.rank());
  }
  return take(flatten(x), places, 0);
}

/// Padding the positions of an axis tells where each entry comes from.
Tensor padded_by_gathering(Tensor x, const Shape& before, const Shape& after, PadMode mode) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] + after[axis] == 0) continue;
    Tensor sources;
    {
      const EagerScope eager;
      sources = pad(arange(x.dim(axis)), {{before[axis], after[axis]}}, {mode});
    }
    x = take(x, sources, axis);
  }
  return x;
}

Tensor updated_by_selecting(const Tensor& x, const std::vector<Slice>& slices, const Tensor& updates) {
  Tensor spread = broadcast_to(updates, slice(x, slices).shape());
  Tensor inside = scalar(true);
  for (int axis = 0; axis < std::ssize(slices); ++axis) {
    const Slice& range = slices[static_cast<std::size_t>(axis)];
    if (spread.dim(axis) == 0) return x;
    if (spread.dim(axis) == x.dim(axis) && range.step > 0) continue;
    Tensor sources;
    {
      const EagerScope eager;
      sources = slice_update(full({x.dim(axis)}, -1, DType::int32), {range}, arange(spread.dim(axis)));
    }
    spread = take(spread, maximum(sources, 0), axis);
    inside = inside && along_axis(sources >= 0, axis, x.rank());
  }
  return where(inside, spread, x);
}

Tensor scattered_by_product(const Tensor& updates, const Tensor& indices, const Tensor& x, int axis) {
  const Tensor hot = one_hot(flatten(indices) % x.dim(axis), x.dim(axis));
  const Tensor rows = moveaxis(reshape(updates, x.shape().with(axis, indices.size())), axis, -1);
  const Tensor sums = matmul(reshape(cast(rows, DType::float32), {-1, indices.size()}), hot);
  return x + cast(moveaxis(reshape(sums, rows.shape().with(-1, x.dim(axis))), -1, axis), x.dtype());
}

Substitute indexing_substitute(std::string_view name, const Config& options, int rank) {
  const int axis = normalize_axis("axis", options.at("axis").as_integer(), rank);
  if (name == "GatherElements") return [=](TensorSpan x) { return gathered_from_flat(x[0], x[1], axis); };
  if (name == "ScatterAdd" && options.at("zeros_shape").is_null())
    return [=](TensorSpan x) { return scattered_by_product(x[0], x[1], x[2], axis); };
  if (name != "ArgSort" || axis == rank - 1) return {};
  return [=](TensorSpan x) { return swapaxes(argsort(swapaxes(x[0], axis, -1)), axis, -1); };
}

/// Empty if there is none. What it gives has no op that leads back to this one.
Substitute substitute_for(const TracedGraph& graph, const TracedNode& node) {
  const std::string_view name = node.op->name();
  const Config options = node.op->attributes();
  if (options != node.second_op->attributes()) return {};
  const Convolution* op = node.op->as<Convolution>();
  if (op != nullptr && name == "Conv3DBackpropInput" && op->groups == 1 && op->result_shape.empty())
    return [op](TensorSpan x) { return transposed_as_plain(*op, x[0], x[1]); };
  if (op != nullptr && name == "DepthwiseConv3D") {
    return [op](TensorSpan x) {
      return conv(x[0], x[1] * eye(x[1].dim(-2), x[1].dim(-2)), {Sizes(op->strides), op->padding, Sizes(op->dilation)});
    };
  }
  if (name == "SigmoidCrossEntropyWithLogits") return [](TensorSpan x) { return softplus(x[1]) - x[0] * x[1]; };
  if (name == "Roll") {
    return [=](TensorSpan x) {
      return rolled_by_slices(x[0], options.at("shift").as_integer(), Axes(options.at("axes").as_shape()));
    };
  }
  if (name == "MirrorPad" && (options.at("mode") == "edge" || options.at("mode") == "wrap")) {
    return [=](TensorSpan x) {
      return padded_by_gathering(x[0], options.at("before").as_shape(), options.at("after").as_shape(),
                                 options.at("mode") == "edge" ? PadMode::edge : PadMode::wrap);
    };
  }
  if (name == "StridedSliceUpdate")
    return [slices = slices_of(*node.op)](TensorSpan x) { return updated_by_selecting(x[0], slices, x[1]); };
  if (name != "GatherElements" && name != "ScatterAdd" && name != "ArgSort") return {};
  return indexing_substitute(name, options, graph.values[node.outputs.front()].rank());
}

/// Collects the nodes that stand in for one node, with their values added to its graph.
class Splice {
 public:
  Splice(TracedGraph& graph, std::string name) : graph_(graph), name_(std::move(name)) {}

  /// Adds the two traces of a function of `arguments`, and returns its results.
  std::vector<ValueId> add(const Graph& first, const Graph& second, std::span<const ValueId> arguments) {
    Tensors known;
    for (const ValueId id : arguments)
      known.push_back(graph_.values[id].is_fixed_constant() ? graph_.values[id].constant : Tensor());
    const TracedGraph inner = exporting::pair_traces(first, second, known);
    std::vector<ValueId> ids;
    for (const TracedValue& value : inner.values) {
      ids.push_back(graph_.values.size());
      graph_.values.emplace_back(value).name = name_ + "/constant";
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (inner.inputs[i] != no_index) ids[inner.inputs[i]] = arguments[i];
    }
    const auto outer = [&](std::vector<ValueId> values) {
      for (ValueId& id : values) id = ids[id];
      return values;
    };
    for (const TracedNode& node : inner.nodes)
      nodes.push_back({name_, node.op, node.second_op, outer(node.inputs), outer(node.outputs)});
    return outer(inner.outputs);
  }

  ValueId add(const Substitute& substitute, const std::vector<ValueId>& arguments) {
    std::array<Signature, 2> signatures;
    for (const ValueId id : arguments) {
      const TracedValue& value = graph_.values[id];
      signatures[0].emplace_back(TensorSpec{value.dtype, value.first});
      signatures[1].emplace_back(TensorSpec{value.dtype, value.second});
    }
    const auto body = [&](TensorSpan x) -> Tensors { return {substitute(x)}; };
    return add(trace_call(body, signatures[0]).graph, trace_call(body, signatures[1]).graph, arguments).front();
  }

  std::vector<TracedNode> nodes{};

 private:
  TracedGraph& graph_;
  std::string name_;
};

/// Both branches run, and the predicate picks from their results.
std::vector<ValueId> splice_branches(Splice& splice, const TracedNode& node) {
  std::array<std::vector<ValueId>, 2> results;
  for (std::size_t side = 0; side < 2; ++side) {
    results[side] = splice.add(node.op->as<Cond>()->branches->graphs[side],
                               node.second_op->as<Cond>()->branches->graphs[side], std::span(node.inputs).subspan(1));
  }
  const auto pick = [](TensorSpan x) { return where(cast(reshape(x[0], {}), DType::boolean), x[1], x[2]); };
  for (std::size_t i = 0; i < results[0].size(); ++i)
    results[0][i] = splice.add(pick, {node.inputs.front(), results[0][i], results[1][i]});
  return results[0];
}

}  // namespace

bool substitute_node(TracedGraph& graph, std::size_t at) {
  const TracedNode node = graph.nodes[at];
  Splice splice(graph, node.name);
  std::vector<ValueId> results;
  if (node.op->as<Cond>() != nullptr) {
    results = splice_branches(splice, node);
  } else if (const Substitute substitute = substitute_for(graph, node)) {
    results = {splice.add(substitute, node.inputs)};
  } else {
    return false;
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (TracedNode& later : graph.nodes) std::ranges::replace(later.inputs, node.outputs[i], results[i]);
    std::ranges::replace(graph.outputs, node.outputs[i], results[i]);
  }
  const auto place = graph.nodes.erase(graph.nodes.begin() + static_cast<std::ptrdiff_t>(at));
  graph.nodes.insert(place, splice.nodes.begin(), splice.nodes.end());
  return true;
}

}  // namespace tinyml::detail::tfjs
