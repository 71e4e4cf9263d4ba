// NASNetLarge: cells that each read the two maps before them.
#include <utility>

#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

Tensor nasnet_norm(const Tensor& x, const std::string& name) {
  return parts::batch_norm(x, {.momentum = 0.9997, .name = name});
}

/// The layers of one cell. They all have its width, and their names end with its id.
class NasCell {
 public:
  /// `earlier` is undefined for the first cell. `larger` says that it has twice the height and width of `x`.
  NasCell(std::string kind, std::string id, std::int64_t filters, const Tensor& x, const Tensor& earlier, bool larger)
      : kind_(std::move(kind)), id_(std::move(id)), filters_(filters) {
    q_ = earlier.defined() ? adjusted(earlier, larger) : x;
    h_ = nasnet_norm(pointwise(parts::activated(x), filters_, own("conv_1")), own("bn_1"));
  }

  [[nodiscard]] Tensor normal() const {
    // Braces, since the order in which layers are made gives their names.
    return parts::joined({q_, sum({separable(h_, 5, 1, "left1"), separable(q_, 3, 1, "right1")}, own("add_1")),
                          sum({separable(q_, 5, 1, "left2"), separable(q_, 3, 1, "right2")}, own("add_2")),
                          sum({smoothed(h_, "left3"), q_}, own("add_3")),
                          sum({smoothed(q_, "left4"), smoothed(q_, "right4")}, own("add_4")),
                          sum({separable(h_, 3, 1, "left5"), h_}, own("add_5"))},
                         own("concat"));
  }

  [[nodiscard]] Tensor reduction() const {
    const Tensor padded = parts::padded_for_stride(h_, 3, own("pad_1"));
    const auto halving = [&](const char* name) {
      return layers::PoolingOptions{.pool_size = 3, .strides = 2, .name = own(name)};
    };
    const Tensor a = sum({separable(h_, 5, 2, "left1"), separable(q_, 7, 2, "right1")}, own("add_1"));
    const Tensor b = sum({parts::max_pooled(padded, halving("left2")), separable(q_, 7, 2, "right2")}, own("add_2"));
    return parts::joined(
        {b, sum({parts::average_pooled(padded, halving("left3")), separable(q_, 5, 2, "right3")}, own("add3")),
         sum({b, smoothed(a, "left4")}, ""),
         sum({separable(a, 3, 1, "left4"), parts::max_pooled(padded, halving("right5"))}, own("add4"))},
        own("concat"));
  }

 private:
  [[nodiscard]] std::string named(std::string_view name) const { return fmt::format("{}_{}", name, id_); }
  [[nodiscard]] std::string own(std::string_view name) const { return fmt::format("{}_{}_{}", kind_, name, id_); }

  static Tensor sum(TensorSpan terms, const std::string& name) { return parts::added(terms[0], terms[1], name); }

  static Tensor pointwise(const Tensor& x, std::int64_t filters, const std::string& name) {
    return parts::unbiased_conv(x, {.filters = filters,
                                    .kernel_size = 1,
                                    .padding = Padding::same,
                                    .kernel_initializer = initializers::HeNormal{},
                                    .name = name});
  }

  [[nodiscard]] Tensor smoothed(const Tensor& x, std::string_view name) const {
    return parts::average_pooled(x, {.pool_size = 3, .strides = 1, .padding = Padding::same, .name = own(name)});
  }

  [[nodiscard]] Tensor separable(Tensor x, std::int64_t size, std::int64_t first_stride, std::string_view name) const {
    for (const int step : {1, 2}) {
      const auto layer_name = [&](const char* part) {
        return fmt::format("separable_conv_{}_{}{}", step, part, own(name));
      };
      const std::int64_t stride = step == 1 ? first_stride : 1;
      x = parts::activated(x);
      if (stride > 1) x = parts::padded_for_stride(x, size, layer_name("pad_"));
      x = layers::SeparableConv2D({.filters = filters_,
                                   .kernel_size = size,
                                   .strides = stride,
                                   .padding = stride > 1 ? Padding::valid : Padding::same,
                                   .use_bias = false,
                                   .name = layer_name("")})(x);
      x = nasnet_norm(x, layer_name("bn_"));
    }
    return x;
  }

  /// The earlier map, brought to the size and width of this cell.
  [[nodiscard]] Tensor adjusted(const Tensor& earlier, bool larger) const {
    if (!larger && earlier.dim(-1) == filters_) return earlier;
    if (!larger)
      return nasnet_norm(pointwise(parts::activated(earlier), filters_, named("adjust_conv_projection")),
                         named("adjust_bn"));
    const auto sampled = [&](const Tensor& x, int half) {
      const Tensor every_other = parts::average_pooled(
          x, {.pool_size = 1, .strides = 2, .name = named(fmt::format("adjust_avg_pool_{}", half))});
      return pointwise(every_other, filters_ / 2, named(fmt::format("adjust_conv_{}", half)));
    };
    const Tensor x = parts::activated(earlier, named("adjust_relu_1"));
    Tensor shifted = layers::ZeroPadding2D({.padding = {PadWidth{0, 1}, PadWidth{0, 1}}})(x);
    shifted = layers::Cropping2D({.cropping = {PadWidth{1, 0}, PadWidth{1, 0}}})(shifted);
    return nasnet_norm(parts::joined({sampled(x, 1), sampled(shifted, 2)}), named("adjust_bn"));
  }

  std::string kind_;
  std::string id_;
  std::int64_t filters_;
  Tensor q_;
  Tensor h_;
};

}  // namespace

Model NASNetLarge(const ApplicationOptions& options) {
  constexpr int cells = 6;
  const Tensor image = parts::image_input("NASNetLarge", options, 331);
  Tensor x = parts::unbiased_conv(image, {.filters = 96,
                                          .kernel_size = 3,
                                          .strides = 2,
                                          .kernel_initializer = initializers::HeNormal{},
                                          .name = "stem_conv1"});
  x = nasnet_norm(x, "stem_bn1");
  Tensor earlier = std::exchange(x, NasCell("reduction", "stem_1", 42, x, {}, false).reduction());
  earlier = std::exchange(x, NasCell("reduction", "stem_2", 84, x, earlier, true).reduction());
  for (int group = 0; group < 3; ++group) {
    const std::int64_t filters = std::int64_t{168} << group;
    if (group > 0)
      x = NasCell("reduction", fmt::format("reduce_{}", group * cells), filters, x, earlier, false).reduction();
    for (int i = 0; i < cells; ++i) {
      const std::string id = std::to_string(group * cells + i + (group > 0 ? 1 : 0));
      earlier = std::exchange(x, NasCell("normal", id, filters, x, earlier, i == 0).normal());
    }
  }
  return parts::with_top(image, parts::activated(x), options, {"nasnet_large", "", false});
}

}  // namespace tinyml::zoo
