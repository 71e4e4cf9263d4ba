// The kinds of built-in recurrent cell, and the sizes of a run. `tinyml/ops/recurrent.hpp` has the formulas.
#pragma once
#include <cstdint>

namespace tinyml::detail {

enum class CellType : std::uint8_t { simple, gru, gru_reset_before, lstm };
enum class Squash : std::uint8_t { linear, relu, tanh, sigmoid, hard_sigmoid, hard_sigmoid_keras2, softsign };

struct CellForm {
  CellType cell = CellType::lstm;
  Squash activation = Squash::tanh;
  Squash recurrent_activation = Squash::sigmoid;

  [[nodiscard]] constexpr bool is_gru() const { return cell == CellType::gru || cell == CellType::gru_reset_before; }
  [[nodiscard]] constexpr std::int64_t gates() const { return cell == CellType::simple ? 1 : (is_gru() ? 3 : 4); }
  /// What a step keeps for the gradient, `units` floats each: the h before it, each activated gate, and last an LSTM's
  /// c before it, or a GRU's h U + b1 for n.
  [[nodiscard]] constexpr std::int64_t kept_slots() const {
    return 1 + gates() + (cell == CellType::lstm || cell == CellType::gru ? 1 : 0);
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

}  // namespace tinyml::detail
