#include "io/op_graph/segmented_run.hpp"

#include <algorithm>
#include <atomic>

#include "core/sizes/open_sizes.hpp"
#include "io/op_graph/interpreter.hpp"

namespace tinyml::detail::op_graph {
namespace {

/// A segment that fails to trace is cut again, but only so often. Then it runs op by op.
constexpr int deepest_cut = 16;

Values interpret(const Segment& segment, const Values& arguments, Scope scope = Scope()) {
  for (const auto& [name, weight] : segment.weights) scope.bind(name, weight.value());
  return scope.run(segment.graph, arguments);
}

/// The nodes that keep a segment from being traced for such inputs: a loop, a branch or an op whose rule turns out to
/// need values, or else those that pass a sequence on. None if the fault is in the inputs.
std::set<std::size_t> untraceable_nodes(const Segment& segment, const Tensors& inputs) {
  const std::vector<OpNode>& nodes = segment.graph.nodes;
  std::size_t done = 0;
  std::set<std::string> sequences;
  std::set<std::size_t> found;
  Scope scope;
  scope.observer = [&](const OpNode& node, const Values& outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].is_sequence()) sequences.insert(node.outputs[i]);
    }
    const auto is_sequence = [&](const std::string& name) { return sequences.contains(name); };
    if (std::ranges::any_of(node.outputs, is_sequence)) found.insert(done);
    ++done;
  };
  const auto body = [&](TensorSpan x) {
    static_cast<void>(interpret(segment, Values(x.begin(), x.end()), scope));
    return Tensors();
  };
  try {
    static_cast<void>(trace_shapes(body, transformed(inputs, &Tensor::spec)));
  } catch (const Error& error) {
    // A trace goes through both branches, and the one that these inputs do not take need not fit them.
    if (done < nodes.size() && (dynamic_cast<const TraceError*>(&error) != nullptr || !nodes[done].graphs.empty()))
      return {done};
    return {};
  }
  const auto is_sequence = [&](const Port& output) { return sequences.contains(output.name); };
  if (std::ranges::none_of(segment.graph.outputs, is_sequence)) found.clear();
  return found;
}

}  // namespace

struct SegmentedRun::Step {
  explicit Step(Segment part) : segment(std::move(part)) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() { delete finer.load(); }

  Segment segment;
  std::vector<std::size_t> inputs;  ///< Slots.
  std::vector<std::size_t> outputs;
  std::vector<std::size_t> last_reads;  ///< The slots that no later step reads.
  GraphFunction function;
  std::atomic<const SegmentedRun*> finer = nullptr;  ///< Takes the function's place, once that has failed to trace.
};

SegmentedRun::SegmentedRun(const OpGraph& graph, const NamedWeights& weights, const Passes& passes,
                           const std::set<std::size_t>& untraceable, int depth)
    : passes_(passes), depth_(depth) {
  std::unordered_map<std::string, std::size_t> slots;
  for (const Port& input : graph.inputs) slots[input.name] = slots_++;
  for (Segment& segment : cut_into_segments(graph, weights, untraceable)) {
    Step& step = *steps_.emplace_back(std::make_unique<Step>(std::move(segment)));
    for (const Port& input : step.segment.graph.inputs) step.inputs.push_back(slots[input.name]);
    for (const Port& output : step.segment.graph.outputs) step.outputs.push_back(slots[output.name] = slots_++);
    if (!step.segment.compiled || depth == deepest_cut) continue;
    const auto body = [&step](TensorSpan x) {
      open_input_sizes(x);
      return transformed(interpret(step.segment, Values(x.begin(), x.end())), &Value::tensor);
    };
    step.function = GraphFunction(body, {.passes = passes});
  }
  std::set<std::size_t> read_later;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    for (const std::size_t slot : (*step)->inputs) {
      if (read_later.insert(slot).second) (*step)->last_reads.push_back(slot);
    }
  }
}

SegmentedRun::~SegmentedRun() = default;

Values SegmentedRun::operator()(const Values& arguments) const {
  Values slots = arguments;
  slots.resize(slots_);
  Values results;
  for (const std::unique_ptr<Step>& step : steps_) {
    Values inputs;
    for (const std::size_t slot : step->inputs) inputs.push_back(slots[slot]);
    for (const std::size_t slot : step->last_reads) slots[slot] = {};
    results = run(*step, inputs);
    for (std::size_t i = 0; i < results.size(); ++i) slots[step->outputs[i]] = results[i];
  }
  return results;
}

Values SegmentedRun::run(Step& step, const Values& arguments) const {
  const auto is_tensor = [](const Value& x) { return x.defined() && !x.is_sequence(); };
  if (!step.function.defined() || !std::ranges::all_of(arguments, is_tensor)) return interpret(step.segment, arguments);
  if (step.finer == nullptr) {
    const Tensors inputs = transformed(arguments, &Value::tensor);
    try {
      const GraphFunction::Results results = step.function.run(inputs);
      return Values(results.begin(), results.end());
    } catch (const Error&) {
      const std::set<std::size_t> untraceable = untraceable_nodes(step.segment, inputs);
      if (untraceable.empty()) throw;
      auto finer = std::make_unique<const SegmentedRun>(step.segment.graph, step.segment.weights, passes_, untraceable,
                                                        depth_ + 1);
      const SegmentedRun* absent = nullptr;
      // NOLINTNEXTLINE(bugprone-unused-return-value): the step owns it then.
      if (step.finer.compare_exchange_strong(absent, finer.get())) static_cast<void>(finer.release());
    }
  }
  return (*step.finer)(arguments);
}

}  // namespace tinyml::detail::op_graph
