#include "io/onnx/export/writer.hpp"

#include <algorithm>

#include "io/onnx/export/kernel_types.hpp"
#include "io/onnx/schema.hpp"
#include "ops/axis_rules.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::onnx {

std::string ExportedFile::unique(const std::string& wanted) {
  std::string name = wanted.empty() ? "value" : wanted;
  for (std::int64_t& count = uses[name]; count++ != 0;) {
    std::string numbered = fmt::format("{}_{}", name, count - 1);
    if (uses.emplace(numbered, 1).second) return numbered;
  }
  return name;
}

Shape to_channels_first(int rank) { return concatenate(Shape{0, rank - 1}, axis_range(1, rank - 1)); }

const Translations& translations() {
  static const Translations table = [] {
    Translations all;
    for (const auto add :
         {add_elementwise_translations, add_shape_translations, add_indexing_translations, add_network_translations,
          add_sampling_translations, add_recurrent_translations, add_control_translations})
      add(all);
    return all;
  }();
  return table;
}

void Writer::write_nodes() {
  for (at_ = 0; at_ < graph_.nodes.size(); at_ += replaced_ ? 0 : 1) {
    replaced_ = false;
    label_ = node().name;
    try {
      const auto found = translations().find(exporting::builtin_name(*node().op));
      (found == translations().end() ? write_decomposition : found->second)(*this);
    } catch (const Error& error) {
      file_.problems[std::string(error.message())].push_back(label_);
      for (const ValueId id : node().outputs) set(id, "missing");
    }
  }
}

Config Writer::attribute(std::string_view key) const {
  Config given = node().op->attributes().at(key);
  if (given != node().second_op->attributes().at(key))
    throw ValueError("a {} whose {} depends on an open size", node().op->name(), key);
  return given;
}

bool Writer::prefers_channels_first(int rank) const {
  return std::ranges::any_of(node().inputs, [&](ValueId id) {
    return value(id).rank() == rank && names_.contains({id, true}) && !names_.contains({id, false});
  });
}

std::string Writer::broadcast_channels_first(std::size_t index, int rank) {
  const TracedValue& x = input(index);
  if (x.rank() == rank || x.rank() == 0) return in(index, x.rank() == rank);
  if (x.is_fixed_constant()) {
    const Tensor moved = transpose(reshape(x.constant, concatenate(Shape::filled(rank - x.rank(), 1), x.first)),
                                   Axes(to_channels_first(rank)));
    return constant(moved[0], x.name, x.trainable);
  }
  return transposed(add("Unsqueeze", {in(index), integers(axis_range(0, rank - x.rank()))}), to_channels_first(rank));
}

void Writer::expand(exporting::Formula formula) {
  exporting::replace_node(graph_, at_, formula);
  replaced_ = true;
}

void Writer::decompose() {
  replaced_ = exporting::decompose_node(graph_, at_);
  if (!replaced_) throw ValueError("the op {}", node().op->name());
}

std::shared_ptr<op_graph::OpGraph> Writer::subgraph(TracedGraph& inner, FunctionRef<Names(Writer&)> bind,
                                                    FunctionRef<Names(Writer&)> finish) {
  auto graph = std::make_shared<op_graph::OpGraph>(op_graph::OpGraph{.name = fresh_name("body")});
  Writer part(inner, file_, graph->nodes, this);
  for (const std::string& each : bind(part)) graph->inputs.push_back({each});
  part.write_nodes();
  // An output must be computed in the subgraph itself, and only once.
  for (const std::string& each : finish(part)) graph->outputs.push_back({part.add("Identity", {each})});
  return graph;
}

std::string Writer::name(ValueId id, bool channels_first) {
  const TracedValue& x = value(id);
  const bool moved = channels_first && x.rank() > 2;
  if (const auto found = names_.find({id, moved}); found != names_.end()) return found->second;
  std::string result;
  if (x.is_fixed_constant()) {
    const bool own_name = !x.name.ends_with("Placeholder") && x.name.find("Placeholder_") == std::string::npos;
    result = constant(moved ? transpose(x.constant, Axes(to_channels_first(x.rank()))) : x.constant,
                      own_name ? x.name : "", x.trainable);
  } else if (moved) {
    result = transposed(name(id), to_channels_first(x.rank()));
  } else if (x.constant.defined()) {
    result = open_constant(x);
  } else {
    Shape back;
    for (int axis = 0; axis < x.rank(); ++axis) back.push_back(channels_first_axis(axis, x.rank()));
    result = transposed(names_.at({id, true}), back);
  }
  return names_[{id, moved}] = result;
}

void Writer::set(ValueId id, const std::string& result, bool channels_first) {
  names_[{id, channels_first && value(id).rank() > 2}] = result;
  file_.dtypes[result] = value(id).dtype;
  computed_.push_back(id);
}

DType Writer::operand_dtype(std::string_view type, const Names& inputs) const {
  const auto found = file_.dtypes.find(inputs.at(type == "Where" ? 1 : 0));
  return found == file_.dtypes.end() ? DType::float32 : found->second;
}

op_graph::OpNode& Writer::add_many(std::string_view type, Names inputs, std::size_t outputs, Config attributes) {
  const DType operands = operand_dtype(type, inputs);
  if (kernel_dtype(type, operands) != operands)
    throw ValueError("{} on {}, which ONNX Runtime does not run", type, operands);
  const DType results = result_dtype(type, operands, attributes);
  const std::string label = label_.ends_with(type) ? file_.unique(label_) : fresh_name(type);
  op_graph::OpNode added{label, std::string(type), std::move(inputs), {}, std::move(attributes)};
  for (std::size_t i = 0; i < outputs; ++i) added.outputs.push_back(file_.unique(fmt::format("{}:{}", added.name, i)));
  for (const std::string& output : added.outputs) file_.dtypes[output] = results;
  return nodes_.emplace_back(std::move(added));
}

