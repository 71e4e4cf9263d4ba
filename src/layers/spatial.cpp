// The helpers of `detail/spatial.hpp`.
#include "tinyml/layers/detail/spatial.hpp"

#include <algorithm>
#include <array>

#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

template <auto Last>
OptionNames enumerator_names_up_to() {
  static const auto names = [] {
    std::array<std::string_view, static_cast<std::size_t>(Last) + 1> all;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = to_string(static_cast<decltype(Last)>(i));
    return all;
  }();
  return names;
}

// floor(size * numerator / denominator), where the product may be beyond 64 bits.
std::int64_t proportional_size(std::int64_t size, std::int64_t numerator, std::int64_t denominator) {
  const double exact = static_cast<double>(size) * static_cast<double>(numerator) / static_cast<double>(denominator);
  return static_cast<std::int64_t>(std::min(exact, 0x1p62));
}

}  // namespace

OptionNames option_names(Padding /*padding*/) { return enumerator_names_up_to<Padding::causal>(); }
OptionNames option_names(Interpolation /*interpolation*/) {
  return enumerator_names_up_to<Interpolation::mitchellcubic>();
}
OptionNames option_names(FillMode /*mode*/) { return enumerator_names_up_to<FillMode::nearest>(); }

namespace detail {

Axes SpatialAxes::all() const {
  Axes axes;
  for (int index = 0; index < rank; ++index) axes.push_back((*this)[index]);
  return axes;
}

Tensor SpatialAxes::with_channels_last(const Tensor& x, DType dtype,
                                       FunctionRef<Tensor(const Tensor&)> transform) const {
  const bool moved = format == DataFormat::channels_first;
  const Shape batch = x.shape().slice(0, -1 - rank);
  Tensor y = x.dtype() == dtype ? x : cast(x, dtype);
  if (moved) y = moveaxis(y, channels(), -1);
  if (batch.rank() != 1) y = reshape(y, concatenate(Shape{batch.elements()}, y.shape().slice(-1 - rank)));
  y = transform(y);
  if (batch.rank() != 1) y = reshape(y, concatenate(batch, y.shape().slice(1)));
  return moved ? moveaxis(y, -1, channels()) : y;
}

Sizes per_axis(const Layer& layer, std::string_view key, const Sizes& sizes, int rank) {
  if (sizes.empty()) throw ValueError("{}: {} must be given", layer.name(), key);
  return Sizes(sizes.per_axis(fmt::format("{}: {}", layer.name(), key), rank));
}

void require_images(const Shape& shape) {
  if (shape.rank() != 3 && shape.rank() != 4) {
    throw ShapeError("expected a batch of images, of rank 4, or one image, of rank 3, got shape {}", shape);
  }
}

Tensor with_image_batch(const Tensor& x, DataFormat format, DType dtype, FunctionRef<Tensor(const Tensor&)> transform) {
  require_images(x.shape());
  return SpatialAxes{2, format}.with_channels_last(x, dtype, transform);
}

Tensor crop_to_proportions(const Tensor& images, std::int64_t height, std::int64_t width) {
  const auto middle = [](std::int64_t size, std::int64_t wanted) {
    const std::int64_t kept = std::min(size, std::max<std::int64_t>(wanted, 1));
    return Slice{(size - kept) / 2, (size - kept) / 2 + kept};
  };
  return slice(images, {{},
                        middle(images.dim(1), proportional_size(images.dim(2), height, width)),
                        middle(images.dim(2), proportional_size(images.dim(1), width, height))});
}

Tensor pad_to_proportions(const Tensor& images, std::int64_t height, std::int64_t width, double value) {
  const auto border = [](std::int64_t size, std::int64_t wanted) {
    const std::int64_t each = std::max<std::int64_t>(wanted - size, 0) / 2;
    return PadWidth{each, each};
  };
  return pad(images,
             {{},
              border(images.dim(1), proportional_size(images.dim(2), height, width)),
              border(images.dim(2), proportional_size(images.dim(1), width, height)),
              {}},
             {.constant_values = value});
}

}  // namespace detail
}  // namespace tinyml
