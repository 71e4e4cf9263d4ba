// Random changes to images, [batch, height, width, channels] or one alone. They act only in training, each image gets
// draws of its own, and the result has the layer's dtype.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/core/creation.hpp"
#include "tinyml/layers/detail/augmentation_base.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/image.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

enum class FlipMode : std::uint8_t { horizontal, vertical, horizontal_and_vertical };
[[nodiscard]] OptionNames option_names(FlipMode mode);

struct RandomFlipOptions {
  FlipMode mode = FlipMode::horizontal_and_vertical;
  std::optional<std::int64_t> seed{};
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("mode", mode);
    detail::describe_augmentation(option, *this);
  }
};

/// Mirrors half of the images in each direction of `mode`.
class RandomFlipLayer final : public detail::Augmentation<RandomFlipOptions> {
 public:
  explicit RandomFlipLayer(const Options& options);

 private:
  Tensor augment(const Tensor& images) const override {
    Tensor y = images;
    if (options_.mode != FlipMode::vertical) y = where(draw_for_images(y, 0, 1) < 0.5, flip(y, 2), y);
    if (options_.mode != FlipMode::horizontal) y = where(draw_for_images(y, 0, 1) < 0.5, flip(y, 1), y);
    return y;
  }
};
using RandomFlip = Handle<RandomFlipLayer>;

struct RandomTranslationOptions {
  Factor height_factor{};
  Factor width_factor{};
  FillMode fill_mode = FillMode::reflect;
  Interpolation interpolation = Interpolation::bilinear;  ///< `nearest` or `bilinear`.
  std::optional<std::int64_t> seed{};
  double fill_value = 0;
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("height_factor", height_factor);
    option("width_factor", width_factor);
    detail::describe_augmentation(option, *this);
  }
};

/// Moves images down and to the right by fractions of their size.
class RandomTranslationLayer final : public detail::Augmentation<RandomTranslationOptions> {
 public:
  explicit RandomTranslationLayer(const Options& options);

 private:
  Tensor augment(const Tensor& images) const override {
    const Tensor down = draw(images, options_.height_factor) * images.dim(1);
    const Tensor right = draw(images, options_.width_factor) * images.dim(2);
    return affine_transform(images, detail::centred_transforms(images, {1, 0, -right, 0, 1, -down}),
                            {options_.interpolation, options_.fill_mode, options_.fill_value});
  }
};
using RandomTranslation = Handle<RandomTranslationLayer>;

struct RandomRotationOptions {
  Factor factor{};
  FillMode fill_mode = FillMode::reflect;
  Interpolation interpolation = Interpolation::bilinear;  ///< `nearest` or `bilinear`.
  std::optional<std::int64_t> seed{};
  double fill_value = 0;
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("factor", factor);
    detail::describe_augmentation(option, *this);
  }
};

/// Turns images anticlockwise about their centre by a fraction of a whole turn.
class RandomRotationLayer final : public detail::Augmentation<RandomRotationOptions> {
 public:
  explicit RandomRotationLayer(const Options& options);

 private:
  Tensor augment(const Tensor& images) const override {
    constexpr double turn = 6.283185307179586;
    const Tensor angle = draw(images, options_.factor) * turn;
    const Tensor cosine = cos(angle);
    const Tensor sine = sin(angle);
    return affine_transform(images, detail::centred_transforms(images, {cosine, -sine, 0, sine, cosine, 0}),
                            {options_.interpolation, options_.fill_mode, options_.fill_value});
  }
};
using RandomRotation = Handle<RandomRotationLayer>;

struct RandomZoomOptions {
  Factor height_factor{};
  std::optional<Factor> width_factor{};  ///< By default the width gets the height's draw, which keeps the proportions.
  FillMode fill_mode = FillMode::reflect;
  Interpolation interpolation = Interpolation::bilinear;  ///< `nearest` or `bilinear`.
  std::optional<std::int64_t> seed{};
  double fill_value = 0;
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("height_factor", height_factor);
    option("width_factor", width_factor);
    detail::describe_augmentation(option, *this);
  }
};

/// Shows 1 + factor times as much of each image, so a negative factor zooms in.
class RandomZoomLayer final : public detail::Augmentation<RandomZoomOptions> {
 public:
  explicit RandomZoomLayer(const Options& options);

