// The op behind `sgd_update`, for the passes that fuse it into the product that makes its gradient.
#pragma once
#include <string_view>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// (weight, gradient, learning rate) -> weight - learning rate * gradient. All have one dtype; the rate has rank 0.
struct SgdUpdate {
  static constexpr std::string_view name = "ApplyGradientDescent";

  [[nodiscard]] static TensorSpec infer(SpecSpan inputs);
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan outputs);
  [[nodiscard]] static Tensors vjp(const Backward& backward);
  static void reference(const KernelCall& call);
  static void run(const KernelCall& call);
  [[nodiscard]] static bool can_overwrite(std::size_t /*input*/) { return true; }
};

}  // namespace tinyml::detail
