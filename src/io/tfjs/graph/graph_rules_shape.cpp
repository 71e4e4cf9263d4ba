// TensorFlow's ops that make, move and pick elements, and those that compute with shapes.
#include <algorithm>

#include "io/keras/ops/op_reader.hpp"
#include "io/op_graph/empty_tensors.hpp"
#include "io/tfjs/graph/graph_rules.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

Values tf_shapes(const NodeCall& call) {
  Values shapes;
  for (const Value& input : call.inputs) {
    const Shape shape = input.shape();
    shapes.emplace_back(as_sizes(tensor(std::vector<std::int32_t>(shape.begin(), shape.end()))));
  }
  return shapes;
}

// Saved Keras models have these ops too. Every input after the first holds numbers.
template <auto Read>
Values as_in_keras(const NodeCall& call) {
  std::vector<Config> positional{Config::object({{"tensor", 0}})};
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    const Tensor numbers = call.tensor(i);
    static_cast<void>(numbers.view());  // It throws TraceError if they are not known.
    pin_elements(numbers);
    const EagerScope eager;  // A traced branch or loop would not pick them apart at once.
    positional.push_back(keras::numbers_of(numbers));
  }
  keras::OpArguments arguments("", positional, call.node.attributes, {call.tensor()});
  return as_values({Read(arguments)});
}

Values tf_concat(const NodeCall& call) {
  const bool axis_last = call.node.type == "ConcatV2";
  const std::int64_t axis = call.integer(axis_last ? call.inputs.size() - 1 : 0);
  return op_graph::concatenated(std::span(call.inputs).subspan(axis_last ? 0 : 1, call.inputs.size() - 1), axis);
}

Values tf_pack(const NodeCall& call) {
  const Tensors parts = call.tensors();
  return stack(parts, static_cast<int>(call.integer("axis", 0)));
}

Values tf_unpack(const NodeCall& call) {
  const auto axis = static_cast<int>(call.integer("axis", 0));
  pin_size(call.value().dim(axis));
  return as_values(keras::split_into_entries(call.tensor(), axis));
}

Values tf_reshape(const NodeCall& call) {
  Shape shape = to_shape(call.sizes(1));
  if (std::int64_t* open = std::find(shape.begin(), shape.end(), open_dim); open != shape.end()) {
    *open = 1;
    *open = op_graph::inferred_size(call.value().shape(), shape);
  }
  return call.value().reshaped(shape);
}

// Each sample has its own indices on the axes before `batch_dims`.
Values tf_gather(const NodeCall& call) {
  const Tensor x = call.tensor();
  const Tensor indices = cast(call.tensor(1), DType::int32);
  const int axis = normalize_axis("axis", call.has(2) ? call.integer(2) : 0, x.rank());
  const auto given = static_cast<int>(call.integer("batch_dims", 0));
  const int batch = given < 0 ? given + indices.rank() : given;
  if (batch == 0) return take(x, indices, axis);
  pin_sizes(x.shape());
  pin_sizes(indices.shape());
  const Shape spread = concatenate(indices.shape().slice(0, batch), Shape::filled(x.rank() - batch, 1))
                           .with(axis, indices.shape().slice(batch).elements());
  const Shape result =
      concatenate(concatenate(x.shape().slice(0, axis), indices.shape().slice(batch)), x.shape().slice(axis + 1));
  return reshape(take_along_axis(x, reshape(indices, spread), axis), result);
}

/// Each tuple on the last axis names an entry of the first axes of `x`. It gives those as one axis, and the index there
/// of each tuple.
std::pair<Tensor, Tensor> entries_by_tuples(const Tensor& x, const Tensor& tuples) {
  if (tuples.rank() < 1 || tuples.dim(-1) < 1 || tuples.dim(-1) > x.rank())
    throw ShapeError("the indices {} do not address {}", tuples.shape(), x.shape());
  const auto count = static_cast<int>(tuples.dim(-1));
  Tensor rows = scalar(0);
  for (int axis = 0; axis < count; ++axis) {
    const Tensor index = past_end_if_negative(take(tuples, axis, -1), x.dim(axis));
    rows = rows * x.dim(axis) + take(arange(x.dim(axis), DType::int32), index, 0);  // It refuses one past its own axis.
  }
  return {flatten(x, 0, count - 1), rows};
}

