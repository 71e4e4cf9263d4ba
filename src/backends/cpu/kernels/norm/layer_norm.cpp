// Layer and root-mean-square normalization, a row at a time, so that only the first pass over it reads memory.
#include "backends/cpu/kernels/norm/layer_norm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/norm/layer_norm.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/lane_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

using lane_loops::for_lanes;
using lane_loops::sum_lanes;

// A long row is summed in blocks, since a float that holds an outlier drops the small terms that follow.
template <typename Term>
HWY_INLINE float sum_row(std::int64_t width, const Term& term) {
  constexpr std::int64_t block = 1024;
  if (width <= block) return sum_lanes(width, term);
  double total = 0;
  for (std::int64_t first = 0; first < width; first += block) {
    total +=
        sum_lanes(std::min(block, width - first), [&](auto d, std::int64_t i) HWY_ATTR { return term(d, first + i); });
  }
  return static_cast<float>(total);
}

// A row with its moments.
struct StandardizedRow {
  const float* x = nullptr;
  float mean = 0;
  float inverse_deviation = 1;
  float correction = 0;  // For the rounding of the mean.

  template <typename Tag>
  HWY_INLINE hn::Vec<Tag> operator()(Tag d, std::int64_t i) const {
    return hn::MulAdd(hn::Sub(hn::LoadU(d, x + i), hn::Set(d, mean)), hn::Set(d, inverse_deviation),
                      hn::Set(d, correction));
  }
};

// For a row whose squares overflow a float.
HWY_NOINLINE StandardizedRow standardize_in_double(const LayerNormProblem& problem, const float* x) {
  const auto width = static_cast<double>(problem.width);
  const double mean = problem.subtract_mean ? std::accumulate(x, x + problem.width, 0.0) / width : 0;
  double squares = 0;
  for (std::int64_t i = 0; i < problem.width; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double inverse = 1 / std::sqrt(squares / width + problem.epsilon);
  const auto rounded = static_cast<float>(mean);
  return {x, rounded, static_cast<float>(inverse), static_cast<float>((rounded - mean) * inverse)};
}

// For a row whose mean is so far from 0 that its rounding counts beside the deviation.
HWY_NOINLINE StandardizedRow standardize_around(const LayerNormProblem& problem, const float* x, float rough_mean) {
  const float share = 1.0F / static_cast<float>(problem.width);
  const auto offset = [&](auto d, std::int64_t i)
                          HWY_ATTR { return hn::Sub(hn::LoadU(d, x + i), hn::Set(d, rough_mean)); };
  const float rest = sum_row(problem.width, offset) / static_cast<float>(problem.width);
  const float squares = sum_row(problem.width, [&](auto d, std::int64_t i) HWY_ATTR {
    const auto centred = hn::Sub(offset(d, i), hn::Set(d, rest));
    return hn::Mul(centred, centred);
  });
  const float inverse = 1.0F / std::sqrt(share * squares + problem.epsilon);
  const float mean = rough_mean + rest;
  return {x, mean, inverse, (mean - rough_mean - rest) * inverse};
}

HWY_INLINE StandardizedRow standardize_row(const LayerNormProblem& problem, std::int64_t row) {
  const float* x = problem.x + row * problem.width;
  const float share = 1.0F / static_cast<float>(problem.width);
  float mean = 0;
  if (problem.subtract_mean) {
    mean = share * sum_row(problem.width, [&](auto d, std::int64_t i) HWY_ATTR { return hn::LoadU(d, x + i); });
  }
  const float variance = share * sum_row(problem.width, [&](auto d, std::int64_t i) HWY_ATTR {
                           const auto offset = hn::Sub(hn::LoadU(d, x + i), hn::Set(d, mean));
                           return hn::Mul(offset, offset);
                         });
  if (!std::isfinite(variance)) return standardize_in_double(problem, x);
  if (mean * mean > 64 * variance) return standardize_around(problem, x, mean);
  return {x, mean, 1.0F / std::sqrt(variance + problem.epsilon)};
}

void layer_norm_rows(const LayerNormProblem& problem, const float* beta, IndexRange rows, float* y) {
  const float* gamma = problem.gamma;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const StandardizedRow standard = standardize_row(problem, row);
    float* out = y + row * problem.width;
    for_lanes(problem.width, [&](auto d, std::int64_t i) HWY_ATTR {
      hn::StoreU(hn::MulAdd(standard(d, i), hn::LoadU(d, gamma + i), hn::LoadU(d, beta + i)), d, out + i);
    });
  }
}

