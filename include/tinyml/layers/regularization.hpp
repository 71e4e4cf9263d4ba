// Layers against overfitting, which are the identity at inference. `dropout.hpp` has the plain dropout.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml::layers {

struct SpatialDropoutOptions {
  double rate = 0;
  DataFormat data_format = DataFormat::channels_last;  ///< SpatialDropout1D has its channels last.
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("rate", rate);
    option("data_format", data_format);
    option("seed", seed);
    option.ignored("noise_shape");
  }
};

/// Dropout of whole channels: one draw for each channel of each sample.
class SpatialDropoutLayer : public detail::Spatial<SpatialDropoutOptions> {
 public:
  SpatialDropoutLayer(const Options& options, int rank);

  [[nodiscard]] Config config() const override;

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (!context.training || options_.rate == 0) return x;
    Shape noise_shape = x.shape();
    for (int i = 0; i < axes_.rank; ++i) noise_shape = noise_shape.with(axes_[i], 1);
    return dropout(x, {.rate = options_.rate, .noise_shape = noise_shape, .seed = seeds_});
  }

  SeedGenerator seeds_;
};
using SpatialDropout1D = Handle<detail::Member<SpatialDropoutLayer, 1>>;
using SpatialDropout2D = Handle<detail::Member<SpatialDropoutLayer, 2>>;
using SpatialDropout3D = Handle<detail::Member<SpatialDropoutLayer, 3>>;

struct GaussianNoiseOptions {
  double stddev = 0;
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("stddev", stddev);
    option("seed", seed);
  }
};

/// Adds normal noise of mean 0.
class GaussianNoiseLayer final : public detail::Configured<GaussianNoiseOptions> {
 public:
  explicit GaussianNoiseLayer(const Options& options);

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (!context.training || options_.stddev == 0) return x;
    return x + random::normal(x.shape(), {.stddev = options_.stddev, .dtype = dtype(), .seed = seeds_});
  }

  SeedGenerator seeds_;
};
using GaussianNoise = Handle<GaussianNoiseLayer>;

struct GaussianDropoutOptions {
  double rate = 0;
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("rate", rate);
    option("seed", seed);
  }
};

/// Multiplies by normal noise of mean 1 and variance rate / (1 - rate).
class GaussianDropoutLayer final : public detail::Configured<GaussianDropoutOptions> {
 public:
  explicit GaussianDropoutLayer(const Options& options);

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (!context.training || options_.rate == 0) return x;
    return x * random::normal(x.shape(), {.mean = 1, .stddev = stddev_, .dtype = dtype(), .seed = seeds_});
  }

  SeedGenerator seeds_;
  double stddev_ = 0;
};
using GaussianDropout = Handle<GaussianDropoutLayer>;

struct AlphaDropoutOptions {
  double rate = 0;
  std::optional<Shape> noise_shape{};  ///< As for Dropout.
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("rate", rate);
    option("noise_shape", noise_shape);
    option("seed", seed);
  }
};

/// The dropout that goes with `selu`: dropped values become its lower limit, and a scale and a shift then restore a
/// mean of 0 and a variance of 1.
class AlphaDropoutLayer final : public detail::Configured<AlphaDropoutOptions> {
 public:
  explicit AlphaDropoutLayer(const Options& options);

 private:
  static constexpr double selu_limit = -1.7580993408473766;

  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (!context.training || options_.rate == 0) return x;
    const Tensor kept = random::uniform(noise_shape(x.shape()), {.seed = seeds_}) >= options_.rate;
    return (where(kept, x, selu_limit) - selu_limit * options_.rate) * gain_;
  }

  [[nodiscard]] Shape noise_shape(const Shape& input) const;

  SeedGenerator seeds_;
  double gain_ = 1;
};
using AlphaDropout = Handle<AlphaDropoutLayer>;

struct ActivityRegularizationOptions {
  double l1 = 0;
  double l2 = 0;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("l1", l1);
    option("l2", l2);
  }
};

/// Returns its input, and adds l1 * sum(|x|) + l2 * sum(x^2), divided by the batch size, to the loss.
class ActivityRegularizationLayer final : public detail::Configured<ActivityRegularizationOptions> {
 public:
  explicit ActivityRegularizationLayer(const Options& options);

 private:
  void build(const Shape& input) override { require_min_rank(input, 1); }

  Tensor call(const Tensor& x, const CallContext& context) const override {
    context.add_loss(regularizers::L1L2{options_.l1, options_.l2}(x) / x.dim(0));
    return x;
  }
};
using ActivityRegularization = Handle<ActivityRegularizationLayer>;

}  // namespace tinyml::layers
