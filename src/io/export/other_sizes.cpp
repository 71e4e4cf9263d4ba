#include "io/export/other_sizes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "graph/control/control_ops.hpp"
#include "graph/passes/passes.hpp"
#include "graph/trace/tracing.hpp"
#include "model/model_runtime.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::exporting {
namespace {

/// The first open size after the batch is `size`, and each further one is `step` more.
struct CheckedSizes {
  std::int64_t batch = 1;
  std::int64_t size = 1;
  std::int64_t step = 0;
};

// Below any window, on both sides of each stride, at the multiples that a model may ask for, and above the usual caps.
const std::vector<CheckedSizes> checked_sizes{
    {1, 1, 0},  {4, 2, 1},  {1, 3, 0},   {2, 5, 2},   {35, 6, 0},  {1, 8, 0},    {1, 14, 5},   {1, 24, 16}, {1, 32, 0},
    {1, 33, 0}, {1, 47, 3}, {1, 96, 32}, {1, 101, 0}, {1, 225, 2}, {1, 1031, 0}, {1, 1056, 0}, {1, 8209, 0}};

constexpr std::int64_t most_checked_float_ops = std::int64_t{1} << 30;
constexpr std::int64_t most_checked_elements = std::int64_t{1} << 23;
constexpr std::int64_t most_added_constants = std::int64_t{1} << 19;
constexpr double allowed_share = 1e-3;  ///< Of an output's largest magnitude.

TensorSpecs stand_in_specs(const TracedGraph& traced, Shape TracedValue::* which) {
  TensorSpecs specs;
  for (const ValueId input : traced.inputs) specs.push_back({traced.values[input].dtype, traced.values[input].*which});
  return specs;
}

/// Axes that had the same stand-ins get the same size again.
TensorSpecs specs_with(const TracedGraph& traced, const CheckedSizes& sizes) {
  TensorSpecs specs = stand_in_specs(traced, &TracedValue::first);
  std::vector<Size> seen;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    for (int axis = 0; axis < specs[i].rank(); ++axis) {
      const Size size = traced.values[traced.inputs[i]].size(axis);
      if (!size.is_open()) continue;
      if (axis > 0 && std::ranges::count(seen, size) == 0) seen.push_back(size);
      specs[i].shape[axis] =
          axis == 0 ? sizes.batch : sizes.size + sizes.step * (std::ranges::find(seen, size) - seen.begin());
    }
  }
  return specs;
}

Graph inference_trace(const Model& model, const TensorSpecs& specs) {
  Graph graph = trace_call([&](TensorSpan x) { return model.call_all(x, {.training = false}); },
                           Signature(specs.begin(), specs.end()))
                    .graph;
  remove_dead_code(graph);
  return graph;
}

/// The elements of its constants, some of which tracing makes of the sizes, as it does a causal mask.
std::int64_t constant_elements(const Graph& graph) {
  std::int64_t elements = 0;
  for (const GraphNode& node : graph.nodes)
    elements += node.kind == GraphNode::Kind::constant ? node.constant.size() : 0;
  return elements;
}

bool is_cheap(const Graph& graph) {
  constexpr std::int64_t most_checked_steps = 64;
  const auto is_long = [&](const GraphNode& loop) {
    const auto count = std::ranges::find(graph.nodes, std::vector{loop.inputs.front()}, &GraphNode::outputs);
    return count->kind != GraphNode::Kind::constant || count->constant.item<std::int64_t>() > most_checked_steps;
  };
  std::int64_t float_ops = 0;
  std::int64_t elements = 0;
  for (const GraphNode& node : graph.nodes) {
    if (node.kind != GraphNode::Kind::op) continue;
    if (node.as<Loop>() != nullptr && is_long(node)) return false;  // Its cost is not counted.
    const SpecList inputs = graph.specs_of(node.inputs);
    const SpecList outputs = graph.specs_of(node.outputs);
    float_ops += node.op->cost(inputs, outputs).value_or(Cost()).float_ops;
    for (const TensorSpec& output : outputs) elements += output.size();
    // A file spells the scores out.
    if (node.op->name() == "Attention") elements += inputs[0].shape.with(-1, inputs[1].shape[1]).elements();
  }
  return float_ops <= most_checked_float_ops && elements <= most_checked_elements;
}

