// Recurrent cells over whole sequences in float32, forward and backward. `tinyml/ops/recurrent.hpp` has the formulas.
#pragma once
#include <array>
#include <cstdint>

#include "ops/nn/cell_form.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

using detail::CellType, detail::CellForm, detail::RecurrentShape, detail::Squash;

/// One direction's tensors, or their gradients. Those that are not there are null.
template <typename T>
struct RecurrentOperands {
  T* kernel = nullptr;
  T* recurrent_kernel = nullptr;
  T* bias = nullptr;
  T* h = nullptr;
  T* c = nullptr;
};

template <typename T>
struct RecurrentState {
  T* h = nullptr;
  T* c = nullptr;
};

struct RecurrentProblem {
  struct Direction {
    RecurrentOperands<const float> operands{};
    const float* scale = nullptr;
    bool reverse = false;
  };

  RecurrentShape shape{};
  const float* x = nullptr;
  const bool* mask = nullptr;
  bool return_sequences = true;
  bool zero_output_for_mask = false;
  std::array<Direction, 2> directions{};
};

struct RecurrentOutputs {
  float* output = nullptr;
  std::array<RecurrentState<float>, 2> state{};
  /// [directions, steps in the order taken, batch, kept_width], or null. Masked steps are left unwritten.
  float* kept = nullptr;
};

struct RecurrentGradients {
  const float* kept = nullptr;
  const float* output = nullptr;
  std::array<RecurrentState<const float>, 2> state{};

  float* x = nullptr;
  std::array<RecurrentOperands<float>, 2> operands{};  ///< The weights' are either all wanted or none.
};

[[nodiscard]] std::int64_t recurrent_scratch_floats(const RecurrentShape& shape, Workers workers);
void recurrent_forward(const RecurrentProblem& problem, const RecurrentOutputs& outputs, float* scratch,
                       Workers workers);

[[nodiscard]] std::int64_t recurrent_gradient_scratch_floats(const RecurrentShape& shape, Workers workers);
void recurrent_backward(const RecurrentProblem& problem, const RecurrentGradients& gradients, float* scratch,
                        Workers workers);

}  // namespace tinyml::kernels
