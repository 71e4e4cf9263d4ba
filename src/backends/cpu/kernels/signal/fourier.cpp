// Each vector lane transforms a row of its own. All tables are in the scratch memory, so nothing is allocated.
#include "backends/cpu/kernels/signal/fourier.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "backends/cpu/kernels/signal/fourier_plan.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/signal/fourier.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/transpose.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

template <typename D>
class FourierLanes {
 public:
  using T = hn::TFromD<D>;
  static constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(D()));

  FourierLanes(const FourierPlan& plan, const T* tables) : plan_(plan), tables_(tables) {}

  /// `memory` has room for two buffers.
  void transform_rows(const T* x, T* y, IndexRange rows, T* memory) const {
    const detail::Fourier& op = plan_.op;
    const std::int64_t read = plan_.entries * plan_.parts;
    const std::int64_t written = op.count * op.parts;
    const bool packs = plan_.form != FourierPlan::Form::complex;
    const std::int64_t read_step = plan_.parts == 2 || packs ? lanes : 2 * lanes;
    const std::int64_t written_step = op.parts == 2 || packs ? lanes : 2 * lanes;
    const std::int64_t room = 2 * plan_.room() * lanes;
    for (std::int64_t first = rows.begin; first < rows.end; first += lanes) {
      const std::int64_t used = std::min(lanes, rows.end - first);
      std::fill(memory + (used == lanes && read_step == lanes ? read * lanes : 0), memory + room, T{0});
      transpose_in_tiles<lanes>(x + first * read, read, memory, read_step, used, read);
      const T* result = compute({memory, memory + lanes}, {memory + room, memory + room + lanes});
      transpose_in_tiles<lanes>(result, written_step, y + first * written, written, written, used);
    }
  }

  /// Transforms the `size` numbers at the start of `memory`. Returns where the result is.
  const T* transform_alone(T* memory) const {
    T* const other = memory + 2 * plan_.room() * lanes;
    Buffer x{memory, memory + lanes};
    Buffer y{other, other + lanes};
    run_passes(x, y);
    return x.re;
  }

 private:
  using V = hn::Vec<D>;
  static constexpr D d{};

  struct Number {
    V re;
    V im;
  };
  /// Exchanging the parts before and after a transform reverses its direction.
  struct Buffer {
    T* re;
    T* im;

    [[nodiscard]] HWY_INLINE Number get(std::int64_t i) const {
      return {hn::LoadU(d, re + 2 * lanes * i), hn::LoadU(d, im + 2 * lanes * i)};
    }
    HWY_INLINE void set(std::int64_t i, Number value) const {
      hn::StoreU(value.re, d, re + 2 * lanes * i);
      hn::StoreU(value.im, d, im + 2 * lanes * i);
    }
    [[nodiscard]] Buffer exchanged() const { return {im, re}; }
  };

  static HWY_INLINE Number plus(Number a, Number b) { return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)}; }
  static HWY_INLINE Number minus(Number a, Number b) { return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)}; }
  /// a + i b, and a - i b.
  static HWY_INLINE Number plus_turned(Number a, Number b) { return {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)}; }
  static HWY_INLINE Number minus_turned(Number a, Number b) { return {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)}; }
  static HWY_INLINE Number plus_scaled(Number a, Number b, T factor) {
    return {hn::MulAdd(b.re, hn::Set(d, factor), a.re), hn::MulAdd(b.im, hn::Set(d, factor), a.im)};
  }
  static HWY_INLINE Number scaled(Number a, T real, T imaginary) {
    return {hn::Mul(a.re, hn::Set(d, real)), hn::Mul(a.im, hn::Set(d, imaginary))};
  }
  static HWY_INLINE Number times(Number a, const T* root) {
    const V re = hn::Set(d, root[0]);
    const V im = hn::Set(d, root[1]);
    return {hn::NegMulAdd(a.im, im, hn::Mul(a.re, re)), hn::MulAdd(a.re, im, hn::Mul(a.im, re))};
  }

  /// Turns `stride` interleaved transforms into `radix` times as many shorter ones. `Known` is the radix, or 0.
  template <std::int64_t Known>
  HWY_NOINLINE void run_pass(const Buffer x, const Buffer y, std::int64_t stride, std::int64_t any_radix) const {
    const std::int64_t radix = Known != 0 ? Known : any_radix;
    const std::int64_t share = plan_.size / radix;
    const T* const roots = tables_;
    for (std::int64_t first = 0; first < share; first += stride) {
      for (std::int64_t i = first; i < first + stride; ++i) {
        const auto in = [&](std::int64_t r) HWY_ATTR { return x.get(i + r * share); };
        const std::int64_t at = i + first * (radix - 1);
        const auto out = [&](std::int64_t r, Number value)
                             HWY_ATTR { y.set(at + r * stride, times(value, roots + 2 * r * first)); };
        const Number head = in(0);
        if constexpr (Known == 2) {
          const Number tail = in(1);
          y.set(at, plus(head, tail));
          out(1, minus(head, tail));
        } else if constexpr (Known == 4) {
          const Number even_sum = plus(head, in(2));
          const Number even_difference = minus(head, in(2));
          const Number odd_sum = plus(in(1), in(3));
          const Number odd_difference = minus(in(1), in(3));
          y.set(at, plus(even_sum, odd_sum));
          out(1, minus_turned(even_difference, odd_difference));
          out(2, minus(even_sum, odd_sum));
          out(3, plus_turned(even_difference, odd_difference));
        } else {
          // Entries r and radix - r meet conjugate roots, so their sum takes the cosine and their difference the sine.
          Number sums[largest_radix / 2];
          Number differences[largest_radix / 2];
          Number total = head;
#pragma GCC unroll 2
          for (std::int64_t r = 1; r <= radix / 2; ++r) {
            sums[r - 1] = plus(in(r), in(radix - r));
            differences[r - 1] = minus(in(r), in(radix - r));
            total = plus(total, sums[r - 1]);
          }
          y.set(at, total);
#pragma GCC unroll 2
          for (std::int64_t k = 1; k <= radix / 2; ++k) {
            Number cosines = head;
            Number sines{hn::Zero(d), hn::Zero(d)};
#pragma GCC unroll 2
            for (std::int64_t r = 1, turns = k; r <= radix / 2; ++r, turns += turns + k < radix ? k : k - radix) {
              cosines = plus_scaled(cosines, sums[r - 1], roots[2 * turns * share]);
              sines = plus_scaled(sines, differences[r - 1], roots[2 * turns * share + 1]);
            }
            out(k, plus_turned(cosines, sines));
            out(radix - k, minus_turned(cosines, sines));
          }
        }
      }
    }
  }

  /// Leaves the result in `x` and the spare buffer in `y`.
  void run_passes(Buffer& x, Buffer& y) const {
    for (std::int64_t stride = 1; stride < plan_.size; std::swap(x, y)) {
      const std::int64_t radix = radix_of(plan_.size / stride);
      switch (radix) {
        case 2: run_pass<2>(x, y, stride, radix); break;
        case 3: run_pass<3>(x, y, stride, radix); break;
        case 4: run_pass<4>(x, y, stride, radix); break;
        case 5: run_pass<5>(x, y, stride, radix); break;
        default: run_pass<0>(x, y, stride, radix); break;
      }
      stride *= radix;
    }
  }

  HWY_NOINLINE void multiply(const Buffer x, std::int64_t table, std::int64_t count) const {
    for (std::int64_t j = 0; j < count; ++j) x.set(j, times(x.get(j), tables_ + 2 * (table + j)));
  }

  /// The forward transform of `length` numbers, which zeros follow.
  void transform(Buffer& x, Buffer& y) const {
    if (plan_.is_direct()) return run_passes(x, y);
    // j k = (j^2 + k^2 - (k - j)^2) / 2, so the transform is a convolution between two products with a chirp.
    multiply(x, plan_.chirp(), plan_.length);
    run_passes(x, y);
    multiply(x, plan_.filter(), plan_.size);
    exchange(x, y);
    run_passes(x, y);
    exchange(x, y);
    multiply(x, plan_.chirp(), plan_.length);
  }

  static void exchange(Buffer& x, Buffer& y) {
    x = x.exchanged();
    y = y.exchanged();
  }

  /// Returns the start of the buffer with the result.
  const T* compute(Buffer x, Buffer y) const {
    const std::int64_t half = plan_.length;
    const T* const twiddles = tables_ + 2 * plan_.twiddles();
    const T sign = plan_.op.inverse ? -1 : 1;
    if (plan_.form == FourierPlan::Form::complex) {
      if (plan_.op.inverse) exchange(x, y);
      transform(x, y);
      return std::min(x.re, x.im);
    }
    if (plan_.form == FourierPlan::Form::real_input) {
      // The even and the odd samples were the two parts. Their spectra come apart by symmetry.
      transform(x, y);
      for (std::int64_t k = 0; k < plan_.op.count; ++k) {
        const Number a = scaled(x.get(k == half ? 0 : k), T{0.5}, T{0.5});
        const Number b = scaled(x.get(k == 0 ? 0 : half - k), T{0.5}, T{-0.5});
        y.set(k, scaled(minus_turned(plus(a, b), times(minus(a, b), twiddles + 2 * k)), 1, sign));
      }
      return y.re;
    }
    // The same backwards, for the symmetric spectrum that has this real part.
    for (std::int64_t j = 0; j < half; ++j) {
      Number a = scaled(x.get(j), T{0.5}, sign / 2);
      Number b = scaled(x.get(half - j), T{0.5}, -sign / 2);
      if (j == 0) {
        a = {x.get(0).re, hn::Zero(d)};
        b = {x.get(half).re, hn::Zero(d)};
      }
      y.set(j, plus_turned(plus(a, b), times(minus(a, b), twiddles + 2 * j)));
    }
    std::fill(y.re + 2 * lanes * half, y.re + 2 * lanes * plan_.size, T{0});
    transform(y, x);
    return y.re;
  }

  const FourierPlan& plan_;
  const T* tables_;
};