 private:
  Tensor augment(const Tensor& images) const override {
    const Tensor height = 1 + draw(images, options_.height_factor);
    const Tensor width = options_.width_factor ? 1 + draw(images, *options_.width_factor) : height;
    return affine_transform(images, detail::centred_transforms(images, {width, 0, 0, 0, height, 0}),
                            {options_.interpolation, options_.fill_mode, options_.fill_value});
  }
};
using RandomZoom = Handle<RandomZoomLayer>;

struct RandomContrastOptions {
  Factor factor{};                               ///< The scale is from 1 - low to 1 + high; one number gives both.
  std::array<double, 2> value_range = {0, 255};  ///< The result is clipped to it.
  std::optional<std::int64_t> seed{};
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("factor", factor);
    option("value_range", value_range);
    detail::describe_augmentation(option, *this);
  }
};

/// Scales the distance of each pixel from its channel's mean.
class RandomContrastLayer final : public detail::Augmentation<RandomContrastOptions> {
 public:
  explicit RandomContrastLayer(const Options& options);

 private:
  Tensor augment(const Tensor& images) const override {
    const Tensor level = mean(images, {1, 2}, {.keepdims = true});
    const Tensor scale = draw_for_images(images, 1 - options_.factor.low(), 1 + options_.factor.high());
    return clip((images - level) * scale + level, options_.value_range[0], options_.value_range[1]);
  }
};
using RandomContrast = Handle<RandomContrastLayer>;

struct RandomBrightnessOptions {
  Factor factor{};
  std::array<double, 2> value_range = {0, 255};  ///< The result is clipped to it.
  std::optional<std::int64_t> seed{};
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("factor", factor);
    option("value_range", value_range);
    detail::describe_augmentation(option, *this);
  }
};

/// Adds a fraction of the range of values to all pixels.
class RandomBrightnessLayer final : public detail::Augmentation<RandomBrightnessOptions> {
 public:
  explicit RandomBrightnessLayer(const Options& options);

 private:
  Tensor augment(const Tensor& images) const override {
    const auto [darkest, brightest] = options_.value_range;
    const Tensor fraction = draw_for_images(images, options_.factor.low(), options_.factor.high());
    return clip(images + fraction * (brightest - darkest), darkest, brightest);
  }
};
using RandomBrightness = Handle<RandomBrightnessLayer>;

struct RandomCropOptions {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::optional<std::int64_t> seed{};
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;
  /// Leaves the images whole at inference, as Keras 3.15 does. Its files set this, and Keras 2's cannot hold it.
  bool idle_at_inference = false;

  void describe(OptionVisitor& option) {
    option("height", height);
    option("width", width);
    detail::describe_augmentation(option, *this);
    if (option.reading() || idle_at_inference) option("idle_at_inference", idle_at_inference);
  }
};

/// Cuts the same random window out of all images of a batch. At inference, and for images that are too small, it crops
/// them to the window's proportions and resizes them, so the output has the given size.
class RandomCropLayer final : public detail::Configured<RandomCropOptions> {
 public:
  explicit RandomCropLayer(const Options& options);

  void set_idle_at_inference(bool idle) {
    options_.idle_at_inference = idle;
    retrace();
  }

 private:
  [[nodiscard]] LayerHandle remake(detail::Internal /*only*/) const override;

  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (options_.idle_at_inference && !context.training) return is_floating(x.dtype()) ? x : cast(x, dtype());
    const std::int64_t height = options_.height;
    const std::int64_t width = options_.width;
    return detail::with_image_batch(x, options_.data_format, dtype(), [&](const Tensor& images) {
      if (context.training && images.dim(1) >= height && images.dim(2) >= width)
        return cut(cut(images, 1, height), 2, width);
      return resize(detail::crop_to_proportions(images, height, width), {height, width});
    });
  }

  [[nodiscard]] Tensor cut(const Tensor& images, int axis, std::int64_t size) const {
    const Tensor start = random::integers({}, 0, images.dim(axis) - size + 1, {.seed = seeds_});
    return take(images, start + arange(size), axis);
  }

  SeedGenerator seeds_;
};
using RandomCrop = Handle<RandomCropLayer>;

}  // namespace tinyml::layers
