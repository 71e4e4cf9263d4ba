// The layer that turns ids into learnt vectors.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml::layers {

struct EmbeddingOptions {
  std::int64_t input_dim = 0;  ///< The number of ids.
  std::int64_t output_dim = 0;
  Initializer embeddings_initializer = initializers::RandomUniform{};
  Regularizer embeddings_regularizer{};
  Regularizer activity_regularizer{};
  Constraint embeddings_constraint{};
  bool mask_zero = false;  ///< Id 0 is padding: the output carries a mask that is false there.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("input_dim", input_dim);
    option("output_dim", output_dim);
    option("embeddings_initializer", embeddings_initializer);
    option("embeddings_regularizer", embeddings_regularizer);
    option("embeddings_constraint", embeddings_constraint);
    option("mask_zero", mask_zero);
    option.ignored("input_length");
    option.ignored("sparse");
  }
};

/// ids [...] -> [..., output_dim]. Floating ids lose their fraction. One outside [0, input_dim) throws IndexError.
class EmbeddingLayer final : public detail::Configured<EmbeddingOptions> {
 public:
  explicit EmbeddingLayer(const Options& options) : Configured("embedding", options) {
    require_option(options.input_dim > 0, "input_dim", "positive", options.input_dim);
    require_option(options.output_dim > 0, "output_dim", "positive", options.output_dim);
    set_activity_regularizer(options.activity_regularizer);
    set_autocast(false);
  }

  /// [input_dim, output_dim]
  [[nodiscard]] const Variable& embeddings() const { return embeddings_; }

 private:
  void build(const Shape& /*input*/) override {
    embeddings_ =
        add_weight("embeddings", {options_.input_dim, options_.output_dim}, options_.embeddings_initializer,
                   {.regularizer = options_.embeddings_regularizer, .constraint = options_.embeddings_constraint});
  }

  Tensor call(const Tensor& ids, const CallContext& /*context*/) const override {
    const Tensor vectors = embedding(embeddings_, is_integer(ids.dtype()) ? ids : cast(ids, DType::int32));
    return options_.mask_zero ? with_mask(vectors, not_equal(ids, 0)) : vectors;
  }

  Variable embeddings_;
};
using Embedding = Handle<EmbeddingLayer>;

}  // namespace tinyml::layers