/// Wider vectors would push the buffers out of the cache.
template <typename T>
using FourierTag = hn::CappedTag<T, 32 / sizeof(T)>;

/// False on a target without vectors.
bool fourier_in_lanes([[maybe_unused]] const FourierPlan& plan, [[maybe_unused]] const KernelCall& call,
                      [[maybe_unused]] IndexRange rows, [[maybe_unused]] void* memory) {
  if constexpr (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128) {
    const auto run = [&]<typename T>(const T* x) HWY_ATTR {
      FourierLanes<FourierTag<T>>(plan, reinterpret_cast<const T*>(call.scratch))
          .transform_rows(x, call.output().data<T>(), rows, static_cast<T*>(memory));
    };
    call.input().dtype() == DType::float32 ? run(call.input().data<float>()) : run(call.input().data<double>());
    return true;
  }
  return false;
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(fourier_in_lanes);

namespace {

template <typename T>
using SingleRow = HWY_NAMESPACE::FourierLanes<hwy::HWY_NAMESPACE::CappedTag<T, 1>>;

/// How the rows are spread over lanes and threads.
struct FourierSchedule {
  FourierSchedule(const FourierPlan& plan, DType dtype, Workers workers)
      : lanes(plan.rows < 3 ? 1 : 32 / size_of(dtype)),
        shards(workers.shards_for(2.0 * static_cast<double>(plan.rows) * static_cast<double>(plan.size),
                                  (plan.rows + lanes - 1) / lanes)),
        table_bytes((2 * plan.table_entries() * size_of(dtype) + 63) / 64 * 64),
        shard_bytes(4 * plan.room() * lanes * size_of(dtype)) {}

  std::int64_t lanes;
  int shards;
  std::int64_t table_bytes;
  std::int64_t shard_bytes;
};

/// exp(-2 pi i * turns / whole)
std::array<double, 2> unit_root(std::int64_t turns, std::int64_t whole) {
  if (2 * turns == whole) return {-1, 0};
  const double angle = -2 * std::numbers::pi * static_cast<double>(turns) / static_cast<double>(whole);
  return {std::cos(angle), std::sin(angle)};
}

template <typename T>
void fill_roots(std::int64_t order, std::int64_t count, T* table) {
  // One sine and cosine serve a block of roots, which is as exact as float64 needs and far quicker.
  constexpr std::int64_t block = 32;
  std::array<std::array<double, 2>, block> fine{};
  for (std::int64_t i = 0; i < std::min(block, count); ++i) fine.data()[i] = unit_root(i, order);
  for (std::int64_t first = 0; first < count; first += block) {
    const auto [cosine, sine] = unit_root(first, order);
    for (std::int64_t i = 0; i < std::min(block, count - first); ++i) {
      const auto [re, im] = fine.data()[i];
      const bool is_half_turn = 2 * (first + i) == order;
      *table++ = static_cast<T>(is_half_turn ? -1 : cosine * re - sine * im);
      *table++ = static_cast<T>(is_half_turn ? 0 : cosine * im + sine * re);
    }
  }
}

/// `work` has room for the buffers of one row.
template <typename T>
void fill_tables(const FourierPlan& plan, T* tables, T* work) {
  fill_roots(plan.size, plan.size, tables);
  fill_roots(plan.op.length, plan.chirp() - plan.twiddles(), tables + 2 * plan.twiddles());
  if (plan.is_direct()) return;
  std::fill_n(work, 2 * plan.size, T{0});
  for (std::int64_t j = 0; j < plan.length; ++j) {
    const auto [re, im] = unit_root(j * j % (2 * plan.length), 2 * plan.length);
    const std::int64_t mirrored = (plan.size - j) % plan.size;
    tables[2 * (plan.chirp() + j)] = static_cast<T>(re);
    tables[2 * (plan.chirp() + j) + 1] = static_cast<T>(im);
    work[2 * j] = work[2 * mirrored] = static_cast<T>(re / static_cast<double>(plan.size));
    work[2 * j + 1] = work[2 * mirrored + 1] = static_cast<T>(-im / static_cast<double>(plan.size));
  }
  std::copy_n(SingleRow<T>(plan, tables).transform_alone(work), 2 * plan.size, tables + 2 * plan.filter());
}

template <typename T>
void run_fourier(const FourierPlan& plan, const KernelCall& call) {
  const FourierSchedule schedule(plan, call.input().dtype(), call.workers);
  auto* const tables = reinterpret_cast<T*>(call.scratch);
  const auto memory_of = [&](int shard) {
    return reinterpret_cast<T*>(call.scratch + schedule.table_bytes + shard * schedule.shard_bytes);
  };
  fill_tables(plan, tables, memory_of(0));
  call.workers.run(schedule.shards, [&](int shard) {
    const IndexRange rows = detail::shard_range(plan.rows, shard, schedule.shards, schedule.lanes);
    if (schedule.lanes > 1 && TINYML_DISPATCH(fourier_in_lanes)(plan, call, rows, memory_of(shard))) return;
    SingleRow<T>(plan, tables).transform_rows(call.input().data<T>(), call.output().data<T>(), rows, memory_of(shard));
  });
}

}  // namespace

std::int64_t fourier_scratch_bytes(const detail::Fourier& op, const TensorSpec& input, Workers workers) {
  const FourierSchedule schedule(FourierPlan(op, input.shape), input.dtype, workers);
  return schedule.table_bytes + schedule.shards * schedule.shard_bytes;
}

void fourier(const detail::Fourier& op, const KernelCall& call) {
  const FourierPlan plan(op, call.input().shape());
  call.input().dtype() == DType::float32 ? run_fourier<float>(plan, call) : run_fourier<double>(plan, call);
}

}  // namespace tinyml::kernels
#endif
