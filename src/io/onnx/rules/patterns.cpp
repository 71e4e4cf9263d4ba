// Finds the ops that exporters spell out in several nodes. The last node of a pattern becomes the fused op and keeps
// its name, and linking then drops the nodes that nothing reads any more.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "io/onnx/rules/fused_rules.hpp"
#include "io/onnx/schema.hpp"

namespace tinyml::detail::onnx {
namespace {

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
    if (node.type == "Mul") fuse_rms_norm(node);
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

  /// The x of which `value` is x less its mean.
  [[nodiscard]] std::string uncentred(const std::string& value) const {
    const OpNode* node = made_by(value, "Sub");
    return node != nullptr && averaged(node->inputs[1]) == node->inputs[0] ? node->inputs[0] : "";
  }

  void fuse_layer_norm(OpNode& node) const {
    const OpNode* scaled = made_only_for_one_by(node.inputs[0], "Mul");
    const OpNode* quotient = scaled == nullptr ? nullptr : made_only_for_one_by(scaled->inputs[0], "Div");
    if (quotient == nullptr) return;
    const std::string x = uncentred(quotient->inputs[0]);
    const std::optional<double> epsilon = epsilon_in_root(quotient->inputs[1], quotient->inputs[0]);
    if (x.empty() || !epsilon) return;
    replace(node, *find_rule("LayerNormalization"), {x, scaled->inputs[1], node.inputs[1]},
            Config::object({{"epsilon", *epsilon}}));
  }

  /// What `value` was before any casts to float32.
  [[nodiscard]] std::string before_casts(std::string value) const {
    while (const OpNode* node = made_only_for_one_by(value, "Cast", 1)) {
      const Config* type = node->attributes.find("to");
      if (type == nullptr || *type != Config(type_of_dtype(DType::float32))) break;
      value = node->inputs[0];
    }
    return value;
  }

  /// The epsilon, if `value` is the root of that and the mean square of `x`.
  [[nodiscard]] std::optional<double> epsilon_in_root(const std::string& value, const std::string& x) const {
    const OpNode* root = made_by(value, "Sqrt", 1);
    const OpNode* shifted = root == nullptr ? nullptr : made_by(root->inputs[0], "Add");
    const OpNode* squares = shifted == nullptr ? nullptr : made_by(averaged(shifted->inputs[0]), "Pow");
    if (squares == nullptr || x.empty() || squares->inputs[0] != x || !is(squares->inputs[1], 2)) return std::nullopt;
    const std::optional<double> epsilon = number(shifted->inputs[1]);
    return epsilon >= 0 ? epsilon : std::nullopt;
  }

  /// What `value` is one over.
  [[nodiscard]] std::string inverted(const std::string& value) const {
    if (const OpNode* node = made_by(value, "Reciprocal", 1)) return node->inputs[0];
    const OpNode* quotient = made_by(value, "Div");
    return quotient != nullptr && number(quotient->inputs[0]) == 1 ? quotient->inputs[1] : "";
  }

  void fuse_rms_norm(OpNode& node) const {
    for (std::size_t side = 0; side < 2; ++side) {
      const std::string normalized = before_casts(node.inputs[side]);
      const OpNode* product = made_only_for_one_by(normalized, "Mul");
      const OpNode* last = product != nullptr ? product : made_only_for_one_by(normalized, "Div");
      if (last == nullptr) continue;
      const std::optional<double> epsilon =
          epsilon_in_root(product != nullptr ? inverted(last->inputs[1]) : last->inputs[1], last->inputs[0]);
      if (!epsilon || !uncentred(last->inputs[0]).empty()) continue;  // The latter is part of a layer normalization.
      return replace(node, fused_rms_norm_rule, {last->inputs[0], node.inputs[1 - side]},
                     Config::object({{"epsilon", *epsilon}, {"casts", normalized != node.inputs[side]}}));
    }
  }