Values tf_gather_nd(const NodeCall& call) {
  const auto [table, rows] = entries_by_tuples(call.tensor(), call.tensor(1));
  return take(table, rows, 0);
}

Tensor scattered_by_tuples(const Tensor& x, const Tensor& tuples, const Tensor& updates, bool adds) {
  const auto [table, rows] = entries_by_tuples(x, tuples);
  return reshape(adds ? scatter_add(table, rows, updates) : scatter_update(table, rows, updates), x.shape());
}

Values tf_scatter_nd(const NodeCall& call) {
  return scattered_by_tuples(zeros(to_shape(call.integers(2)), call.value(1).dtype()), call.tensor(0), call.tensor(1),
                             true);
}

Values tf_tensor_scatter(const NodeCall& call) {
  return scattered_by_tuples(call.tensor(0), call.tensor(1), call.tensor(2), call.node.type == "TensorScatterAdd");
}

Values tf_broadcast_args(const NodeCall& call) {
  const Shape shape = broadcast_shapes("BroadcastArgs", to_shape(call.integers(0)), to_shape(call.integers(1)));
  return tensor(std::vector<std::int32_t>(shape.begin(), shape.end()));
}

Values tf_one_hot(const NodeCall& call) {
  const OneHotOptions options{.axis = static_cast<int>(call.integer("axis", -1)), .dtype = DType::boolean};
  return where(one_hot(cast(call.tensor(), DType::int32), call.integer(1), options), call.tensor(2), call.tensor(3));
}

Values tf_band_part(const NodeCall& call) {
  Tensor x = call.tensor();
  if (call.integer(1) >= 0) x = triu(x, -call.integer(1));
  return call.integer(2) >= 0 ? tril(x, call.integer(2)) : x;
}

// These two stand around a convolution to dilate it. They work one spatial axis at a time, from the last.
Values tf_space_to_batch(const NodeCall& call) {
  const Integers blocks = call.integers(1);
  const Integers amounts = call.integers(2);
  Tensor x = call.tensor();
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  for (std::size_t i = 0; i < blocks.size(); ++i) widths.at(i + 1) = {amounts.at(2 * i), amounts.at(2 * i + 1)};
  x = pad(x, widths);
  for (std::size_t i = blocks.size(); i > 0; --i) {
    const auto axis = static_cast<int>(i);
    x = flatten(moveaxis(unflatten(x, axis, {-1, blocks[i - 1]}), axis + 1, 0), 0, 1);
  }
  return x;
}

Values tf_batch_to_space(const NodeCall& call) {
  const Integers blocks = call.integers(1);
  const Integers crops = call.integers(2);
  Tensor x = call.tensor();
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto axis = static_cast<int>(i + 1);
    x = flatten(moveaxis(unflatten(x, 0, {blocks[i], -1}), 0, axis + 1), axis, axis + 1);
    x = slice(x, axis, {crops.at(2 * i), x.dim(axis) - crops.at(2 * i + 1)});
  }
  return x;
}

Values tf_depth_to_space(const NodeCall& call) {
  const std::int64_t block = call.positive("block_size");
  const bool first = call.choice("data_format", {"NHWC", "NCHW"}) == "NCHW";
  const Tensor x = first ? call.value().channels_last() : call.tensor();
  const Tensor blocks = swapaxes(unflatten(x, 3, {block, block, -1}), 2, 3);
  const Tensor y = reshape(blocks, {x.dim(0), x.dim(1) * block, x.dim(2) * block, blocks.dim(-1)});
  return first ? Value::from_channels_last(y) : Value(y);
}

Values tf_range(const NodeCall& call) {
  return arange(call.reals(0).at(0), call.reals(1).at(0), call.reals(2).at(0), call.value().dtype());
}

}  // namespace

