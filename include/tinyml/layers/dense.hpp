// The fully connected layer.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/layer.hpp"
#include "tinyml/layers/lora.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"

namespace tinyml::layers {

struct DenseOptions {
  std::int64_t units = 0;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  std::string name{};
  bool trainable = true;
  std::optional<std::int64_t> lora_rank{};  ///< See Lora.
  std::optional<double> lora_alpha{};

  // Layer itself writes and reads the name, `trainable` and the activity regularizer.
  void describe(OptionVisitor& option) {
    option("units", units);
    option("activation", activation);
    option("use_bias", use_bias);
    option("kernel_initializer", kernel_initializer);
    option("bias_initializer", bias_initializer);
    option("kernel_regularizer", kernel_regularizer);
    option("bias_regularizer", bias_regularizer);
    option("kernel_constraint", kernel_constraint);
    option("bias_constraint", bias_constraint);
    detail::describe_lora(option, *this);
  }
};

/// activation(x kernel + bias) along the last axis: [batch, ..., inputs] -> [batch, ..., units].
class DenseLayer final : public Layer, public Lora {
 public:
  using Options = DenseOptions;
  explicit DenseLayer(Options options)
      : Layer("dense", options.name, options.trainable),
        Lora(*this, options.lora_rank, options.lora_alpha),
        options_(std::move(options)) {
    require_option(options_.units > 0, "units", "positive", options_.units);
    set_activity_regularizer(options_.activity_regularizer);
    set_supports_masking(true);
  }

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Config config() const override { return with_lora(Layer::config()); }
  /// [inputs, units]
  [[nodiscard]] const Variable& kernel() const { return kernel_; }
  /// [units], or undefined without `use_bias`.
  [[nodiscard]] const Variable& bias() const { return bias_; }

 private:
  void build(const Shape& input) override {
    require_min_rank(input, 2);
    kernel_ = add_weight("kernel", {require_axis(input, -1), options_.units}, options_.kernel_initializer,
                         {.regularizer = options_.kernel_regularizer, .constraint = options_.kernel_constraint});
    if (options_.use_bias) {
      bias_ = add_weight("bias", {options_.units}, options_.bias_initializer,
                         {.regularizer = options_.bias_regularizer, .constraint = options_.bias_constraint});
    }
    make_adaptable(kernel_);
  }

  Tensor call(const Tensor& x, const CallContext& context) const override {
    const Tensor product = through_adapted(context, [&](const Tensor& kernel) { return matmul(x, kernel); });
    return options_.activation(options_.use_bias ? product + bias_ : product);
  }

  Options options_;
  Variable kernel_;
  Variable bias_;
};
using Dense = Handle<DenseLayer>;

}  // namespace tinyml::layers
