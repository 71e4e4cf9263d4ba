#include "graph/streaming/band_masks.hpp"

#include <algorithm>

#include "graph/control/loop_editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/nn/softmax_ops.hpp"
#include "ops/products/matmul_op.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

/// A score this far below the others has a weight of 0, as one of minus infinity has.
constexpr double hiding_score = -1e9;

/// The attention op, or `matmul(softmax(masked(matmul(query, keys) * scale)), value)`.
struct MaskedAttention {
  std::size_t node = no_index;    ///< The one that gives the result.
  std::vector<ValueId> inputs{};  ///< The query, the transposed key and the value of the second form.
  double scale = 1;
  Tensor seen{};  ///< bool [..., steps, steps].
};

class MaskedAttentionFinder {
 public:
  explicit MaskedAttentionFinder(const Graph& graph) : graph_(graph), uses_(graph) {}

  [[nodiscard]] std::vector<MaskedAttention> find() const {
    const EagerScope eager;
    std::vector<MaskedAttention> all;
    for (std::size_t n = 0; n < graph_.nodes.size(); ++n) {
      const GraphNode& node = graph_.nodes[n];
      MaskedAttention found = node.as<MatMul>() != nullptr ? spelled_out(node) : fused(node);
      found.node = n;
      if (found.seen.defined()) all.push_back(std::move(found));
    }
    return all;
  }

 private:
  [[nodiscard]] const GraphNode& producer(ValueId value) const { return graph_.nodes[uses_.producer[value]]; }
  [[nodiscard]] Tensor constant(ValueId value) const { return producer(value).constant; }
  [[nodiscard]] std::optional<double> number(ValueId value) const {
    const Tensor x = constant(value);
    return x.defined() && x.size() == 1 ? std::optional(x.item<double>()) : std::nullopt;
  }
  [[nodiscard]] static bool computes(const GraphNode& node, ElementFunction function) {
    return node.as<Elementwise>() != nullptr && node.as<Elementwise>()->function == function;
  }
  [[nodiscard]] static bool is_square(const Tensor& mask, std::int64_t steps) {
    return mask.defined() && mask.rank() >= 2 && mask.dim(-1) == steps && mask.dim(-2) == steps && mask.size() != 0;
  }

  [[nodiscard]] MaskedAttention fused(const GraphNode& node) const {
    const auto* const op = node.as<Attention>();
    if (op == nullptr || !op->masked || op->positioned || op->window || op->dropout > 0) return {};
    const Tensor mask = constant(node.inputs[3]);
    if (!is_square(mask, graph_.specs[node.inputs[0]].shape[1])) return {};
    return {.seen = op->causal ? tril(mask) : mask};
  }

  /// Steps from masked scores back to the plain ones, and returns which are left as they were.
  [[nodiscard]] Tensor unmask(ValueId& scores) const {
    const GraphNode& node = producer(scores);
    for (std::size_t side = 0; side < 2; ++side) {
      if (computes(node, ElementFunction::add)) {
        const Tensor bias = constant(node.inputs[side]);
        if (!bias.defined() || !all(bias == 0 || bias <= hiding_score).item<bool>()) continue;
        scores = node.inputs[1 - side];
        return bias == 0;
      }
      if (computes(node, ElementFunction::where) && number(node.inputs[1 + side]).value_or(0) <= hiding_score) {
        const Tensor condition = constant(node.inputs[0]);
        scores = node.inputs[2 - side];
        return side == 1 || !condition.defined() ? condition : !condition;
      }
    }
    return {};
  }

  /// Steps back over products with numbers, and returns their factor.
  [[nodiscard]] double unscale(ValueId& scores) const {
    const GraphNode& node = producer(scores);
    const bool divides = computes(node, ElementFunction::divide);
    if (!divides && !computes(node, ElementFunction::multiply)) return 1;
    for (std::size_t side = divides ? 1 : 0; side < 2; ++side) {
      if (const std::optional<double> factor = number(node.inputs[side])) {
        scores = node.inputs[1 - side];
        return unscale(scores) * (divides ? 1 / *factor : *factor);
      }
    }
    return 1;
  }

  /// PyTorch zeroes the weights that are NaN, for a query that sees no key. In a band, each sees itself.
  [[nodiscard]] ValueId before_zeroing(ValueId weights) const {
    const GraphNode& node = producer(weights);
    if (!computes(node, ElementFunction::where) || number(node.inputs[1]) != 0.0) return weights;
    const GraphNode& test = producer(node.inputs[0]);
    return computes(test, ElementFunction::isnan) && test.inputs[0] == node.inputs[2] ? node.inputs[2] : weights;
  }