/// Integers are 0 or 1, which any table has, and some of which a mask hides.
Tensors sample_inputs(const TensorSpecs& specs, std::int64_t seed) {
  Tensors inputs;
  for (const TensorSpec& spec : specs) {
    const Tensor noise = random::uniform(spec.shape, {.seed = seed * std::ssize(specs) + std::ssize(inputs)});
    inputs.push_back(cast(is_floating(spec.dtype) ? noise * 2 - 0.5 : noise > 0.25, spec.dtype));
  }
  return inputs;
}

bool is_near(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return false;
  if (actual.size() == 0) return true;
  const Tensor truth = cast(expected, DType::float64);
  const double scale = max(where(isfinite(truth), abs(truth), 0)).item<double>();
  return all(!isfinite(truth) || abs(actual - truth) <= allowed_share * scale + 1e-6).item<bool>();
}

/// Whether it has a loop that ends by the values, and so need not end on a sample.
bool may_never_end(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const GraphNode& node) {
    if (const Loop* loop = node.as<Loop>()) return loop->parts->proceed != no_index || may_never_end(loop->parts->body);
    return node.as<Cond>() != nullptr && std::ranges::any_of(node.as<Cond>()->branches->graphs, may_never_end);
  });
}

bool is_same_node(const GraphNode& a, const GraphNode& b) {
  if (a.kind != b.kind) return false;
  if (a.kind == GraphNode::Kind::constant) return same_elements(a.constant, b.constant);
  return a.kind != GraphNode::Kind::op || (a.op->name() == b.op->name() && a.op->attributes() == b.op->attributes());
}

class SizeCheck {
 public:
  SizeCheck(const Model& model, const TracedGraph& traced, FunctionRef<Model()> read_back)
      : model_(model),
        read_back_(read_back),
        first_specs_(stand_in_specs(traced, &TracedValue::first)),
        first_(inference_trace(model, first_specs_)),
        second_(inference_trace(model, stand_in_specs(traced, &TracedValue::second))) {}

  /// The name of a node for which the file is wrong at these sizes; nothing if it is right, or the model refuses them.
  [[nodiscard]] std::optional<std::string> wrong_node(const TensorSpecs& specs) {
    Graph other;
    try {
      const LoadBudget budget;  // Bounds the memory of what the model computes from the sizes alone.
      other = inference_trace(model_, specs);
    } catch (const Error&) {
      return std::nullopt;
    }
    outgrown_ = constant_elements(other) > constant_elements(second_) + most_added_constants;
    const auto is_empty = [](const TensorSpec& spec) { return spec.size() == 0; };
    if (std::ranges::any_of(other.specs, is_empty) && std::ranges::none_of(first_.specs, is_empty))
      return std::nullopt;  // As when an input is shorter than a window.
    if (may_never_end(other) || !is_cheap(other))
      return other.nodes.size() == first_.nodes.size() ? unforeseen_node(other) : std::nullopt;
    // A rounding that falls the other way, as at the tie of an argmax, does not do so on every sample. If the stand-ins
    // show a difference too, the model amplifies rounding errors, and only the traces can tell.
    if (!std::ranges::all_of(std::array{1, 2, 3}, [&](int seed) { return differs(specs, seed); })) return std::nullopt;
    const std::optional<std::string> unforeseen = unforeseen_node(other);
    if (unforeseen || differs(first_specs_, 1)) return unforeseen;
    return sized_node();
  }

  /// Whether larger sizes than the last would take long even to trace.
  [[nodiscard]] bool is_outgrown() const { return outgrown_; }

