// Moves the elementwise work after a product into it, to be done while the sums are in registers: a bias, a residual,
// a clamp, a ReLU's gradient or a step of gradient descent. The product takes the place of the last op that it absorbs.
#include <algorithm>

#include "backends/cpu/fused_products.hpp"
#include "backends/cpu/lowering/lowering.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/elementwise/update_ops.hpp"
#include "ops/nn/pooling_ops.hpp"

namespace tinyml::detail::cpu {
namespace {

/// What a product's kernel can do to its sums.
struct EpilogueAbilities {
  bool bias_and_clamp = true;
  bool addend = true;
  bool gate = true;
};

EpilogueAbilities abilities_of(const Graph& graph, const GraphNode& product) {
  const auto* fused = product.as<FusedConv>();
  if (fused == nullptr) return {};
  const Convolution& conv = fused->product;
  const bool forward = conv.result == Convolution::Result::output;
  using Kind = ConvMethod::Kind;
  const Kind kind = conv_method(conv, fused->fusion, graph.specs_of(product.inputs)).kind;
  const bool dense = kind != Kind::depthwise;
  return {forward, forward && dense && kind != Kind::plane,
          dense && conv.result != Convolution::Result::filter_gradient};
}

class EpilogueFuser {
 public:
  explicit EpilogueFuser(Graph& graph) : graph_(graph), uses_(graph), followers_(graph.nodes.size()) {}

  void run() {
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      const GraphNode& node = graph_.nodes[index];
      if (node.as<MaxPoolGrad>() != nullptr) fuse_into_pool_gradient(index);
      if (fusion_of(node) != nullptr && !fusion_of(node)->has_stages()) fuse_into_product(index);
    }
    std::vector<GraphNode> nodes;
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      nodes.push_back(std::move(graph_.nodes[index]));
      for (GraphNode& follower : followers_[index]) nodes.push_back(std::move(follower));
    }
    graph_.nodes = std::move(nodes);
    graph_.compact();
  }

 private:
  using Function = Elementwise::Function;

  /// An epilogue as it grows.
  struct Stages {
    EpilogueAbilities can{};
    std::int64_t columns = 0;
    ProductFusion fusion{};
    std::vector<ValueId> inputs{};
  };

  [[nodiscard]] bool is_reshape(const GraphNode& node) const {
    const std::optional<TensorView> view = graph_.as_view(node);
    return view && node.inputs.size() == 1 && view->is_contiguous() &&
           view->size() == graph_.specs[node.inputs[0]].size();
  }

  /// Whether the value has no gaps, whichever of the views before it the plan copies.
  [[nodiscard]] bool is_row_major(ValueId value) const {
    const GraphNode* node = &graph_.nodes[uses_.producer[value]];
    while (const std::optional<TensorView> view = graph_.as_view(*node)) {
      if (!view->is_contiguous()) return false;
      node = &graph_.nodes[uses_.producer[node->inputs.front()]];
    }
    return node->kind != GraphNode::Kind::constant || node->constant.view().is_contiguous();
  }

  [[nodiscard]] std::optional<float> scalar_constant(ValueId value) const {
    const GraphNode& node = graph_.nodes[uses_.producer[value]];
    if (node.kind != GraphNode::Kind::constant || node.constant.size() != 1) return std::nullopt;
    return node.constant.item<float>();
  }

  static bool add_clamp(Stages& stages, float low, float high) {
    ProductFusion& fusion = stages.fusion;
    if (!stages.can.bias_and_clamp || !(low <= fusion.high && high >= fusion.low)) return false;
    fusion.low = std::max(fusion.low, low);
    fusion.high = std::min(fusion.high, high);
    return true;
  }

  bool add_operand(Stages& stages, bool& stage, ValueId operand) const {
    if (!is_row_major(operand)) return false;
    stage = true;
    stages.inputs.push_back(operand);
    return true;
  }

  bool add_sum(Stages& stages, const Shape& shape, ValueId other) const {
    ProductFusion& fusion = stages.fusion;
    if (fusion.addend || fusion.clamps()) return false;
    Shape term = graph_.specs[other].shape;
    const bool whole = term.elements() == shape.elements();
    while (term.rank() > 1 && term.front() == 1) term = term.slice(1);
    const bool by_column = term.rank() > 0 && term.elements() == stages.columns && term.rank() <= shape.rank() &&
                           term == shape.slice(shape.rank() - term.rank());
    if (by_column && !fusion.bias && stages.can.bias_and_clamp) return add_operand(stages, fusion.bias, other);
    return whole && stages.can.addend && add_operand(stages, fusion.addend, other);
  }

