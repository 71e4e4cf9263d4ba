// A fully connected layer over any axes.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/layers/lora.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/einsum.hpp"

namespace tinyml::layers {

struct EinsumDenseOptions {
  /// The input, the kernel and the output: "ab,bc->ac", "...b,bc->...c" or "ab...,bc->ac...".
  std::string equation{};
  /// The sizes of the output's letters, without the batch's. `open_dim` stands for the input's size.
  Shape output_shape{};
  ActivationFunction activation{};
  std::optional<std::string> bias_axes{};  ///< The output's letters along which the bias varies. By default, no bias.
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

  void describe(OptionVisitor& option) {
    option("equation", equation);
    option("output_shape", output_shape);
    option("activation", activation);
    option("bias_axes", bias_axes);
    detail::describe_kernel_and_bias(option, *this);
    detail::describe_lora(option, *this);
  }
};

/// activation(einsum(equation, x, kernel) + bias).
class EinsumDenseLayer final : public detail::Configured<EinsumDenseOptions>, public Lora {
 public:
  explicit EinsumDenseLayer(const Options& options);

  [[nodiscard]] Config config() const override { return with_lora(Configured::config()); }
  [[nodiscard]] const Variable& kernel() const { return kernel_; }
  /// Undefined without `bias_axes`.
  [[nodiscard]] const Variable& bias() const { return bias_; }

 private:
  struct Plan {
    Shape kernel_shape{};
    Shape bias_shape{};
    int trailing_sums = 0;
    Initializer kernel_initializer{};  // Told which of the kernel's axes are inputs, and which outputs.
  };

  void build(const Shape& input) override {
    const Plan plan = plan_weights(input);
    trailing_sums_ = plan.trailing_sums;
    kernel_ = add_weight("kernel", plan.kernel_shape, plan.kernel_initializer,
                         {.regularizer = options_.kernel_regularizer, .constraint = options_.kernel_constraint});
    if (options_.bias_axes) {
      bias_ = add_weight("bias", plan.bias_shape, options_.bias_initializer,
                         {.regularizer = options_.bias_regularizer, .constraint = options_.bias_constraint});
    }
    make_adaptable(kernel_);
  }

  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (trailing_sums_ > 0) return options_.activation(as_dense(cast(x, dtype()), adapted(context)));
    const Tensor product = einsum(options_.equation, {cast(x, dtype()), adapted(context)});
    return options_.activation(options_.bias_axes ? product + bias_ : product);
  }

  [[nodiscard]] Plan plan_weights(const Shape& input);
  /// With the bias added straight to a matrix product, where a graph can fuse the two.
  [[nodiscard]] Tensor as_dense(const Tensor& x, const Tensor& kernel) const;

  Variable kernel_;
  Variable bias_;
  int trailing_sums_ = 0;  // How many axes are summed, if the equation is a Dense layer's but for reshapes.
};
using EinsumDense = Handle<EinsumDenseLayer>;

}  // namespace tinyml::layers