 private:
  [[nodiscard]] bool differs(const TensorSpecs& specs, std::int64_t seed) {
    const Tensors inputs = sample_inputs(specs, seed);
    Tensors expected;
    try {
      expected = model_.call_all(inputs, {.training = false});
    } catch (const Error&) {
      return false;
    }
    try {
      if (!written_) written_ = read_back_();
      return !std::ranges::equal(written_->call_all(inputs, {.training = false}), expected, is_near);
    } catch (const Error&) {
      return true;
    }
  }

  /// The first node of `other` that differs from what both traces have in its place.
  [[nodiscard]] std::optional<std::string> unforeseen_node(const Graph& other) const {
    for (std::size_t i = 0; i < std::min(first_.nodes.size(), other.nodes.size()); ++i) {
      const GraphNode& node = other.nodes[i];
      if (node.info && (first_.nodes[i].inputs != node.inputs ||
                        (is_same_node(first_.nodes[i], second_.nodes[i]) && !is_same_node(first_.nodes[i], node))))
        return node.info->name;
    }
    return std::nullopt;
  }

  /// The first node whose options or values hold an open size, which the file computes by a formula; or else the last.
  [[nodiscard]] std::string sized_node() const {
    std::string name;
    for (std::size_t i = 0; i < first_.nodes.size(); ++i) {
      const GraphNode& node = first_.nodes[i];
      if (node.info) name = node.info->name;
      const bool is_reshape = node.kind == GraphNode::Kind::op && node.op->name() == "Reshape";
      if (node.info && !is_reshape && !is_same_node(node, second_.nodes[i])) break;
    }
    return name;
  }

  const Model& model_;
  FunctionRef<Model()> read_back_;
  TensorSpecs first_specs_;
  Graph first_;
  Graph second_;
  std::optional<Model> written_;
  bool outgrown_ = false;
};

/// Empty if the file is right at all the sizes.
std::string fault_at_other_sizes(const Model& model, const TracedGraph& traced, FunctionRef<Model()> read_back) {
  std::vector<TensorSpecs> checked{stand_in_specs(traced, &TracedValue::first),
                                   stand_in_specs(traced, &TracedValue::second)};
  if (checked[0] == checked[1]) return {};
  SizeCheck check(model, traced, read_back);
  for (const CheckedSizes& sizes : checked_sizes) {
    const TensorSpecs specs = specs_with(traced, sizes);
    if (std::ranges::count(checked, specs) != 0 || check.is_outgrown()) continue;
    checked.push_back(specs);
    const std::optional<std::string> node = check.wrong_node(specs);
    if (!node) continue;
    Shapes shapes;
    for (const TensorSpec& spec : specs) shapes.push_back(spec.shape);
    return fmt::format(
        "what '{}' does depends on an open size in a way that the file cannot hold, so it would be wrong for inputs of "
        "{}; give the inputs fixed sizes",
        *node, fmt::join(shapes, ", "));
  }
  return {};
}

}  // namespace

void write_for_all_sizes(const Model& model, FunctionRef<void(TracedGraph&)> write, FunctionRef<Model()> read_back) {
  if (const OpNetwork* const network = ModelRuntime::of(model).op_network;
      network != nullptr && network->needs_values())
    throw ValueError("it has shapes that depend on the values of its inputs, so it cannot be traced");
  const EagerScope eager;
  const auto attempt = [&](std::int64_t shift) {
    TracedGraph traced = trace_for_export(model, shift);
    write(traced);
    return fault_at_other_sizes(model, traced, read_back);
  };
  const std::string fault = attempt(0);
  if (fault.empty()) return;
  // One stays odd while it is halved and rounded down, and the other while it is rounded up.
  for (const std::int64_t shift : {-1, 1}) {
    try {
      if (attempt(shift).empty()) return;
    } catch (const Error&) {
      continue;  // The first fault is the one to tell.
    }
  }
  throw ValueError("{}", fault);
}

}  // namespace tinyml::detail::exporting
