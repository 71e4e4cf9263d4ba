// The options of the layers that resize and augment images.

#include "tinyml/layers/augmentation.hpp"
#include "tinyml/layers/resizing.hpp"

namespace tinyml {

Config OptionCodec<layers::Factor>::write(const layers::Factor& factor) {
  return factor.single() ? Config(factor.high()) : Config::list({factor.low(), factor.high()});
}

layers::Factor OptionCodec<layers::Factor>::read(const Config& config) {
  if (!config.is_list()) return OptionCodec<double>::read(config);
  const auto [low, high] = OptionCodec<std::array<double, 2>>::read(config);
  return {low, high};
}

Tensor detail::centred_transforms(const Tensor& images, const std::array<Operand, 6>& m) {
  const double x = static_cast<double>(images.dim(2) - 1) / 2;
  const double y = static_cast<double>(images.dim(1) - 1) / 2;
  const Tensor zero = zeros({images.dim(0)}, images.dtype());
  Tensors columns(8, zero);
  for (std::size_t i = 0; i < m.size(); ++i) columns[i] = zero + m[i];
  columns[2] += x - x * columns[0] - y * columns[1];
  columns[5] += y - x * columns[3] - y * columns[4];
  return stack(columns, 1);
}

namespace layers {
namespace {

void require_image_size(const Layer& layer, std::int64_t height, std::int64_t width) {
  if (height <= 0 || width <= 0) {
    throw ValueError("{}: height and width must be positive, got {} and {}", layer.name(), height, width);
  }
}

void require_factor(const Layer& layer, std::string_view key, const Factor& factor) {
  const bool valid = factor.low() >= -1 && factor.high() <= 1;
  if (!valid) {
    throw ValueError("{}: {} must be from -1 to 1, got {}", layer.name(), key, OptionCodec<Factor>::write(factor));
  }
}

void require_warp_interpolation(const Layer& layer, Interpolation interpolation) {
  if (interpolation != Interpolation::nearest && interpolation != Interpolation::bilinear) {
    throw ValueError("{}: interpolation must be nearest or bilinear, got {}", layer.name(), interpolation);
  }
}

void sort_value_range(std::array<double, 2>& range) {
  if (range[1] < range[0]) std::swap(range[0], range[1]);
}

}  // namespace

ResizingLayer::ResizingLayer(const Options& options) : Configured("resizing", options) {
  require_image_size(*this, options.height, options.width);
  require_option(!options.crop_to_aspect_ratio || !options.pad_to_aspect_ratio, "pad_to_aspect_ratio",
                 "false with crop_to_aspect_ratio", true);
}

CenterCropLayer::CenterCropLayer(const Options& options) : Configured("center_crop", options) {
  require_image_size(*this, options.height, options.width);
}

OptionNames option_names(FlipMode /*mode*/) {
  static constexpr std::array<std::string_view, 3> names{"horizontal", "vertical", "horizontal_and_vertical"};
  return names;
}

RandomFlipLayer::RandomFlipLayer(const Options& options) : Augmentation("random_flip", options) {}

RandomTranslationLayer::RandomTranslationLayer(const Options& options) : Augmentation("random_translation", options) {
  require_factor(*this, "height_factor", options.height_factor);
  require_factor(*this, "width_factor", options.width_factor);
  require_warp_interpolation(*this, options.interpolation);
}

RandomRotationLayer::RandomRotationLayer(const Options& options) : Augmentation("random_rotation", options) {
  // Keras 2 takes any number of turns, so only NaN is refused.
  require_option(options.factor.low() <= options.factor.high(), "factor", "a number or two",
                 OptionCodec<Factor>::write(options.factor));
  require_warp_interpolation(*this, options.interpolation);
}

RandomZoomLayer::RandomZoomLayer(const Options& options) : Augmentation("random_zoom", options) {
  require_factor(*this, "height_factor", options.height_factor);
  require_factor(*this, "width_factor", options.width_factor.value_or(0.0));
  require_warp_interpolation(*this, options.interpolation);
}

RandomContrastLayer::RandomContrastLayer(const Options& options) : Augmentation("random_contrast", options) {
  if (options.factor.single()) options_.factor = {options.factor.high(), options.factor.high()};
  require_option(options_.factor.low() <= 1 && options_.factor.high() >= 0, "factor",
                 "such that low <= 1 and high >= 0", OptionCodec<Factor>::write(options.factor));
  sort_value_range(options_.value_range);
}

RandomBrightnessLayer::RandomBrightnessLayer(const Options& options) : Augmentation("random_brightness", options) {
  require_factor(*this, "factor", options.factor);
  sort_value_range(options_.value_range);
}

RandomCropLayer::RandomCropLayer(const Options& options)
    : Configured("random_crop", options), seeds_(add_seed_generator(options.seed)) {
  require_image_size(*this, options.height, options.width);
}

LayerHandle RandomCropLayer::remake(detail::Internal /*only*/) const { return RandomCrop(options_); }

}  // namespace layers
}  // namespace tinyml