  [[nodiscard]] MaskedAttention spelled_out(const GraphNode& last) const {
    const GraphNode& weights = producer(before_zeroing(last.inputs[0]));
    const auto* const softmax = weights.as<Softmax>();
    if (softmax == nullptr || softmax->axes != 1 || softmax->logarithm) return {};
    ValueId scores = weights.inputs[0];
    const Tensor seen = unmask(scores);
    const double scale = unscale(scores);
    const GraphNode& first = producer(scores);
    const TensorSpec& spec = graph_.specs[last.inputs[0]];
    if (first.as<MatMul>() == nullptr || graph_.specs[scores] != spec || spec.dtype != DType::float32 ||
        spec.rank() > 4 || spec.shape.at(-2) != spec.shape.at(-1) || !is_square(seen, spec.shape.at(-1))) {
      return {};
    }
    const std::vector<ValueId> inputs{first.inputs[0], first.inputs[1], last.inputs[1]};
    const auto has_all_heads = [&](ValueId value) {
      return graph_.specs[value].shape.slice(0, -2) == spec.shape.slice(0, -2) && graph_.specs[value].size() != 0;
    };
    if (!std::ranges::all_of(inputs, has_all_heads)) return {};
    return {.inputs = inputs, .scale = scale, .seen = seen};
  }

  const Graph& graph_;
  ValueUses uses_;
};

bool shows_band(const Tensor& seen, const Band& band) {
  const EagerScope eager;
  const Tensor dense = seen.contiguous();
  const bool* entry = dense.view().data<bool>();
  const std::int64_t steps = seen.dim(-1);
  const std::int64_t reach = band.window.value_or(steps) - 1;
  for (std::int64_t row = 0; row < seen.size() / steps; ++row) {
    for (std::int64_t ahead = -(row % steps); ahead < steps - row % steps; ++ahead) {
      if (*entry++ != (ahead >= -reach && ahead <= (band.causal ? 0 : reach))) return false;
    }
  }
  return true;
}

Band band_of(const Tensor& seen) {
  const EagerScope eager;
  const std::int64_t steps = seen.dim(-1);
  const Tensor rows = reshape(seen, {-1, steps});
  const auto count_in = [&](std::int64_t row) { return sum(rows[row]).item<std::int64_t>(); };
  const std::int64_t window = count_in(steps - 1);
  const Band band{count_in(0) == 1, window < steps ? std::optional(window) : std::nullopt, steps};
  return window > 0 && shows_band(seen, band) ? band : Band{.steps = steps};
}

/// [..., steps, width] with up to two axes in front -> [batch, steps, heads, width].
Tensor steps_before_heads(Tensor x) {
  if (x.rank() == 2) x = expand_dims(x, 0);
  return x.rank() == 3 ? expand_dims(x, 2) : swapaxes(x, 1, 2);
}

}  // namespace

Bands find_bands(const Graph& graph) {
  Bands bands;
  for (const MaskedAttention& found : MaskedAttentionFinder(graph).find()) bands.push_back(band_of(found.seen));
  return bands;
}

void state_bands(Graph& graph, const Bands& bands) {
  const std::vector<MaskedAttention> all = MaskedAttentionFinder(graph).find();
  if (all.size() != bands.size() || all.empty()) return;
  for (std::size_t i = all.size(); i-- > 0;) {
    const MaskedAttention& found = all[i];
    if (!bands[i].exists() || !shows_band(found.seen, bands[i])) continue;
    GraphNode& node = graph.nodes[found.node];
    const auto* const fused = node.as<Attention>();
    const Attention op{{fused != nullptr ? fused->scale : found.scale, bands[i].causal, bands[i].window}};
    if (fused != nullptr) {
      node.set_op(op);
      node.inputs.pop_back();
      continue;
    }
    const auto attend = [&](TensorSpan x) {
      const Tensor y = tinyml::apply(
          op, {steps_before_heads(x[0]), steps_before_heads(swapaxes(x[1], -1, -2)), steps_before_heads(x[2])})[0];
      return x[0].rank() == 4 ? swapaxes(y, 1, 2) : squeeze(y, x[0].rank() == 3 ? Axes{2} : Axes{0, 2});
    };
    std::vector<GraphNode> nodes;
    static_cast<void>(emit_ops(graph, nodes, found.inputs, node.info, "fused", attend));
    nodes.back().outputs = node.outputs;
    const auto place = graph.nodes.erase(graph.nodes.begin() + static_cast<std::ptrdiff_t>(found.node));
    graph.nodes.insert(place, nodes.begin(), nodes.end());
  }
  remove_dead_code(graph);
}

}  // namespace tinyml::detail
