// Finds the ops that exporters spell out in several nodes. The last node of a pattern becomes the fused op and keeps
// its name, and linking then drops the nodes that nothing reads any more.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "io/onnx/rules/rules.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/ops/attention.hpp"

namespace tinyml::detail::onnx {
namespace {

/// The inputs are the query and the transposed key, each as a pair of factors, then the value, and a factor and a
/// divisor of the scores. Which of them are numbers is known only now, since they may be computed from shapes.
Values lower_fused_attention(const NodeCall& call) {
  double scale = 1;
  const auto product = [&](std::size_t first) {
    for (const auto& [number, other] : {std::pair(first + 1, first), std::pair(first, first + 1)}) {
      if (!call.has(number) || !call.has(other)) return call.value(first);
      if (!call.known(number) || call.value(number).rank() > call.value(other).rank()) continue;
      scale *= *call.known(number);
      return call.value(other);
    }
    return Value(call.tensor(first) * call.tensor(first + 1));
  };
  const Value query = product(0);
  const Value key = product(2);
  const Value& value = call.value(4);
  const int rank = query.rank();
  const auto is_number = [&](std::size_t input) {
    return !call.has(input) || (call.known(input) && call.value(input).rank() <= rank);
  };
  const auto is_alike = [&](const Value& x) {
    return x.rank() == rank && x.shape().slice(0, -2) == query.shape().slice(0, -2) && x.stored().size() != 0;
  };
  if ((rank == 3 || rank == 4) && is_alike(query) && is_alike(key) && is_alike(value) && is_number(5) && is_number(6) &&
      (call.integer("axis") + rank) % rank == rank - 1) {
    const auto heads_third = [&](const Value& x, const Axes& permutation) {
      return x.reshaped(rank == 4 ? x.shape() : concatenate(Shape{1}, x.shape())).transposed(permutation).tensor();
    };
    const Tensor y = dot_product_attention(heads_third(query, {0, 2, 1, 3}), heads_third(key, {0, 3, 1, 2}),
                                           heads_third(value, {0, 2, 1, 3}),
                                           {.scale = scale * call.known(5).value_or(1) / call.known(6).value_or(1)});
    return Value(y, {0, 2, 1, 3}).reshaped(query.shape().with(-1, value.dim(-1)));
  }
  Tensor scores = matmul(query.tensor(), key.tensor()) * scale;
  if (call.has(5)) scores *= call.tensor(5);
  if (call.has(6)) scores /= call.tensor(6);
  const int axis = normalize_axis("Softmax", call.integer("axis"), scores.rank());
  return matmul(
      softmax(scores, Axes(all_axes(scores.rank()).slice(axis, call.node.version < 13 ? scores.rank() : axis + 1))),
      value.tensor());
}

const OpRule fused_attention_rule{"Attention", lower_fused_attention, "axis"};

class PatternFuser {
 public:
  explicit PatternFuser(const OpGraph& graph) {
    for (const op_graph::Initializer& each : graph.initializers) constants_.emplace(each.name, each.value);
    for (const op_graph::Port& output : graph.outputs) ++readers_[output.name];
    for (const OpNode& node : graph.nodes) {
      for (const std::string& name : node.reads()) ++readers_[name];
      if (node.outputs.size() != 1 || node.outputs.front().empty()) continue;
      producers_.emplace(node.outputs.front(), &node);
      if (node.type == "Constant" && node.tensors.contains("value"))
        constants_.emplace(node.outputs.front(), node.tensors.at("value"));
    }
  }

  void fuse(OpNode& node) const {
    if (node.inputs.size() != 2) return;
    if (node.type == "Mul") fuse_activation(node);
    if (node.type == "Add") fuse_layer_norm(node);
    if (node.type == "MatMul") fuse_attention(node);
  }

 private:
  static void replace(OpNode& node, const OpRule& rule, Names inputs, Config attributes = Config::object()) {
    node.type = rule.type;
    node.rule = &rule;
    node.inputs = std::move(inputs);
    node.attributes = std::move(attributes);
  }

  /// The node that computes a value, if it has this type and at least so many inputs.
  [[nodiscard]] const OpNode* made_by(const std::string& value, std::string_view type, std::size_t inputs = 2) const {
    const auto found = producers_.find(value);
    return found != producers_.end() && found->second->type == type && found->second->inputs.size() >= inputs
               ? found->second
               : nullptr;
  }
  /// The same, unless another node reads the value too.
  [[nodiscard]] const OpNode* made_only_for_one_by(const std::string& value, std::string_view type,
                                                   std::size_t inputs = 2) const {
    const OpNode* node = made_by(value, type, inputs);
    return node != nullptr && readers_.at(value) == 1 ? node : nullptr;
  }

  /// A constant of at most one axis and one element. Weights are not among the constants.
  [[nodiscard]] std::optional<double> number(const std::string& value) const {
    const auto found = constants_.find(value);
    if (found == constants_.end() || !found->second.defined() || found->second.size() != 1 || found->second.rank() > 1)
      return std::nullopt;
    return found->second.item<double>();
  }
  [[nodiscard]] bool is(const std::string& value, double wanted) const {
    return std::abs(number(value).value_or(NAN) - wanted) < 1e-6;
  }

