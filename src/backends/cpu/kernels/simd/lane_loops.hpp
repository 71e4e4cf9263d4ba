// Loops over an array in whole vectors, then in narrower ones, so that nothing is read past its end.
// Include it after <hwy/highway.h>; it is compiled once for each instruction set.
#if defined(TINYML_KERNELS_LANE_LOOPS) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_LANE_LOOPS
#undef TINYML_KERNELS_LANE_LOOPS
#else
#define TINYML_KERNELS_LANE_LOOPS
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::lane_loops {

using Wide = hn::ScalableTag<float>;
using Narrow = hn::CappedTag<float, 4>;
using Single = hn::CappedTag<float, 1>;

template <typename Tag>
constexpr std::int64_t lanes_of = static_cast<std::int64_t>(hn::MaxLanes(Tag{}));

/// Calls `visit(tag, i)` for vectors that cover [0, count).
template <typename Visitor>
HWY_INLINE void for_lanes(std::int64_t count, const Visitor& visit) {
  std::int64_t i = 0;
  for (; i + lanes_of<Wide> <= count; i += lanes_of<Wide>) visit(Wide{}, i);
  for (; i + lanes_of<Narrow> <= count; i += lanes_of<Narrow>) visit(Narrow{}, i);
  for (; i < count; ++i) visit(Single{}, i);
}

/// The sum of all lanes of `term(tag, i)`, for vectors that cover [0, count).
template <typename Term>
HWY_INLINE float sum_lanes(std::int64_t count, const Term& term) {
  constexpr std::int64_t lanes = lanes_of<Wide>;
  std::int64_t i = 0;
  auto even = hn::Zero(Wide{});
  auto odd = even;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    even = hn::Add(even, term(Wide{}, i));
    odd = hn::Add(odd, term(Wide{}, i + lanes));
  }
  if (i + lanes <= count) {
    even = hn::Add(even, term(Wide{}, i));
    i += lanes;
  }
  float total = hn::GetLane(hn::SumOfLanes(Wide{}, hn::Add(even, odd)));
  if (i == count) return total;

  auto narrow = hn::Zero(Narrow{});
  for (; i + lanes_of<Narrow> <= count; i += lanes_of<Narrow>) narrow = hn::Add(narrow, term(Narrow{}, i));
  total += hn::GetLane(hn::SumOfLanes(Narrow{}, narrow));
  for (; i < count; ++i) total += hn::GetLane(term(Single{}, i));
  return total;
}

}  // namespace tinyml::kernels::HWY_NAMESPACE::lane_loops
HWY_AFTER_NAMESPACE();

#endif
