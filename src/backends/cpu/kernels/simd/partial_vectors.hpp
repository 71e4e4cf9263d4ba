// Float vectors: loads and stores of their first lanes, which touch no other memory, and the arithmetic of products.
// Include it after <hwy/highway.h>; it is compiled once for each instruction set.
#if defined(TINYML_KERNELS_PARTIAL_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_PARTIAL_VECTORS
#undef TINYML_KERNELS_PARTIAL_VECTORS
#else
#define TINYML_KERNELS_PARTIAL_VECTORS
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::partial {

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;

inline constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(FloatTag()));

HWY_INLINE Floats splat(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Floats load(const float* source) { return hn::LoadU(FloatTag(), source); }
HWY_INLINE void store(Floats values, float* destination) { hn::StoreU(values, FloatTag(), destination); }

HWY_INLINE Floats times(float factor, Floats x) { return hn::Mul(splat(factor), x); }
HWY_INLINE Floats plus(Floats sum, float factor, Floats x) { return hn::MulAdd(splat(factor), x, sum); }
HWY_INLINE Floats minus(Floats sum, float factor, Floats x) { return hn::NegMulAdd(splat(factor), x, sum); }

/// Hides where an index or a pointer comes from. The compiler then keeps it in one register, where it would otherwise
/// count up a copy for each address that is made from it.
template <typename T>
HWY_INLINE T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// sum += a * b.
HWY_INLINE void add_product(Floats& sum, Floats a, Floats b) {
#if HWY_TARGET == HWY_AVX2
  // Given the choice, GCC overwrites a factor in an unrolled loop, and then spills to undo the shuffle of registers.
  auto raw = sum.raw;
  asm volatile("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  sum.raw = raw;
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

#if HWY_TARGET != HWY_SCALAR
/// Stores `count` lanes, fewer than all, in pieces of a half, a quarter and so on.
template <typename Tag>
HWY_INLINE void store_in_pieces(Tag /*tag*/, hn::Vec<Tag> values, float* destination, std::int64_t count) {
  constexpr auto half = static_cast<std::int64_t>(hn::MaxLanes(Tag()) / 2);
  if constexpr (half > 0) {
    const hn::Half<Tag> half_tag;
    auto rest = hn::LowerHalf(half_tag, values);
    if ((count & half) != 0) {
      hn::StoreU(rest, half_tag, destination);
      rest = hn::UpperHalf(half_tag, values);
      destination += half;
    }
    store_in_pieces(half_tag, rest, destination, count);
  }
}
#endif

/// The first `count` lanes of a vector, for a count from 1 to all.
class FirstLanes {
 public:
  explicit FirstLanes(std::int64_t count)
      : count_(count), mask_(hn::FirstN(FloatTag(), static_cast<std::size_t>(count))) {}

  /// The other lanes are 0.
  [[nodiscard]] HWY_INLINE Floats load(const float* source) const {
#if HWY_MEM_OPS_MIGHT_FAULT && (HWY_TARGET != HWY_AVX2 || HWY_IS_ASAN)
    if (count_ == lanes) return partial::load(source);
    float buffer[lanes];
    for (std::int64_t i = 0; i < lanes; ++i) buffer[i] = i < count_ ? source[i] : 0;
    return partial::load(buffer);
#else
    return hn::MaskedLoad(mask_, FloatTag(), source);
#endif
  }

  HWY_INLINE void store(Floats values, float* destination) const {
#if HWY_TARGET == HWY_SCALAR
    partial::store(values, destination);
#elif HWY_TARGET == HWY_AVX3
    hn::BlendedStore(values, mask_, FloatTag(), destination);
#else
    // The masked store of AVX2 takes tens of cycles on AMD processors.
    if (count_ == lanes) return partial::store(values, destination);
    store_in_pieces(FloatTag(), values, destination, count_);
#endif
  }

 private:
  [[maybe_unused]] std::int64_t count_;
  [[maybe_unused]] hn::Mask<FloatTag> mask_;
};

/// The same interface for a whole vector.
struct AllLanes {
  [[nodiscard]] static HWY_INLINE Floats load(const float* source) { return partial::load(source); }
  static HWY_INLINE void store(Floats values, float* destination) { partial::store(values, destination); }
};

/// Calls `visit(first element, AllLanes or FirstLanes)` for each vector of `count` elements.
template <typename Visitor>
HWY_INLINE void for_vectors(std::int64_t count, const Visitor& visit) {
  std::int64_t first = 0;
  for (; first + lanes <= count; first += lanes) visit(first, AllLanes());
  if (first < count) visit(first, FirstLanes(count - first));
}

HWY_INLINE Floats clamp(Floats x, Floats low, Floats high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  return hn::Min(high, hn::Max(low, x));  // These instructions give their second operand if either is NaN.
#else
  return hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
#endif
}

HWY_INLINE Floats at_least(Floats x, Floats low) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  return hn::Max(low, x);
#else
  return hn::IfThenElse(hn::Lt(x, low), low, x);
#endif
}

HWY_INLINE Floats gated(Floats x, Floats gate) { return hn::IfThenElseZero(hn::Gt(gate, splat(0)), x); }

}  // namespace tinyml::kernels::HWY_NAMESPACE::partial
HWY_AFTER_NAMESPACE();

#endif
