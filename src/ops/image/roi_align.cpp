// Pools bilinear samples in the bins of boxes.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ops/axis_rules.hpp"
#include "ops/image/scaled_row.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml {
namespace detail {
namespace {

/// images, boxes, int64 image indices -> the bins. With their gradient as a fourth input, it gives that of the images.
struct RoiAlign {
  static constexpr OpTraits traits{.checks_values = true};

  Shape size{};
  double spatial_scale = 1;
  std::int64_t sampling_ratio = 0;
  bool aligned = true;
  bool takes_max = false;
  bool is_gradient = false;

  bool operator==(const RoiAlign&) const = default;
  [[nodiscard]] std::string_view name() const { return is_gradient ? "RoiAlignGrad" : "RoiAlign"; }
  [[nodiscard]] Config attributes() const {
    return Config::object({{"size", size},
                           {"spatial_scale", spatial_scale},
                           {"sampling_ratio", sampling_ratio},
                           {"aligned", aligned},
                           {"pooling", takes_max ? "max" : "average"}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    const Shape& images = inputs[0].shape;
    if (images.rank() != 4 || images[1] == 0 || images[2] == 0 || inputs[2].rank() != 1 ||
        inputs[1].shape != Shape{inputs[2].shape[0], 4}) {
      throw ShapeError(
          "roi_align: expected images [batch, height, width, channels] with pixels, boxes [n, 4] and image indices "
          "[n], got {}, {} and {}",
          images, inputs[1].shape, inputs[2].shape);
    }
    return is_gradient ? inputs[0] : TensorSpec{inputs[0].dtype, {inputs[2].shape[0], size[0], size[1], images[3]}};
  }
  /// Where the boxes decide the number of samples, it is that for boxes as large as the image.
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    const auto samples = [&](int axis) {
      return sampling_ratio > 0 ? size[axis] * sampling_ratio : std::max(size[axis], inputs[0].shape[axis + 1]);
    };
    return {Shape{8, inputs[2].size(), samples(0), samples(1), inputs[0].shape[3]}.elements()};
  }
  [[nodiscard]] AxisRules axis_rules(SpecSpan /*inputs*/) const {
    constexpr int none = AxisRule::none;
    if (is_gradient) return {{.input_axes = {3, none, none, 3}, .output_axes = {3}}};
    return {{.input_axes = {none, 0, 0}, .output_axes = {0}}, apart_along(3)};
  }
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    if (is_gradient) throw ValueError("roi_align: its gradient cannot be differentiated again");
    RoiAlign transposed = *this;
    transposed.is_gradient = true;
    return {apply(transposed, {backward.input(0), backward.input(1), backward.input(2), backward.gradient()})};
  }
  /// Gathers, if the number of samples is fixed.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  void reference(const KernelCall& call) const { run(call); }
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void run(const KernelCall& call) const;
};

/// The samples of one bin along one axis.
struct BinSide {
  /// Calls `visit(pixel, weight)` for both pixels of each sample that is no further than 1 from the image.
  template <typename Visitor>
  void for_taps(const Visitor& visit) const {
    const auto last = static_cast<double>(pixels - 1);
    for (std::int64_t sample = near.begin; sample < near.end; ++sample) {
      if (!is_inside(sample)) continue;
      const double at = std::clamp(position(sample), 0.0, last);
      const auto low = static_cast<std::int64_t>(at);
      visit(low, 1 - (at - static_cast<double>(low)));
      visit(std::min(low + 1, pixels - 1), at - static_cast<double>(low));
    }
  }
  [[nodiscard]] double position(std::int64_t sample) const {
    return start + (static_cast<double>(sample) + 0.5) * length / static_cast<double>(samples);
  }
  [[nodiscard]] bool is_inside(std::int64_t sample) const {
    return position(sample) >= -1 && position(sample) <= static_cast<double>(pixels);
  }
  [[nodiscard]] bool is_all_inside() const { return samples > 0 && is_inside(0) && is_inside(samples - 1); }

  double start = 0;
  double length = 0;
  std::int64_t pixels = 0;
  std::int64_t samples = 0;
  IndexRange near{};  ///< No others are inside, so a huge box takes no longer than the image does.
};

template <typename T>
class RoiPooler {
 public:
  RoiPooler(const RoiAlign& op, const KernelCall& call)
      : op_(op), call_(call), shape_(call.input().shape()), bins_(call.input(2).size() * op.size.elements()) {
    for (std::int64_t i = 0; i < call.input(2).size(); ++i) {
      const std::int64_t image = call.input(2).data<std::int64_t>()[i];
      if (image < 0 || image >= shape_[0])
        throw IndexError("roi_align: the image index {} is outside [0, {})", image, shape_[0]);
    }
    for (std::int64_t i = 0; i < call.input(1).size(); ++i) {
      const double coordinate = call.input(1).data<T>()[i] * op.spatial_scale;
      if (!(std::abs(coordinate) <= 0x1p31))
        throw ValueError("roi_align: box {} has a coordinate of {} pixels", i / 4, coordinate);
    }
  }

