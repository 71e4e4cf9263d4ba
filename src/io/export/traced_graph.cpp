#include "io/export/traced_graph.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <numeric>

#include "graph/passes/passes.hpp"
#include "graph/trace/tracing.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::exporting {
namespace {

// Each pair has its own ratio, so the two numbers of a size tell which open sizes it is made of.
constexpr Size batch_sizes{3, 7};
constexpr std::array<Size, 6> other_sizes{{{2, 5}, {3, 4}, {5, 11}, {6, 13}, {5, 6}, {4, 9}}};

/// With `shared`, the inputs have one size on each axis, as they must if they are merged.
std::array<Signature, 2> export_signatures(const TensorSpecs& inputs, std::int64_t unit, std::int64_t shift,
                                           bool shared) {
  std::array<Signature, 2> signatures;
  std::size_t count = 0;
  for (const TensorSpec& input : inputs) {
    TensorSpec first = input;
    TensorSpec second = input;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (input.shape[axis] != open_dim) continue;
      const Size other = other_sizes[(shared ? static_cast<std::size_t>(axis) : count++) % other_sizes.size()];
      first.shape[axis] = axis == 0 ? batch_sizes.first : other.first * unit;
      second.shape[axis] = axis == 0 ? batch_sizes.second : other.second * unit + (unit > 2 ? shift : 0);
    }
    signatures[0].emplace_back(first);
    signatures[1].emplace_back(second);
  }
  return signatures;
}

void set_constant(TracedValue& value, const Tensor& first, const Tensor& second) {
  value.constant = first;
  if (!same_elements(first, second)) value.second_constant = second;
}

/// Computes a node now if all its inputs are constants.
bool fold_node(TracedGraph& graph, const TracedNode& node) {
  Tensors first;
  Tensors second;
  bool differs = node.op->attributes() != node.second_op->attributes();
  std::optional<bool> trainable = false;
  for (const ValueId input : node.inputs) {
    const TracedValue& value = graph.values[input];
    if (!value.constant.defined()) return false;
    if (trainable != true && value.trainable != false) trainable = value.trainable;
    first.push_back(value.constant);
    second.push_back(value.is_fixed_constant() ? value.constant : value.second_constant);
    differs = differs || !value.is_fixed_constant();
  }
  // A table that is cut or indexed by an open size follows no pattern, so there the op stays.
  const TensorList results = node.op->traits().stateful ? TensorList() : apply_op(*node.op, first, {});
  const TensorList others = differs && !results.empty() ? apply_op(*node.second_op, second, {}) : results;
  std::vector<TracedValue> outputs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    set_constant(outputs.emplace_back(graph.values[node.outputs[i]]), results[i], others[i]);
    outputs.back().trainable = trainable;
    if (!outputs.back().is_fixed_constant() && !pattern_of(outputs.back())) return false;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) graph.values[node.outputs[i]] = outputs[i];
  return !outputs.empty();
}

/// `x` with size 1 on each axis along which it does not change.
Tensor without_repeats(Tensor x) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Tensor head = slice(x, axis, {0, 1});
    if (x.dim(axis) > 1 && same_elements(broadcast_to(head, x.shape()), x)) x = head;
  }
  return x;
}

bool is_ramp(const Tensor& x, const ConstantPattern& ramp) {
  return x.size() == x.dim(ramp.axis) &&
         same_elements(flatten(x), cast(arange(x.size(), DType::int64) * ramp.step + ramp.start, x.dtype()));
}

bool is_triangle(const Tensor& x, const ConstantPattern& triangle) {
  if (x.size() != x.dim(-2) * x.dim(-1)) return false;
  return same_elements(
      x, where(tril(ones(x.shape(), DType::boolean), triangle.start), triangle.seed[0], triangle.seed[1]));
}

}  // namespace

bool same_elements(const Tensor& a, const Tensor& b) {
  if (a.spec() != b.spec()) return false;
  if (a.size() == 0 || (a.view().pointer == b.view().pointer && a.view().strides == b.view().strides)) return true;
  return all(logical_or(a == b, isnan(a) && isnan(b))).item<bool>();
}

