// Moves an inference batch normalization's scale into the weights before it, which leaves a bias in its place.
#include "graph/passes/passes.hpp"
#include "graph/passes/products.hpp"
#include "graph/plan/derived_weight.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/nn/normalization_ops.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

class BatchNormFolder {
 public:
  explicit BatchNormFolder(Graph& graph) : graph_(graph), uses_(graph), deriver_(graph, uses_) {}

  void run() {
    for (GraphNode& node : graph_.nodes) {
      if (has_weights_by_column(node)) fold_into(node);
    }
    deriver_.finish();
  }

 private:
  [[nodiscard]] bool has_weights_by_column(const GraphNode& node) const {
    if (!is_float_product(graph_, node)) return false;
    const auto* conv = node.as<Convolution>();
    return conv == nullptr || conv->result == Convolution::Result::output;
  }

  [[nodiscard]] GraphNode* sole_reader(const GraphNode& node) const {
    const std::size_t index = uses_.sole_consumer(node.outputs.front());
    return index == no_index ? nullptr : &graph_.nodes[index];
  }

  [[nodiscard]] bool adds_bias(const GraphNode* node, ValueId sums) const {
    const Elementwise* op = node == nullptr ? nullptr : node->as<Elementwise>();
    return op != nullptr && op->function == Elementwise::Function::add && node->inputs[0] == sums &&
           graph_.specs[node->inputs[1]].shape == Shape{graph_.specs[sums].shape.back()};
  }

  void fold_into(GraphNode& product) {
    const ValueId sums = product.outputs.front();
    GraphNode* const bias = adds_bias(sole_reader(product), sums) ? sole_reader(product) : nullptr;
    GraphNode* const norm = sole_reader(bias != nullptr ? *bias : product);
    const BatchNormInference* op = norm == nullptr ? nullptr : norm->as<BatchNormInference>();
    if (op == nullptr || op->axis != graph_.specs[sums].rank() - 1) return;

    std::vector<ValueId> sources(norm->inputs.begin() + 1, norm->inputs.end());
    if (bias != nullptr) sources.push_back(bias->inputs[1]);
    std::vector<WeightRecipe> parts;
    for (const ValueId source : sources) {
      std::optional<WeightRecipe> recipe = deriver_.recipe_of(source);
      if (!recipe) return;
      parts.push_back(std::move(*recipe));
    }
    const std::optional<WeightRecipe> weights = deriver_.recipe_of(product.inputs[1]);
    if (!weights) return;

    // The parts are gamma, beta, the mean, the variance, and perhaps the bias.
    const WeightRecipe scale =
        combine_recipes(fmt::format("scale{}", op->epsilon), {parts[0], parts[3]},
                        [epsilon = op->epsilon](TensorSpan x) { return x[0] / sqrt(x[1] + epsilon); });
    parts[0] = scale;
    const WeightRecipe shift = combine_recipes(
        "shift", parts, [](TensorSpan x) { return x[1] + x[0] * (x.size() > 4 ? x[4] - x[2] : -x[2]); });
    const bool depthwise = product.as<Convolution>() != nullptr && product.as<Convolution>()->depthwise;
    const WeightRecipe scaled =
        combine_recipes(depthwise ? "scaled_rows" : "scaled", {*weights, scale},
                        [depthwise](TensorSpan x) { return x[0] * (depthwise ? expand_dims(x[1], -1) : x[1]); });

    product.inputs[1] = deriver_.add(scaled, TensorSpec(graph_.specs[product.inputs[1]]), {product.inputs[1]});
    norm->inputs = {sums, deriver_.add(shift, TensorSpec(graph_.specs[sources.front()]), sources)};
    norm->set_op(Elementwise{Elementwise::Function::add});
    if (bias != nullptr) norm->absorb(*bias);
  }

  Graph& graph_;
  ValueUses uses_;
  WeightDeriver deriver_;
};

}  // namespace

void fold_batch_norms(Graph& graph) { BatchNormFolder(graph).run(); }

}  // namespace tinyml::detail
