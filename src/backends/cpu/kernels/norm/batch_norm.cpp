// Batch normalization. Every step is one of two passes over the data: sums for each channel, or an affine map with
// coefficients for each channel. With channels last the lanes hold channels, and otherwise positions.
#include "backends/cpu/kernels/norm/batch_norm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/norm/batch_norm.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/lane_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

using lane_loops::for_lanes;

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

// The three sums over one channel, of x - centre, of a weight, and of their product. They are doubles: a float that
// holds an outlier drops the small terms, and a centre that is an outlier cancels all of its digits.
template <typename Tag>
struct LaneSums {
  hn::Vec<Tag> offsets;
  hn::Vec<Tag> weights;
  hn::Vec<Tag> products;

  static HWY_INLINE hn::Vec<Tag> load(const float* x) {
    return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<float, Tag>(), x));
  }

  // From `at` to `end`. Without `all_weights`, the weight is x - centre too.
  HWY_INLINE LaneSums(const float* x, const float* all_weights, hn::Vec<Tag> centre, std::int64_t at, std::int64_t end,
                      std::int64_t step)
      : offsets(hn::Zero(Tag())), weights(offsets), products(offsets) {
    for (; at < end; at += step) {
      const auto offset = hn::Sub(load(x + at), centre);
      const auto weight = all_weights != nullptr ? load(all_weights + at) : offset;
      offsets = hn::Add(offsets, offset);
      weights = hn::Add(weights, weight);
      products = hn::MulAdd(weight, offset, products);
    }
  }
};

using Doubles = hn::ScalableTag<double>;
using OneDouble = hn::CappedTag<double, 1>;
constexpr std::int64_t double_lanes = lane_loops::lanes_of<Doubles>;

// Adds to `sums`, which has the three one after another, each `width` long.
void sum_channel_rows(const float* x, const float* weights, const float* centre, std::int64_t width,
                      IndexRange elements, double* sums) {
  // Few enough rows that the hardware prefetches them all.
  constexpr std::int64_t block_rows = 16;
  for (std::int64_t start = elements.begin; start < elements.end;) {
    const std::int64_t left = elements.end - start;
    const std::int64_t columns = std::min(width, left);
    const std::int64_t end = start + std::min(block_rows, left / columns) * columns;
    const auto add_columns = [&](auto d, std::int64_t i) HWY_ATTR {
      using Sums = LaneSums<decltype(d)>;
      const Sums block(x, weights, Sums::load(centre + i), start + i, end, width);
      hn::StoreU(hn::Add(block.offsets, hn::LoadU(d, sums + i)), d, sums + i);
      hn::StoreU(hn::Add(block.weights, hn::LoadU(d, sums + width + i)), d, sums + width + i);
      hn::StoreU(hn::Add(block.products, hn::LoadU(d, sums + 2 * width + i)), d, sums + 2 * width + i);
    };
    std::int64_t i = 0;
    for (; i + double_lanes <= columns; i += double_lanes) add_columns(Doubles(), i);
    for (; i < columns; ++i) add_columns(OneDouble(), i);
    start = end;
  }
}

