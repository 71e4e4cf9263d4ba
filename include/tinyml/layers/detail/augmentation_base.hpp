// What the random image layers share.
#pragma once
#include <array>
#include <string_view>

#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml {
namespace layers {

/// The range of a random amount: `{low, high}`, or one number `f` for `{-f, f}`.
class Factor {
 public:
  Factor(double bound = 0) : Factor(-bound, bound) { single_ = true; }
  Factor(double low, double high) : low_(low < high ? low : high), high_(low < high ? high : low) {}

  [[nodiscard]] double low() const { return low_; }
  [[nodiscard]] double high() const { return high_; }
  /// Whether it was given as one number.
  [[nodiscard]] bool single() const { return single_; }

 private:
  double low_;
  double high_;
  bool single_ = false;
};

}  // namespace layers

template <>
struct OptionCodec<layers::Factor> {
  static Config write(const layers::Factor& factor);
  static layers::Factor read(const Config& config);
};

namespace detail {

/// The rows for `affine_transform` that read the output at (x, y) from (m0 x + m1 y + m2, m3 x + m4 y + m5), with both
/// points measured from the image's centre. Each entry is a number or has the shape [batch].
[[nodiscard]] Tensor centred_transforms(const Tensor& images, const std::array<Operand, 6>& m);

/// The keys that all random image layers have, and those of the ones that move pixels.
template <typename Options>
void describe_augmentation(OptionVisitor& option, Options& options) {
  if constexpr (requires { options.fill_mode; }) option("fill_mode", options.fill_mode);
  if constexpr (requires { options.interpolation; }) option("interpolation", options.interpolation);
  option("seed", options.seed);
  if constexpr (requires { options.fill_value; }) option("fill_value", options.fill_value);
  option("data_format", options.data_format);
  option.ignored("bounding_box_format");
}

template <typename LayerOptions>
class Augmentation : public Configured<LayerOptions> {
 protected:
  Augmentation(std::string_view kind, const LayerOptions& options)
      : Configured<LayerOptions>(kind, options), seeds_(this->add_seed_generator(options.seed)) {}

  /// Changes floating images [batch, height, width, channels].
  [[nodiscard]] virtual Tensor augment(const Tensor& images) const = 0;

  /// A uniform draw for each image: [batch].
  [[nodiscard]] Tensor draw(const Tensor& images, const layers::Factor& factor) const {
    return uniform({images.dim(0)}, factor.low(), factor.high());
  }
  /// The same, shaped to broadcast against the images.
  [[nodiscard]] Tensor draw_for_images(const Tensor& images, double low, double high) const {
    return uniform({images.dim(0), 1, 1, 1}, low, high);
  }

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    require_images(x.shape());
    if (!context.training) return cast(x, this->dtype());
    return with_image_batch(x, this->options_.data_format, this->dtype(),
                            [this](const Tensor& images) { return augment(images); });
  }

  [[nodiscard]] Tensor uniform(const Shape& shape, double low, double high) const {
    return random::uniform(shape, {.dtype = this->dtype(), .seed = seeds_}) * (high - low) + low;
  }

  SeedGenerator seeds_;
};

}  // namespace detail
}  // namespace tinyml
