// The boxes leave a heap in order, so those that are never reached are not sorted. Each is compared with a vector of
// kept boxes at a time.
#include "backends/cpu/kernels/image/suppress.hpp"

#include <algorithm>
#include <array>
#include <bit>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/image/suppress.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

/// A box is its two low edges, its two high ones and its area. `kept` has a row of `stride` floats for each of those,
/// with zeros past `count`.
bool overlaps_kept_box(const float* box, const float* kept, std::int64_t stride, std::int64_t count, float most) {
  using partial::load, partial::splat;
  for (std::int64_t i = 0; i < count; i += partial::lanes) {
    const auto shared_along = [&](std::int64_t axis) HWY_ATTR {
      const partial::Floats low = hn::Max(splat(box[axis]), load(kept + axis * stride + i));
      const partial::Floats high = hn::Min(splat(box[axis + 2]), load(kept + (axis + 2) * stride + i));
      return hn::Max(hn::Sub(high, low), splat(0));
    };
    const partial::Floats shared = hn::Mul(shared_along(0), shared_along(1));
    const partial::Floats joined = hn::Sub(hn::Add(splat(box[4]), load(kept + 4 * stride + i)), shared);
    const partial::Floats overlap = hn::IfThenElseZero(hn::Gt(shared, splat(0)), hn::Div(shared, joined));
    if (!hn::AllFalse(partial::FloatTag(), hn::Gt(overlap, splat(most)))) return true;
  }
  return false;
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(overlaps_kept_box);

namespace {

/// Larger for a higher score, and of equal scores for the earlier box.
std::uint64_t key_of(float score, std::int64_t index) {
  const auto bits = std::bit_cast<std::uint32_t>(score == 0 ? 0.0F : score);
  const std::uint32_t rank = bits >> 31U != 0 ? ~bits : bits | 1U << 31U;
  return std::uint64_t{rank} << 32U | ~static_cast<std::uint32_t>(index);
}

std::array<float, 5> edges_and_area(const float* box, bool centred) {
  std::array<float, 5> result{};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    result[axis] = centred ? box[axis] - box[axis + 2] / 2 : std::min(box[axis], box[axis + 2]);
    result[axis + 2] = centred ? box[axis] + box[axis + 2] / 2 : std::max(box[axis], box[axis + 2]);
  }
  result[4] = (result[2] - result[0]) * (result[3] - result[1]);
  return result;
}

}  // namespace

void suppress(const SuppressionProblem& problem, const float* boxes, const float* scores, std::int32_t* kept,
              std::byte* scratch) {
  auto* const keys = reinterpret_cast<std::uint64_t*>(scratch);
  auto* const kept_boxes = reinterpret_cast<float*>(keys + problem.count);
  const std::int64_t stride = problem.kept_stride();
  std::fill_n(kept_boxes, 5 * stride, 0.0F);
  std::fill_n(kept, problem.most_kept, -1);
  std::uint64_t* end = keys;
  for (std::int64_t i = 0; i < problem.count; ++i) {
    if (double{scores[i]} > problem.score_to_exceed) *end++ = key_of(scores[i], i);
  }
  std::make_heap(keys, end);
  const auto overlaps = TINYML_DISPATCH(overlaps_kept_box);
  for (std::int64_t count = 0; count < problem.most_kept && end != keys;) {
    std::pop_heap(keys, end--);
    const std::int64_t index = ~static_cast<std::uint32_t>(*end);
    const std::array<float, 5> box = edges_and_area(boxes + 4 * index, problem.centred);
    if (overlaps(box.data(), kept_boxes, stride, count, problem.most_overlap)) continue;
    for (std::int64_t part = 0; part < 5; ++part) kept_boxes[part * stride + count] = box.data()[part];
    kept[count++] = static_cast<std::int32_t>(index);
  }
}

}  // namespace tinyml::kernels
#endif
