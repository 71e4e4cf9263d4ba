// TensorFlow's ops on lists. A TensorArray has a handle and a "flow", which only orders its ops; here the flow is the
// list, and the handle says whether it may grow.
#include <algorithm>
#include <numeric>

#include "io/tfjs/control/tensor_list.hpp"
#include "io/tfjs/graph/graph_def.hpp"
#include "io/tfjs/graph/graph_rules.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

TensorList list_at(const NodeCall& call, std::size_t input = 0) { return TensorList(call.value(input)); }

/// A scalar stands for an unknown rank.
TensorList::StatedShape shape_at(const NodeCall& call, std::size_t input) {
  if (!call.has(input) || call.value(input).rank() == 0) return std::nullopt;
  return to_shape(call.integers(input));
}

TensorList::StatedShape shape_attribute(const NodeCall& call) {
  const Config* shape = call.node.attributes.find("element_shape");
  if (shape == nullptr || shape->is_null()) return std::nullopt;
  return to_shape(call.integers("element_shape"));
}

DType element_dtype(const NodeCall& call) { return read_data_type(call.text("element_dtype")); }
bool array_grows(const NodeCall& call) { return call.tensor(0).item<bool>(); }
Values list_length(const TensorList& list) { return scalar(static_cast<std::int32_t>(list.size())); }

Values with_element(TensorList list, const NodeCall& call, bool grows) {
  list.set(call.tensor(1), call.value(2), grows);
  return list.value();
}

Values with_scattered(TensorList list, const Integers& indices, const Tensor& rows, bool grows) {
  if (rows.rank() == 0 || rows.dim(0) != std::ssize(indices))
    throw ShapeError("expected a row for each of {} indices, got the shape {}", indices.size(), rows.shape());
  Integers in_order(indices.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  if (indices == in_order && (rows.dim(0) == list.size() || (grows && rows.dim(0) > list.size()))) {
    list.set_rows(rows);
  } else {
    for (const std::int64_t row : in_order) list.set(indices[static_cast<std::size_t>(row)], take(rows, row, 0), grows);
  }
  return list.value();
}

Values with_split(TensorList list, const Tensor& x, const Integers& lengths, bool grows) {
  std::int64_t first = 0;
  for (std::int64_t index = 0; index < std::ssize(lengths); ++index) {
    const std::int64_t length = lengths[static_cast<std::size_t>(index)];
    if (length < 0) throw ValueError("expected lengths of 0 or more, got {}", length);
    list.set(index, slice(x, 0, {first, first + length}), grows);
    first += length;
  }
  if (first != x.dim(0))
    throw ShapeError("the lengths add up to {}, but the tensor has the shape {}", first, x.shape());
  return list.value();
}

/// The elements joined along their first axis, and the size of that axis in each.
Values joined_elements(const TensorList& list, const TensorList::StatedShape& shape) {
  Tensors parts;
  std::vector<std::int32_t> lengths;
  for (std::int64_t index = 0; index < list.size(); ++index) {
    parts.push_back(list.get(index, shape).tensor());
    lengths.push_back(static_cast<std::int32_t>(parts.back().dim(0)));
  }
  if (!parts.empty()) return as_values({concatenate(parts), tensor(lengths)});
  const bool has_first_axis = shape && shape->rank() > 0;
  return as_values({flatten(list.rows(has_first_axis ? shape->with(0, 0) : shape), 0, 1), tensor(lengths)});
}

Values tf_list_from_tensor(const NodeCall& call) {
  TensorList list(call.value().dtype(), shape_at(call, 1));
  list.set_rows(call.tensor());
  return list.value();
}

Values tf_list_stack(const NodeCall& call) {
  const TensorList list = list_at(call);
  const std::int64_t count = call.integer("num_elements", -1);
  if (count != -1 && count != list.size())
    throw ShapeError("expected a list of {} elements, got one of {}", count, list.size());
  return list.rows(shape_at(call, 1));
}

Values tf_list_scatter(const NodeCall& call) {
  const std::int64_t count = call.has(3) ? call.integer(3) : -1;
  const TensorList empty(call.value().dtype(), shape_at(call, 2), count == -1 ? 0 : count);
  return with_scattered(empty, call.integers(1), call.tensor(), count == -1);
}

Values tf_list_push(const NodeCall& call) {
  TensorList list = list_at(call);
  list.set(list.size(), call.value(1), true);
  return list.value();
}

Values tf_list_pop(const NodeCall& call) {
  TensorList list = list_at(call);
  const Value last = list.get(list.size() - 1, shape_at(call, 1));
  list.resize(list.size() - 1);
  return {list.value(), last};
}

Values tf_list_resize(const NodeCall& call) {
  TensorList list = list_at(call);
  list.resize(call.integer(1));
  return list.value();
}

Values tf_array(const NodeCall& call) {
  const TensorList list(read_data_type(call.text("dtype")), shape_attribute(call), call.integer(0));
  return {Value(scalar(call.flag("dynamic_size"))), list.value()};
}

Values tf_array_concat(const NodeCall& call) {
  const Config* rest = call.node.attributes.find("element_shape_except0");
  if (rest == nullptr || rest->is_null()) return joined_elements(list_at(call, 1), {});
  return joined_elements(list_at(call, 1),
                         concatenate(Shape{open_dim}, to_shape(call.integers("element_shape_except0"))));
}

}  // namespace