std::vector<Size> TracedValue::sizes() const {
  std::vector<Size> all;
  for (int axis = 0; axis < rank(); ++axis) all.push_back(size(axis));
  return all;
}

Shape TracedValue::shape() const {
  Shape result = first;
  for (int axis = 0; axis < rank(); ++axis) {
    if (size(axis).is_open()) result[axis] = open_dim;
  }
  return result;
}

TracedGraph pair_traces(Graph first, Graph second, const std::vector<Tensor>& known) {
  const EagerScope eager;
  if (!first.assignments.empty()) {
    throw ValueError("each call changes the variable '{}', and a file of ops keeps no state",
                     first.assignments.front().variable.name());
  }
  remove_dead_code(first);
  remove_dead_code(second);
  const auto alike = [&](const GraphNode& a, const GraphNode& b) {
    const auto same_rank = [&](ValueId value) { return first.specs[value].rank() == second.specs[value].rank(); };
    return a.kind == b.kind && a.inputs == b.inputs && a.outputs == b.outputs &&
           std::ranges::all_of(a.outputs, same_rank) && (a.kind != GraphNode::Kind::op || a.op->name() == b.op->name());
  };
  const auto [here, there] = std::ranges::mismatch(first.nodes, second.nodes, alike);
  if (here != first.nodes.end() || there != second.nodes.end()) {
    const NodeInfoPointer& info = (here != first.nodes.end() ? here : there)->info;
    throw ValueError("from '{}' on, the ops themselves depend on an open size; give the inputs fixed sizes",
                     info ? info->name : "");
  }

  TracedGraph graph{
      .values = std::vector<TracedValue>(first.specs.size()), .inputs = first.inputs, .outputs = first.outputs};
  for (ValueId id = 0; id < std::min(first.specs.size(), second.specs.size()); ++id) {
    graph.values[id] = {
        .dtype = first.specs[id].dtype, .first = first.specs[id].shape, .second = second.specs[id].shape};
  }
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (first.inputs[i] != no_index) graph.values[first.inputs[i]].constant = known[i];
  }
  for (std::size_t i = 0; i < first.nodes.size(); ++i) {
    const GraphNode& node = first.nodes[i];
    const std::string name = node.info ? node.info->name : "value";
    for (const ValueId output : node.outputs) graph.values[output].name = name;
    if (node.kind == GraphNode::Kind::variable) {
      graph.values[node.outputs.front()].constant = node.variable.value();
      graph.values[node.outputs.front()].trainable = node.variable.trainable();
    }
    if (node.kind == GraphNode::Kind::constant) {
      set_constant(graph.values[node.outputs.front()], node.constant, second.nodes[i].constant);
      graph.values[node.outputs.front()].trainable = false;
    }
    if (node.kind != GraphNode::Kind::op) continue;
    TracedNode traced{name, node.op, second.nodes[i].op, node.inputs, node.outputs};
    if (!fold_node(graph, traced)) graph.nodes.push_back(std::move(traced));
  }
  return graph;
}

