// An image's size, channels, layout and range, from a model's input and the flags.
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/commands.hpp"
#include "media_fitting.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/images.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::cli {
namespace {

struct ImageLayout {
  Shape size{open_dim, open_dim};
  std::int64_t channels = 3;
  bool channels_first = false;
};

bool counts_colors(std::int64_t size) { return size == 1 || size == 3 || size == 4; }

/// None if no image has that shape.
std::optional<ImageLayout> layout_of_three_axes(const Shape& shape, std::optional<bool> channels_first) {
  if (!channels_first) {
    const bool first = counts_colors(shape[0]);
    const bool last = counts_colors(shape[2]);
    if (first == last && (first || shape[0] == open_dim || shape[2] == open_dim)) {
      throw UsageError(
          fmt::format("the model takes samples of shape {}; say where the channels are with --data-format", shape));
    }
    channels_first = first;
  }
  const std::int64_t channels = shape[*channels_first ? 0 : 2];
  if (channels != open_dim && !counts_colors(channels)) return std::nullopt;
  return ImageLayout{*channels_first ? shape.slice(1) : shape.slice(0, 2), channels == open_dim ? 3 : channels,
                     *channels_first};
}

/// A row of values says nothing of the height and the width, so the image has to fill it as it is.
ImageLayout layout_of_row(std::int64_t values, const std::filesystem::path& first, const MediaArguments& flags) {
  const Shape size = flags.image_size.empty() ? io::read_image(first).shape().slice(0, 2)
                                              : Shape{flags.image_size[0], flags.image_size[1]};
  if (values != size.elements() && values != 3 * size.elements()) {
    throw UsageError(
        fmt::format("the model takes rows of {} values, which an image of {}x{} pixels does not fill; set --image-size "
                    "to one that does",
                    Shape{values}, size[0], size[1]));
  }
  return {flags.image_size.empty() ? Shape{open_dim, open_dim} : size, values / size.elements(),
          flags.channels_first.value_or(false)};
}

ImageLayout image_layout(const Shape& shape, const std::filesystem::path& first, const MediaArguments& flags) {
  std::optional<ImageLayout> layout;
  if (shape.rank() == 1) layout = layout_of_row(shape[0], first, flags);
  if (shape.rank() == 2) layout = {.size = shape, .channels = 1};
  if (shape.rank() == 3) layout = layout_of_three_axes(shape, flags.channels_first);
  if (!layout) {
    throw FileError("'{}' is an image, with 1, 3 or 4 channels, but the model takes samples of shape {}",
                    first.string(), shape);
  }
  for (int axis = 0; axis < std::ssize(flags.image_size); ++axis) {
    const std::int64_t asked = flags.image_size[static_cast<std::size_t>(axis)];
    if (layout->size[axis] != open_dim && layout->size[axis] != asked) {
      throw UsageError(fmt::format("--image-size {} contradicts the model, which takes samples of shape {}",
                                   fmt::join(flags.image_size, "x"), shape));
    }
    layout->size[axis] = asked;
  }
  return *layout;
}

Interpolation interpolation_named(const std::string& name) {
  std::vector<std::string_view> names;
  for (int i = 0; i <= static_cast<int>(Interpolation::mitchellcubic); ++i) {
    if (names.emplace_back(to_string(static_cast<Interpolation>(i))) == name) return static_cast<Interpolation>(i);
  }
  throw UsageError(fmt::format("--interpolation must be one of {}, got '{}'", fmt::join(names, ", "), name));
}

/// (pixel * scale - mean) / std, with the channels last.
class PixelRange {
 public:
  PixelRange(const MediaArguments& flags, std::int64_t channels)
      : scale_(fraction(flags.scale)),
        mean_(for_channels("--mean", flags.mean, 0, channels)),
        std_(for_channels("--std", flags.stddev, 1, channels)),
        changes_(scale_ != 1 || !flags.mean.empty() || !flags.stddev.empty()) {
    if (std::ranges::count(flags.stddev, 0) != 0) throw UsageError("--std must not be 0");
  }

  [[nodiscard]] bool changes() const { return changes_; }
  [[nodiscard]] Tensor operator()(const Tensor& pixels) const {
    return changes_ ? (pixels * scale_ - mean_) / std_ : pixels;
  }

