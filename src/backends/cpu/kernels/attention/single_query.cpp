// Attention for one query, as in decoding. The vector lanes lie along the width, so keys and values are read where they
// are, and the time depends only on the keys that the query sees.
#include <algorithm>
#include <limits>
#include <numbers>

#include "backends/cpu/kernels/attention/attention.hpp"
#include "backends/cpu/kernels/gemm/tile.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/attention/single_query.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/lane_loops.hpp"
#include "backends/cpu/kernels/simd/vector_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace simd {

/// The keys of one head that its query sees.
struct SeenKeys {
  std::int64_t* positions;
  float* weights;
  std::int64_t count = 0;
};

/// output = factor * the sum of each weight times its row, for `Vectors` vectors of the rows.
template <std::size_t Vectors, typename Tag>
HWY_INLINE void sum_weighted_rows(Tag tag, const SeenKeys& seen, const float* rows, std::int64_t pitch, float factor,
                                  float* output) {
  constexpr auto step = static_cast<std::size_t>(lane_loops::lanes_of<Tag>);
  hn::Vec<Tag> sums[Vectors];
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (std::int64_t j = 0; j < seen.count; ++j) {
    const float* const row = rows + seen.positions[j] * pitch;
    const auto weight = hn::Set(tag, seen.weights[j]);
    HWY_UNROLL(8)
    for (std::size_t v = 0; v < Vectors; ++v) sums[v] = hn::MulAdd(weight, hn::LoadU(tag, row + v * step), sums[v]);
  }
  for (std::size_t v = 0; v < Vectors; ++v) hn::StoreU(hn::Mul(sums[v], hn::Set(tag, factor)), tag, output + v * step);
}

/// The elements with no gaps: where they are, or else copied to `room`.
HWY_INLINE const float* gapless(const float* row, std::int64_t count, std::int64_t stride, float* room) {
  if (stride == 1) return row;
  for (std::int64_t i = 0; i < count; ++i) room[i] = row[i * stride];
  return room;
}

/// `matrix` counts the heads of all examples. `rows` has room for a query and a key.
void attend_with_one_head(const StridedAttention& problem, const AttentionResults& results, std::int64_t matrix,
                          SeenKeys seen, float* rows) {
  const AttentionSizes& sizes = problem.sizes;
  const std::int64_t example = matrix / sizes.heads;
  const std::int64_t head = matrix % sizes.heads;
  const auto start = [&](const Strides& strides, std::int64_t own_head) {
    return example * strides[0] + own_head * strides[2];
  };
  const float* const query =
      gapless(problem.query + start(problem.query_strides, head), sizes.key_width, problem.query_strides[3], rows);
  const float* const keys = problem.key + start(problem.key_strides, head / sizes.group());
  const std::uint8_t* mask = problem.mask.data;
  if (mask != nullptr) mask += example * problem.mask_strides[0] + head * problem.mask_strides[1];

  float peak = std::numeric_limits<float>::lowest();
  const IndexRange reach = problem.keys_in_reach();
  for (std::int64_t j = reach.begin; j < reach.end; ++j) {
    if (mask != nullptr && mask[j * problem.mask_strides[3]] == 0) continue;
    const float* const key =
        gapless(keys + j * problem.key_strides[1], sizes.key_width, problem.key_strides[3], rows + sizes.key_width);
    const float score = problem.scale * lane_loops::sum_lanes(sizes.key_width, [&](auto tag, std::int64_t c) HWY_ATTR {
                          return hn::Mul(hn::LoadU(tag, query + c), hn::LoadU(tag, key + c));
                        });
    peak = std::max(peak, score);
    seen.positions[seen.count] = j;
    seen.weights[seen.count++] = score;
  }

  Floats totals = splat(0);
  for (std::int64_t j = 0; j < seen.count; j += lanes) {
    const Floats weights = exp(hn::Sub(load_first(seen.weights + j, seen.count - j, -infinity), splat(peak)));
    store_first(weights, seen.weights + j, seen.count - j);
    totals = hn::Add(totals, weights);
  }
  const float total = hn::GetLane(hn::SumOfLanes(FloatTag(), totals));
  const float normalizer = total == 0 ? 0 : 1 / total;
  results.peaks[matrix] = total == 0 ? peak : peak * std::numbers::log2e_v<float>;
  results.normalizers[matrix] = normalizer;

  const float* const values = problem.value + start(problem.value_strides, head / sizes.group());
  const std::int64_t pitch = problem.value_strides[1];
  float* const output = results.output + matrix * sizes.value_width;
  if (problem.value_strides[3] != 1) {
    for (std::int64_t c = 0; c < sizes.value_width; ++c) {
      sum_weighted_rows<1>(hn::CappedTag<float, 1>(), seen, values + c * problem.value_strides[3], pitch, normalizer,
                           output + c);
    }
    return;
  }
  std::int64_t done = 0;
  for (; done + 8 * lanes <= sizes.value_width; done += 8 * lanes)
    sum_weighted_rows<8>(FloatTag(), seen, values + done, pitch, normalizer, output + done);
  for (; done + 4 * lanes <= sizes.value_width; done += 4 * lanes)
    sum_weighted_rows<4>(FloatTag(), seen, values + done, pitch, normalizer, output + done);
  lane_loops::for_lanes(sizes.value_width - done, [&](auto tag, std::int64_t c) HWY_ATTR {
    sum_weighted_rows<1>(tag, seen, values + done + c, pitch, normalizer, output + done + c);
  });
}

}  // namespace simd

void single_query_heads(const StridedAttention& problem, const AttentionResults& results, IndexRange matrices,
                        std::int64_t* positions, float* weights) {
  for (std::int64_t matrix = matrices.begin; matrix < matrices.end; ++matrix)
    simd::attend_with_one_head(problem, results, matrix, {positions, weights}, weights + problem.sizes.keys);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {
HWY_EXPORT(single_query_heads);

namespace {

int single_query_shards(const AttentionSizes& sizes, std::int64_t keys, Workers workers) {
  const std::int64_t matrices = sizes.batch * sizes.heads;
  const double each = 3 + 0.05 * static_cast<double>(sizes.key_width + sizes.value_width);
  return workers.shards_for(each * static_cast<double>(matrices) * static_cast<double>(keys), matrices);
}

/// A position and a weight for each key, and two rows.
std::int64_t floats_of_a_shard(const AttentionSizes& sizes) {
  return 3 * round_up(sizes.keys, 16) + round_up(2 * sizes.key_width, 16);
}

}  // namespace

std::int64_t single_query_scratch_floats(const AttentionSizes& sizes, Workers workers) {
  return single_query_shards(sizes, sizes.keys, workers) * floats_of_a_shard(sizes);
}

void single_query_attention(const StridedAttention& problem, const AttentionResults& results, float* scratch,
                            Workers workers) {
  const auto attend = TINYML_DISPATCH(single_query_heads);
  const AttentionSizes& sizes = problem.sizes;
  const int shards = single_query_shards(sizes, problem.keys_in_reach().size(), workers);
  workers.run(shards, [&](int shard) {
    float* const own = scratch + shard * floats_of_a_shard(sizes);
    attend(problem, results, detail::shard_range(sizes.batch * sizes.heads, shard, shards),
           reinterpret_cast<std::int64_t*>(own), own + 2 * sizes.keys);
  });
}

}  // namespace tinyml::kernels
#endif