  void pool() const {
    call_.workers.for_ranges(bins_, 8.0 * static_cast<double>(8 + shape_[3]), [&](IndexRange part) {
      for (std::int64_t index = part.begin; index < part.end; ++index) {
        const Bin bin = bin_at(index);
        T* y = call_.output().data<T>() + index * shape_[3];
        std::fill_n(y, shape_[3], op_.takes_max ? bin.least() : 0);
        for_pixels(bin, [&](std::int64_t pixel, T weight) {
          const T* x = call_.input().data<T>() + pixel;
          if (!op_.takes_max) return add_scaled_row(x, weight, shape_[3], y);
          for (std::int64_t c = 0; c < shape_[3]; ++c) y[c] = beats(weight * x[c], y[c]) ? weight * x[c] : y[c];
        });
      }
    });
  }

  /// Boxes overlap, so a thread takes some channels of all of them.
  void differentiate() const {
    constexpr std::int64_t channels_together = 16;
    T* dx = call_.output().data<T>();
    std::fill_n(dx, call_.output().size(), T{0});
    const auto add_channels = [&](IndexRange part) {
      for (std::int64_t index = 0; index < bins_; ++index) {
        const Bin bin = bin_at(index);
        const T* dy = call_.input(3).data<T>() + index * shape_[3];
        if (op_.takes_max) {
          for (std::int64_t c = part.begin; c < part.end; ++c) add_to_winner(bin, c, dy[c]);
        } else {
          for_pixels(bin, [&](std::int64_t pixel, T weight) {
            add_scaled_row(dy + part.begin, weight, part.size(), dx + pixel + part.begin);
          });
        }
      }
    };
    call_.workers.for_ranges(shape_[3], 8.0 * static_cast<double>(bins_), add_channels, channels_together);
  }

 private:
  struct Bin {
    /// Where a maximum starts. A sample outside the image counts as 0.
    [[nodiscard]] T least() const {
      return rows.is_all_inside() && columns.is_all_inside() ? -std::numeric_limits<T>::infinity() : 0;
    }

    std::int64_t image = 0;
    BinSide rows;
    BinSide columns;
  };

  static bool beats(T value, T best) { return value > best || std::isnan(value); }

  [[nodiscard]] BinSide side_of(const T* box, int axis, std::int64_t bin) const {
    const auto corner = [&](int at) {
      return box[at] * static_cast<T>(op_.spatial_scale) - (op_.aligned ? T{0.5} : 0);
    };
    const T extent = corner(3 - axis) - corner(1 - axis);
    const T length = (op_.aligned ? extent : std::max(extent, T{1})) / static_cast<T>(op_.size[axis]);
    BinSide side{corner(1 - axis) + static_cast<double>(bin) * length, length, shape_[axis + 1], op_.sampling_ratio};
    side.near = {0, side.samples};
    if (op_.sampling_ratio > 0 || !(length > 0)) return side;
    const double samples = std::ceil(side.length);
    const auto sample_at = [&](double position, double margin) {
      return static_cast<std::int64_t>(
          std::clamp((position - side.start) / side.length * samples + margin, 0.0, samples));
    };
    side.samples = static_cast<std::int64_t>(samples);
    side.near = {sample_at(-1, -1), sample_at(static_cast<double>(side.pixels), 2)};
    return side;
  }

  [[nodiscard]] Bin bin_at(std::int64_t index) const {
    const std::int64_t box = index / op_.size[1] / op_.size[0];
    const T* corners = call_.input(1).data<T>() + 4 * box;
    return {call_.input(2).data<std::int64_t>()[box], side_of(corners, 0, index / op_.size[1] % op_.size[0]),
            side_of(corners, 1, index % op_.size[1])};
  }

  /// Calls `visit(the pixel's offset, weight)`. For an average, the weights are divided by the number of samples.
  template <typename Visitor>
  void for_pixels(const Bin& bin, const Visitor& visit) const {
    const double count = static_cast<double>(bin.rows.samples) * static_cast<double>(bin.columns.samples);
    const double share = op_.takes_max ? 1 : 1 / std::max(count, 1.0);
    bin.rows.for_taps([&](std::int64_t row, double row_weight) {
      const std::int64_t line = (bin.image * shape_[1] + row) * shape_[2];
      bin.columns.for_taps([&](std::int64_t column, double weight) {
        visit((line + column) * shape_[3], static_cast<T>(share * row_weight * weight));
      });
    });
  }

