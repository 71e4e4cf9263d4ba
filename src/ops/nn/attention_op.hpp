// The fused attention op and its gradient.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/nn/attention_problem.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::detail {

[[nodiscard]] inline AttentionSizes attention_sizes(const Shape& query, const Shape& value) {
  return {query[0], query[1], value[1], query[2], value[2], query[3], value[3]};
}

/// What both ops know. Their inputs start with the query, the key and the value, then a mask of rank 4 if `masked`, the
/// int64 positions of the queries, which follow one another, if `positioned`, and
/// then, if `dropout` is not 0, the key of a draw and `row_numbers`, or one 0 in their place.
struct AttentionAttributes {
  double scale = 1;
  bool causal = false;
  std::optional<std::int64_t> window{};
  bool masked = false;
  double dropout = 0;
  bool positioned = false;

  [[nodiscard]] std::size_t shared_inputs() const {
    return 3 + (masked ? 1U : 0U) + (positioned ? 1U : 0U) + (dropout > 0 ? 2U : 0U);
  }
  [[nodiscard]] std::size_t positions_input() const { return masked ? 4 : 3; }
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] AxisRule batch_rule(SpecSpan inputs) const;
  /// Without the pointers to floats.
  [[nodiscard]] AttentionProblem problem(const KernelCall& call) const;
  /// The pairs of a query and a key that `causal` and `window` leave. With positions, the most that they can.
  [[nodiscard]] std::int64_t pairs(SpecSpan inputs) const;
};

/// Gives the output, and two statistics [batch, heads, queries] that have no gradient: the largest score over ln 2, and
/// 1 / sum(exp(score - largest)), which is 0 with no keys.
struct Attention : AttentionAttributes {
  static constexpr std::string_view name = "Attention";
  /// The gradient computes the scores again, in blocks, and needs statistics that were rounded as those are.
  bool in_blocks = false;

  /// Whether a back end may use a method of its own for a single query.
  [[nodiscard]] bool has_single_query(const Shape& query) const { return query[1] == 1 && dropout == 0 && !in_blocks; }
  [[nodiscard]] Config attributes() const;

  static SpecList infer(SpecSpan inputs);
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  /// There is none with dropout.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  void reference(const KernelCall& call) const;
};

/// Also takes those three outputs and the gradient of the first. Gives the gradients of the query, key and value.
struct AttentionGrad : AttentionAttributes {
  static constexpr std::string_view name = "AttentionGrad";

  static SpecList infer(SpecSpan inputs) { return {inputs[0], inputs[1], inputs[2]}; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  /// It goes through the decomposition, and so holds the scores in full.
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const { return {batch_rule(inputs)}; }
  void reference(const KernelCall& call) const;
};

/// [queries, keys]: whether a query at each of these positions sees a key at each of those. It is causal, or has a
/// window.
[[nodiscard]] Tensor keys_in_reach(const Tensor& queries, const Tensor& keys, bool causal,
                                   std::optional<std::int64_t> window);

/// Throws unless the operands fit one another. Sizes may be open.
void check_attention_operands(const TensorSpec& query, const TensorSpec& key, const TensorSpec& value);
/// Throws unless `shape` broadcasts to that of the scores.
void check_fits_scores(std::string_view what, const Shape& shape, const Shape& query, const Shape& key);

}  // namespace tinyml::detail