OpRules list_rules() {
  return {
      {"EmptyTensorList", [](Call c) -> Values { return TensorList(element_dtype(c), shape_at(c, 0)).value(); },
       "element_dtype", "v"},
      {"TensorListReserve",
       [](Call c) -> Values { return TensorList(element_dtype(c), shape_at(c, 0), c.integer(1)).value(); },
       "element_dtype", "vv"},
      {"TensorListFromTensor", tf_list_from_tensor, "", ".v"},
      {"TensorListLength", [](Call c) { return list_length(list_at(c)); }, "", "t"},
      {"TensorListResize", tf_list_resize, "", ".v"},
      {"TensorListGetItem", [](Call c) -> Values { return list_at(c).get(c.tensor(1), shape_at(c, 2)); }, "", "..v"},
      {"TensorListSetItem", [](Call c) { return with_element(list_at(c), c, c.flag("resize_if_index_out_of_bounds")); },
       "resize_if_index_out_of_bounds"},
      {"TensorListPushBack", tf_list_push},
      {"TensorListPopBack", tf_list_pop, "", ".v"},
      {"TensorListStack", tf_list_stack, "num_elements", ".v"},
      {"TensorListGather", [](Call c) -> Values { return list_at(c).gather(c.tensor(1), shape_at(c, 2)); }, "", "..v"},
      {"TensorListScatter", tf_list_scatter, "", ".vv"},
      {"TensorListScatterV2", tf_list_scatter, "", ".vvv"},
      {"TensorListScatterIntoExistingList",
       [](Call c) { return with_scattered(list_at(c), c.integers(2), c.tensor(1), true); }, "", "..v"},
      {"TensorListConcat", [](Call c) { return joined_elements(list_at(c), shape_attribute(c)); }, "element_shape"},
      {"TensorListConcatV2", [](Call c) { return joined_elements(list_at(c), shape_at(c, 1)); }, "", ".v"},
      {"TensorListSplit",
       [](Call c) { return with_split({c.value().dtype(), shape_at(c, 1)}, c.tensor(), c.integers(2), true); }, "",
       ".vv"},
      {"TensorArrayV3", tf_array, "dtype element_shape dynamic_size", "v"},
      {"TensorArraySizeV3", [](Call c) { return list_length(list_at(c, 1)); }, "", "tt"},
      {"TensorArrayReadV3", [](Call c) -> Values { return list_at(c, 2).get(c.tensor(1)); }},
      {"TensorArrayWriteV3", [](Call c) { return with_element(list_at(c, 3), c, array_grows(c)); }},
      {"TensorArrayGatherV3", [](Call c) -> Values { return list_at(c, 2).gather(c.tensor(1), shape_attribute(c)); },
       "element_shape"},
      {"TensorArrayScatterV3",
       [](Call c) { return with_scattered(list_at(c, 3), c.integers(1), c.tensor(2), array_grows(c)); }, "", ".v"},
      {"TensorArrayConcatV3", tf_array_concat, "element_shape_except0"},
      {"TensorArraySplitV3",
       [](Call c) { return with_split(list_at(c, 3), c.tensor(1), c.integers(2), array_grows(c)); }, "", "..v"},
  };
}

}  // namespace tinyml::detail::tfjs
