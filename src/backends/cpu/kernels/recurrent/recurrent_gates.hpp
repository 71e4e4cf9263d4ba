// The elementwise part of one recurrent step, forward and backward. A row's gates lie one after another, `units` apart.
// Rows in scratch memory must have a vector of slack at their end; `kept` needs none.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/recurrent/recurrent.hpp"
#include "backends/cpu/kernels/recurrent/strips.hpp"

namespace tinyml::kernels {

/// A GRU that resets first has a product in the middle of its step, and so a part of its own for the reset gate.
enum class StepPart : std::uint8_t { main, reset };

struct GateStep {
  CellForm form{};
  std::int64_t units = 0;
  Rows<const bool> active{};  ///< Null for all. Other rows are left alone.
  Rows<const float> sums{};   ///< x W + b, and but for a GRU, h U as well.
  Rows<const float> recurrent_sums{};
  Rows<float> h{};
  Rows<float> c{};
  Rows<const float> fed_h{};  ///< For the reset part: h as the recurrent kernel gets it,
  Rows<float> reset_h{};      ///< and its product with the gate.
  Rows<float> kept{};         ///< May be null.
};
void advance_gates(const GateStep& step, StepPart part, IndexRange rows);

/// Turns the gradients of the new state into those of the sums. In `h` and `c` it leaves what reaches the old state
/// without passing the recurrent kernel.
struct GateGradientStep {
  CellForm form{};
  std::int64_t units = 0;
  Rows<const bool> active{};  ///< Null for all. Other rows keep `h` and `c`, and their sums get zeros.
  Rows<const float> kept{};
  Rows<float> h{};
  Rows<float> c{};
  Rows<float> sums{};
  /// A GRU that resets after gets the gradient of h U + b1 for n. The reset part of the other gives r * fed_h.
  Rows<float> candidate{};
  Rows<const float> fed_h{};  ///< For the reset part.
  Rows<float> through{};      ///< For the reset part: the gradient of r * fed_h, which becomes that of fed_h.
};
void reverse_gates(const GateGradientStep& step, StepPart part, IndexRange rows);

/// result = values * factor + addend, touching nothing past a row's `width`.
struct RowBlend {
  std::int64_t rows = 0;
  std::int64_t width = 0;
  Rows<float> result{};
  Rows<const float> values{};  ///< Null for zeros.
  Rows<const bool> active{};   ///< Null for all. The values of other rows are taken as zeros, and not read.
  Rows<const float> factor{};  ///< May be null.
  Rows<const float> addend{};  ///< May be null, or the result.
};
void blend_rows(const RowBlend& blend);

}  // namespace tinyml::kernels
