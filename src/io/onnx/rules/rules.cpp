#include "io/onnx/rules/rules.hpp"

#include <algorithm>
#include <array>

#include "io/onnx/schema.hpp"

namespace tinyml::detail::onnx {

std::span<const RuleFamily> rule_families() {
  static const std::array<RuleFamily, 18> families{{{"Elementwise", elementwise_rules()},
                                                    {"Reductions", reduction_rules()},
                                                    {"Constants", creation_rules()},
                                                    {"Noise", noise_rules()},
                                                    {"Shapes", shape_rules()},
                                                    {"Indexing", indexing_rules()},
                                                    {"Products", product_rules()},
                                                    {"Convolution and pooling", window_rules()},
                                                    {"Resampling", resize_rules()},
                                                    {"Warps and patches", warp_rules()},
                                                    {"Signals", signal_rules()},
                                                    {"Normalization", normalization_rules()},
                                                    {"Attention", attention_rules()},
                                                    {"Recurrent", recurrent_rules()},
                                                    {"Control flow", control_rules()},
                                                    {"Sequences", sequence_rules()},
                                                    {"ONNX Runtime's fused layers", microsoft_layer_rules()},
                                                    {"ONNX Runtime's attention", microsoft_attention_rules()}}};
  return families;
}

const OpRule* find_rule(std::string_view type) {
  for (const RuleFamily& family : rule_families()) {
    const auto rule = std::ranges::find(family.rules, type, &OpRule::type);
    if (rule != family.rules.end()) return &*rule;
  }
  return nullptr;
}

OpNode added_node(const std::string& type, Names inputs, const std::string& output, Config attributes) {
  OpNode node{output, type, std::move(inputs), {output}, std::move(attributes)};
  node.rule = find_rule(type);
  return node;
}

DType named_dtype(const NodeCall& call, std::string_view attribute, DType otherwise) {
  return dtype_of_type(call.integer(attribute, type_of_dtype(otherwise))).value_or(otherwise);  // Checked on loading.
}

}  // namespace tinyml::detail::onnx
