// The ONNX ops that tinyml reads: a table for each family, in a file of its own.
#pragma once
#include <span>
#include <string_view>

#include "io/op_graph/node_call.hpp"
#include "ops/shape/sized.hpp"

namespace tinyml::detail::onnx {

using op_graph::all_axes, op_graph::broadcasting, op_graph::keeping_sizes_open, op_graph::to_axes, op_graph::to_shape;
using op_graph::Integers, op_graph::Names, op_graph::Value, op_graph::Values;
using op_graph::NodeCall, op_graph::OpGraph, op_graph::OpNode, op_graph::OpRule, op_graph::OpRules;

[[nodiscard]] OpRules elementwise_rules();
[[nodiscard]] OpRules reduction_rules();
[[nodiscard]] OpRules creation_rules();
[[nodiscard]] OpRules noise_rules();
[[nodiscard]] OpRules shape_rules();
[[nodiscard]] OpRules indexing_rules();
[[nodiscard]] OpRules product_rules();
[[nodiscard]] OpRules window_rules();
[[nodiscard]] OpRules resize_rules();
[[nodiscard]] OpRules normalization_rules();
[[nodiscard]] OpRules recurrent_rules();
[[nodiscard]] OpRules control_rules();
[[nodiscard]] OpRules sequence_rules();
[[nodiscard]] OpRules attention_rules();
[[nodiscard]] OpRules signal_rules();
[[nodiscard]] OpRules warp_rules();
[[nodiscard]] OpRules microsoft_layer_rules();
[[nodiscard]] OpRules microsoft_attention_rules();

struct RuleFamily {
  std::string_view title;
  OpRules rules;
};
[[nodiscard]] std::span<const RuleFamily> rule_families();

[[nodiscard]] inline bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

/// The type of a node and of its rule: that in the file, after its domain unless that is the default one.
[[nodiscard]] inline std::string qualified_type(std::string_view domain, std::string_view type) {
  return is_default_domain(domain) ? std::string(type) : fmt::format("{}.{}", domain, type);
}

/// Null for an op that tinyml lacks.
[[nodiscard]] const OpRule* find_rule(std::string_view type);
/// The newest rule that the program has registered for the op, or null.
[[nodiscard]] const OpRule* find_user_rule(std::string_view type);

/// A node that is not in the file, with its rule. It has the name of its output.
[[nodiscard]] OpNode added_node(const std::string& type, Names inputs, const std::string& output,
                                Config attributes = Config::object());

/// Replaces what exporters spell out in several nodes, such as attention, by one node for the fused op.
void fuse_patterns(OpGraph& graph);

/// The state of the random numbers of a node that has a seed.
[[nodiscard]] Variable seeded_generator(double seed);

/// A list that older opsets have as an attribute, and newer ones as an input. It is empty if it is neither.
[[nodiscard]] inline Integers listed(const NodeCall& call, std::string_view attribute, std::size_t input) {
  return call.has(input) ? call.integers(input) : call.integers(attribute);
}

/// The same for a list of sizes, which stay open.
[[nodiscard]] inline Integers listed_sizes(const NodeCall& call, std::string_view attribute, std::size_t input) {
  if (call.has(input)) return call.sizes(input);
  const Integers sizes = call.integers(attribute);
  pin_sizes(sizes);
  return sizes;
}

/// The dtype that an attribute names.
[[nodiscard]] DType named_dtype(const NodeCall& call, std::string_view attribute, DType otherwise = DType::float32);

}  // namespace tinyml::detail::onnx
