// Layers that pad, crop or enlarge 1 to 3 spatial axes.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

/// Amounts for the ends of the spatial axes, in Keras's forms: `1` for every end, or `{{1, 2}, {0, 3}}` for each end of
/// each axis. `{1, 2}` gives the two ends in a 1-D layer, and otherwise one amount for both ends of each axis.
class Margins {
 public:
  /// Stands for the layer's default.
  Margins() = default;
  Margins(std::int64_t amount) : amounts_{amount} {}
  Margins(std::initializer_list<std::int64_t> amounts) : amounts_(amounts) {}
  Margins(std::initializer_list<PadWidth> widths);

  /// The ends of one axis, once the layer has completed its options.
  [[nodiscard]] PadWidth operator[](int axis) const { return {amounts_[2 * axis], amounts_[2 * axis + 1]}; }

  /// With both ends of each of `rank` axes. Throws ValueError, naming `what`, for another count or a negative amount.
  [[nodiscard]] Margins completed(std::string_view what, int rank, std::int64_t otherwise) const;

 private:
  friend struct OptionCodec<Margins>;

  Shape amounts_;
  bool paired_ = false;
};

}  // namespace tinyml::layers

template <>
struct tinyml::OptionCodec<tinyml::layers::Margins> {
  static Config write(const layers::Margins& margins);
  static layers::Margins read(const Config& config);
};

namespace tinyml::layers {

struct ZeroPaddingOptions {
  Margins padding{};  ///< By default, 1.
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("padding", padding);
    option("data_format", data_format);
  }
};

/// Adds zeros at the ends of each spatial axis.
class ZeroPaddingLayer : public detail::Spatial<ZeroPaddingOptions> {
 public:
  ZeroPaddingLayer(const Options& options, int rank);

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
    for (int i = 0; i < axes_.rank; ++i) widths.end()[axes_[i]] = options_.padding[i];
    return pad(x, widths);
  }
};
using ZeroPadding1D = Handle<detail::Member<ZeroPaddingLayer, 1>>;
using ZeroPadding2D = Handle<detail::Member<ZeroPaddingLayer, 2>>;
using ZeroPadding3D = Handle<detail::Member<ZeroPaddingLayer, 3>>;

struct CroppingOptions {
  Margins cropping{};                                  ///< By default, 0 for two axes, and otherwise 1.
  DataFormat data_format = DataFormat::channels_last;  ///< Cropping1D has its channels last.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("cropping", cropping);
    option("data_format", data_format);
  }
};

/// Removes entries at the ends of each spatial axis.
class CroppingLayer : public detail::Spatial<CroppingOptions> {
 public:
  CroppingLayer(const Options& options, int rank);

  [[nodiscard]] Config config() const override;

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    std::vector<Slice> slices(static_cast<std::size_t>(x.rank()));
    for (int i = 0; i < axes_.rank; ++i) slices.end()[axes_[i]] = {options_.cropping[i].before, stop(x.shape(), i)};
    return slice(x, slices);
  }

  TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;

  /// Where the kept part of a spatial axis ends. Throws ShapeError if that part is empty.
  [[nodiscard]] std::int64_t stop(const Shape& input, int index) const;
};
using Cropping1D = Handle<detail::Member<CroppingLayer, 1>>;
using Cropping2D = Handle<detail::Member<CroppingLayer, 2>>;
using Cropping3D = Handle<detail::Member<CroppingLayer, 3>>;

struct UpSamplingOptions {
  Sizes size = 2;                                        ///< The factor for each axis.
  DataFormat data_format = DataFormat::channels_last;    ///< UpSampling1D has its channels last.
  Interpolation interpolation = Interpolation::nearest;  ///< Only UpSampling2D has others.
  std::string name{};
  bool trainable = true;
  /// Places bilinear pixels as the layer of TensorFlow.js does. Its files set this, and Keras's cannot hold it.
  bool as_tfjs = false;

  void describe(OptionVisitor& option) {
    option("size", size);
    option("data_format", data_format);
    option("interpolation", interpolation);
    detail::describe_as_tfjs(option, as_tfjs);
  }
};

/// Enlarges each spatial axis by a whole factor.
class UpSamplingLayer : public detail::Spatial<UpSamplingOptions> {
 public:
  UpSamplingLayer(const Options& options, int rank);

  [[nodiscard]] Config config() const override;

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const Sizes& size = options_.size;
    if (options_.interpolation != Interpolation::nearest) {
      return axes_.with_channels_last(x, dtype(), [&](const Tensor& images) {
        const Shape enlarged{Shape{images.dim(1), size[0]}.elements(), Shape{images.dim(2), size[1]}.elements()};
        if (options_.as_tfjs) return detail::bilinear_as_tfjs(images, enlarged);
        return resize(images, enlarged, {.interpolation = options_.interpolation});
      });
    }
    // The last axis goes first, so that the larger copies move longer runs.
    Tensor y = x;
    for (int i = axes_.rank - 1; i >= 0; --i) {
      if (size[i] > 1) y = repeat(y, size[i], axes_[i]);
    }
    return y;
  }
};
using UpSampling1D = Handle<detail::Member<UpSamplingLayer, 1>>;
using UpSampling2D = Handle<detail::Member<UpSamplingLayer, 2>>;
using UpSampling3D = Handle<detail::Member<UpSamplingLayer, 3>>;

}  // namespace tinyml::layers
