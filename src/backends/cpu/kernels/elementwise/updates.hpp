// Optimizer steps on contiguous float32 or float64 arrays; `tinyml/ops/updates.hpp` has the formulas. Any new array may
// have the memory of any old one.
#pragma once
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// Null stands for an array that the rule does not have.
template <typename T>
struct UpdateArrays {
  std::int64_t count = 0;
  T rate = 0;
  const T* weight = nullptr;
  const T* gradient = nullptr;
  const T* momentum = nullptr;
  const T* velocity = nullptr;
  T* new_weight = nullptr;
  T* new_momentum = nullptr;
  T* new_velocity = nullptr;
};

struct UpdateRule {
  double momentum = 0;
  bool nesterov = false;
  double beta_1 = 0;
  double beta_2 = 0;
  double epsilon = 0;
};

/// Adam's step if there is a momentum, otherwise that of SGD, with momentum if there is a velocity.
void update(const UpdateRule& rule, const UpdateArrays<float>& arrays, Workers workers);
void update(const UpdateRule& rule, const UpdateArrays<double>& arrays, Workers workers);

}  // namespace tinyml::kernels
