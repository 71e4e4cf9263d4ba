// Batch normalization. Every step is one of two passes over the data: sums for each channel, or an affine map with
// coefficients for each channel. With channels last the lanes hold channels, and otherwise positions.
#include "kernels/batch_norm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/batch_norm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lane_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using lane_loops::for_lanes;
using lane_loops::sum_lanes;

// `coefficients` holds centre, scale, shift and weight, each `width` long, and
// y = (x - centre) * scale + shift + extra * weight. `extra` may be null, and the last row may be short.
void map_channel_rows(const float* x, const float* extra, const float* coefficients, std::int64_t width,
                      IndexRange elements, float* y) {
  const float* centre = coefficients;
  const float* scale = centre + width;
  const float* shift = scale + width;
  const float* weight = shift + width;
  for (std::int64_t row = elements.begin; row < elements.end; row += width) {
    for_lanes(std::min(width, elements.end - row), [&](auto d, std::int64_t i) HWY_ATTR {
      auto value = hn::Sub(hn::LoadU(d, x + row + i), hn::LoadU(d, centre + i));
      value = hn::MulAdd(value, hn::LoadU(d, scale + i), hn::LoadU(d, shift + i));
      if (extra != nullptr) value = hn::MulAdd(hn::LoadU(d, extra + row + i), hn::LoadU(d, weight + i), value);
      hn::StoreU(value, d, y + row + i);
    });
  }
}

// The same for planes of `inner` elements that each belong to one channel.
void map_channel_planes(const float* x, const float* extra, const float* coefficients, std::int64_t channels,
                        std::int64_t inner, IndexRange planes, float* y) {
  for (std::int64_t plane = planes.begin; plane < planes.end; ++plane) {
    const float* own = coefficients + plane % channels;
    const float centre = own[0];
    const float scale = own[channels];
    const float shift = own[2 * channels];
    const float weight = extra != nullptr ? own[3 * channels] : 0.0F;
    const std::int64_t start = plane * inner;
    for_lanes(inner, [&](auto d, std::int64_t i) HWY_ATTR {
      auto value = hn::Sub(hn::LoadU(d, x + start + i), hn::Set(d, centre));
      value = hn::MulAdd(value, hn::Set(d, scale), hn::Set(d, shift));
      if (extra != nullptr) value = hn::MulAdd(hn::LoadU(d, extra + start + i), hn::Set(d, weight), value);
      hn::StoreU(value, d, y + start + i);
    });
  }
}

// With w = `weights`, or x - centre where that is null: adds w to sums[i], and w * (x - centre) to sums[width + i].
void sum_channel_rows(const float* x, const float* weights, const float* centre, std::int64_t width,
                      IndexRange elements, float* sums) {
  // Few enough rows that the hardware prefetches them all; summing in two levels also keeps rounding small.
  constexpr std::int64_t block_rows = 16;
  for (std::int64_t start = elements.begin; start < elements.end;) {
    const std::int64_t left = elements.end - start;
    const std::int64_t columns = std::min(width, left);
    const std::int64_t end = start + std::min(block_rows, left / columns) * columns;
    for_lanes(columns, [&](auto d, std::int64_t i) HWY_ATTR {
      const auto middle = hn::LoadU(d, centre + i);
      auto first = hn::Zero(d);
      auto second = first;
      for (std::int64_t at = start + i; at < end; at += width) {
        const auto offset = hn::Sub(hn::LoadU(d, x + at), middle);
        const auto weight = weights != nullptr ? hn::LoadU(d, weights + at) : offset;
        first = hn::Add(first, weight);
        second = hn::MulAdd(weight, offset, second);
      }
      hn::StoreU(hn::Add(first, hn::LoadU(d, sums + i)), d, sums + i);
      hn::StoreU(hn::Add(second, hn::LoadU(d, sums + width + i)), d, sums + width + i);
    });
    start = end;
  }
}