std::string Writer::add(std::string_view type, Names inputs, Config attributes) {
  const DType given = operand_dtype(type, inputs);
  const DType taken = is_floating(given) ? given : kernel_dtype(type, given);
  for (std::size_t i = 0; i < inputs.size() && taken != given; ++i) {
    const auto found = file_.dtypes.find(inputs[i]);
    if (found != file_.dtypes.end() && found->second == given) inputs[i] = cast_to(inputs[i], taken);
  }
  const DType wanted = result_dtype(type, given, attributes);
  const std::string result = add_many(type, std::move(inputs), 1, std::move(attributes)).outputs.front();
  return file_.dtypes.at(result) == wanted ? result : cast_to(result, wanted);
}

std::string Writer::constant(const Tensor& elements, const std::string& wanted, std::optional<bool> trainable) {
  std::string name = wanted.empty() ? fresh_name("constant") : file_.unique(wanted);
  file_.dtypes[name] = elements.dtype();
  file_.initializers.push_back({name, elements, is_floating(elements.dtype()) ? trainable : std::nullopt});
  return name;
}

std::string Writer::integers(const Shape& numbers) {
  return constant(tensor(Integers(numbers.begin(), numbers.end())));
}
std::string Writer::number(double element, DType dtype) { return constant(full({}, element, dtype)); }
std::string Writer::cast_to(const std::string& x, DType dtype) {
  return add("Cast", {x}, Config::object({{"to", type_of_dtype(dtype)}}));
}
std::string Writer::transposed(const std::string& x, const Shape& permutation) {
  return add("Transpose", {x}, Config::object({{"perm", permutation}}));
}

std::string Writer::sizes(const std::vector<Size>& entries) {
  Integers fixed;
  Names parts;
  const auto flush = [&] {
    if (!fixed.empty() || entries.empty()) parts.push_back(constant(tensor(fixed)));
    fixed.clear();
  };
  for (const Size& entry : entries) {
    if (entry.is_open()) {
      flush();
      parts.push_back(open_size(entry));
    } else {
      fixed.push_back(entry.first);
    }
  }
  flush();
  return parts.size() == 1 ? parts.front() : add("Concat", parts, Config::object({{"axis", 0}}));
}

std::string Writer::open_size(const Size& size) {
  std::vector<ValueId> sources(computed_.rbegin(), computed_.rend());
  if (at_ < graph_.nodes.size())
    std::ranges::stable_partition(sources, [&](ValueId id) { return std::ranges::count(node().inputs, id) != 0; });
  const std::optional<exporting::SizeFormula> formula = exporting::formula_for(size, graph_, sources);
  if (!formula && outer_ != nullptr) return outer_->open_size(size);
  if (!formula) throw ValueError("a size that follows from the open ones in no simple way");
  std::string result;
  for (const auto& [id, axis] : formula->axes) {
    const bool moved = !names_.contains({id, false});
    const std::int64_t place = moved ? channels_first_axis(axis, value(id).rank()) : axis;
    const std::string term = add("Shape", {name(id, moved)}, Config::object({{"start", place}, {"end", place + 1}}));
    result = result.empty() ? term : add("Mul", {result, term});
  }
  if (formula->factor != 1) result = add("Mul", {result, integers({formula->factor})});
  if (formula->divisor != 1) result = add("Div", {result, integers({formula->divisor})});
  return formula->offset == 0 ? result : add("Add", {result, integers({formula->offset})});
}

std::string Writer::index_ramp(const Size& size, int trailing_axes) {
  const std::string ramp =
      add("Range", {number(0, DType::int64), add("Squeeze", {sizes({size})}), number(1, DType::int64)});
  return add("Reshape", {ramp, integers(concatenate(Shape{-1}, Shape::filled(trailing_axes, 1)))});
}

std::string Writer::open_constant(const TracedValue& like) {
  using Kind = exporting::ConstantPattern::Kind;
  const std::optional<exporting::ConstantPattern> pattern = exporting::pattern_of(like);
  if (!pattern && like.first.elements() == 1 && like.first == like.second) {
    // It may be a size itself, as the count of a loop is.
    const Size size{like.constant.item<std::int64_t>(), like.second_constant.item<std::int64_t>()};
    if (like.constant.item<double>() == static_cast<double>(size.first) &&
        like.second_constant.item<double>() == static_cast<double>(size.second)) {
      return cast_to(add("Reshape", {sizes({size}), integers(like.first)}), like.dtype);
    }
  }
  if (!pattern) throw ValueError("a constant {} whose values depend on an open size", like.shape());
  const auto whole = [&](std::int64_t element) { return constant(scalar(element)); };
  std::string seed;
  if (pattern->kind == Kind::repeated) {
    seed = constant(pattern->seed, like.name);
  } else if (pattern->kind == Kind::ramp) {
    const std::string steps =
        add("Mul", {index_ramp(like.size(pattern->axis), like.rank() - 1 - pattern->axis), whole(pattern->step)});
    seed = cast_to(add("Add", {steps, whole(pattern->start)}), like.dtype);
  } else {
    const std::string above = add(
        "Greater", {index_ramp(like.size(-1), 0), add("Add", {index_ramp(like.size(-2), 1), whole(pattern->start)})});
    seed = add("Gather", {constant(pattern->seed), cast_to(above, DType::int64)});
  }
  return add("Expand", {seed, shape_of(like)});
}

}  // namespace tinyml::detail::onnx
