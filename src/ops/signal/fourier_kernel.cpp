// The fast Fourier transform. A length with only small prime factors takes Stockham's passes, which need no
// reordering. Any other becomes a convolution of a power-of-two length, by Bluestein's method. All tables are in the
// scratch memory, so nothing is allocated.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "ops/signal/fourier_op.hpp"

namespace tinyml::detail {
namespace {

/// With the even ones last, the highest frequency meets no root but 1 and -1, so that of a real signal is real.
constexpr std::array<std::int64_t, 7> fft_radices{3, 5, 7, 11, 13, 4, 2};
/// Rows that are transformed side by side, so that the compiler can use one vector for them.
constexpr std::size_t fft_lanes = 4;

/// One complex number from each of several rows.
template <typename T, std::size_t Lanes = 1>
struct ComplexLanes {
  std::array<T, Lanes> re;
  std::array<T, Lanes> im;

  friend ComplexLanes operator+(ComplexLanes a, const ComplexLanes& b) {
    for (std::size_t i = 0; i < Lanes; ++i) a.re[i] += b.re[i];
    for (std::size_t i = 0; i < Lanes; ++i) a.im[i] += b.im[i];
    return a;
  }
  friend ComplexLanes operator-(ComplexLanes a, const ComplexLanes& b) {
    for (std::size_t i = 0; i < Lanes; ++i) a.re[i] -= b.re[i];
    for (std::size_t i = 0; i < Lanes; ++i) a.im[i] -= b.im[i];
    return a;
  }
  friend ComplexLanes operator*(ComplexLanes a, T factor) {
    for (std::size_t i = 0; i < Lanes; ++i) a.re[i] *= factor;
    for (std::size_t i = 0; i < Lanes; ++i) a.im[i] *= factor;
    return a;
  }
  friend ComplexLanes operator*(const ComplexLanes& a, const ComplexLanes<T>& b) {
    return a * b.re[0] + a.times_i() * b.im[0];
  }
  [[nodiscard]] ComplexLanes times_i() const {
    ComplexLanes result{im, re};
    for (T& part : result.re) part = -part;
    return result;
  }
  /// Exchanging the parts before and after a transform reverses its direction.
  [[nodiscard]] ComplexLanes exchanged() const { return {im, re}; }
};

/// exp(-2 pi i * turns / whole)
template <typename T>
ComplexLanes<T> unit_root(std::int64_t turns, std::int64_t whole) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(turns) / static_cast<double>(whole);
  return {{static_cast<T>(std::cos(angle))}, {static_cast<T>(std::sin(angle))}};
}

/// The first of the radices that divides `size`, or 0.
std::int64_t radix_of(std::int64_t size) {
  const auto found = std::ranges::find_if(fft_radices, [&](std::int64_t radix) { return size % radix == 0; });
  return found == fft_radices.end() ? 0 : *found;
}

/// The length that the passes run at.
std::int64_t passes_length(std::int64_t length) {
  std::int64_t rest = length;
  while (radix_of(rest) != 0) rest /= radix_of(rest);
  return rest == 1 ? length : static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
}

/// The transform of `Radix` numbers, in place. `roots` has the roots of unity of that order.
template <std::size_t Radix, typename Number, typename Root>
void butterfly(std::array<Number, Radix>& a, const std::array<Root, Radix>& roots) {
  if constexpr (Radix == 2) {
    a = {a[0] + a[1], a[0] - a[1]};
  } else if constexpr (Radix == 4) {
    const Number even_sum = a[0] + a[2];
    const Number even_difference = a[0] - a[2];
    const Number odd_sum = a[1] + a[3];
    const Number odd_difference = (a[1] - a[3]).times_i();
    a = {even_sum + odd_sum, even_difference - odd_difference, even_sum - odd_sum, even_difference + odd_difference};
  } else {
    // Entries r and Radix - r meet conjugate roots, so their sum takes the cosine and their difference the sine.
    const std::array<Number, Radix> x = a;
    for (std::size_t k = 1; k <= Radix / 2; ++k) {
      Number cosines = x[0];
      Number sines{};
      for (std::size_t r = 1; r <= Radix / 2; ++r) {
        cosines = cosines + (x[r] + x[Radix - r]) * roots[r * k % Radix].re[0];
        sines = sines + (x[r] - x[Radix - r]) * roots[r * k % Radix].im[0];
      }
      a[0] = a[0] + (x[k] + x[Radix - k]);
      a[k] = cosines + sines.times_i();
      a[Radix - k] = cosines - sines.times_i();
    }
  }
}

/// The tables for one length, at the start of the scratch memory.
template <typename T>
class FftPlan {
 public:
  using Root = ComplexLanes<T>;