Tensor past_end_if_negative(const Tensor& index, std::int64_t size) { return where(index < 0, size, index); }

OpRules shape_rules() {
  static const std::string all_types(64, 't');
  const OpRules rules{
      {"Shape", tf_shapes, "", "t"},
      {"ShapeN", tf_shapes, "", all_types},
      {"Size",
       [](Call c) -> Values { return as_sizes(scalar(static_cast<std::int32_t>(size_ratio(c.value().shape())))); }, "",
       "t"},
      {"Rank", [](Call c) -> Values { return scalar(c.value().rank()); }, "", "t"},
      {"ZerosLike", [](Call c) -> Values { return zeros(c.value().shape(), c.value().dtype()); }, "", "t"},
      {"OnesLike", [](Call c) -> Values { return ones(c.value().shape(), c.value().dtype()); }, "", "t"},
      {"Fill", [](Call c) -> Values { return sized_broadcast(c.tensor(1), to_shape(c.sizes(0))); }, "", "v"},
      {"Range", tf_range, "", "vvv"},
      {"OneHot", tf_one_hot, "axis", ".v"},
      {"Reshape", tf_reshape, "", ".v"},
      {"ExpandDims", [](Call c) -> Values { return expand_dims(c.tensor(), axis_at(c, 1)); }, "", ".v"},
      {"Squeeze", [](Call c) -> Values { return squeeze(c.tensor(), to_axes(c.integers("squeeze_dims"))); },
       "squeeze_dims"},
      {"Transpose", [](Call c) -> Values { return c.value().transposed(to_axes(c.integers(1))); }, "", ".v"},
      {"BroadcastTo", [](Call c) -> Values { return sized_broadcast(c.tensor(), to_shape(c.sizes(1))); }, "", ".v"},
      {"Tile", [](Call c) -> Values { return tile(c.tensor(), to_shape(c.integers(1))); }, "", ".v"},
      {"ReverseV2",
       [](Call c) -> Values { return c.integers(1).empty() ? c.tensor() : flip(c.tensor(), to_axes(c.integers(1))); },
       "", ".v"},
      {"StridedSlice", as_in_keras<keras::read_strided_slice>,
       "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask", ".vvv"},
      {"Slice", as_in_keras<keras::read_slice>, "", ".vv"},
      {"Pad", as_in_keras<keras::read_pad>, "", ".v"},
      {"PadV2", as_in_keras<keras::read_pad>, "", ".vv"},
      {"MirrorPad", as_in_keras<keras::read_pad>, "mode", ".v"},
      {"Concat", tf_concat, "", "v"},
      {"ConcatV2", tf_concat},
      {"Pack", tf_pack, "axis"},
      {"Unpack", tf_unpack, "axis"},
      {"Split",
       [](Call c) { return as_values(keras::split_evenly(c.tensor(1), c.positive("num_split"), axis_at(c, 0))); },
       "num_split", "v"},
      {"SplitV", as_in_keras<keras::read_split>, "", ".vv"},
      {"Gather", tf_gather},
      {"GatherV2", tf_gather, "batch_dims", "..v"},
      {"GatherNd", tf_gather_nd},
      {"ScatterNd", tf_scatter_nd, "", "..v"},
      {"TensorScatterUpdate", tf_tensor_scatter},
      {"TensorScatterAdd", tf_tensor_scatter},
      {"BroadcastArgs", tf_broadcast_args, "", "vv"},
      {"MatrixBandPart", tf_band_part, "", ".vv"},
      {"SpaceToBatchND", tf_space_to_batch, "", ".vv"},
      {"BatchToSpaceND", tf_batch_to_space, "", ".vv"},
      {"DepthToSpace", tf_depth_to_space, "block_size data_format"},
  };
  return keeping_sizes_open(rules,
                            "BatchToSpaceND BroadcastArgs DepthToSpace GatherNd OnesLike ScatterNd SpaceToBatchND "
                            "SplitV TensorScatterAdd TensorScatterUpdate ZerosLike");
}

}  // namespace tinyml::detail::tfjs
