// The layer that turns ids into learnt vectors.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/layers/lora.hpp"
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
  std::optional<std::int64_t> lora_rank{};  ///< See Lora.
  std::optional<double> lora_alpha{};

  void describe(OptionVisitor& option) {
    option("input_dim", input_dim);
    option("output_dim", output_dim);
    option("embeddings_initializer", embeddings_initializer);
    option("embeddings_regularizer", embeddings_regularizer);
    option("embeddings_constraint", embeddings_constraint);
    option("mask_zero", mask_zero);
    detail::describe_lora(option, *this);
    option.ignored("input_length");
    option.ignored("sparse");
  }
};

/// ids [...] -> [..., output_dim]. Floating ids lose their fraction. One outside [0, input_dim) throws IndexError.
class EmbeddingLayer final : public detail::Configured<EmbeddingOptions>, public Lora {
 public:
  explicit EmbeddingLayer(const Options& options)
      : Configured("embedding", options), Lora(*this, options.lora_rank, options.lora_alpha) {
    require_option(options.input_dim > 0, "input_dim", "positive", options.input_dim);
    require_option(options.output_dim > 0, "output_dim", "positive", options.output_dim);
    set_activity_regularizer(options.activity_regularizer);
    set_autocast(false);
  }

  [[nodiscard]] Config config() const override { return with_lora(Configured::config()); }
  /// [input_dim, output_dim]
  [[nodiscard]] const Variable& embeddings() const { return embeddings_; }

 private:
  void build(const Shape& /*input*/) override {
    embeddings_ =
        add_weight("embeddings", {options_.input_dim, options_.output_dim}, options_.embeddings_initializer,
                   {.regularizer = options_.embeddings_regularizer, .constraint = options_.embeddings_constraint});
    make_adaptable(embeddings_);
  }

  Tensor call(const Tensor& ids, const CallContext& context) const override {
    const Tensor rows = is_integer(ids.dtype()) ? ids : cast(ids, DType::int32);
    const Tensor vectors = through_adapted(context, [&](const Tensor& table) { return embedding(table, rows); });
    return options_.mask_zero ? with_mask(vectors, not_equal(ids, 0)) : vectors;
  }

  Variable embeddings_;
};
using Embedding = Handle<EmbeddingLayer>;

}  // namespace tinyml::layers