  explicit FftPlan(std::int64_t length) : length_(length), size_(passes_length(length)) {}

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t table_entries() const { return is_direct() ? size_ : 2 * size_ + length_; }

  /// `work` has room for `2 * size()` numbers.
  void fill(Root* tables, Root* work) {
    // One sine and cosine serve a block of roots, which is as exact as float64 needs and far quicker.
    constexpr std::int64_t block = 32;
    std::array<ComplexLanes<double>, block> fine{};
    for (std::int64_t i = 0; i < std::min(block, size_); ++i) fine.data()[i] = unit_root<double>(i, size_);
    for (std::int64_t first = 0; first < size_; first += block) {
      const ComplexLanes<double> coarse = unit_root<double>(first, size_);
      for (std::int64_t i = 0; i < std::min(block, size_ - first); ++i) {
        const ComplexLanes<double> root = coarse * fine.data()[i];
        tables[first + i] = {{static_cast<T>(root.re[0])}, {static_cast<T>(root.im[0])}};
      }
    }
    roots_ = tables;
    if (is_direct()) return;

    // j k = (j^2 + k^2 - (k - j)^2) / 2, so the transform is a convolution between two products with this chirp.
    Root* chirp = tables + 2 * size_;
    std::fill_n(work, size_, Root{});
    for (std::int64_t j = 0; j < length_; ++j) {
      chirp[j] = unit_root<T>(j * j % (2 * length_), 2 * length_);
      work[j] = work[(size_ - j) % size_] = Root{chirp[j].re, {-chirp[j].im[0]}} * (1 / static_cast<T>(size_));
    }
    std::copy_n(run_passes(work, work + size_), size_, tables + size_);
    filter_ = tables + size_;
    chirp_ = chirp;
  }

  /// `x` has the input, padded with zeros to `size()`, and `y` as much room. Returns the one that has the result.
  template <typename Number>
  Number* transform(Number* x, Number* y) const {
    if (is_direct()) return run_passes(x, y);
    for (std::int64_t j = 0; j < length_; ++j) x[j] = x[j] * chirp_[j];
    Number* spectrum = run_passes(x, y);
    for (std::int64_t k = 0; k < size_; ++k) spectrum[k] = (spectrum[k] * filter_[k]).exchanged();
    Number* result = run_passes(spectrum, spectrum == x ? y : x);
    for (std::int64_t k = 0; k < length_; ++k) result[k] = result[k].exchanged() * chirp_[k];
    return result;
  }

 private:
  [[nodiscard]] bool is_direct() const { return size_ == length_; }

  /// Turns `stride` interleaved transforms into `Radix` times as many shorter ones.
  template <std::size_t Radix, typename Number>
  void run_pass(const Number* x, Number* y, std::int64_t stride) const {
    constexpr auto radix = static_cast<std::int64_t>(Radix);
    const std::int64_t share = size_ / radix;
    std::array<Root, Radix> roots{};
    for (std::int64_t r = 0; r < radix; ++r) roots.data()[r] = roots_[r * share];
    for (std::int64_t first = 0; first < share; first += stride) {
      for (std::int64_t i = 0; i < stride; ++i) {
        std::array<Number, Radix> a;
        for (std::int64_t r = 0; r < radix; ++r) a.data()[r] = x[first + i + r * share];
        butterfly(a, roots);
        Number* out = y + first * radix + i;
        out[0] = a[0];
        for (std::int64_t r = 1; r < radix; ++r) out[r * stride] = a.data()[r] * roots_[r * first];
      }
    }
  }

