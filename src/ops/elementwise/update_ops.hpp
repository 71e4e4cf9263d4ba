// The ops behind the optimizers' updates. Each takes the weight, its gradient, its slots, and last the learning rate.
#pragma once
#include <string_view>

#include "tinyml/core/op.hpp"
#include "tinyml/ops/updates.hpp"

namespace tinyml::detail {

/// (weight, gradient, learning rate) -> weight - learning rate * gradient. All have one dtype; the rate has rank 0.
struct SgdUpdate {
  static constexpr std::string_view name = "ApplyGradientDescent";

  [[nodiscard]] static TensorSpec infer(SpecSpan inputs);
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan outputs);
  [[nodiscard]] static Tensors vjp(const Backward& backward);
  static void reference(const KernelCall& call);
};

struct ApplyMomentum {
  static constexpr std::string_view name = "ApplyKerasMomentum";

  MomentumUpdateOptions options{};

  [[nodiscard]] Config attributes() const {
    return Config::object({{"momentum", options.momentum}, {"nesterov", options.nesterov}});
  }
  static SpecList infer(SpecSpan inputs);
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    return {(options.nesterov ? 6 : 4) * inputs[0].size()};
  }

  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
};

struct ApplyAdam {
  static constexpr std::string_view name = "ApplyAdam";

  AdamUpdateOptions options{};

  [[nodiscard]] Config attributes() const {
    return Config::object({{"beta_1", options.beta_1}, {"beta_2", options.beta_2}, {"epsilon", options.epsilon}});
  }
  static SpecList infer(SpecSpan inputs);
  // 3 for the momentum, 4 for the velocity and 5 for the weight.
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {12 * inputs[0].size()}; }

  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
};

}  // namespace tinyml::detail