TracedGraph trace_for_export(const Model& model, std::int64_t shift) {
  const EagerScope eager;
  const auto infer = [&](TensorSpan x) { return model.call_all(x, {.training = false}); };
  std::exception_ptr first_error;
  for (const bool shared : {false, true}) {
    // Multiples of 32 survive the strides of an image model; a table of positions may need less. The frames of a
    // signal may need more, which is tried only if no size so far has fitted, and only where it is cheap.
    bool may_be_short = std::ranges::all_of(model.input_specs(), [](const TensorSpec& input) {
      return std::ranges::count(input.shape.slice(1), open_dim) <= 1;
    });
    for (const std::int64_t unit : {32, 2, 1, 1024}) {
      if (unit == 1024 && !may_be_short) continue;
      TracedGraph graph;
      try {
        const std::array<Signature, 2> signatures = export_signatures(model.input_specs(), unit, shift, shared);
        // The pairing fails too if a size stands in that the model has a short cut for, such as that of a Resizing.
        graph = pair_traces(trace_call(infer, signatures[0]).graph, trace_call(infer, signatures[1]).graph);
      } catch (const Error& error) {
        may_be_short = may_be_short && dynamic_cast<const ShapeError*>(&error) != nullptr;
        if (!first_error) first_error = std::current_exception();
        continue;
      }
      const std::vector<std::string> names = model.input_names();
      for (std::size_t i = 0; i < names.size(); ++i) graph.values[graph.inputs[i]].name = names[i];
      graph.output_names = model.output_names();
      return graph;
    }
  }
  std::rethrow_exception(first_error);
}

std::optional<SizeFormula> formula_for(const Size& size, const TracedGraph& graph,
                                       const std::vector<ValueId>& sources) {
  std::vector<std::pair<Size, SizeFormula>> terms;
  const auto add_term = [&](const Size& term, std::vector<SizeFormula::Axis> axes) {
    const bool known = std::ranges::any_of(terms, [&](const auto& each) { return each.first == term; });
    if (term.is_open() && term.first > 0 && !known) terms.push_back({term, {std::move(axes)}});
  };
  for (const ValueId value : sources) {
    for (int axis = 0; axis < graph.values[value].rank(); ++axis)
      add_term(graph.values[value].size(axis), {{value, axis}});
  }
  const std::size_t singles = terms.size();
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = 0, count = terms.size(); i < count; ++i) {
      for (std::size_t j = 0; j < singles; ++j) {
        std::vector<SizeFormula::Axis> axes = terms[i].second.axes;
        axes.push_back(terms[j].second.axes.front());
        add_term({terms[i].first.first * terms[j].first.first, terms[i].first.second * terms[j].first.second},
                 std::move(axes));
      }
    }
  }
  for (const auto& [term, formula] : terms) {
    if (term == size) return formula;
  }
  for (auto& [term, formula] : terms) {
    const std::int64_t common = std::gcd(size.first, term.first);
    formula.factor = size.first / common;
    formula.divisor = term.first / common;
    if (term.second % formula.divisor == 0 && term.second / formula.divisor * formula.factor == size.second)
      return formula;
  }
  for (const auto& [term, formula] : terms) {
    if (size.first - term.first == size.second - term.second)
      return SizeFormula{.axes = formula.axes, .offset = size.first - term.first};
  }
  return std::nullopt;
}

std::optional<ConstantPattern> pattern_of(const TracedValue& value) {
  const EagerScope eager;
  const Tensor first = without_repeats(value.constant);
  const Tensor second = without_repeats(value.is_fixed_constant() ? value.constant : value.second_constant);
  if (same_elements(first, second)) return ConstantPattern{.seed = first};
  if (first.size() < 2) return std::nullopt;

  const Tensor flat = flatten(first);
  const std::int64_t start = flat[0].item<std::int64_t>();
  const ConstantPattern ramp{.kind = ConstantPattern::Kind::ramp,
                             .axis = static_cast<int>(std::ranges::max_element(first.shape()) - first.shape().begin()),
                             .start = start,
                             .step = (cast(flat[1], DType::int64) - start).item<std::int64_t>()};
  if (is_ramp(first, ramp) && is_ramp(second, ramp)) return ramp;
  if (first.rank() < 2) return std::nullopt;
  for (const std::int64_t diagonal : {0, -1}) {
    const Tensor corners = stack({flat[flat.size() - first.dim(-1)], flat[first.dim(-1) - 1]});
    const ConstantPattern triangle{.kind = ConstantPattern::Kind::triangle, .seed = corners, .start = diagonal};
    if (is_triangle(first, triangle) && is_triangle(second, triangle)) return triangle;
  }
  return std::nullopt;
}

}  // namespace tinyml::detail::exporting