// The same sums over planes.
void sum_channel_planes(const float* x, const float* weights, const float* centre, std::int64_t channels,
                        std::int64_t inner, IndexRange planes, float* sums) {
  for (std::int64_t plane = planes.begin; plane < planes.end; ++plane) {
    const std::int64_t channel = plane % channels;
    const std::int64_t start = plane * inner;
    const float middle = centre[channel];
    const auto offset = [&](auto d, std::int64_t i)
                            HWY_ATTR { return hn::Sub(hn::LoadU(d, x + start + i), hn::Set(d, middle)); };
    const auto weight = [&](auto d, std::int64_t i)
                            HWY_ATTR { return weights != nullptr ? hn::LoadU(d, weights + start + i) : offset(d, i); };
    sums[channel] += sum_lanes(inner, weight);
    sums[channels + channel] +=
        sum_lanes(inner, [&](auto d, std::int64_t i) HWY_ATTR { return hn::Mul(weight(d, i), offset(d, i)); });
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {
namespace {

HWY_EXPORT(map_channel_rows);
HWY_EXPORT(map_channel_planes);
HWY_EXPORT(sum_channel_rows);
HWY_EXPORT(sum_channel_planes);

// The scratch memory: four arrays of coefficients, then two of sums for each shard. With few channels last, the arrays
// repeat the channels until they fill whole vectors, and the data is read in rows of that width.
class ChannelPasses {
 public:
  static std::int64_t width(std::int64_t channels, std::int64_t inner) {
    constexpr std::int64_t widest_vector = 16;
    constexpr std::int64_t few_channels = 256;
    return inner == 1 && channels < few_channels ? std::lcm(channels, widest_vector) : channels;
  }

  explicit ChannelPasses(const BatchNormProblem& problem)
      : problem_(problem), width_(width(problem.channels, problem.inner)) {}

  [[nodiscard]] float* centre() const { return problem_.scratch; }
  [[nodiscard]] float* scale() const { return centre() + width_; }
  [[nodiscard]] float* shift() const { return scale() + width_; }
  [[nodiscard]] float* weight() const { return shift() + width_; }

  void map(const float* extra, float* y) const {
    const BatchNormProblem& p = problem_;
    for (float* array : {centre(), scale(), shift()}) repeat(array);
    if (extra != nullptr) repeat(weight());
    const int shards = shard_count();
    p.workers.run(shards, [&](int shard) {
      if (p.inner == 1) {
        TINYML_DISPATCH(map_channel_rows)(p.x, extra, centre(), width_, part(shard, shards), y);
      } else {
        TINYML_DISPATCH(map_channel_planes)(p.x, extra, centre(), p.channels, p.inner, part(shard, shards), y);
      }
    });
  }

  /// Calls `use(channel, first, second)` with the two sums of `sum_channel_rows` around `centre()`.
  void sum(const float* weights, FunctionRef<void(std::int64_t, double, double)> use) const {
    const BatchNormProblem& p = problem_;
    repeat(centre());
    const int shards = shard_count();
    p.workers.run(shards, [&](int shard) {
      std::fill_n(sums(shard), 2 * width_, 0.0F);
      if (p.inner == 1) {
        TINYML_DISPATCH(sum_channel_rows)(p.x, weights, centre(), width_, part(shard, shards), sums(shard));
      } else {
        TINYML_DISPATCH(sum_channel_planes)(p.x, weights, centre(), p.channels, p.inner, part(shard, shards),
                                            sums(shard));
      }
    });
    for (std::int64_t channel = 0; channel < p.channels; ++channel) {
      double first = 0;
      double second = 0;
      for (int shard = 0; shard < shards; ++shard) {
        for (std::int64_t i = channel; i < width_; i += p.channels) {
          first += sums(shard)[i];
          second += sums(shard)[width_ + i];
        }
      }
      use(channel, first, second);
    }
  }

 private:
  [[nodiscard]] float* sums(int shard) const { return weight() + width_ * (1 + 2 * shard); }

  void repeat(float* array) const {
    for (std::int64_t i = problem_.channels; i < width_; ++i) array[i] = array[i - problem_.channels];
  }

  [[nodiscard]] int shard_count() const {
    constexpr double nanoseconds_per_element = 0.1;
    const std::int64_t planes = problem_.outer * problem_.channels;
    return problem_.workers.shards_for(static_cast<double>(planes * problem_.inner) * nanoseconds_per_element,
                                       problem_.inner == 1 ? planes / width_ : planes);
  }

  // With channels last, a plane is one element.
  [[nodiscard]] IndexRange part(int shard, int shards) const {
    return shard_range(problem_.outer * problem_.channels, shard, shards, problem_.inner == 1 ? width_ : 1);
  }

  BatchNormProblem problem_;
  std::int64_t width_;
};

}  // namespace

std::int64_t batch_norm_scratch_bytes(std::int64_t channels, std::int64_t inner, Workers workers) {
  return ChannelPasses::width(channels, inner) * (4 + 2 * workers.count()) * std::int64_t{sizeof(float)};
}

void batch_norm(const BatchNormProblem& problem, const float* beta, const float* mean, const float* variance,
                float* y) {
  const ChannelPasses passes(problem);
  std::copy_n(mean, problem.channels, passes.centre());
  std::copy_n(beta, problem.channels, passes.shift());
  for (std::int64_t c = 0; c < problem.channels; ++c) {
    passes.scale()[c] = problem.gamma[c] / std::sqrt(variance[c] + problem.epsilon);
  }
  passes.map(nullptr, y);
}

void channel_moments(const BatchNormProblem& problem, float* mean, float* variance) {
  const ChannelPasses passes(problem);
  const std::int64_t count = problem.outer * problem.inner;

  // Sums of squares lose no precision when taken around a value near the mean, such as that of a small sample.
  const std::int64_t samples = std::min<std::int64_t>(count, 8);
  float* centre = passes.centre();
  std::fill_n(centre, problem.channels, 0.0F);
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const std::int64_t position = sample * count / samples;
    const float* x = problem.x + position / problem.inner * problem.channels * problem.inner + position % problem.inner;
    const float share = 1.0F / static_cast<float>(samples);
    for (std::int64_t c = 0; c < problem.channels; ++c) centre[c] += share * x[c * problem.inner];
  }

  const double share = 1.0 / static_cast<double>(count);
  passes.sum(nullptr, [&](std::int64_t c, double offsets, double squares) {
    const double offset = offsets * share;
    mean[c] = static_cast<float>(centre[c] + offset);
    variance[c] = static_cast<float>(std::max(squares * share - offset * offset, 0.0));
  });
}

void batch_norm_gradient(const BatchNormProblem& problem, const BatchNormGradients& gradients) {
  const ChannelPasses passes(problem);
  const double share = 1.0 / static_cast<double>(problem.outer * problem.inner);
  std::copy_n(gradients.mean, problem.channels, passes.centre());
  passes.sum(gradients.dy, [&](std::int64_t c, double total, double covariance) {
    const double inverse = 1.0F / std::sqrt(gradients.variance[c] + problem.epsilon);
    const double gain = problem.gamma[c] * inverse;
    gradients.dgamma[c] = static_cast<float>(covariance * inverse);
    gradients.dbeta[c] = static_cast<float>(total);
    passes.weight()[c] = static_cast<float>(gain);
    passes.scale()[c] =
        static_cast<float>((2.0 * gradients.dvariance[c] - gain * inverse * inverse * covariance) * share);
    passes.shift()[c] = static_cast<float>((gradients.dmean[c] - gain * total) * share);
  });
  passes.map(gradients.dy, gradients.dx);
}

}  // namespace tinyml::kernels
#endif
