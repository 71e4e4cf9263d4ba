// The ops that make, move and pick elements.
#include <limits>

#include "io/tflite/operators.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {
namespace {

/// Early files have the shape among the options, where [0] is that of a scalar.
Values lite_reshape(Call call) {
  if (call.has(1) && call.value(1).rank() == 1) return as_tensorflow(call, "Reshape", call.inputs);
  const Integers sizes = call.integers("new_shape");
  return as_tensorflow(call, "Reshape", {call.value(), Value(tensor(sizes == Integers{0} ? Integers() : sizes))});
}

Values lite_pad_with_value(Call call) {
  return as_tensorflow(call, "PadV2", {call.value(0), call.value(1), Value(scalar(call.reals(2).at(0)))});
}

Values lite_mirror_pad(Call call) {
  const std::string_view mode = call.integer("mode") == 0 ? "REFLECT" : "SYMMETRIC";
  return as_tensorflow(call, "MirrorPad", call.inputs, Config::object({{"mode", mode}}));
}

Values lite_split_by_sizes(Call call) {
  return as_tensorflow(call, "SplitV", {call.value(0), call.value(1), Value(scalar(call.integer(2)))});
}

Values gathered_from(Call call, const Value& table, Tensor indices, std::int64_t axis) {
  // A single index is most often a loop's counter, and the passes know a loop that reads by it.
  if (indices.rank() > 0) indices = where(indices < 0, std::numeric_limits<std::int32_t>::max(), indices);
  return as_tensorflow(call, "GatherV2", {table, Value(indices), Value(scalar(axis))});
}

Values lite_space_to_depth(Call call) {
  const std::int64_t block = call.positive("block_size");
  const Tensor blocks = unflatten(unflatten(call.tensor(), 2, {-1, block}), 1, {-1, block});
  return flatten(swapaxes(blocks, 2, 3), 3, 5);
}

/// The start is moved so that the update fits.
Values lite_dynamic_update_slice(Call call) {
  const Tensor x = call.tensor(0);
  if (call.value(1).rank() != x.rank() || call.value(2).shape() != Shape{x.rank()}) {
    throw ShapeError("an update {} and a start {} do not fit {}", call.value(1).shape(), call.value(2).shape(),
                     x.shape());
  }
  const auto updated = [&](const auto& self, const Tensor& part, int axis) -> Tensor {
    if (axis == x.rank()) return call.tensor(1);
    const std::int64_t length = call.value(1).dim(axis);
    if (length == x.dim(axis)) return self(self, part, axis + 1);
    const Tensor start = clip(take(call.tensor(2), axis, 0), 0, x.dim(axis) - length);
    return dynamic_update_slice(part, start, self(self, dynamic_slice(part, start, length, axis), axis + 1), axis);
  };
  return updated(updated, x, 0);
}

Values lite_reverse_sequence(Call call) {
  const Axes axes{call.integer("batch_dim"), call.integer("seq_dim")};
  const Tensor x = moveaxis(call.tensor(), axes, {0, 1});
  const Tensor lengths = expand_dims(cast(call.tensor(1), DType::int32), 1);
  const Tensor steps = arange(x.dim(1));
  const Tensor sources = where(steps < lengths, lengths - 1 - steps, steps);
  const Shape spread = concatenate(sources.shape(), Shape::filled(x.rank() - 2, 1));
  return moveaxis(take_along_axis(x, reshape(sources, spread), 1), {0, 1}, axes);
}

Values lite_matrix_diagonal(Call call) {
  const std::int64_t size = call.value().dim(-1);
  return where(eye(size, size, DType::boolean), expand_dims(call.tensor(), -1), 0);
}

Values lite_matrix_set_diagonal(Call call) {
  const std::int64_t rows = call.value().dim(-2);
  const std::int64_t columns = call.value().dim(-1);
  return where(eye(rows, columns, DType::boolean), expand_dims(call.tensor(1), rows <= columns ? -1 : -2),
               call.tensor());
}

/// A negative id drops its entry.
Tensor segment_sums(const Tensor& x, const Tensor& ids, std::int64_t count) {
  const Tensor spare = zeros(concatenate(Shape{count + 1}, x.shape().slice(ids.rank())), x.dtype());
  return slice(scatter_add(spare, where(ids < 0, 0, ids + 1), x), 0, {1, count + 1});
}

Values lite_segment_sum(Call call) {
  const Integers ids = call.integers(1);
  return segment_sums(call.tensor(), call.tensor(1), ids.empty() ? 0 : static_cast<std::int32_t>(ids.back()) + 1LL);
}

Values lite_unsorted_segment_sum(Call call) {
  return segment_sums(call.tensor(), call.tensor(1), static_cast<std::int32_t>(call.integer(2)));
}

template <bool Soft>
Values lite_suppression(Call call) {
  return as_tensorflow(call, Soft ? "NonMaxSuppressionV5" : "NonMaxSuppressionV4", call.inputs,
                       Config::object({{"pad_to_max_output_size", true}, {"overlap_is_limit", true}}));
}

}  // namespace

