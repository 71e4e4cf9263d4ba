// Names nodes, and computes open sizes within the graph.
#include "io/tfjs/graph/graph_builder.hpp"

#include <algorithm>
#include <utility>

#include "io/tfjs/graph/graph_def.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail::tfjs {

Wire GraphBuilder::add_named(std::string_view name, std::string_view op, const std::vector<Wire>& inputs,
                             Config attributes) {
  // A colon starts the number of an output, and a caret marks a dependency.
  std::string base(name.empty() ? op : name);
  std::replace_if(base.begin(), base.end(), [](char c) { return c == ':' || c == '^'; }, '_');
  std::string unique = base;
  while (!names_.insert(unique).second) unique = fmt::format("{}_{}", base, ++name_counts_[base]);
  Config node = Config::object({{"name", unique}, {"op", op}});
  if (!inputs.empty()) node.set("input", std::vector<Config>(inputs.begin(), inputs.end()));
  nodes.push_back(std::move(node.set("attr", std::move(attributes))));
  return unique;
}

Wire GraphBuilder::add(std::string_view op, const std::vector<Wire>& inputs, const Config& attributes) {
  Config tagged = Config::object();
  for (const auto& [key, value] : attributes.as_object()) tagged.set(key, write_attribute(value));
  return add_named(scope_, op, inputs, std::move(tagged));
}

Wire GraphBuilder::placeholder(const TracedValue& input) {
  const Config shape = Config::object({{"shape", write_tensor_shape(input.shape())}});
  return add_named(input.name, "Placeholder", {},
                   Config::object({{"dtype", write_attribute(write_data_type(input.dtype))}, {"shape", shape}}));
}

Wire GraphBuilder::constant(const Tensor& value, std::string_view name) {
  const std::string_view type = write_data_type(value.dtype());
  if (value.dtype() == DType::int64) {
    for (const std::int64_t number : value.to_vector<std::int64_t>()) {
      if (!std::in_range<std::int32_t>(number)) throw ValueError("the integer {} needs more than 32 bits", number);
    }
  }
  const Config spec = Config::object({{"dtype", type}, {"tensorShape", write_tensor_shape(value.shape())}});
  Wire node =
      add_named(name.empty() ? scope_ + "/constant" : name, "Const", {},
                Config::object({{"dtype", write_attribute(type)}, {"value", Config::object({{"tensor", spec}})}}));
  weights.emplace_back(node, cast(value, read_data_type(type)));
  return node;
}

Wire GraphBuilder::number(double value) { return constant(scalar(static_cast<float>(value))); }
Wire GraphBuilder::integer(std::int64_t value) { return constant(scalar(value)); }
Wire GraphBuilder::integers(const Shape& values) {
  return constant(tensor(std::vector<std::int64_t>(values.begin(), values.end())));
}

Wire GraphBuilder::wire(ValueId value) {
  if (const auto found = wires_.find(value); found != wires_.end()) return found->second;
  const TracedValue& traced = graph_.values[value];
  // It follows from an op that was refused, so nothing is going to be written.
  if (!traced.constant.defined()) return {};
  Wire made = traced.is_fixed_constant() ? constant(traced.constant, traced.name) : open_constant(traced);
  return wires_[value] = std::move(made);
}

Wire GraphBuilder::open_constant(const TracedValue& value) {
  using Kind = exporting::ConstantPattern::Kind;
  const std::optional<exporting::ConstantPattern> pattern = exporting::pattern_of(value);
  if (!pattern) throw ValueError("a constant depends on an open size; give the inputs fixed sizes");
  const auto positions = [&](int axis) {
    const Wire range =
        add("Range", {integer(0), size(value.size(axis)), integer(1)}, Config::object({{"Tidx", "DT_INT32"}}));
    return add("Reshape", {range, integers(Shape::filled(value.rank(), 1).with(axis, -1))});
  };
  Wire seed;
  if (pattern->kind == Kind::repeated) {
    seed = constant(pattern->seed);
  } else if (pattern->kind == Kind::ramp) {
    seed = add("AddV2", {add("Mul", {positions(pattern->axis), integer(pattern->step)}), integer(pattern->start)});
    seed = add("Cast", {seed}, Config::object({{"DstT", write_data_type(value.dtype)}}));
  } else {
    const Wire lower = add("LessEqual", {positions(-1), add("AddV2", {positions(-2), integer(pattern->start)})});
    seed = add("SelectV2", {lower, constant(pattern->seed[0]), constant(pattern->seed[1])});
  }
  return add("BroadcastTo", {seed, shape_of(value)});
}

Wire GraphBuilder::size(const Size& size) {
  if (!size.is_open()) return integer(size.first);
  std::vector<ValueId> sources = graph_.inputs;
  for (const auto& [value, name] : wires_) sources.push_back(value);
  const std::optional<exporting::SizeFormula> formula = exporting::formula_for(size, graph_, sources);
  if (!formula)
    throw ValueError("a size depends on an open one in a way that cannot be written; give the inputs fixed sizes");
  Wire result;
  for (const auto& [value, axis] : formula->axes) {
    const Wire each = add("GatherV2", {add("Shape", {wire(value)}), integer(axis), integer(0)});
    result = result.empty() ? each : add("Mul", {result, each});
  }
  if (formula->factor != 1) result = add("Mul", {result, integer(formula->factor)});
  if (formula->divisor != 1) result = add("FloorDiv", {result, integer(formula->divisor)});
  return formula->offset != 0 ? add("AddV2", {result, integer(formula->offset)}) : result;
}

Wire GraphBuilder::sizes(const std::vector<Size>& sizes) {
  if (std::ranges::none_of(sizes, &Size::is_open)) return integers(Shape(transformed(sizes, &Size::first)));
  const std::vector<Wire> parts = transformed(sizes, [&](const Size& each) { return size(each); });
  return add("Pack", parts, Config::object({{"N", parts.size()}, {"axis", 0}}));
}

Wire GraphBuilder::reshaped(const Wire& x, const TracedValue& value) {
  const Shape shape = value.shape();
  return add("Reshape", {x, std::count(shape.begin(), shape.end(), open_dim) <= 1 ? integers(shape) : shape_of(value)});
}

}  // namespace tinyml::detail::tfjs