  template <typename Number>
  Number* run_passes(Number* x, Number* y) const {
    for (std::int64_t stride = 1; stride < size_; std::swap(x, y)) {
      const std::int64_t radix = radix_of(size_ / stride);
      switch (radix) {
        case 2: run_pass<2>(x, y, stride); break;
        case 3: run_pass<3>(x, y, stride); break;
        case 4: run_pass<4>(x, y, stride); break;
        case 5: run_pass<5>(x, y, stride); break;
        case 7: run_pass<7>(x, y, stride); break;
        case 11: run_pass<11>(x, y, stride); break;
        default: run_pass<13>(x, y, stride); break;
      }
      stride *= radix;
    }
    return x;
  }

  std::int64_t length_;
  std::int64_t size_;
  const Root* roots_ = nullptr;
  const Root* filter_ = nullptr;  ///< The spectrum of the conjugate chirp, over `size_`.
  const Root* chirp_ = nullptr;
};

/// How the rows are spread over lanes and threads.
struct FftSchedule {
  FftSchedule(const Shape& input, std::int64_t size, Workers workers)
      : rows(input.slice(0, -2).elements()),
        lanes(rows < 3 ? 1 : std::int64_t{fft_lanes}),
        shards(workers.shards_for(10.0 * static_cast<double>(rows) * static_cast<double>(size),
                                  (rows + lanes - 1) / lanes)),
        shard_entries(2 * size * lanes) {}

  std::int64_t rows;
  std::int64_t lanes;
  int shards;
  std::int64_t shard_entries;
};

template <typename T, std::size_t Lanes>
void transform_rows(const Fourier& op, const FftPlan<T>& plan, const KernelCall& call, IndexRange rows, void* memory) {
  using Number = ComplexLanes<T, Lanes>;
  const std::int64_t entries = call.input().shape().at(-2);
  const std::int64_t parts = call.input().shape().back();
  const auto real = op.inverse ? &Number::im : &Number::re;
  const auto imaginary = op.inverse ? &Number::re : &Number::im;
  auto* work = static_cast<Number*>(memory);
  for (std::int64_t first = rows.begin; first < rows.end; first += std::int64_t{Lanes}) {
    const std::size_t used = std::min(Lanes, static_cast<std::size_t>(rows.end - first));
    std::fill_n(work, plan.size(), Number{});
    const T* x = call.input().data<T>() + first * entries * parts;
    for (std::size_t lane = 0; lane < used; ++lane) {
      for (std::int64_t j = 0; j < entries; ++j) {
        (work[j].*real)[lane] = *x++;
        if (parts == 2) (work[j].*imaginary)[lane] = *x++;
      }
    }
    const Number* result = plan.transform(work, work + plan.size());
    T* y = call.output().data<T>() + first * op.count * op.parts;
    for (std::size_t lane = 0; lane < used; ++lane) {
      for (std::int64_t k = 0; k < op.count; ++k) {
        *y++ = (result[k].*real)[lane];
        if (op.parts == 2) *y++ = (result[k].*imaginary)[lane];
      }
    }
  }
}

template <typename T>
void run_fourier(const Fourier& op, const KernelCall& call) {
  FftPlan<T> plan(op.length);
  const FftSchedule schedule(call.input().shape(), plan.size(), call.workers);
  auto* tables = reinterpret_cast<ComplexLanes<T>*>(call.scratch);
  ComplexLanes<T>* work = tables + plan.table_entries();
  plan.fill(tables, work);
  const auto transform = schedule.lanes == 1 ? transform_rows<T, 1> : transform_rows<T, fft_lanes>;
  call.workers.run(schedule.shards, [&](int shard) {
    transform(op, plan, call, shard_range(schedule.rows, shard, schedule.shards, schedule.lanes),
              work + shard * schedule.shard_entries);
  });
}

}  // namespace

std::int64_t Fourier::scratch_bytes(SpecSpan inputs, Workers workers) const {
  const FftPlan<float> plan(length);
  const FftSchedule schedule(inputs[0].shape, plan.size(), workers);
  return (plan.table_entries() + schedule.shards * schedule.shard_entries) * 2 * size_of(inputs[0].dtype);
}

void Fourier::run(const KernelCall& call) const {
  call.input().dtype() == DType::float32 ? run_fourier<float>(*this, call) : run_fourier<double>(*this, call);
}

}  // namespace tinyml::detail
