// Attention with several heads, between learned projections. Both layers take {query, value} or {query, value, key},
// and the named arguments of AttentionCall.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/attention_call.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/layers/einsum_dense.hpp"

namespace tinyml {
namespace detail {

/// The keys that both layers' options have.
template <typename Options>
void describe_projected_attention(Options& options, OptionVisitor& option) {
  option("dropout", options.dropout);
  option("use_bias", options.use_bias);
  option("use_gate", options.use_gate);
  option("sliding_window", options.sliding_window);
  describe_kernel_and_bias(option, options);
  option("seed", options.seed);
  option.ignored("flash_attention");
}

}  // namespace detail

namespace layers {

struct MultiHeadAttentionOptions {
  std::int64_t num_heads = 0;
  std::int64_t key_dim = 0;                 ///< The width of each head's queries and keys.
  std::optional<std::int64_t> value_dim{};  ///< By default, `key_dim`.
  double dropout = 0;                       ///< Of the attention weights.
  bool use_bias = true;
  std::optional<Shape> output_shape{};   ///< The output's last axes; by default, the query's last axis.
  std::optional<Axes> attention_axes{};  ///< By default, all but the first and the last. The others act as batch axes.
  std::optional<std::int64_t> sliding_window{};  ///< Query i sees only the keys j with |i - j| less than this.
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  bool use_gate = false;  ///< Multiplies the result of each head by the sigmoid of a further projection of the query.
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;
  /// Follows Keras 2: a query that sees no key always gives the mean of the values, where Keras 3 gives zeros if there
  /// is dropout or the scores are returned. Also as in Keras 2, `activity_regularizer` then does not apply to the
  /// projections.
  bool always_attends = false;
  /// In a functional model, layers that run after this one find no mask on its inputs. Keras 3 behaves so, and this is
  /// set for its files.
  bool consumes_masks = false;

  void describe(OptionVisitor& option) {
    option("num_heads", num_heads);
    option("key_dim", key_dim);
    option("value_dim", value_dim);
    option("output_shape", output_shape);
    option("attention_axes", attention_axes);
    detail::describe_projected_attention(*this, option);
    option("always_attends", always_attends);
    option("consumes_masks", consumes_masks);
  }
};

struct GroupQueryAttentionOptions {
  std::int64_t head_dim = 0;
  std::int64_t num_query_heads = 0;
  std::int64_t num_key_value_heads = 0;  ///< A divisor of `num_query_heads`.
  double dropout = 0;                    ///< Of the attention weights.
  bool use_bias = true;
  std::optional<std::int64_t> sliding_window{};  ///< Query i sees only the keys j with |i - j| less than this.
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  bool use_gate = false;  ///< Multiplies the result of each head by the sigmoid of a further projection of the query.
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("head_dim", head_dim);
    option("num_query_heads", num_query_heads);
    option("num_key_value_heads", num_key_value_heads);
    detail::describe_projected_attention(*this, option);
  }
};

}  // namespace layers

namespace detail {

/// What the two layers share. query [batch, queries, width], value and key [batch, keys, any widths] -> [batch,
/// queries, width], and on request the scores [batch, heads, queries, keys]. The output has the query's mask.
class ProjectedAttention : public Layer {
 public:
  /// The EinsumDense layers around the attention. They are undefined until the layer is built.
  [[nodiscard]] const LayerHandle& query_dense() const { return query_dense_; }
  [[nodiscard]] const LayerHandle& key_dense() const { return key_dense_; }
  [[nodiscard]] const LayerHandle& value_dense() const { return value_dense_; }
  [[nodiscard]] const LayerHandle& output_dense() const { return output_dense_; }

 protected:
  /// `key_heads` is given for grouped queries.
  ProjectedAttention(const layers::MultiHeadAttentionOptions& options, std::optional<std::int64_t> key_heads);

  layers::MultiHeadAttentionOptions heads_;

 private:
  void build_all(const Shapes& inputs) override;
  Tensors call_all(TensorSpan inputs, const CallContext& context) const override;

  std::optional<std::int64_t> key_heads_;
  RandomSource seeds_;
  Axes axes_;
  LayerHandle query_dense_;
  LayerHandle key_dense_;
  LayerHandle gate_dense_;
  LayerHandle value_dense_;
  LayerHandle output_dense_;
};

}  // namespace detail

namespace layers {

/// As in "Attention is all you need". Inputs may have more axes than three; see `attention_axes`.
class MultiHeadAttentionLayer final : public detail::ProjectedAttention {
 public:
  using Options = MultiHeadAttentionOptions;
  explicit MultiHeadAttentionLayer(const Options& options);

  [[nodiscard]] const Options& options() const { return heads_; }
};
using MultiHeadAttention = Handle<MultiHeadAttentionLayer>;

/// Each head of keys and values serves several heads of queries.
class GroupQueryAttentionLayer final : public detail::ProjectedAttention {
 public:
  using Options = GroupQueryAttentionOptions;
  explicit GroupQueryAttentionLayer(const Options& options);

  [[nodiscard]] const Options& options() const { return options_; }

 private:
  Options options_;
};
using GroupQueryAttention = Handle<GroupQueryAttentionLayer>;

}  // namespace layers
}  // namespace tinyml
