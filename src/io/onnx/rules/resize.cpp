// Resize and Upsample. Each axis is resampled in turn, by weights that are worked out while the graph is traced.
#include <algorithm>
#include <cmath>

#include "io/onnx/rules/rules.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

constexpr std::int64_t bytes_per_tap = 32;  // An index and a weight, in lists that grow.

struct ResizedAxis {
  int axis = 0;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  double scale = 1;
  double region_start = 0;
  double region_end = 1;
};

class Resampler {
 public:
  explicit Resampler(const NodeCall& call)
      : call_(call),
        old_(call.node.version < 11),
        mode_(call.choice("mode", {"nearest", "linear", "cubic", "bilinear"})),
        coordinates_(old_ ? "asymmetric"
                          : call.choice("coordinate_transformation_mode",
                                        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                         "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})) {}

  [[nodiscard]] Value run() const {
    const Value& x = call_.value();
    const std::vector<ResizedAxis> axes = resized_axes();
    // Whatever the scales are, as in PyTorch and ONNX Runtime.
    if (std::ranges::all_of(axes, [](const ResizedAxis& each) { return each.inputs == each.outputs; })) return x;
    if (is_plain_bilinear(axes))
      return Value::from_channels_last(resize(x.channels_last(), {axes[0].outputs, axes[1].outputs}));
    Tensor y = x.stored();
    Tensor inside = scalar(true);
    for (const ResizedAxis& each : axes) {
      const int axis = x.stored_axis(each.axis);
      y = mode_ == "nearest" ? nearest(y, axis, each) : weighted(y, axis, each);
      if (!crops()) continue;
      std::vector<bool> within;
      for (std::int64_t i = 0; i < each.outputs; ++i)
        within.push_back(source(each, i) >= 0 && source(each, i) <= static_cast<double>(each.inputs - 1));
      inside = inside && tensor(within, along(y, axis));
    }
    if (crops()) y = where(inside, y, call_.real("extrapolation_value", 0));
    // Integers are truncated, except that antialiasing rounds them.
    if (y.dtype() != x.dtype() && call_.flag("antialias"))
      y = x.dtype() == DType::uint8 ? clip(floor(y + 0.5), 0, 255) : sign(y) * floor(abs(y) + 0.5);
    return x.like(cast(y, x.dtype()));
  }

 private:
  [[nodiscard]] bool crops() const { return coordinates_ == "tf_crop_and_resize"; }
  [[nodiscard]] static Shape along(const Tensor& y, int axis) {
    return Shape::filled(y.rank(), 1).with(axis, y.dim(axis));
  }

  /// Those that change.
  [[nodiscard]] std::vector<ResizedAxis> resized_axes() const {
    const Value& x = call_.value();
    const Axes axes =
        call_.has("axes") ? normalize_axes("Resize", to_axes(call_.integers("axes")), x.rank()) : all_axes(x.rank());
    const std::size_t count = static_cast<std::size_t>(axes.rank());
    const std::vector<double> sizes = call_.has(3) ? call_.reals(3) : std::vector<double>();
    std::vector<double> scales = !sizes.empty()        ? sizes
                                 : call_.has("scales") ? call_.reals("scales")
                                                       : call_.reals(old_ ? 1 : 2);
    if (scales.size() != count || count == 0)
      throw ShapeError("expected a scale or a size for each of {} axes, got {}", count, scales.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const auto size = static_cast<double>(x.dim(axes[static_cast<int>(i)]));
      scales[i] = sizes[i] == size ? 1 : sizes[i] / size;  // An empty axis may stay so.
    }
    const std::string policy =
        sizes.empty() ? "stretch" : call_.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    if (policy != "stretch")
      scales.assign(count, policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales));
    const std::vector<double> region = crops() ? call_.reals(1) : std::vector<double>();

    std::vector<ResizedAxis> result;
    for (std::size_t i = 0; i < count; ++i) {
      ResizedAxis each{.axis = static_cast<int>(axes[static_cast<int>(i)]), .scale = scales[i]};
      each.inputs = x.dim(each.axis);
      // With scales, the product is rounded to float32 first, so that 10 * 0.7f is 7.
      const double exact = each.scale * static_cast<double>(each.inputs);
      const double outputs = std::floor(sizes.empty() ? static_cast<float>(exact) : exact + 0.5);
      if (!(each.scale > 0 && outputs <= 0x1p24))
        throw ValueError("cannot resize axis {} of {} by {}", each.axis, x.shape(), each.scale);
      each.outputs = static_cast<std::int64_t>(outputs);
      if (crops()) {
        each.region_start = region.at(i);
        each.region_end = region.at(count + i);
      }
      if (each.scale != 1 || each.region_start != 0 || each.region_end != 1) result.push_back(each);
    }
    return result;
  }

  /// Whether it is what `resize` has a kernel for.
  [[nodiscard]] bool is_plain_bilinear(const std::vector<ResizedAxis>& axes) const {
    const auto is_whole = [](const ResizedAxis& each) {
      return each.outputs > 1 &&
             std::abs(each.scale * static_cast<double>(each.inputs) - static_cast<double>(each.outputs)) < 1e-9;
    };
    return mode_ == "linear" && coordinates_.ends_with("half_pixel") && !call_.flag("antialias") &&
           call_.value().rank() == 4 && is_floating(call_.value().dtype()) && axes.size() == 2 && axes[0].axis == 2 &&
           axes[1].axis == 3 && std::ranges::all_of(axes, is_whole);
  }

  /// The position in the input of an output. It is worked out in float32, which decides the neighbour of one that is
  /// close to a tie. Corners are those of the whole output: ONNX's reference has an unrounded length, but no runtime
  /// does.
  [[nodiscard]] double source(const ResizedAxis& axis, std::int64_t output) const {
    const float x = static_cast<float>(output);
    const float inputs = static_cast<float>(axis.inputs);
    const float outputs = static_cast<float>(axis.outputs);
    const float scale = static_cast<float>(axis.scale);
    if (coordinates_ == "asymmetric") return x / scale;
    if (coordinates_ == "tf_half_pixel_for_nn") return (x + 0.5F) / scale;
    if (coordinates_ == "align_corners") return axis.outputs == 1 ? 0 : x * (inputs - 1) / (outputs - 1);
    if (crops()) {
      const float start = static_cast<float>(axis.region_start);
      const float extent = static_cast<float>(axis.region_end) - start;
      return start * (inputs - 1) +
             (axis.outputs == 1 ? extent * (inputs - 1) / 2 : x * extent * (inputs - 1) / (outputs - 1));
    }
    if (coordinates_ == "pytorch_half_pixel" && axis.outputs == 1) return 0;
    if (coordinates_ != "half_pixel_symmetric") return (x + 0.5F) / scale - 0.5F;
    return static_cast<float>(inputs / 2 * (1 - outputs / (scale * inputs)) + (x + 0.5) / scale - 0.5);
  }

  [[nodiscard]] static std::int64_t clamped(double position, const ResizedAxis& axis) {
    return position > 0 ? static_cast<std::int64_t>(std::min(position, static_cast<double>(axis.inputs - 1))) : 0;
  }

  [[nodiscard]] Tensor nearest(const Tensor& x, int stored_axis, const ResizedAxis& axis) const {
    const std::string rounding = !old_ ? rounding_ : axis.scale < 1 ? "ceil" : "floor";
    const std::int64_t repeats = axis.outputs / std::max<std::int64_t>(axis.inputs, 1);
    bool is_repeat = axis.outputs == repeats * axis.inputs;
    LoadBudget::spend(axis.outputs, bytes_per_tap);
    Integers indices;
    for (std::int64_t i = 0; i < axis.outputs; ++i) {
      const double at = source(axis, i);
      indices.push_back(clamped(rounding == "floor"               ? std::floor(at)
                                : rounding == "ceil"              ? std::ceil(at)
                                : rounding == "round_prefer_ceil" ? std::floor(at + 0.5)
                                                                  : std::ceil(at - 0.5),
                                axis));
      is_repeat = is_repeat && indices.back() == i / repeats;
    }
    return is_repeat ? repeat(x, repeats, stored_axis) : take(x, tensor(indices), stored_axis);
  }

  [[nodiscard]] Tensor weighted(const Tensor& x, int stored_axis, const ResizedAxis& axis) const {
    const bool cubic = mode_ == "cubic";
    const double a = call_.real("cubic_coeff_a", -0.75);
    const auto filter = [&](double d) {
      if (!cubic) return std::max(1 - d, 0.0);
      return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? ((a * d - 5 * a) * d + 8 * a) * d - 4 * a : 0;
    };
    const double stretch = call_.flag("antialias") && axis.outputs > 0 ? std::min(axis.scale, 1.0) : 1;
    const std::int64_t reach = static_cast<std::int64_t>(std::ceil((cubic ? 2 : 1) / stretch));
    const bool only_inside = call_.flag("exclude_outside");
    LoadBudget::spend(saturating_product(axis.outputs, 2 * reach), bytes_per_tap);
    Integers indices;
    std::vector<double> weights;
    for (std::int64_t i = 0; i < axis.outputs; ++i) {
      const double at = source(axis, i);
      for (std::int64_t tap = 1 - reach; tap <= reach; ++tap) {
        const double position = std::floor(at) + static_cast<double>(tap);
        indices.push_back(clamped(position, axis));
        weights.push_back(only_inside && static_cast<double>(indices.back()) != position
                              ? 0
                              : filter(std::abs(position - at) * stretch));
      }
    }
    const Shape table{axis.outputs, 2 * reach};
    const Tensor sources = tensor(indices, table);
    const Tensor raw = tensor(weights, table);
    const Tensor shares =
        cast(raw / sum(raw, 1, {.keepdims = true}), is_floating(x.dtype()) ? x.dtype() : DType::float32);
    Tensor y;
    for (std::int64_t tap = 0; tap < 2 * reach; ++tap) {
      const Tensor taken = take(x, take(sources, tap, 1), stored_axis);
      const Tensor term = taken * reshape(take(shares, tap, 1), along(taken, stored_axis));
      y = y.defined() ? y + term : term;
    }
    return y;
  }

  const NodeCall& call_;
  bool old_;
  std::string mode_;
  std::string coordinates_;
  std::string rounding_;
};

Values lower_resize(const NodeCall& call) { return Resampler(call).run(); }

}  // namespace

OpRules resize_rules() {
  return {
      {"Resize", lower_resize,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
       "keep_aspect_ratio_policy mode nearest_mode",
       ".vvv"},
      {"Upsample", lower_resize, "mode scales", ".v"},
  };
}

}  // namespace tinyml::detail::onnx
