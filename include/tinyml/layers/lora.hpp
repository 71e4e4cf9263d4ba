// Low-rank adaptation (LoRA), which Dense, EinsumDense, Embedding and Conv1D to Conv3D share.
#pragma once
#include <cstdint>
#include <optional>

#include "tinyml/layers/layer.hpp"

namespace tinyml::layers {

struct LoraOptions {
  std::optional<double> lora_alpha{};  ///< By default, the rank.
  Initializer a_initializer = initializers::HeUniform{};
  Initializer b_initializer = initializers::Zeros{};
};

/// The part of a layer that can compute with `weight + lora_alpha / rank * matmul(a, b)` in place of its kernel or its
/// embeddings. That weight is then frozen, and the two small factors are trained. Compiled inference adds them ahead.
class Lora {
 public:
  Lora(const Lora&) = delete;
  Lora& operator=(const Lora&) = delete;

  /// Adds the factors to the layer's weights. They have the weight's regularizer. Throws StateError before the layer is
  /// built or if it has them already, and ValueError if the weight has a constraint.
  void enable_lora(std::int64_t rank, const LoraOptions& options = {});
  /// Adds the factors' product to the weight, removes them, and thaws the weight. Without factors it does nothing.
  void merge_lora();

  [[nodiscard]] bool lora_enabled() const { return a_.defined(); }
  /// 0 for a layer without LoRA.
  [[nodiscard]] std::int64_t lora_rank() const { return rank_; }
  [[nodiscard]] double lora_alpha() const { return alpha_; }
  /// [the weight's axes but the last, rank] and [rank, the weight's last axis]. Undefined without LoRA.
  [[nodiscard]] const Variable& lora_a() const { return a_; }
  [[nodiscard]] const Variable& lora_b() const { return b_; }
  /// The weight that the factors adapt.
  [[nodiscard]] const Variable& base_weight() const { return weight_; }
  /// What the layer computes with, and what a Keras file holds.
  [[nodiscard]] Tensor merged_weight() const;

 protected:
  /// `rank` and `alpha` are the layer's options.
  Lora(Layer& layer, std::optional<std::int64_t> rank, std::optional<double> alpha);
  virtual ~Lora() = default;

  /// For the end of `build`.
  void make_adaptable(const Variable& weight);
  /// The weight for a call.
  [[nodiscard]] Tensor adapted(const CallContext& context) const;
  /// `project(adapted(context))`, for a function that is linear in a matrix and keeps its last axis. Where the sum
  /// cannot be made ahead, it applies the factors one after the other, which costs far less.
  [[nodiscard]] Tensor through_adapted(const CallContext& context, FunctionRef<Tensor(const Tensor&)> project) const;
  /// The layer's config with the rank and the alpha as they are now.
  [[nodiscard]] Config with_lora(Config config) const;

 private:
  [[nodiscard]] double lora_scale() const { return alpha_ / static_cast<double>(rank_); }

  Layer& layer_;
  std::int64_t rank_ = 0;
  double alpha_ = 0;
  Variable weight_;
  Variable a_;
  Variable b_;
};

}  // namespace tinyml::layers

namespace tinyml::detail {

/// `Lora::with_lora` writes these keys, since `enable_lora` can change them.
template <typename Options>
void describe_lora(OptionVisitor& option, Options& options) {
  if (!option.reading()) return;
  option("lora_rank", options.lora_rank);
  option("lora_alpha", options.lora_alpha);
}

}  // namespace tinyml::detail
