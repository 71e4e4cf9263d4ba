#include "backends/cpu/kernels/wide/row_loops.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/wide/row_loops.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/elementwise/vector_forms.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace wide {

template <typename T>
using Many = hn::CappedTag<T, sizeof(T) == 4 || HWY_HAVE_FLOAT64 ? 64 / sizeof(T) : 1>;
template <typename T>
using One = hn::CappedTag<T, 1>;
template <typename T>
constexpr auto width = static_cast<std::int64_t>(hn::MaxLanes(Many<T>()));

/// Calls `visit(tag, i)` for vectors that cover [0, count).
template <typename T, typename Visitor>
HWY_INLINE void for_vectors(std::int64_t count, const Visitor& visit) {
  std::int64_t i = 0;
  for (; i + width<T> <= count; i += width<T>) visit(Many<T>(), i);
  for (; i < count; ++i) visit(One<T>(), i);
}

template <typename D, typename V>
HWY_INLINE V plus_product(D /*d*/, V sum, V a, V b) {
  if constexpr (std::is_floating_point_v<hn::TFromD<D>>)
    return hn::MulAdd(a, b, sum);
  else
    return hn::Add(sum, hn::Mul(a, b));
}

/// `add(tag, sum, i)` gives `sum` with the terms of one vector.
template <typename T, typename Add>
HWY_INLINE T sum_of(std::int64_t count, const Add& add) {
  constexpr Many<T> d;
  hn::Vec<Many<T>> sums[] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  std::int64_t i = 0;
  for (; i + 4 * width<T> <= count; i += 4 * width<T>) {
#pragma GCC unroll 4
    for (std::int64_t k = 0; k < 4; ++k) sums[k] = add(d, sums[k], i + k * width<T>);
  }
  for (; i + width<T> <= count; i += width<T>) sums[0] = add(d, sums[0], i);
  const auto whole = hn::SumOfLanes(d, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
  auto total = hn::Set(One<T>(), hn::GetLane(whole));
  for (; i < count; ++i) total = add(One<T>(), total, i);
  return hn::GetLane(total);
}

template <typename T>
T dot(const T* a, const T* b, std::int64_t count) {
  return sum_of<T>(count, [&](auto d, auto sum, std::int64_t i)
                              HWY_ATTR { return plus_product(d, sum, hn::LoadU(d, a + i), hn::LoadU(d, b + i)); });
}

template <std::int64_t Vectors, typename D, typename T>
HWY_INLINE std::int64_t blend_columns(D d, const T* weights, const T* rows, std::int64_t stride, std::int64_t terms,
                                      T* y, std::int64_t i, std::int64_t count) {
  constexpr auto step = static_cast<std::int64_t>(hn::MaxLanes(D()));
  for (; i + Vectors * step <= count; i += Vectors * step) {
    hn::Vec<D> sums[Vectors];
#pragma GCC unroll 8
    for (auto& sum : sums) sum = hn::Zero(d);
    for (std::int64_t term = 0; term < terms; ++term) {
      const auto weight = hn::Set(d, weights[term]);
#pragma GCC unroll 8
      for (std::int64_t k = 0; k < Vectors; ++k)
        sums[k] = plus_product(d, sums[k], weight, hn::LoadU(d, rows + term * stride + i + k * step));
    }
#pragma GCC unroll 8
    for (std::int64_t k = 0; k < Vectors; ++k) hn::StoreU(sums[k], d, y + i + k * step);
  }
  return i;
}

template <typename T>
void blend(const T* weights, const T* rows, std::int64_t stride, std::int64_t terms, T* y, std::int64_t count) {
  std::int64_t i = blend_columns<8>(Many<T>(), weights, rows, stride, terms, y, 0, count);
  i = blend_columns<2>(Many<T>(), weights, rows, stride, terms, y, i, count);
  i = blend_columns<1>(Many<T>(), weights, rows, stride, terms, y, i, count);
  blend_columns<1>(One<T>(), weights, rows, stride, terms, y, i, count);
}

template <typename T>
void keep_larger(const T* x, T* y, std::int64_t count) {
  for_vectors<T>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(simd::larger(d, hn::LoadU(d, y + i), hn::LoadU(d, x + i)), d, y + i);
  });
}

double peak(const double* x, std::int64_t count) {
  constexpr Many<double> d;
  auto even = hn::Set(d, -std::numeric_limits<double>::infinity());
  auto odd = even;
  std::int64_t i = 0;
  for (; i + 2 * width<double> <= count; i += 2 * width<double>) {
    even = hn::Max(even, hn::LoadU(d, x + i));
    odd = hn::Max(odd, hn::LoadU(d, x + i + width<double>));
  }
  double largest = hn::GetLane(hn::MaxOfLanes(d, hn::Max(even, odd)));
  for (; i < count; ++i) largest = std::max(largest, x[i]);
  return largest;
}

