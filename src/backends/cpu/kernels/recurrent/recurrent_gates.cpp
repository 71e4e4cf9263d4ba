#include "backends/cpu/kernels/recurrent/recurrent_gates.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/recurrent/recurrent_gates.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::lanes;
using partial::load;
using partial::splat;
using partial::store;

// A step of a narrow layer spends as long in its activations as in its products. So these two take exp as a ratio of
// short polynomials, whose division merges with their own: half the work of those in `vector_math.hpp`.

/// Adding it rounds to a whole number, and leaves that number in the low bits.
constexpr float rounder = 12582912.0f;

/// 2^(n - 127), for the n in the low bits.
HWY_INLINE Floats power_of_low_bits(Floats shifted) {
  const hn::RebindToUnsigned<partial::FloatTag> bits;
  return hn::BitCast(partial::FloatTag(), hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
}

/// Within 7e-7 relatively, down to x = -20.
HWY_INLINE Floats gate_sigmoid(Floats x) {
  constexpr float log2_e = 1.44269504f;
  x = partial::clamp(x, splat(-80), splat(80));
  const Floats shifted = hn::NegMulAdd(x, splat(log2_e), splat(rounder + 127));
  const Floats r = hn::NegMulAdd(x, splat(log2_e), hn::Sub(splat(rounder + 127), shifted));
  // exp(-x) = 2^n * 2^r, and 2^r = (even + slope r) / (even - slope r).
  const Floats even = hn::MulAdd(r, r, splat(25.0391f));
  const Floats slope = splat(8.6778365f);
  const Floats below = hn::NegMulAdd(r, slope, even);
  return hn::Div(below, hn::MulAdd(power_of_low_bits(shifted), hn::MulAdd(r, slope, even), below));
}

/// Within 4e-7 relatively.
HWY_INLINE Floats gate_tanh(Floats x) {
  x = partial::clamp(x, splat(-20), splat(20));
  const Floats shifted = hn::MulAdd(x, splat(2.88539008f), splat(rounder + 126));
  const Floats u = hn::MulAdd(hn::Sub(splat(rounder + 126), shifted), splat(0.346573591f), x);
  // exp(2 x) = 2^n * exp(2 u), and tanh(u) = odd / even.
  const Floats square = hn::Mul(u, u);
  const Floats even = hn::MulAdd(square, splat(6), splat(15));
  const Floats odd = hn::Mul(u, hn::Add(square, splat(15)));
  const Floats excess = hn::Sub(power_of_low_bits(shifted), splat(0.5f));
  const Floats both = hn::Add(even, odd);
  return hn::Div(hn::MulAdd(excess, both, odd), hn::MulAdd(excess, both, even));
}

HWY_INLINE float hard_slope(Squash kind) { return kind == Squash::hard_sigmoid ? 1.0f / 6 : 0.2f; }

HWY_INLINE Floats squash(Squash kind, Floats x) {
  switch (kind) {
    case Squash::linear: return x;
    case Squash::relu: return hn::IfThenZeroElse(hn::Le(x, splat(0)), x);
    case Squash::tanh: return gate_tanh(x);
    case Squash::sigmoid: return gate_sigmoid(x);
    case Squash::softsign: return hn::Div(x, hn::Add(hn::Abs(x), splat(1)));
    default: return partial::clamp(hn::MulAdd(x, splat(hard_slope(kind)), splat(0.5f)), splat(0), splat(1));
  }
}

/// The gradient of the argument, from the result `y` and its gradient.
HWY_INLINE Floats unsquash(Squash kind, Floats y, Floats dy) {
  switch (kind) {
    case Squash::linear: return dy;
    case Squash::relu: return partial::gated(dy, y);
    case Squash::tanh: return hn::Mul(dy, hn::NegMulAdd(y, y, splat(1)));
    case Squash::sigmoid: return hn::Mul(dy, hn::NegMulAdd(y, y, y));
    case Squash::softsign: {
      const Floats root = hn::Sub(splat(1), hn::Abs(y));
      return hn::Mul(dy, hn::Mul(root, root));
    }
    default: return partial::gated(hn::Mul(dy, splat(hard_slope(kind))), hn::NegMulAdd(y, y, y));
  }
}

/// The activations of a form. With the usual ones known to the compiler, the loops have no branches.
struct UsualActivations {
  static constexpr Squash activation = Squash::tanh;
  static constexpr Squash recurrent_activation = Squash::sigmoid;
};

bool is_usual(const CellForm& form) {
  return form.activation == Squash::tanh && form.recurrent_activation == Squash::sigmoid;
}

bool is_active(const Rows<const bool>& active, std::int64_t row) { return active.data == nullptr || *active[row]; }

/// Loads and stores that stop at the end of a row of `width` floats.
class RowEnd {
 public:
  explicit RowEnd(std::int64_t width) : whole_(width / lanes * lanes), last_(width - whole_) {}

  [[nodiscard]] HWY_INLINE Floats load(const float* row, std::int64_t j) const {
    return HWY_LIKELY(j < whole_) ? partial::load(row + j) : last_.load(row + j);
  }
  HWY_INLINE void store(Floats values, float* row, std::int64_t j) const {
    if (HWY_LIKELY(j < whole_)) {
      partial::store(values, row + j);
    } else {
      last_.store(values, row + j);
    }
  }

 private:
  std::int64_t whole_;
  partial::FirstLanes last_;
};

// The steps are copied, so that the compiler knows that no store changes them.
// NOLINTBEGIN(performance-unnecessary-value-param)

template <typename Form>
HWY_NOINLINE void advance_simple(const GateStep step, const Form form, IndexRange rows) {
  const std::int64_t units = step.units;
  const RowEnd end(units);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    if (!is_active(step.active, row)) continue;
    const float* const sums = step.sums[row];
    float* const h = step.h[row];
    float* const kept = step.kept.from(row).data;
    for (std::int64_t j = 0; j < units; j += lanes) {
      const Floats next = squash(form.activation, load(sums + j));
      if (kept != nullptr) {
        end.store(load(h + j), kept, j);
        end.store(next, kept + units, j);
      }
      store(next, h + j);
    }
  }
}