Operators array_operators() {
  using enum Arithmetic;
  const Option axis = integer_option("axis");
  return {
      {"SHAPE", "Shape", real, {55, {redundant_option}}},
      {"RANK", "Rank"},
      {"ZEROS_LIKE", "ZerosLike"},
      {"FILL", "Fill", moves},
      {"RANGE", "Range", none},
      {"ONE_HOT", "OneHot", none, {61, {axis}}},
      {"BROADCAST_ARGS", "BroadcastArgs", none},

      {"RESHAPE", "Reshape", moves, {17, {{"new_shape", Option::Kind::integers}}}, lite_reshape},
      {"EXPAND_DIMS", "ExpandDims", moves},
      {"SQUEEZE", "Squeeze", moves, {30, {{"squeeze_dims", Option::Kind::integers}}}},
      {"TRANSPOSE", "Transpose", moves},
      {"BROADCAST_TO", "BroadcastTo", moves},
      {"TILE", "Tile", moves},
      {"REVERSE_V2", "ReverseV2", moves},
      {"REVERSE_SEQUENCE",
       "",
       moves,
       {87, {integer_option("seq_dim"), integer_option("batch_dim")}},
       lite_reverse_sequence,
       "",
       false},
      {"SLICE", "Slice", moves},
      {"STRIDED_SLICE",
       "StridedSlice",
       moves,
       {32,
        {integer_option("begin_mask"), integer_option("end_mask"), integer_option("ellipsis_mask"),
         integer_option("new_axis_mask"), integer_option("shrink_axis_mask"), choice_option("offset", 0)}}},
      {"DYNAMIC_UPDATE_SLICE", "", moves, {}, lite_dynamic_update_slice, "", false},
      {"PAD", "Pad", moves},
      {"PADV2", "PadV2", moves, {}, lite_pad_with_value},
      {"MIRROR_PAD", "MirrorPad", moves, {77, {choice_option("mode", 1)}}, lite_mirror_pad},
      {"CONCATENATION",
       "",
       joins,
       {10, {axis, activation_option}},
       [](Call c) -> Values { return op_graph::concatenated(c.inputs, c.integer("axis")); }},
      {"PACK", "Pack", joins, {59, {redundant_option, axis}}},
      {"UNPACK", "Unpack", moves, {64, {redundant_option, axis}}},
      {"SPLIT", "Split", moves, {35, {integer_option("num_split")}}},
      {"SPLIT_V", "SplitV", moves, {79, {redundant_option}}, lite_split_by_sizes},
      {"SPACE_TO_BATCH_ND", "SpaceToBatchND", moves},
      {"BATCH_TO_SPACE_ND", "BatchToSpaceND", moves},
      {"DEPTH_TO_SPACE", "DepthToSpace", moves, {94, {integer_option("block_size")}}},
      {"SPACE_TO_DEPTH", "", moves, {19, {integer_option("block_size")}}, lite_space_to_depth, "", false},
      {"MATRIX_DIAG", "", none, {}, lite_matrix_diagonal, "", false},
      {"MATRIX_SET_DIAG", "", moves, {}, lite_matrix_set_diagonal, "", false},

      {"GATHER",
       "",
       moves,
       {23, {axis, integer_option("batch_dims")}},
       [](Call c) { return gathered_from(c, c.value(0), c.tensor(1), c.integer("axis")); }},
      {"EMBEDDING_LOOKUP", "", real, {}, [](Call c) { return gathered_from(c, c.value(1), c.tensor(0), 0); }},
      {"GATHER_ND", "GatherNd", moves},
      {"SCATTER_ND", "ScatterNd", none},
      {"SEGMENT_SUM", "", none, {}, lite_segment_sum, ".v", false},
      {"UNSORTED_SEGMENT_SUM", "", none, {}, lite_unsorted_segment_sum, "..v", false},
      {"TOPK_V2", "TopKV2", moves},
      {"WHERE", "Where", none},
      {"UNIQUE", "Unique", moves, {80, {redundant_option}}},
      {"NON_MAX_SUPPRESSION_V4", "NonMaxSuppressionV4", none, {}, lite_suppression<false>},
      {"NON_MAX_SUPPRESSION_V5", "NonMaxSuppressionV5", none, {}, lite_suppression<true>},
  };
}

}  // namespace tinyml::detail::tflite
