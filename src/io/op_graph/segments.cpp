#include "io/op_graph/segments.hpp"

#include <algorithm>
#include <unordered_map>

#include "io/op_graph/trainable.hpp"
#include "io/op_graph/value_flow.hpp"

namespace tinyml::detail::op_graph {
namespace {

/// Op by op, products pack their weights in each call. From this size on, that takes about as long as a new plan.
constexpr std::int64_t least_compiled_weight_bytes = std::int64_t{256} << 10U;

class SegmentCutter {
 public:
  SegmentCutter(const OpGraph& graph, const NamedWeights& weights, const std::set<std::size_t>& untraceable)
      : graph_(graph), weights_(weights), flow_(graph, untraceable) {
    for (const Initializer& initializer : graph.initializers) {
      const auto weight = weights.find(initializer.name);
      const TensorSpec& spec = weight != weights.end() ? weight->second.spec() : initializer.value.spec();
      sources_[initializer.name] = {.initializer = &initializer, .fixed_bytes = spec.bytes()};
    }
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) place(index);
  }

  [[nodiscard]] std::vector<Segment> finish() && {
    for (std::size_t number = 0; number < stages_.size(); ++number) {
      const Stage& stage = stages_[number];
      const bool pays = stage.weight_bytes >= least_compiled_weight_bytes;
      const std::span<const std::size_t> nodes = stage.traceable;
      const std::size_t first = number != 0 && pays ? stage.first_product : 0;
      const std::size_t end = number == 0 ? nodes.size() : pays ? stage.products_end : 0;
      eager_.insert(nodes.begin(), nodes.begin() + static_cast<std::ptrdiff_t>(first));
      if (first != end) {
        if (!eager_.empty()) add_segment(std::exchange(eager_, {}), false);
        const std::span<const std::size_t> compiled = nodes.subspan(first, end - first);
        add_segment({compiled.begin(), compiled.end()}, true);
      }
      eager_.insert(nodes.begin() + static_cast<std::ptrdiff_t>(end), nodes.end());
      eager_.insert(stage.needing_values.begin(), stage.needing_values.end());
    }
    add_segment(eager_, false, graph_.outputs);
    return std::move(segments_);
  }

 private:
  static constexpr std::size_t none = static_cast<std::size_t>(-1);

  /// Where a value comes from.
  struct Source {
    const Initializer* initializer = nullptr;
    std::size_t node = none;
    std::size_t stage = 0;         ///< The first that may read it.
    std::int64_t fixed_bytes = 0;  ///< If it does not vary, those of the largest tensor that it is made from.
    std::size_t segment = none;    ///< The one that makes it, until that has it among its outputs.
  };

  /// The nodes that come after equally many that need values, on their longest path.
  struct Stage {
    std::vector<std::size_t> traceable;
    std::vector<std::size_t> needing_values;
    std::int64_t weight_bytes = 0;  ///< Of its products.
    std::size_t first_product = 0;  ///< In `traceable`.
    std::size_t products_end = 0;
  };

  void place(std::size_t index) {
    const OpNode& node = graph_.nodes[index];
    Source made{.node = index};
    for (const std::string& name : node.reads()) made.stage = std::max(made.stage, sources_[name].stage);
    for (const auto& [attribute, tensor] : node.tensors) made.fixed_bytes = tensor.spec().bytes();
    for (const std::string& name : elements_read_by(node)) {
      if (!flow_.varies(name)) made.fixed_bytes = std::max(made.fixed_bytes, sources_[name].fixed_bytes);
    }
    if (made.stage == stages_.size()) stages_.emplace_back();
    Stage& stage = stages_[made.stage];
    if (flow_.needs_values(index)) {
      stage.needing_values.push_back(index);
      ++made.stage;
    } else {
      if (made.fixed_bytes != 0 && is_product(node)) {
        if (stage.weight_bytes == 0) stage.first_product = stage.traceable.size();
        stage.weight_bytes += made.fixed_bytes;
        stage.products_end = stage.traceable.size() + 1;
      }
      stage.traceable.push_back(index);
    }
    for (const std::string& name : node.outputs) sources_[name] = made;
  }

  /// A trace must see how constants, weights and sizes come about, so it repeats the earlier nodes that make them.
  void add_fixed_sources(std::set<std::size_t>& nodes) {
    std::vector<std::size_t> pending(nodes.begin(), nodes.end());
    while (!pending.empty()) {
      const OpNode& node = graph_.nodes[pending.back()];
      pending.pop_back();
      for (const std::string& name : elements_read_by(node)) {
        const std::size_t source = sources_[name].node;
        if (source != none && !flow_.varies(name) && nodes.insert(source).second) pending.push_back(source);
      }
    }
  }

  void add_segment(std::set<std::size_t> nodes, bool compiled, const std::vector<Port>& outputs = {}) {
    for (const std::size_t index : nodes) {
      for (const std::string& name : graph_.nodes[index].outputs) sources_[name].segment = segments_.size();
    }
    if (compiled) add_fixed_sources(nodes);
    Segment segment{.graph = {.name = graph_.name, .outputs = outputs}, .compiled = compiled};
    std::set<std::string> given;
    const auto read = [&](const std::string& name) {
      Source& source = sources_[name];
      if (nodes.contains(source.node) || !given.insert(name).second) return;
      if (const auto weight = weights_.find(name); weight != weights_.end()) {
        segment.weights.insert(*weight);
        segment.graph.initializers.push_back({name});
      } else if (source.initializer != nullptr) {
        segment.graph.initializers.push_back(*source.initializer);
      } else {
        segment.graph.inputs.push_back({name});
        if (source.segment != none) segments_[std::exchange(source.segment, none)].graph.outputs.push_back({name});
      }
    };
    for (const std::size_t index : nodes) {
      for (const std::string& name : segment.graph.nodes.emplace_back(graph_.nodes[index]).reads()) read(name);
    }
    for (const Port& output : outputs) read(output.name);
    segments_.push_back(std::move(segment));
  }

  const OpGraph& graph_;
  const NamedWeights& weights_;
  ValueFlow flow_;
  std::unordered_map<std::string, Source> sources_;
  std::vector<Stage> stages_;
  std::set<std::size_t> eager_;  ///< The nodes that are in no segment yet.
  std::vector<Segment> segments_;
};

}  // namespace

std::vector<Segment> cut_into_segments(const OpGraph& graph, const NamedWeights& weights,
                                       const std::set<std::size_t>& untraceable) {
  return SegmentCutter(graph, weights, untraceable).finish();
}

}  // namespace tinyml::detail::op_graph