// The same sums over planes.
void sum_channel_planes(const float* x, const float* weights, const float* centre, std::int64_t channels,
                        std::int64_t inner, IndexRange planes, double* sums) {
  for (std::int64_t plane = planes.begin; plane < planes.end; ++plane) {
    const std::int64_t channel = plane % channels;
    const auto add_part = [&](auto d, std::int64_t begin, std::int64_t end) HWY_ATTR {
      const LaneSums<decltype(d)> part(x, weights, hn::Set(d, double{centre[channel]}), plane * inner + begin,
                                       plane * inner + end, lane_loops::lanes_of<decltype(d)>);
      sums[channel] += hn::GetLane(hn::SumOfLanes(d, part.offsets));
      sums[channels + channel] += hn::GetLane(hn::SumOfLanes(d, part.weights));
      sums[2 * channels + channel] += hn::GetLane(hn::SumOfLanes(d, part.products));
    };
    const std::int64_t whole = inner / double_lanes * double_lanes;
    add_part(Doubles(), 0, whole);
    add_part(OneDouble(), whole, inner);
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

// What `LaneSums` come to for a whole channel.
struct ChannelSums {
  double offsets = 0;
  double weights = 0;
  double products = 0;
};

// The scratch memory: four arrays of coefficients, then three of sums for each shard. With few channels last, the
// arrays repeat the channels until they fill whole vectors, and the data is read in rows of that width.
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

  /// Calls `use(channel, its sums)`, with the sums around `centre()`.
  void sum(const float* weights, FunctionRef<void(std::int64_t, const ChannelSums&)> use) const {
    const BatchNormProblem& p = problem_;
    repeat(centre());
    const int shards = shard_count();
    p.workers.run(shards, [&](int shard) {
      std::fill_n(sums(shard), 3 * width_, 0.0);
      if (p.inner == 1) {
        TINYML_DISPATCH(sum_channel_rows)(p.x, weights, centre(), width_, part(shard, shards), sums(shard));
      } else {
        TINYML_DISPATCH(sum_channel_planes)(p.x, weights, centre(), p.channels, p.inner, part(shard, shards),
                                            sums(shard));
      }
    });
    for (std::int64_t channel = 0; channel < p.channels; ++channel) {
      ChannelSums total;
      for (int shard = 0; shard < shards; ++shard) {
        for (std::int64_t i = channel; i < width_; i += p.channels) {
          total.offsets += sums(shard)[i];
          total.weights += sums(shard)[width_ + i];
          total.products += sums(shard)[2 * width_ + i];
        }
      }
      use(channel, total);
    }
  }

 private:
  [[nodiscard]] double* sums(int shard) const {
    return reinterpret_cast<double*>(weight() + width_) + 3 * width_ * shard;
  }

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
    return detail::shard_range(problem_.outer * problem_.channels, shard, shards, problem_.inner == 1 ? width_ : 1);
  }

  BatchNormProblem problem_;
  std::int64_t width_;
};

}  // namespace

std::int64_t batch_norm_scratch_bytes(std::int64_t channels, std::int64_t inner, Workers workers) {
  return ChannelPasses::width(channels, inner) * (4 + 6 * workers.count()) * std::int64_t{sizeof(float)};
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

void batch_norm_training(const BatchNormProblem& problem, const float* beta, float* y, float* mean, float* variance) {
  const ChannelPasses passes(problem);
  const auto count = static_cast<double>(problem.outer * problem.inner);
  // No value's squared distance from the mean is above `count` variances, which a double has the digits to cancel.
  for (std::int64_t c = 0; c < problem.channels; ++c) passes.centre()[c] = problem.x[c * problem.inner];
  passes.sum(nullptr, [&](std::int64_t c, const ChannelSums& sums) {
    const double offset = sums.offsets / count;
    const double exact_mean = passes.centre()[c] + offset;
    const double exact_variance = std::max(sums.products / count - offset * offset, 0.0);
    const double gain = problem.gamma[c] / std::sqrt(exact_variance + problem.epsilon);
    passes.centre()[c] = mean[c] = static_cast<float>(exact_mean);
    variance[c] = static_cast<float>(exact_variance);
    passes.scale()[c] = static_cast<float>(gain);
    passes.shift()[c] = static_cast<float>(beta[c] + (mean[c] - exact_mean) * gain);
  });
  passes.map(nullptr, y);
}

void batch_norm_gradient(const BatchNormProblem& problem, const BatchNormGradients& gradients) {
  const ChannelPasses passes(problem);
  const double share = 1.0 / static_cast<double>(problem.outer * problem.inner);
  std::copy_n(gradients.mean, problem.channels, passes.centre());
  passes.sum(gradients.dy, [&](std::int64_t c, const ChannelSums& sums) {
    const double rest = sums.offsets * share;  // What the mean lost as a float.
    const double covariance = sums.products - rest * sums.weights;
    const double inverse = 1.0F / std::sqrt(gradients.variance[c] + problem.epsilon);
    const double gain = problem.gamma[c] * inverse;
    const double slope = (2.0 * gradients.dvariance[c] - gain * inverse * inverse * covariance) * share;
    gradients.dgamma[c] = static_cast<float>(covariance * inverse);
    gradients.dbeta[c] = static_cast<float>(sums.weights);
    passes.weight()[c] = static_cast<float>(gain);
    passes.scale()[c] = static_cast<float>(slope);
    passes.shift()[c] = static_cast<float>((gradients.dmean[c] - gain * sums.weights) * share - rest * slope);
  });
  passes.map(gradients.dy, gradients.dx);
}

}  // namespace tinyml::kernels
#endif