// Two loops with short chains of dependent instructions overlap better than one with a long chain.
template <typename Form>
HWY_NOINLINE void advance_lstm(const GateStep step, const Form form, IndexRange rows) {
  const std::int64_t units = step.units;
  const RowEnd end(units);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    if (!is_active(step.active, row)) continue;
    const float* const sums = step.sums[row];
    float* const c = step.c[row];
    float* const kept = step.kept.from(row).data;
    for (std::int64_t j = 0; j < units; j += lanes) {
      const Floats g = squash(form.activation, load(sums + 2 * units + j));
      const Floats i = squash(form.recurrent_activation, load(sums + j));
      const Floats f = squash(form.recurrent_activation, load(sums + units + j));
      const Floats old = load(c + j);
      store(hn::MulAdd(f, old, hn::Mul(i, g)), c + j);
      if (kept != nullptr) {
        end.store(i, kept + units, j);
        end.store(f, kept + 2 * units, j);
        end.store(g, kept + 3 * units, j);
        end.store(old, kept + 5 * units, j);
      }
    }
  }
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    if (!is_active(step.active, row)) continue;
    const float* const sums = step.sums[row] + 3 * units;
    const float* const c = step.c[row];
    float* const h = step.h[row];
    float* const kept = step.kept.from(row).data;
    for (std::int64_t j = 0; j < units; j += lanes) {
      const Floats squashed = squash(form.activation, load(c + j));
      const Floats o = squash(form.recurrent_activation, load(sums + j));
      if (kept != nullptr) {
        end.store(load(h + j), kept, j);
        end.store(o, kept + 4 * units, j);
      }
      store(hn::Mul(o, squashed), h + j);
    }
  }
}

/// Leaves r * fed_h in `reset_h`, or if the GRU resets after, r * (h U + b1).
template <typename Form>
HWY_NOINLINE void advance_reset(const GateStep step, const Form form, IndexRange rows) {
  const std::int64_t units = step.units;
  const RowEnd end(units);
  const bool after = step.form.cell == CellType::gru;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    if (!is_active(step.active, row)) continue;
    const float* const sums = step.sums[row] + units;
    const float* const recurrent = step.recurrent_sums[row] + units;
    const float* const gated = after ? recurrent + units : step.fed_h[row];
    float* const result = step.reset_h[row];
    float* const kept = step.kept.from(row).data;
    for (std::int64_t j = 0; j < units; j += lanes) {
      const Floats r = squash(form.recurrent_activation, hn::Add(load(sums + j), load(recurrent + j)));
      const Floats value = load(gated + j);
      store(hn::Mul(r, value), result + j);
      if (kept != nullptr) {
        end.store(r, kept + 2 * units, j);
        if (after) end.store(value, kept + 4 * units, j);
      }
    }
  }
}

