// Layers that shift and scale raw features. They also take integers, such as pixels.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <string>

#include "tinyml/layers/detail/batches.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

/// A constant among the options: a number, a list of numbers or a tensor.
class Numbers {
 public:
  /// None.
  Numbers() = default;
  Numbers(double number);
  Numbers(std::initializer_list<double> numbers);
  Numbers(const Tensor& numbers) : tensor_(numbers) {}

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }

 private:
  Tensor tensor_;
};

}  // namespace tinyml::layers

template <>
struct tinyml::OptionCodec<tinyml::layers::Numbers> {
  static Config write(const layers::Numbers& numbers) { return OptionCodec<Tensor>::write(numbers.tensor()); }
  static layers::Numbers read(const Config& config);
};

namespace tinyml::layers {

struct RescalingOptions {
  Numbers scale = 1.0;
  Numbers offset = 0.0;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("scale", scale);
    option("offset", offset);
  }
};

/// x * scale + offset. A list of numbers applies along the last axis.
class RescalingLayer final : public detail::Configured<RescalingOptions> {
 public:
  explicit RescalingLayer(const Options& options);

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return cast(x, dtype()) * cast(options_.scale.tensor(), dtype()) + cast(options_.offset.tensor(), dtype());
  }
};
using Rescaling = Handle<RescalingLayer>;

struct NormalizationOptions {
  Axes axis = -1;  ///< The axes whose entries have statistics of their own; `{}` for one mean and variance in all.
  Numbers mean{};  ///< With `variance`, fixes the statistics, and the layer then has no weights.
  Numbers variance{};
  bool invert = false;  ///< Maps standardized values back.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("axis", axis);
    option("mean", mean);
    option("variance", variance);
    option("invert", invert);
  }
};

/// (x - mean) / sqrt(variance), with statistics that are given, or learnt by `adapt`. Training does not change them.
class NormalizationLayer final : public detail::Configured<NormalizationOptions> {
 public:
  explicit NormalizationLayer(const Options& options);

  /// Sets the statistics to those of `data`, [samples, ...], building the layer if need be. Throws StateError if the
  /// options fix them, and ValueError if there are no samples.
  void adapt(const Tensor& data) {
    Moments moments;
    accumulate(moments, data);
    assign(moments);
  }
  /// The same for batches, in one pass: a batched Dataset, whose first inputs it reads, or any range of tensors.
  template <detail::BatchRange Batches>
  void adapt(Batches&& batches) {
    Moments moments;
    detail::visit_batches(batches, [&](const Tensor& batch) { accumulate(moments, batch); });
    assign(moments);
  }

  /// Each has the sizes of the kept axes, or if the options give it, a shape that broadcasts to them.
  [[nodiscard]] Tensor mean() const { return fixed() ? cast(options_.mean.tensor(), dtype()) : mean_.value(); }
  [[nodiscard]] Tensor variance() const {
    return fixed() ? cast(options_.variance.tensor(), dtype()) : variance_.value();
  }

 private:
  struct Moments {
    std::int64_t count = 0;
    Tensor mean{};
    Tensor squares{};  // The sum of squared distances from the mean.
  };

  void build(const Shape& input) override {
    Shape sizes;
    for (const std::int64_t axis : kept_axes(input.rank())) {
      sizes.push_back(require_axis(input, static_cast<int>(axis) - input.rank()));
    }
    if (fixed()) return require_fit(sizes);
    mean_ = add_weight("mean", sizes, initializers::Zeros{}, {.trainable = false});
    variance_ = add_weight("variance", sizes, initializers::Ones{}, {.trainable = false});
    count_ = add_weight("count", {}, initializers::Zeros{}, {.trainable = false, .dtype = DType::int64});
  }

  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const Tensor centre = spread(mean(), x.rank());
    const Tensor deviation = spread(maximum(sqrt(variance()), 1e-7), x.rank());
    return options_.invert ? cast(x, dtype()) * deviation + centre : (cast(x, dtype()) - centre) / deviation;
  }

  [[nodiscard]] bool fixed() const { return options_.mean.tensor().defined(); }
  [[nodiscard]] Axes kept_axes(int rank) const;
  /// A statistic, shaped to broadcast against an input of this rank.
  [[nodiscard]] Tensor spread(const Tensor& statistic, int rank) const;
  void require_fit(const Shape& sizes) const;
  void accumulate(Moments& moments, const Tensor& batch);
  void assign(const Moments& moments);

  Variable mean_;
  Variable variance_;
  Variable count_;
};
using Normalization = Handle<NormalizationLayer>;

}  // namespace tinyml::layers
