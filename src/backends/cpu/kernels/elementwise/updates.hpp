// Optimizer steps on contiguous float32 arrays; `tinyml/ops/updates.hpp` has the formulas. Any new array may have the
// memory of any old one.
#pragma once
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// Null stands for an array that the rule does not have.
struct UpdateArrays {
  std::int64_t count = 0;
  float rate = 0;
  const float* weight = nullptr;
  const float* gradient = nullptr;
  const float* momentum = nullptr;
  const float* velocity = nullptr;
  float* new_weight = nullptr;
  float* new_momentum = nullptr;
  float* new_velocity = nullptr;
};

void sgd_update(const UpdateArrays& arrays, Workers workers);
void momentum_update(const UpdateArrays& arrays, double momentum, bool nesterov, Workers workers);
void adam_update(const UpdateArrays& arrays, double beta_1, double beta_2, double epsilon, Workers workers);

}  // namespace tinyml::kernels
