// What layers on sequences, images and volumes share. Ops have their channels last, so these layers move them there.
#pragma once
#include <cstdint>
#include <string_view>

#include "tinyml/layers/data_format.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/image.hpp"
#include "tinyml/ops/padding.hpp"

namespace tinyml {

[[nodiscard]] OptionNames option_names(Padding padding);
[[nodiscard]] OptionNames option_names(Interpolation interpolation);
[[nodiscard]] OptionNames option_names(FillMode mode);

namespace detail {

/// The axes of an input with `rank` spatial ones. They count from the end, so any number of batch axes may lead.
struct SpatialAxes {
  int rank = 2;
  DataFormat format = DataFormat::channels_last;

  [[nodiscard]] int channels() const { return format == DataFormat::channels_last ? -1 : -1 - rank; }
  /// The spatial axis with this index.
  [[nodiscard]] int operator[](int index) const { return index - rank - (format == DataFormat::channels_last ? 1 : 0); }
  [[nodiscard]] Axes all() const;

  /// `transform` of `x`, which it gets as [batch, spatial..., channels] and cast to `dtype`, and returns in that form.
  [[nodiscard]] Tensor with_channels_last(const Tensor& x, DType dtype,
                                          FunctionRef<Tensor(const Tensor&)> transform) const;
};

/// A layer whose input has a batch axis, `rank` spatial axes, and channels.
template <typename LayerOptions>
class Spatial : public Configured<LayerOptions> {
 protected:
  Spatial(std::string_view kind, const LayerOptions& options, int rank)
      : Configured<LayerOptions>(kind, options), axes_{rank, options.data_format} {}

  void build(const Shape& input) override { this->require_rank(input, axes_.rank + 2); }

  SpatialAxes axes_;
};

/// One size for each spatial axis. Throws ValueError, naming the layer and the option.
[[nodiscard]] Sizes per_axis(const Layer& layer, std::string_view key, const Sizes& sizes, int rank);

/// Throws ShapeError unless the shape is that of one image or of a batch of them.
void require_images(const Shape& shape);
/// `SpatialAxes::with_channels_last` for such an input.
[[nodiscard]] Tensor with_image_batch(const Tensor& x, DataFormat format, DType dtype,
                                      FunctionRef<Tensor(const Tensor&)> transform);

/// The largest part from the middle of channels-last images that has the proportions of `height` and `width`.
[[nodiscard]] Tensor crop_to_proportions(const Tensor& images, std::int64_t height, std::int64_t width);
/// Channels-last images with an equal border on two opposite sides that gives them those proportions.
[[nodiscard]] Tensor pad_to_proportions(const Tensor& images, std::int64_t height, std::int64_t width, double value);

/// The layers of TensorFlow.js, on channels-last batches.
[[nodiscard]] Tensor bilinear_as_tfjs(const Tensor& images, const Shape& size);
[[nodiscard]] Tensor center_crop_as_tfjs(const Tensor& images, std::int64_t height, std::int64_t width);

template <typename Options>
void describe_conv_window(OptionVisitor& option, Options& options) {
  option("filters", options.filters);
  option("kernel_size", options.kernel_size);
  option("strides", options.strides);
  option("padding", options.padding);
  option("data_format", options.data_format);
  option("dilation_rate", options.dilation_rate);
}

/// Keras has no such option, so it is written only where it is set.
inline void describe_as_tfjs(OptionVisitor& option, bool& as_tfjs) {
  if (option.reading() || as_tfjs) option("as_tfjs", as_tfjs);
}

}  // namespace detail
}  // namespace tinyml
