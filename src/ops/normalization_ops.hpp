// The normalization op that graph passes recognize.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`. The inputs are x, gamma, beta, mean and variance, always all
/// five; the last four are [channels].
struct BatchNormInference {
  static constexpr std::string_view name = "BatchNorm";

  int axis = 0;  ///< In [0, rank).
  double epsilon = 1e-3;

  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(Specs inputs) const;
  [[nodiscard]] Cost cost(Specs inputs, Specs outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  void reference(const KernelCall& call) const;
  void run(const KernelCall& call) const;
  [[nodiscard]] std::int64_t scratch_bytes(Specs inputs, Workers workers) const;
  [[nodiscard]] bool can_overwrite(std::size_t input) const { return input == 0; }
};

}  // namespace tinyml::detail
