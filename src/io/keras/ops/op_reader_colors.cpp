// Reads the saved ops that change the colours of images.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "io/keras/ops/image_ops.hpp"
#include "io/keras/saved_form.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::keras {
namespace {

double brightest_of(DType dtype) {
  if (dtype == DType::uint8) return std::numeric_limits<std::uint8_t>::max();
  if (dtype == DType::int32) return std::numeric_limits<std::int32_t>::max();
  throw TypeError("images of dtype {} are not supported", dtype);
}

// Reals run from 0 to 1, and integers up to their largest.
Tensor converted_image(const Tensor& x, DType dtype, bool saturates) {
  if (x.dtype() == dtype || (is_floating(x.dtype()) && is_floating(dtype))) return cast(x, dtype);
  if (is_floating(dtype)) return cast(x, dtype) * (1 / brightest_of(x.dtype()));
  if (!is_floating(x.dtype())) throw TypeError("converting images from {} to {} is not supported", x.dtype(), dtype);
  const Tensor scaled = x * (brightest_of(dtype) + 0.5);
  return saturates ? cast(scaled, dtype) : saved_cast(scaled, dtype);
}

Tensor adjusted_as_reals(const Tensor& images, FunctionRef<Tensor(const Tensor&)> adjust) {
  return converted_image(adjust(converted_image(images, DType::float32, false)), images.dtype(), true);
}

Tensors three_channels(const Tensor& images) {
  if (images.rank() == 0 || images.dim(-1) != 3)
    throw ShapeError("expected images with 3 channels, got the shape {}", images.shape());
  return unstack(images, -1);
}

Tensor hsv_of_rgb(const Tensor& images) {
  const Tensors rgb = three_channels(images);
  const Tensor value = max(images, -1);
  const Tensor range = value - min(images, -1);
  const Tensor saturation = where(value > 0, range / where(value > 0, value, 1), 0);
  const Tensor sixth = 1 / (6 * where(range > 0, range, 1));
  Tensor hue = where(equal(rgb[1], value), sixth * (rgb[2] - rgb[0]) + 2.0 / 6, sixth * (rgb[0] - rgb[1]) + 4.0 / 6);
  hue = where(range > 0, where(equal(rgb[0], value), sixth * (rgb[1] - rgb[2]), hue), 0);
  return stack({where(hue < 0, hue + 1, hue), saturation, value}, -1);
}

Tensor rgb_of_hsv(const Tensor& images) {
  const Tensors hsv = three_channels(images);
  const Tensor sixths = hsv[0] * 6;
  const auto channel = [&](const Tensor& share) { return (1 - hsv[1] + hsv[1] * clip(share, 0, 1)) * hsv[2]; };
  return stack({channel(abs(sixths - 3) - 1), channel(2 - abs(sixths - 2)), channel(2 - abs(sixths - 4))}, -1);
}

// `rows` has the share of each old channel in each new one.
Tensor mixed_channels(const Tensor& images, std::initializer_list<double> rows) {
  const Tensor shares = tensor(rows, {3, std::ssize(rows) / 3});
  return tensordot(images, cast(shares, images.dtype()), 1);
}

Tensor read_grayscale(OpArguments& a, const Tensor& images) {
  if (!a.in_tensorflow() && images.dim(-1) == 1) return images;
  const auto gray = [](const Tensor& x) { return mixed_channels(x, {0.2989, 0.587, 0.114}); };
  if (a.in_tensorflow())
    return converted_image(gray(converted_image(images, DType::float32, false)), images.dtype(), false);
  return cast(gray(cast(images, promote(images.dtype(), DType::float32))), images.dtype());
}

Tensor read_standardization(OpArguments& /*a*/, const Tensor& images) {
  const Tensor x = cast(images, DType::float32);
  const Axes axes{-3, -2, -1};
  const double least = 1 / std::sqrt(static_cast<double>(x.dim(-3) * x.dim(-2) * x.dim(-1)));
  return (x - mean(x, axes, {.keepdims = true})) / maximum(tinyml::std(x, axes, {.keepdims = true}), least);
}

// A number, or a tensor of the model.
Tensor amount_of(OpArguments& a, const Parameter& parameter) { return cast(a.tensor(parameter), DType::float32); }

Tensor with_changed_hsv(const Tensor& images, std::size_t channel, FunctionRef<Tensor(const Tensor&)> change) {
  return adjusted_as_reals(images, [&](const Tensor& x) {
    Tensors hsv = unstack(hsv_of_rgb(x), -1);
    hsv[channel] = change(hsv[channel]);
    return rgb_of_hsv(stack(hsv, -1));
  });
}

Tensor read_hue(OpArguments& a, const Tensor& images) {
  // It is defined by the least and the greatest channel, which holds below zero too.
  const Tensor delta = amount_of(a, {1, "delta"});
  return adjusted_as_reals(images, [&](const Tensor& x) {
    const Tensor least = min(x, -1, {.keepdims = true});
    return with_changed_hsv(x - least, 0, [&](const Tensor& hue) { return mod(hue + delta, 1); }) + least;
  });
}

Tensor read_saturation(OpArguments& a, const Tensor& images) {
  const Tensor factor = amount_of(a, {1, "saturation_factor"});
  return with_changed_hsv(images, 1, [&](const Tensor& saturation) { return clip(saturation * factor, 0, 1); });
}

Tensor read_contrast(OpArguments& a, const Tensor& images) {
  return adjusted_as_reals(images, [&](const Tensor& x) {
    const Tensor middle = mean(x, {-3, -2}, {.keepdims = true});
    return (x - middle) * amount_of(a, {1, "contrast_factor"}) + middle;
  });
}

Tensor read_brightness(OpArguments& a, const Tensor& images) {
  return adjusted_as_reals(images, [&](const Tensor& x) { return x + amount_of(a, {1, "delta"}); });
}

Tensor read_gamma(OpArguments& a, const Tensor& images) {
  return adjusted_as_reals(images,
                           [&](const Tensor& x) { return a.real({2, "gain"}, 1) * power(x, a.real({1, "gamma"}, 1)); });
}

constexpr auto color_ops = std::to_array<std::pair<std::string_view, ImageReader>>({
    {"rgbtograyscale", read_grayscale},
    {"grayscaletorgb", [](OpArguments& /*a*/, const Tensor& x) { return repeat(x, 3, -1); }},
    {"rgbtohsv", [](OpArguments& /*a*/, const Tensor& x) { return hsv_of_rgb(x); }},
    {"hsvtorgb", [](OpArguments& /*a*/, const Tensor& x) { return rgb_of_hsv(x); }},
    {"rgbtoyuv",
     [](OpArguments& /*a*/, const Tensor& x) {
       return mixed_channels(
           x, {0.299, -0.14714119, 0.61497538, 0.587, -0.28886916, -0.51496512, 0.114, 0.43601035, -0.10001026});
     }},
    {"yuvtorgb",
     [](OpArguments& /*a*/, const Tensor& x) {
       return mixed_channels(x, {1, 1, 1, 0, -0.394642334, 2.03206185, 1.13988303, -0.58062185, 0});
     }},
    {"rgbtoyiq",
     [](OpArguments& /*a*/, const Tensor& x) {
       return mixed_channels(
           x, {0.299, 0.59590059, 0.2115, 0.587, -0.27455667, -0.52273617, 0.114, -0.32134392, 0.31119955});
     }},
    {"yiqtorgb",
     [](OpArguments& /*a*/, const Tensor& x) {
       return mixed_channels(x, {1, 1, 1, 0.95598634, -0.27201283, -1.10674021, 0.6208248, -0.64720424, 1.70423049});
     }},
    {"convertimagedtype",
     [](OpArguments& a, const Tensor& x) {
       return converted_image(x, a.dtype({1, "dtype"}, x.dtype()), a.flag({2, "saturate"}));
     }},
    {"perimagestandardization", read_standardization},
    {"adjustbrightness", read_brightness},
    {"adjustcontrast", read_contrast},
    {"adjustgamma", read_gamma},
    {"adjusthue", read_hue},
    {"adjustsaturation", read_saturation},
});

}  // namespace

ImageReader find_color_op(std::string_view name) {
  const auto* const found = std::ranges::find_if(color_ops, [&](const auto& op) { return op.first == name; });
  return found == color_ops.end() ? nullptr : found->second;
}

}  // namespace tinyml::detail::keras
