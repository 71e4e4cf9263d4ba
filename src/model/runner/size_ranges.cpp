#include "model/runner/size_ranges.hpp"

#include <algorithm>
#include <list>
#include <set>

#include "core/tensor_data.hpp"
#include "graph/passes/passes.hpp"
#include "graph/plan/open_graph.hpp"
#include "graph/trace/open_trace.hpp"

namespace tinyml::detail {
namespace {

/// Of all plans together, without the weights.
constexpr double most_plan_bytes = 512 << 20;
constexpr double bytes_of_a_node = 1024;

/// The bytes of the graph's constants that are not among the `known` ones, which then has them.
double bytes_of_new_constants(const Graph& graph, std::set<std::uint64_t>& known) {
  double bytes = 0;
  for (const GraphNode& node : graph.nodes) {
    if (node.kind == GraphNode::Kind::constant && known.insert(id_of(node.constant)).second)
      bytes += static_cast<double>(node.constant.spec().bytes());
  }
  return bytes;
}

/// The optimized graphs of one function for many sizes, from as few traces as hold for them.
class GraphsForSizes {
 public:
  GraphsForSizes(FunctionRef<Tensors(TensorSpan)> function, const Passes& passes)
      : function_(function), passes_(passes) {}

  [[nodiscard]] Graph make(const TensorSpecs& inputs) {
    const Signature signature(inputs.begin(), inputs.end());
    for (const auto& [trace, graph] : opened_) {
      if (const std::optional<SizeMap> sizes = trace.sizes_for(signature)) return graph.bind(*sizes);
    }
    OpenTrace trace = trace_with_sizes(function_, signature, may_open_);
    if (!trace.needs_binding()) {
      optimize(trace.graph, passes_, active_backend());
      return std::move(trace.graph);
    }
    OpenGraph graph(std::move(trace.graph), trace.sizes.open, passes_, OpenGraph::Ahead::without_kernels);
    Graph bound = graph.bind(trace.sizes_for(signature).value());
    if (!trace.sizes.open.empty()) opened_.emplace_front(std::move(trace), std::move(graph));
    return bound;
  }

 private:
  FunctionRef<Tensors(TensorSpan)> function_;
  Passes passes_;
  bool may_open_ = true;
  std::list<std::pair<OpenTrace, OpenGraph>> opened_;
};

}  // namespace

SizeRanges::SizeRanges(FunctionRef<Tensors(TensorSpan)> function, const TensorSpecs& largest, const Shapes& smallest,
                       const Passes& passes)
    : smallest_(smallest) {
  find_ranges(largest);
  double choices = 1;
  for (const Range& range : ranges_) choices *= static_cast<double>(range.most - range.least + 1);
  GraphsForSizes graphs(function, passes);
  std::set<std::uint64_t> constants;
  double constant_bytes = 0;
  for (std::int64_t choice = 0; static_cast<double>(choice) < choices; ++choice) {
    Graph graph = graphs.make(specs_of_choice(largest, choice));
    const double added = bytes_of_new_constants(graph, constants);
    if (choice > 0) constant_bytes += added;  // The first plan's are mostly the model's own.
    if (choices * static_cast<double>(graph.nodes.size()) * bytes_of_a_node + constant_bytes > most_plan_bytes) {
      throw ValueError("Runner: the plans for {} choices of sizes would take over {} MiB; narrow the range of sizes",
                       choices, most_plan_bytes / (1 << 20));
    }
    plans_.push_back(std::make_shared<const FixedPlan>(std::move(graph), passes, false));
    if (!plans_.back()->has_state_of(*plans_.front()))
      throw ValueError("Runner: the model assigns other variables for {}", plans_.back()->input_specs().front());
  }
}

void SizeRanges::find_ranges(const TensorSpecs& largest) {
  if (smallest_.size() != largest.size())
    throw ValueError("Runner: expected a shape in `smallest` for each of {} inputs, got {}", largest.size(),
                     smallest_.size());
  for (std::size_t input = 0; input < largest.size(); ++input) {
    const Shape& least = smallest_[input];
    const Shape& most = largest[input].shape;
    if (!std::ranges::equal(least, most, [](std::int64_t a, std::int64_t b) { return a >= 0 && a <= b; }))
      throw ShapeError("Runner: the smallest shape {} does not fit into the largest, {}", least, most);
    for (int axis = 0; axis < most.rank(); ++axis) {
      if (least[axis] == most[axis]) continue;
      const auto same = std::ranges::find_if(ranges_, [&](const Range& range) {
        return range.axis == axis && range.least == least[axis] && range.most == most[axis];
      });
      (same != ranges_.end() ? *same : ranges_.emplace_back(Range{axis, least[axis], most[axis]}))
          .inputs.push_back(input);
    }
  }
}

TensorSpecs SizeRanges::specs_of_choice(TensorSpecs largest, std::int64_t choice) const {
  for (const Range& range : ranges_) {
    const std::int64_t count = range.most - range.least + 1;
    for (const std::size_t input : range.inputs) largest[input].shape[range.axis] = range.most - choice % count;
    choice /= count;
  }
  return largest;
}

const std::shared_ptr<const FixedPlan>* SizeRanges::find(std::span<const Shape> shapes) const {
  if (!std::ranges::equal(shapes, smallest_, {}, &Shape::rank, &Shape::rank)) return nullptr;
  std::int64_t choice = 0;
  for (auto range = ranges_.rbegin(); range != ranges_.rend(); ++range) {
    const std::int64_t size = shapes[range->inputs.front()][range->axis];
    if (size < range->least || size > range->most) return nullptr;
    choice = choice * (range->most - range->least + 1) + range->most - size;
  }
  const std::shared_ptr<const FixedPlan>& plan = plans_[static_cast<std::size_t>(choice)];
  return std::ranges::equal(shapes, plan->input_specs(), {}, {}, &TensorSpec::shape) ? &plan : nullptr;
}

std::int64_t SizeRanges::most_memory_bytes() const {
  return std::ranges::max(plans_, {}, &FixedPlan::memory_bytes)->memory_bytes();
}

void SizeRanges::warm_up(FixedRun& run) const {
  std::set<std::pair<std::string_view, std::string_view>> kernels;
  for (const std::shared_ptr<const FixedPlan>& plan : plans_) {
    const std::size_t known = kernels.size();
    for (const Plan::Step& step : plan->steps().steps) kernels.emplace(step.kernel.name, step.kernel.method);
    if (kernels.size() == known && plan != plans_.back()) continue;
    run.switch_to(plan);
    run.warm_up();
  }
  run.switch_to(largest());
}

}  // namespace tinyml::detail