// Adds to `dgamma` and `dbeta`.
void layer_norm_gradient_rows(const LayerNormProblem& problem, const float* all_dy, IndexRange rows, float* all_dx,
                              float* dgamma, float* dbeta) {
  const float* gamma = problem.gamma;
  const std::int64_t width = problem.width;
  const float share = 1.0F / static_cast<float>(width);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const StandardizedRow standard = standardize_row(problem, row);
    const float* dy = all_dy + row * width;
    float* dx = all_dx + row * width;
    const auto scaled = [&](auto d, std::int64_t i)
                            HWY_ATTR { return hn::Mul(hn::LoadU(d, dy + i), hn::LoadU(d, gamma + i)); };
    const float level = problem.subtract_mean ? share * sum_row(width, scaled) : 0.0F;
    const float slope =
        share * sum_row(width, [&](auto d, std::int64_t i) HWY_ATTR { return hn::Mul(scaled(d, i), standard(d, i)); });
    for_lanes(width, [&](auto d, std::int64_t i) HWY_ATTR {
      const auto value = standard(d, i);
      const auto gradient = hn::LoadU(d, dy + i);
      const auto residual = hn::Sub(scaled(d, i), hn::MulAdd(value, hn::Set(d, slope), hn::Set(d, level)));
      hn::StoreU(hn::Mul(residual, hn::Set(d, standard.inverse_deviation)), d, dx + i);
      hn::StoreU(hn::MulAdd(gradient, value, hn::LoadU(d, dgamma + i)), d, dgamma + i);
      hn::StoreU(hn::Add(gradient, hn::LoadU(d, dbeta + i)), d, dbeta + i);
    });
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {
namespace {

HWY_EXPORT(layer_norm_rows);
HWY_EXPORT(layer_norm_gradient_rows);

double layer_norm_row_nanoseconds(std::int64_t width) { return 10 + 0.12 * static_cast<double>(width); }

// A shard's sums for gamma and beta, in whole cache lines so that no two threads write to one.
std::int64_t layer_norm_partial_size(std::int64_t width) { return (2 * width + 15) / 16 * 16; }

}  // namespace

void layer_norm(const LayerNormProblem& problem, const float* beta, float* y) {
  problem.workers.for_ranges(problem.rows, layer_norm_row_nanoseconds(problem.width),
                             [&](IndexRange rows) { TINYML_DISPATCH(layer_norm_rows)(problem, beta, rows, y); });
}

std::int64_t layer_norm_gradient_scratch_bytes(std::int64_t width, Workers workers) {
  return layer_norm_partial_size(width) * workers.count() * std::int64_t{sizeof(float)};
}

void layer_norm_gradient(const LayerNormProblem& problem, const float* dy, float* scratch, float* dx, float* dgamma,
                         float* dbeta) {
  const std::int64_t width = problem.width;
  const std::int64_t partial_size = layer_norm_partial_size(width);
  const int shards = problem.workers.shards_for(
      2 * layer_norm_row_nanoseconds(width) * static_cast<double>(problem.rows), problem.rows);
  problem.workers.run(shards, [&](int shard) {
    float* partial = scratch + shard * partial_size;
    std::fill_n(partial, 2 * width, 0.0F);
    const IndexRange rows = detail::shard_range(problem.rows, shard, shards);
    TINYML_DISPATCH(layer_norm_gradient_rows)(problem, dy, rows, dx, partial, partial + width);
  });
  for (int shard = 1; shard < shards; ++shard) {
    for (std::int64_t i = 0; i < 2 * width; ++i) scratch[i] += scratch[shard * partial_size + i];
  }
  std::copy_n(scratch, width, dgamma);
  std::copy_n(scratch + width, width, dbeta);
}

}  // namespace tinyml::kernels
#endif