 private:
  static double fraction(std::string_view text) {
    const auto number = [](std::string_view digits) {
      double value = 0;
      const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
      return error == std::errc() && end == digits.data() + digits.size() ? value : std::nan("");
    };
    const std::size_t bar = text.find('/');
    const double value =
        number(text.substr(0, bar)) / (bar == std::string_view::npos ? 1 : number(text.substr(bar + 1)));
    if (!std::isnormal(value))
      throw UsageError(fmt::format("--scale must be a number or a fraction such as 1/255, got '{}'", text));
    return value;
  }

  static Tensor for_channels(std::string_view flag, const std::vector<double>& values, float otherwise,
                             std::int64_t channels) {
    if (values.size() > 1 && std::ssize(values) != channels) {
      throw UsageError(fmt::format("{} needs one number, or one for each of the {} channels, got {}", flag, channels,
                                   values.size()));
    }
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
      throw UsageError(fmt::format("{} must be finite, got {}", flag, fmt::join(values, ",")));
    return values.empty() ? scalar(otherwise) : cast(tensor(values), DType::float32);
  }

  double scale_;
  Tensor mean_;
  Tensor std_;
  bool changes_;
};

/// [height, width, channels]. A side that the model leaves open follows the image's proportions.
Tensor load_at_size(const std::filesystem::path& path, io::LoadImageOptions options, Shape size) {
  if (size.is_concrete()) options.image_size = size;
  const Tensor image = io::load_image(path, options);
  if ((size[0] == open_dim) == (size[1] == open_dim)) return image;
  const int open = size[0] == open_dim ? 0 : 1;
  const std::int64_t other = image.dim(1 - open);
  size[open] = std::max<std::int64_t>((image.dim(open) * size[1 - open] + other / 2) / other, 1);
  return resize(image, size, {options.interpolation, options.antialias});
}

std::string describe_images(const ImageLayout& layout, const PixelRange& range, const MediaArguments& flags) {
  const std::string colors =
      layout.channels == 1 ? "grey" : std::string(flags.bgr ? "BGR" : "RGB") + (layout.channels == 4 ? "A" : "");
  const auto side = [&](int axis) { return layout.size[axis] == open_dim ? "any" : std::to_string(layout.size[axis]); };
  const Tensor ends = range(tensor({0.0f, 255.0f}, {2, 1}));
  return fmt::format("{}, {}x{} pixels, channels {}, with values from {:.3g} to {:.3g}", colors, side(0), side(1),
                     layout.channels_first ? "first" : "last", min(ends).item<double>(), max(ends).item<double>());
}

}  // namespace

MediaFitting fit_images(const std::optional<TensorSpec>& sample, const std::filesystem::path& first,
                        const MediaArguments& flags) {
  const Shape unbuilt =
      flags.channels_first.value_or(false) ? Shape{3, open_dim, open_dim} : Shape{open_dim, open_dim, 3};
  const TensorSpec spec = sample.value_or(TensorSpec{DType::float32, unbuilt});
  const ImageLayout layout = image_layout(spec.shape, first, flags);
  const PixelRange range(flags, layout.channels);
  if (!is_floating(spec.dtype) && range.changes()) {
    throw UsageError(fmt::format("the model takes {}, so --scale, --mean and --std do not apply", spec.dtype));
  }
  if (flags.bgr && layout.channels == 1) throw UsageError("the model takes grey images, so --bgr does not apply");
  using enum io::ColorMode;
  const io::LoadImageOptions options{.color_mode = layout.channels == 1   ? grayscale
                                                   : layout.channels == 3 ? rgb
                                                                          : rgba,
                                     .interpolation = interpolation_named(flags.interpolation),
                                     .crop_to_aspect_ratio = flags.crop,
                                     .pad_to_aspect_ratio = flags.pad,
                                     .antialias = flags.antialias};
  const auto load = [=, bgr = flags.bgr](const std::filesystem::path& path) {
    Tensor image = load_at_size(path, options, layout.size);
    if (spec.rank() == 1 && image.size() != spec.shape[0]) {
      throw FileError("'{}' has {}x{} pixels, which do not fill the model's row of {} values; set --image-size",
                      path.string(), image.dim(0), image.dim(1), spec.shape[0]);
    }
    if (bgr) image = take(image, slice(tensor({2, 1, 0, 3}), 0, {0, layout.channels}), 2);
    image = is_floating(spec.dtype) ? range(image) : clip(round(image), 0, 255);
    if (layout.channels_first) image = transpose(image, {2, 0, 1});
    if (spec.rank() < 3) image = reshape(image, spec.rank() == 1 ? spec.shape : image.shape().slice(0, 2));
    return image.contiguous();
  };
  return {load, describe_images(layout, range, flags)};
}

}  // namespace tinyml::cli