  /// The input of a commutative node that is beside the number.
  [[nodiscard]] std::string beside(const OpNode* node, double wanted) const {
    if (node == nullptr) return {};
    return is(node->inputs[1], wanted) ? node->inputs[0] : is(node->inputs[0], wanted) ? node->inputs[1] : "";
  }

  /// Whether `value` is 1 + erf(x / sqrt(2)).
  [[nodiscard]] bool is_twice_normal_cdf(const std::string& value, const std::string& x) const {
    const OpNode* erf = made_by(beside(made_by(value, "Add"), 1), "Erf", 1);
    if (erf == nullptr || x.empty()) return false;
    const OpNode* quotient = made_by(erf->inputs[0], "Div");
    if (quotient != nullptr) return quotient->inputs[0] == x && is(quotient->inputs[1], std::numbers::sqrt2);
    return beside(made_by(erf->inputs[0], "Mul"), 1 / std::numbers::sqrt2) == x;
  }

  void fuse_activation(OpNode& node) const {
    for (std::size_t side = 0; side < 2; ++side) {
      const std::string one = node.inputs[side];
      const std::string other = node.inputs[1 - side];
      if (const OpNode* gate = made_by(other, "Sigmoid", 1); gate != nullptr && gate->inputs[0] == one)
        return replace(node, *find_rule("Swish"), {one});
      const OpNode* inner = made_by(other, "Mul");
      if (inner == nullptr) continue;
      Names factors{one, inner->inputs[0], inner->inputs[1]};
      std::ranges::sort(factors);
      do {
        if (is(factors[0], 0.5) && is_twice_normal_cdf(factors[1], factors[2]))
          return replace(node, *find_rule("Gelu"), {factors[2]});
      } while (std::ranges::next_permutation(factors).found);
    }
  }

  /// What `value` is the mean of, over the last axis, which it keeps.
  [[nodiscard]] std::string averaged(const std::string& value) const {
    const OpNode* node = made_by(value, "ReduceMean", 1);
    if (node == nullptr) return {};
    const Config* axes = node->attributes.find("axes");
    const Config* keeps = node->attributes.find("keepdims");
    const bool last =
        node->inputs.size() > 1 ? is(node->inputs[1], -1) : axes != nullptr && *axes == Config::list({-1});
    return last && (keeps == nullptr || *keeps == Config(1)) ? node->inputs[0] : "";
  }

  void fuse_layer_norm(OpNode& node) const {
    const OpNode* scaled = made_only_for_one_by(node.inputs[0], "Mul");
    const OpNode* quotient = scaled == nullptr ? nullptr : made_only_for_one_by(scaled->inputs[0], "Div");
    if (quotient == nullptr) return;
    const OpNode* centred = made_by(quotient->inputs[0], "Sub");
    const OpNode* root = made_by(quotient->inputs[1], "Sqrt", 1);
    const OpNode* shifted = root == nullptr ? nullptr : made_by(root->inputs[0], "Add");
    if (centred == nullptr || shifted == nullptr || centred->inputs[0].empty() ||
        averaged(centred->inputs[1]) != centred->inputs[0])
      return;
    const OpNode* squares = made_by(averaged(shifted->inputs[0]), "Pow");
    const double epsilon = number(shifted->inputs[1]).value_or(-1);
    if (squares == nullptr || squares->inputs[0] != quotient->inputs[0] || !is(squares->inputs[1], 2) || epsilon < 0)
      return;
    replace(node, *find_rule("LayerNormalization"), {centred->inputs[0], scaled->inputs[1], node.inputs[1]},
            Config::object({{"epsilon", epsilon}}));
  }

  void fuse_attention(OpNode& node) const {
    const OpNode* weights = made_only_for_one_by(node.inputs[0], "Softmax", 1);
    if (weights == nullptr) return;
    const OpNode* times = made_only_for_one_by(weights->inputs[0], "Mul");
    const OpNode* over = made_only_for_one_by(weights->inputs[0], "Div");
    const OpNode* scaled = times != nullptr ? times : over;
    const OpNode* scores = made_only_for_one_by((scaled != nullptr ? scaled : weights)->inputs[0], "MatMul");
    if (scores == nullptr) return;
    Names inputs;
    for (std::size_t side = 0; side < 2; ++side) {
      const OpNode* product = made_only_for_one_by(scores->inputs[side], "Mul");
      inputs.push_back(product == nullptr ? scores->inputs[side] : product->inputs[0]);
      inputs.push_back(product == nullptr ? "" : product->inputs[1]);
    }
    inputs.insert(inputs.end(),
                  {node.inputs[1], times == nullptr ? "" : times->inputs[1], over == nullptr ? "" : over->inputs[1]});
    const Config* axis = weights->attributes.find("axis");
    replace(node, fused_attention_rule, inputs,
            Config::object({{"axis", axis != nullptr ? *axis : Config(node.version < 13 ? 1 : -1)}}));
  }

  std::unordered_map<std::string, const OpNode*> producers_;
  std::unordered_map<std::string, std::size_t> readers_;
  std::unordered_map<std::string, Tensor> constants_;
};

}  // namespace

void fuse_patterns(OpGraph& graph) {
  const PatternFuser fuser(graph);
  for (OpNode& node : graph.nodes) fuser.fuse(node);
  op_graph::link(graph);
}

}  // namespace tinyml::detail::onnx