  /// What `value` was before its NaNs were made 0.
  [[nodiscard]] std::string before_zeroing_nans(const std::string& value) const {
    const OpNode* choice = made_only_for_one_by(value, "Where", 3);
    const OpNode* test = choice == nullptr ? nullptr : made_only_for_one_by(choice->inputs[0], "IsNaN", 1);
    const bool matches = test != nullptr && number(choice->inputs[1]) == 0 && test->inputs[0] == choice->inputs[2] &&
                         readers_.at(test->inputs[0]) == 2;
    return matches ? test->inputs[0] : value;
  }

  /// What `scores` were before a mask was added to them. It notes the mask in `inputs` and `attributes`.
  [[nodiscard]] std::string before_mask(const std::string& scores, Names& inputs, Config& attributes) const {
    const OpNode* sum = made_only_for_one_by(scores, "Add");
    for (std::size_t side = 0; sum != nullptr && side < 2; ++side) {
      const OpNode* choice = made_by(sum->inputs[side], "Where", 3);
      if (choice == nullptr) continue;
      const bool is_inverted = number(choice->inputs[2]) == 0;
      const double hidden = number(choice->inputs[is_inverted ? 1 : 2]).value_or(0);
      if (number(choice->inputs[is_inverted ? 2 : 1]) != 0 || !(hidden < -1e38)) continue;
      inputs[FusedAttentionInput::bias] = sum->inputs[side];
      inputs[FusedAttentionInput::seen] = choice->inputs[0];
      attributes.set("inverted", is_inverted).set("hidden", hidden);
      return sum->inputs[1 - side];
    }
    return scores;
  }

  /// Notes what the key was made from, if it is transposed as a stack of matrices.
  void find_plain_key(Names& inputs) const {
    const OpNode* restored = made_by(inputs[FusedAttentionInput::key], "Reshape");
    const OpNode* swapped = restored == nullptr ? nullptr : made_by(restored->inputs[0], "Transpose", 1);
    const OpNode* flat = swapped == nullptr ? nullptr : made_by(swapped->inputs[0], "Reshape");
    const Config* order = flat == nullptr ? nullptr : swapped->attributes.find("perm");
    if (order == nullptr || *order != Config::list({0, 2, 1})) return;
    inputs[FusedAttentionInput::plain_key] = flat->inputs[0];
    inputs[FusedAttentionInput::flat_key] = swapped->inputs[0];
  }

  void fuse_attention(OpNode& node) const {
    using In = FusedAttentionInput;
    const std::string uncast = before_casts(node.inputs[0]);
    const std::string raw = before_zeroing_nans(uncast);
    const OpNode* weights = raw != uncast ? made_by(raw, "Softmax", 1) : made_only_for_one_by(raw, "Softmax", 1);
    if (weights == nullptr) return;
    const Config* axis = weights->attributes.find("axis");
    Config attributes = Config::object({{"axis", axis != nullptr ? *axis : Config(node.version < 13 ? 1 : -1)},
                                        {"casts", uncast != node.inputs[0]},
                                        {"zeroes_nans", raw != uncast}});
    Names inputs(In::count);
    std::string scores = before_mask(weights->inputs[0], inputs, attributes);
    for (const auto& [type, input] : {std::pair("Mul", In::factor), std::pair("Div", In::divisor)}) {
      const OpNode* scaled = made_only_for_one_by(scores, type);
      if (scaled == nullptr) continue;
      inputs[input] = scaled->inputs[1];
      scores = scaled->inputs[0];
    }
    const OpNode* products = made_only_for_one_by(scores, "MatMul");
    if (products == nullptr) return;
    for (std::size_t side = 0; side < 2; ++side) {
      const OpNode* product = made_only_for_one_by(products->inputs[side], "Mul");
      inputs[2 * side] = product == nullptr ? products->inputs[side] : product->inputs[0];
      inputs[2 * side + 1] = product == nullptr ? "" : product->inputs[1];
    }
    inputs[In::value] = node.inputs[1];
    find_plain_key(inputs);
    replace(node, fused_attention_rule, inputs, attributes);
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