template <typename Form>
HWY_NOINLINE void advance_gru(const GateStep step, const Form form, IndexRange rows) {
  const std::int64_t units = step.units;
  const RowEnd end(units);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    if (!is_active(step.active, row)) continue;
    const float* const sums = step.sums[row];
    const float* const recurrent = step.recurrent_sums[row];
    const float* const candidate = step.form.cell == CellType::gru ? step.reset_h[row] : recurrent + 2 * units;
    float* const h = step.h[row];
    float* const kept = step.kept.from(row).data;
    for (std::int64_t j = 0; j < units; j += lanes) {
      const Floats n = squash(form.activation, hn::Add(load(sums + 2 * units + j), load(candidate + j)));
      const Floats z = squash(form.recurrent_activation, hn::Add(load(sums + j), load(recurrent + j)));
      const Floats old = load(h + j);
      store(hn::MulAdd(z, old, hn::NegMulAdd(z, n, n)), h + j);
      if (kept != nullptr) {
        end.store(old, kept, j);
        end.store(z, kept + units, j);
        end.store(n, kept + 3 * units, j);
      }
    }
  }
}

template <typename Form>
void advance(const GateStep& step, const Form& form, StepPart part, IndexRange rows) {
  if (step.form.cell == CellType::simple) return advance_simple(step, form, rows);
  if (step.form.cell == CellType::lstm) return advance_lstm(step, form, rows);
  if (step.form.cell == CellType::gru || part == StepPart::reset) advance_reset(step, form, rows);
  if (part == StepPart::main) advance_gru(step, form, rows);
}

template <typename Form>
HWY_INLINE void reverse_simple(const GateGradientStep& step, const Form& form, const RowEnd& end, std::int64_t row) {
  float* const dh = step.h[row];
  for (std::int64_t j = 0; j < step.units; j += lanes) {
    store(unsquash(form.activation, end.load(step.kept[row] + step.units, j), load(dh + j)), step.sums[row] + j);
    store(splat(0), dh + j);
  }
}

template <typename Form>
HWY_INLINE void reverse_lstm(const GateGradientStep& step, const Form& form, const RowEnd& end, std::int64_t row) {
  const std::int64_t units = step.units;
  const float* const kept = step.kept[row];
  float* const sums = step.sums[row];
  for (std::int64_t j = 0; j < units; j += lanes) {
    const Floats i = end.load(kept + units, j);
    const Floats f = end.load(kept + 2 * units, j);
    const Floats g = end.load(kept + 3 * units, j);
    const Floats o = end.load(kept + 4 * units, j);
    const Floats old = end.load(kept + 5 * units, j);
    const Floats squashed = squash(form.activation, hn::MulAdd(f, old, hn::Mul(i, g)));
    const Floats dh = load(step.h[row] + j);
    const Floats dc = hn::Add(load(step.c[row] + j), unsquash(form.activation, squashed, hn::Mul(dh, o)));
    end.store(unsquash(form.recurrent_activation, i, hn::Mul(dc, g)), sums, j);
    end.store(unsquash(form.recurrent_activation, f, hn::Mul(dc, old)), sums + units, j);
    end.store(unsquash(form.activation, g, hn::Mul(dc, i)), sums + 2 * units, j);
    end.store(unsquash(form.recurrent_activation, o, hn::Mul(dh, squashed)), sums + 3 * units, j);
    store(hn::Mul(dc, f), step.c[row] + j);
    store(splat(0), step.h[row] + j);
  }
}