  void add_to_winner(const Bin& bin, std::int64_t channel, T gradient) const {
    T best = bin.least();
    T slope = 0;
    std::int64_t winner = -1;
    for_pixels(bin, [&](std::int64_t pixel, T weight) {
      const T value = weight * call_.input().data<T>()[pixel + channel];
      if (!beats(value, best)) return;
      best = value;
      slope = weight;
      winner = pixel + channel;
    });
    if (winner >= 0) call_.output().data<T>()[winner] += slope * gradient;
  }

  const RoiAlign& op_;
  const KernelCall& call_;
  Shape shape_;
  std::int64_t bins_;
};

void RoiAlign::run(const KernelCall& call) const {
  const auto run_as = [&](const auto& pooler) { is_gradient ? pooler.differentiate() : pooler.pool(); };
  call.input().dtype() == DType::float32 ? run_as(RoiPooler<float>(*this, call))
                                         : run_as(RoiPooler<double>(*this, call));
}

Tensors RoiAlign::decompose(TensorSpan inputs) const {
  if (is_gradient || sampling_ratio == 0 || inputs[0].size() == 0) return {};
  const Tensor& images = inputs[0];
  const Tensor corners = inputs[1] * spatial_scale - (aligned ? 0.5 : 0);
  // The pixels and the weights of an axis: [n, bins, 2 * samples].
  const auto taps = [&](int axis) {
    const Tensor start = expand_dims(take(corners, 1 - axis, 1), {1, 2});
    const Tensor extent = expand_dims(take(corners, 3 - axis, 1), {1, 2}) - start;
    const std::int64_t samples = size[axis] * sampling_ratio;
    const Tensor fractions = reshape((arange(samples, images.dtype()) + 0.5) / samples, {size[axis], sampling_ratio});
    const Tensor position = start + fractions * (aligned ? extent : maximum(extent, 1));
    const std::int64_t pixels = images.dim(axis + 1);
    const Tensor inside = cast(position >= -1 && position <= pixels, images.dtype());
    const Tensor at = clip(position, 0, pixels - 1);
    const Tensor low = floor(at);
    return std::pair(cast(concatenate({low, minimum(low + 1, pixels - 1)}, 2), DType::int32),
                     concatenate({(1 - (at - low)) * inside, (at - low) * inside}, 2));
  };
  const auto [rows, row_weights] = taps(0);
  const auto [columns, column_weights] = taps(1);
  const Tensor lines = expand_dims(cast(inputs[2], DType::int32), {1, 2}) * images.dim(1) + rows;
  const Tensor pixels = expand_dims(lines * images.dim(2), {2, 4}) + expand_dims(columns, {1, 3});
  const Tensor weights = expand_dims(row_weights, {2, 4}) * expand_dims(column_weights, {1, 3});
  const Tensor terms = take(flatten(images, 0, 2), flatten(pixels, 3), 0) * expand_dims(flatten(weights, 3), 4);
  return {takes_max ? max(terms, 3) : sum(terms, 3) / (sampling_ratio * sampling_ratio)};
}

}  // namespace
}  // namespace detail

Tensor roi_align(const Tensor& images, const Tensor& boxes, const Tensor& image_indices, const Shape& size,
                 const RoiAlignOptions& options, const CallSite& site) {
  if (size.rank() != 2) throw ShapeError("roi_align: expected a size {{rows, columns}}, got {}", Axes(size));
  if (options.sampling_ratio < 0 || options.sampling_ratio > 1024)
    throw ValueError("roi_align: expected a sampling_ratio from 0 to 1024, got {}", options.sampling_ratio);
  if (!(std::abs(options.spatial_scale) <= std::numeric_limits<float>::max()))
    throw ValueError("roi_align: expected a finite spatial_scale, got {}", options.spatial_scale);
  if (!is_floating(images.dtype()) || !is_integer(image_indices.dtype())) {
    throw TypeError("roi_align: expected floating images and integer indices, got {} and {}", images.dtype(),
                    image_indices.dtype());
  }
  const CallSite step = site.unnamed();
  const detail::RoiAlign op{Sizes(size).per_axis("roi_align: size", 2), options.spatial_scale, options.sampling_ratio,
                            options.aligned, options.pooling == RoiPooling::max};
  return apply(op, {images, cast(boxes, images.dtype(), step), cast(image_indices, DType::int64, step)}, site);
}

}  // namespace tinyml
