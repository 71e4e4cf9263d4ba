// Lists of tensors inside a graph, as PyTorch makes them of Python's. They exist only while the graph is traced.
#include <algorithm>

#include "io/onnx/rules/rules.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// The position that an input gives in the sequence that is input 0; by default the last. `past` allows the end.
std::int64_t sequence_position(const NodeCall& call, std::size_t input, bool past) {
  const std::int64_t count = std::ssize(call.value().items());
  const std::int64_t last = past ? count : count - 1;
  const std::int64_t given = call.has(input) ? call.integer(input) : last;
  if (given < -count || given > last) throw IndexError("position {} is outside a sequence of {}", given, count);
  return given < 0 ? given + count : given;
}

Values lower_sequence_at(const NodeCall& call) {
  return call.value().items().begin()[sequence_position(call, 1, false)];
}

Values lower_sequence_insert(const NodeCall& call) {
  std::vector<Value> items = call.value().items();
  items.insert(items.begin() + sequence_position(call, 2, true), call.value(1));
  return Value::sequence(std::move(items));
}

Values lower_sequence_erase(const NodeCall& call) {
  std::vector<Value> items = call.value().items();
  items.erase(items.begin() + sequence_position(call, 1, false));
  return Value::sequence(std::move(items));
}

Values lower_concat_from_sequence(const NodeCall& call) {
  if (!call.flag("new_axis")) return op_graph::concatenated(call.value().items(), call.integer("axis"));
  const Tensors items = transformed(call.value().items(), &Value::tensor);
  return stack(items, normalize_axis("axis", call.integer("axis"), items.at(0).rank() + 1));
}

Values lower_split_to_sequence(const NodeCall& call) {
  const Value& x = call.value();
  const std::int64_t axis = call.integer("axis", 0);
  const Integers sizes = call.has(1) ? call.integers(1) : Integers{1};
  const bool repeats = !call.has(1) || call.value(1).rank() == 0;
  const bool keeps_axis = call.has(1) || call.flag("keepdims", true);
  std::vector<Value> items;
  for (std::int64_t first = 0; first < x.dim(axis) || (!repeats && items.size() < sizes.size());) {
    const std::int64_t size = std::min(sizes.at(repeats ? 0 : items.size()), x.dim(axis));
    if (size < (repeats ? 1 : 0)) throw ValueError("cannot split {} into parts of {}", x.shape(), size);
    items.push_back(keeps_axis ? x.like(slice(x.stored(), x.stored_axis(axis), {first, first + size}))
                               : x.like_without(take(x.stored(), first, x.stored_axis(axis)), {axis}));
    first += size;
  }
  return Value::sequence(std::move(items));
}

}  // namespace

OpRules sequence_rules() {
  return {
      {"ConcatFromSequence", lower_concat_from_sequence, "axis new_axis"},
      {"SequenceAt", lower_sequence_at, "", ".v"},
      {"SequenceConstruct", [](const NodeCall& call) -> Values { return Value::sequence(call.inputs); }},
      {"SequenceEmpty", [](const NodeCall& /*call*/) -> Values { return Value::sequence({}); }, "dtype"},
      {"SequenceErase", lower_sequence_erase, "", ".v"},
      {"SequenceInsert", lower_sequence_insert, "", "..v"},
      {"SequenceLength",
       [](const NodeCall& call) -> Values { return scalar<std::int64_t>(std::ssize(call.value().items())); }, "", "t"},
      {"SplitToSequence", lower_split_to_sequence, "axis keepdims", ".v"},
  };
}

}  // namespace tinyml::detail::onnx
