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

/// `matrix` counts the heads of all examples.
void attend_with_one_head(const AttentionProblem& problem, const AttentionResults& results, std::int64_t matrix,
                          SeenKeys seen) {
  const AttentionSizes& sizes = problem.sizes;
  const std::int64_t example = matrix / sizes.heads;
  const std::int64_t head = matrix % sizes.heads;
  const std::int64_t first_row = example * sizes.keys * sizes.key_heads + head / sizes.group();
  const float* const query = problem.query + matrix * sizes.key_width;
  const AttentionMask& mask = problem.mask;
  const std::int64_t mask_start = example * mask.batch_stride + head * mask.head_stride;

  float peak = std::numeric_limits<float>::lowest();
  const IndexRange reach = problem.keys_in_reach();
  for (std::int64_t j = reach.begin; j < reach.end; ++j) {
    if (mask.data != nullptr && mask.data[mask_start + j] == 0) continue;
    const float* const key = problem.key + (first_row + j * sizes.key_heads) * sizes.key_width;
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

  const float* const values = problem.value + first_row * sizes.value_width;
  const std::int64_t pitch = sizes.key_heads * sizes.value_width;
  float* const output = results.output + matrix * sizes.value_width;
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

void single_query_heads(const AttentionProblem& problem, const AttentionResults& results, IndexRange matrices,
                        std::int64_t* positions, float* weights) {
  for (std::int64_t matrix = matrices.begin; matrix < matrices.end; ++matrix)
    simd::attend_with_one_head(problem, results, matrix, {positions, weights});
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

/// A position and a weight for each key.
std::int64_t floats_of_a_shard(const AttentionSizes& sizes) { return 3 * round_up(sizes.keys, 16); }

}  // namespace

std::int64_t single_query_scratch_floats(const AttentionSizes& sizes, Workers workers) {
  return single_query_shards(sizes, sizes.keys, workers) * floats_of_a_shard(sizes);
}

void single_query_attention(const AttentionProblem& problem, const AttentionResults& results, float* scratch,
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