template <typename Form>
HWY_INLINE void reverse_gru(const GateGradientStep& step, const Form& form, const RowEnd& end, std::int64_t row) {
  const std::int64_t units = step.units;
  const float* const kept = step.kept[row];
  float* const sums = step.sums[row];
  for (std::int64_t j = 0; j < units; j += lanes) {
    const Floats z = end.load(kept + units, j);
    const Floats n = end.load(kept + 3 * units, j);
    const Floats dh = load(step.h[row] + j);
    const Floats dn = unsquash(form.activation, n, hn::NegMulAdd(z, dh, dh));
    end.store(unsquash(form.recurrent_activation, z, hn::Mul(dh, hn::Sub(end.load(kept, j), n))), sums, j);
    end.store(dn, sums + 2 * units, j);
    store(hn::Mul(dh, z), step.h[row] + j);
    if (step.form.cell == CellType::gru) {
      const Floats r = end.load(kept + 2 * units, j);
      end.store(unsquash(form.recurrent_activation, r, hn::Mul(dn, end.load(kept + 4 * units, j))), sums + units, j);
      store(hn::Mul(dn, r), step.candidate[row] + j);
    }
  }
}

template <typename Form>
HWY_INLINE void reverse_reset(const GateGradientStep& step, const Form& form, const RowEnd& end, std::int64_t row) {
  const std::int64_t units = step.units;
  for (std::int64_t j = 0; j < units; j += lanes) {
    const Floats r = end.load(step.kept[row] + 2 * units, j);
    const Floats fed = load(step.fed_h[row] + j);
    const Floats through = load(step.through[row] + j);
    end.store(unsquash(form.recurrent_activation, r, hn::Mul(through, fed)), step.sums[row] + units, j);
    store(hn::Mul(through, r), step.through[row] + j);
    store(hn::Mul(r, fed), step.candidate[row] + j);
  }
}

template <typename Form>
HWY_NOINLINE void reverse(const GateGradientStep step, const Form form, StepPart part, IndexRange rows) {
  const RowEnd end(step.units);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    if (!is_active(step.active, row)) {
      std::fill_n(step.sums[row], step.form.gates() * step.units, 0.0f);
      if (step.form.is_gru()) std::fill_n(step.candidate[row], step.units, 0.0f);
    } else if (step.form.cell == CellType::simple) {
      reverse_simple(step, form, end, row);
    } else if (step.form.cell == CellType::lstm) {
      reverse_lstm(step, form, end, row);
    } else if (part == StepPart::main) {
      reverse_gru(step, form, end, row);
    } else {
      reverse_reset(step, form, end, row);
    }
  }
}

template <bool Plain>
HWY_NOINLINE void blend_each_row(const RowBlend blend) {
  const RowEnd end(blend.width);
  for (std::int64_t row = 0; row < blend.rows; ++row) {
    const float* const values = is_active(blend.active, row) ? blend.values.from(row).data : nullptr;
    float* const result = blend.result[row];
    for (std::int64_t j = 0; j < blend.width; j += lanes) {
      Floats value = values == nullptr ? splat(0) : end.load(values, j);
      if (!Plain && blend.factor.data != nullptr) value = hn::Mul(value, end.load(blend.factor[row], j));
      if (!Plain && blend.addend.data != nullptr) value = hn::Add(value, end.load(blend.addend[row], j));
      end.store(value, result, j);
    }
  }
}

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace

void advance_gates_loop(const GateStep& step, StepPart part, IndexRange rows) {
  is_usual(step.form) ? advance(step, UsualActivations{}, part, rows) : advance(step, step.form, part, rows);
}

void reverse_gates_loop(const GateGradientStep& step, StepPart part, IndexRange rows) {
  is_usual(step.form) ? reverse(step, UsualActivations{}, part, rows) : reverse(step, step.form, part, rows);
}

void blend_rows_loop(const RowBlend& blend) {
  const bool plain = blend.factor.data == nullptr && blend.addend.data == nullptr;
  plain ? blend_each_row<true>(blend) : blend_each_row<false>(blend);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(advance_gates_loop);
HWY_EXPORT(reverse_gates_loop);
HWY_EXPORT(blend_rows_loop);

void advance_gates(const GateStep& step, StepPart part, IndexRange rows) {
  TINYML_DISPATCH(advance_gates_loop)(step, part, rows);
}

void reverse_gates(const GateGradientStep& step, StepPart part, IndexRange rows) {
  TINYML_DISPATCH(reverse_gates_loop)(step, part, rows);
}

void blend_rows(const RowBlend& blend) { TINYML_DISPATCH(blend_rows_loop)(blend); }

}  // namespace tinyml::kernels
#endif