  /// Adds the work of `node`, which reads `value`, if it is a stage that can come next.
  bool add_stage(Stages& stages, const GraphNode& node, ValueId value) const {
    ProductFusion& fusion = stages.fusion;
    if (node.kind != GraphNode::Kind::op || node.outputs.size() != 1 || fusion.gate || fusion.descent ||
        graph_.specs[node.outputs.front()] != graph_.specs[value]) {
      return false;
    }
    if (node.as<SgdUpdate>() != nullptr) {
      return node.inputs[1] == value && !fusion.has_stages() && stages.can.addend &&
             add_operand(stages, fusion.addend, node.inputs[0]) && add_operand(stages, fusion.descent, node.inputs[2]);
    }
    const auto* op = node.as<Elementwise>();
    if (op == nullptr) return false;
    constexpr float unbounded = kernels::Epilogue::unbounded;
    const ValueId other = node.inputs.front() == value ? node.inputs.back() : node.inputs.front();
    const std::optional<float> bound = scalar_constant(other);
    switch (op->function) {
      case Function::add: return add_sum(stages, graph_.specs[value].shape, other);
      case Function::relu: return add_clamp(stages, 0, unbounded);
      case Function::relu6: return add_clamp(stages, 0, 6);
      case Function::maximum: return bound && add_clamp(stages, *bound, unbounded);
      case Function::minimum: return bound && add_clamp(stages, -unbounded, *bound);
      case Function::relu_grad:
        return stages.can.gate && node.inputs.front() == value && graph_.specs[other] == graph_.specs[value] &&
               add_operand(stages, fusion.gate, other);
      default: return false;
    }
  }

  void fuse_into_product(std::size_t index) {
    ValueId value = graph_.nodes[index].outputs.front();
    Stages stages{abilities_of(graph_, graph_.nodes[index]), graph_.specs[value].shape.back(),
                  *fusion_of(graph_.nodes[index])};
    std::vector<std::size_t> chain;
    std::size_t used = 0;  // Reshapes after the last stage stay where they are.
    for (std::size_t next = uses_.sole_consumer(value); next != no_index; next = uses_.sole_consumer(value)) {
      const GraphNode& node = graph_.nodes[next];
      if (!is_reshape(node)) {
        if (!add_stage(stages, node, value)) break;
        used = chain.size() + 1;
      }
      chain.push_back(next);
      value = node.outputs.front();
    }
    if (used == 0) return;
    chain.resize(used);

    const ValueId result = graph_.nodes[chain.back()].outputs.front();
    GraphNode product = std::exchange(graph_.nodes[index], {.kind = GraphNode::Kind::removed});
    set_fusion(product, stages.fusion);
    product.inputs.insert(product.inputs.end(), stages.inputs.begin(), stages.inputs.end());
    std::vector<GraphNode>& reshapes = followers_[chain.back()];
    for (const std::size_t member : chain) {
      GraphNode& node = graph_.nodes[member];
      if (is_reshape(node)) {
        node.inputs = (reshapes.empty() ? product : reshapes.back()).outputs;
        reshapes.push_back(std::exchange(node, {.kind = GraphNode::Kind::removed}));
      } else {
        product.absorb(node);
      }
    }
    (reshapes.empty() ? product : reshapes.back()).outputs = {result};
    graph_.nodes[chain.back()] = std::move(product);
  }

  /// The gradient of a ReLU whose output was pooled.
  void fuse_into_pool_gradient(std::size_t index) {
    GraphNode& pool = graph_.nodes[index];
    const std::size_t next = uses_.sole_consumer(pool.outputs.front());
    const Elementwise* op = next == no_index ? nullptr : graph_.nodes[next].as<Elementwise>();
    if (op == nullptr || op->function != Function::relu_grad || graph_.nodes[next].inputs[1] != pool.inputs[0]) return;
    pool.set_op(MaxPoolGrad{pool.as<MaxPoolGrad>()->window, true});
    pool.outputs = graph_.nodes[next].outputs;
    pool.absorb(graph_.nodes[next]);
  }

  Graph& graph_;
  ValueUses uses_;
  std::vector<std::vector<GraphNode>> followers_;  ///< For each node, those that now come right after it.
};

}  // namespace

void fuse_epilogues(Graph& graph) { EpilogueFuser(graph).run(); }

}  // namespace tinyml::detail::cpu
