// Recurrent cells over whole sequences in float32, forward and backward. `tinyml/ops/recurrent.hpp` has the formulas.
#pragma once
#include <array>
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

enum class Cell : std::uint8_t { simple, gru, gru_reset_before, lstm };
enum class Squash : std::uint8_t { linear, relu, tanh, sigmoid, hard_sigmoid, hard_sigmoid_keras2, softsign };

struct CellForm {
  Cell cell = Cell::lstm;
  Squash activation = Squash::tanh;
  Squash recurrent_activation = Squash::sigmoid;

  [[nodiscard]] constexpr bool is_gru() const { return cell == Cell::gru || cell == Cell::gru_reset_before; }
  [[nodiscard]] constexpr std::int64_t gates() const { return cell == Cell::simple ? 1 : (is_gru() ? 3 : 4); }
  /// What a step keeps for the gradient, `units` floats each: the h before it, each activated gate, and last an LSTM's
  /// c before it, or a GRU's h U + b1 for n.
  [[nodiscard]] constexpr std::int64_t kept_slots() const {
    return 1 + gates() + (cell == Cell::lstm || cell == Cell::gru ? 1 : 0);
  }
};

/// All that decides how much memory a run needs.
struct RecurrentShape {
  CellForm form{};
  std::int64_t batch = 0;
  std::int64_t steps = 0;
  std::int64_t features = 0;
  std::int64_t units = 0;
  int directions = 1;

  [[nodiscard]] std::int64_t columns() const { return form.gates() * units; }
  [[nodiscard]] std::int64_t kept_width() const { return form.kept_slots() * units; }
};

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