double row_sum(const double* x, std::int64_t count) {
  return sum_of<double>(count,
                        [&](auto d, auto sum, std::int64_t i) HWY_ATTR { return hn::Add(sum, hn::LoadU(d, x + i)); });
}

double squares(const double* x, double centre, std::int64_t count) {
  return sum_of<double>(count, [&](auto d, auto sum, std::int64_t i) HWY_ATTR {
    const auto centred = hn::Sub(hn::LoadU(d, x + i), hn::Set(d, centre));
    return hn::MulAdd(centred, centred, sum);
  });
}

template <typename T>
T exp_sum(const T* x, T largest, T* terms, std::int64_t count) {
  T total = 0;
  std::int64_t i = 0;
  if constexpr (simd::is_modern_target) {
    constexpr Many<T> d;
    auto sum = hn::Zero(d);
    for (; i + width<T> <= count; i += width<T>) {
      const auto exponent = hn::Sub(hn::LoadU(d, x + i), hn::Set(d, largest));
      const auto term = hn::IfThenElse(hn::IsNaN(exponent), exponent, hn::Exp(d, exponent));
      if (terms != nullptr) hn::StoreU(term, d, terms + i);
      sum = hn::Add(sum, term);
    }
    total = hn::GetLane(hn::SumOfLanes(d, sum));
  }
  for (; i < count; ++i) {
    const T term = std::exp(x[i] - largest);
    if (terms != nullptr) terms[i] = term;
    total += term;
  }
  return total;
}

void rescale(const double* x, double centre, double factor, double shift, double* y, std::int64_t count) {
  for_vectors<double>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    const auto centred = hn::Sub(hn::LoadU(d, x + i), hn::Set(d, centre));
    hn::StoreU(hn::MulAdd(centred, hn::Set(d, factor), hn::Set(d, shift)), d, y + i);
  });
}

void normalize(const double* x, double centre, double factor, const double* gamma, const double* beta, double* y,
               std::int64_t count) {
  for_vectors<double>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    const auto standard = hn::Mul(hn::Sub(hn::LoadU(d, x + i), hn::Set(d, centre)), hn::Set(d, factor));
    hn::StoreU(hn::MulAdd(standard, hn::LoadU(d, gamma + i), hn::LoadU(d, beta + i)), d, y + i);
  });
}

void normalize_each(const double* x, const double* centres, const double* factors, const double* shifts, double* y,
                    std::int64_t count) {
  for_vectors<double>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    const auto centred = hn::Sub(hn::LoadU(d, x + i), hn::LoadU(d, centres + i));
    hn::StoreU(hn::MulAdd(centred, hn::LoadU(d, factors + i), hn::LoadU(d, shifts + i)), d, y + i);
  });
}

void add(const double* x, double* y, std::int64_t count) {
  for_vectors<double>(count, [&](auto d, std::int64_t i)
                                 HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(d, y + i), hn::LoadU(d, x + i)), d, y + i); });
}

void add_squares(const double* x, const double* centres, double* y, std::int64_t count) {
  for_vectors<double>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    const auto centred = hn::Sub(hn::LoadU(d, x + i), hn::LoadU(d, centres + i));
    hn::StoreU(hn::MulAdd(centred, centred, hn::LoadU(d, y + i)), d, y + i);
  });
}

void add_products(const double* a, const double* b, double* y, std::int64_t count) {
  for_vectors<double>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, b + i), hn::LoadU(d, y + i)), d, y + i);
  });
}

template <typename T>
constexpr RowLoops<T> shared_loops{dot<T>, blend<T>, keep_larger<T>};
constexpr DoubleRowLoops double_loops{
    shared_loops<double>, peak, row_sum,     squares,     exp_sum<double>, rescale, normalize,
    normalize_each,       add,  add_squares, add_products};

}  // namespace wide

const RowLoops<std::int32_t>* own_int_loops() { return &wide::shared_loops<std::int32_t>; }
const DoubleRowLoops* own_double_loops() { return &wide::double_loops; }

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(own_int_loops);
HWY_EXPORT(own_double_loops);

const RowLoops<std::int32_t>& int_row_loops() { return *TINYML_DISPATCH(own_int_loops)(); }
const DoubleRowLoops& double_row_loops() { return *TINYML_DISPATCH(own_double_loops)(); }

}  // namespace tinyml::kernels
#endif
