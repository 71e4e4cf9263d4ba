// Layers that bring images, [batch, height, width, channels] or one alone, to a fixed size.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/image.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

struct ResizingOptions {
  std::int64_t height = 0;
  std::int64_t width = 0;
  Interpolation interpolation = Interpolation::bilinear;
  bool crop_to_aspect_ratio = false;  ///< Keeps the proportions by cropping first.
  bool pad_to_aspect_ratio = false;   ///< Keeps the proportions by padding with `fill_value` first.
  double fill_value = 0;
  bool antialias = false;
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("height", height);
    option("width", width);
    option("interpolation", interpolation);
    option("crop_to_aspect_ratio", crop_to_aspect_ratio);
    option("pad_to_aspect_ratio", pad_to_aspect_ratio);
    option("fill_value", fill_value);
    option("antialias", antialias);
    option("data_format", data_format);
    option.fixed("fill_mode", "constant");
    option.ignored("bounding_box_format");
  }
};

/// Resamples images. Integer images give the layer's dtype, unrounded, as in Keras's `predict` and `fit`.
class ResizingLayer final : public detail::Configured<ResizingOptions> {
 public:
  explicit ResizingLayer(const Options& options);

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const Options& o = options_;
    return detail::with_image_batch(x, o.data_format, dtype(), [&](Tensor images) {
      if (o.crop_to_aspect_ratio) images = detail::crop_to_proportions(images, o.height, o.width);
      if (o.pad_to_aspect_ratio) images = detail::pad_to_proportions(images, o.height, o.width, o.fill_value);
      return resize(images, {o.height, o.width}, {o.interpolation, o.antialias});
    });
  }
};
using Resizing = Handle<ResizingLayer>;

struct CenterCropOptions {
  std::int64_t height = 0;
  std::int64_t width = 0;
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;
  /// Picks the pixels as the layer of TensorFlow.js does. Its files set this, and Keras's cannot hold it.
  bool as_tfjs = false;

  void describe(OptionVisitor& option) {
    option("height", height);
    option("width", width);
    option("data_format", data_format);
    detail::describe_as_tfjs(option, as_tfjs);
    option.ignored("bounding_box_format");
  }
};

/// The middle of each image. One that is too small is cropped to the proportions and then resized.
class CenterCropLayer final : public detail::Configured<CenterCropOptions> {
 public:
  explicit CenterCropLayer(const Options& options);

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const std::int64_t height = options_.height;
    const std::int64_t width = options_.width;
    return detail::with_image_batch(x, options_.data_format, dtype(), [&](const Tensor& images) {
      if (options_.as_tfjs) return detail::center_crop_as_tfjs(images, height, width);
      if (images.dim(1) < height || images.dim(2) < width) {
        return resize(detail::crop_to_proportions(images, height, width), {height, width});
      }
      const std::int64_t top = (images.dim(1) - height) / 2;
      const std::int64_t left = (images.dim(2) - width) / 2;
      return slice(images, {{}, {top, top + height}, {left, left + width}});
    });
  }
};
using CenterCrop = Handle<CenterCropLayer>;

}  // namespace tinyml::layers
