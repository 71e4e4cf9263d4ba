// Attention as two products and a softmax: for exports, and for second derivatives.
#include <algorithm>
#include <limits>
#include <numbers>

#include "autograd/backward.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/shape/counted_entries.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail {
namespace {

/// From the inputs of an Attention, the weights that its dropout keeps: bool [batch, heads, queries, keys].
struct AttentionKept : AttentionAttributes {
  static constexpr std::string_view name = "AttentionKept";

  static TensorSpec infer(SpecSpan inputs) {
    const Shape& query = inputs[0].shape;
    return {DType::boolean, {query[0], query[2], query[1], inputs[1].shape[1]}};
  }
  static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void run(const KernelCall& call) const {
    const AttentionProblem whole = problem(call);
    const AttentionSizes& sizes = whole.sizes;
    bool* kept = call.output().data<bool>();
    for (std::int64_t matrix = 0; matrix < sizes.batch * sizes.heads; ++matrix) {
      const RandomWords seeds = whole.dropout.seeds(matrix);
      for (std::int64_t i = 0; i < sizes.queries; ++i) {
        for (std::int64_t j = 0; j < sizes.keys; ++j) *kept++ = whole.dropout.keeps_pair(seeds, i, j);
      }
    }
  }
  void reference(const KernelCall& call) const { run(call); }
};

/// Where a query sees a key, or undefined if all do. It broadcasts to the scores.
Tensor visible_pairs(const AttentionAttributes& op, TensorSpan inputs) {
  if (!op.causal && !op.window) return op.masked ? inputs[3] : Tensor();
  const Tensor places =
      op.positioned ? cast(inputs[op.positions_input()], DType::int32) + 1 : counted_entries(inputs[0], 1);
  const Tensor near = keys_in_reach(places, counted_entries(inputs[1], 1), op.causal, op.window);
  return op.masked ? inputs[3] && near : near;
}

struct UnfusedAttention {
  UnfusedAttention(const AttentionAttributes& op, TensorSpan inputs, const Tensor& visible) {
    const std::int64_t group = inputs[0].dim(2) / inputs[1].dim(2);
    const auto for_each_head = [&](const Tensor& shared) { return group == 1 ? shared : repeat(shared, group, 2); };
    const auto where_visible = [&](const Tensor& values, double otherwise) {
      return visible.defined() ? where(visible, values, otherwise) : values;
    };
    const Tensor products = matmul(swapaxes(inputs[0], 1, 2), transpose(for_each_head(inputs[1]), {0, 2, 3, 1}));
    scores = where_visible(products * op.scale, -1e30);
    weights = where_visible(softmax(scores), 0);
    const double factor = DropoutDraws{.rate = op.dropout}.scale();
    const Tensor dropped =
        op.dropout > 0 ? where(tinyml::apply(AttentionKept{op}, inputs), weights * factor, 0) : weights;
    output = swapaxes(matmul(dropped, swapaxes(for_each_head(inputs[2]), 1, 2)), 1, 2);
  }

  Tensor scores;
  Tensor weights;
  Tensor output;
};

}  // namespace

Tensor keys_in_reach(const Tensor& queries, const Tensor& keys, bool causal, std::optional<std::int64_t> window) {
  const Tensor behind = expand_dims(queries, 1) - keys;
  const Tensor near = behind >= (causal ? 0 : 1 - window.value_or(1));
  return window ? near && behind < *window : near;
}

Tensors Attention::decompose(TensorSpan inputs) const {
  if (dropout > 0 || inputs[0].size() == 0 || inputs[1].size() == 0) return {};
  const auto [scores, weights, output] = UnfusedAttention(*this, inputs, visible_pairs(*this, inputs));
  // The weight of the largest score is the normalizer itself.
  const Tensor normalizers = max(weights, -1);
  return {output, where(normalizers == 0, std::numeric_limits<float>::lowest(), max(scores, -1) * std::numbers::log2e),
          normalizers};
}

// The output and the statistics are functions of the other inputs, and the formula starts from those, so they get none.
Tensors AttentionGrad::vjp(const Backward& backward) const {
  if (backward.input(0).size() == 0 || backward.input(1).size() == 0) return {};
  Tensors inputs = TensorSpan(backward.inputs.first(shared_inputs())).to_vector();
  const Tensor visible = visible_pairs(*this, inputs);

  GradientTape second;
  const Tensors sources = watched_alias(second, Tensors{inputs[0], inputs[1], inputs[2], backward.inputs.back()});
  GradientTape first;
  const Tensors operands = watched_alias(first, Tensors(sources.begin(), sources.end() - 1));
  std::ranges::copy(operands, inputs.begin());
  if (visible.defined()) {
    // A weight of 0 would not hide an infinity that is left in a cache, or in padding.
    const Tensor is_read = visible.rank() == 2 ? expand_dims(any(visible, 0), 0) : any(visible, {1, 2});
    for (const std::size_t i : {1U, 2U}) inputs[i] = where(expand_dims(is_read, {2, 3}), inputs[i], 0);
  }
  const Tensors slopes = first.gradient(UnfusedAttention(*this, inputs, visible).output * sources.back(), operands);

  Tensor total = zeros({}, inputs[0].dtype());
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    if (!is_zeros_view(backward.gradient(i))) total += sum(slopes[i] * backward.gradient(i));
  }
  Tensors gradients = second.gradient(total, sources);
  gradients.insert(gradients.end() - 1, backward.inputs.size() - gradients.size(), Tensor());
  return gradients;
}

}  // namespace tinyml::detail
