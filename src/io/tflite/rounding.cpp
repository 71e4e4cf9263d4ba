#include "io/tflite/rounding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/sizes/open_sizes.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {
namespace {

/// One channel's part of a `FixedPoint`.
struct Scaling {
  float unit = 1;
  double multiplier = 0;
  double nudge = 0;
};

/// The kernels hold a factor as 31 bits and a shift, and round after the product and again after the shift. With a
/// `count`, they divide those bits by it.
Scaling rounded_twice(double unit, double factor, std::int64_t count = 1) {
  if (!std::isfinite(factor) || !std::isnormal(static_cast<float>(unit))) return {};
  int exponent = 0;
  std::int64_t bits = std::llround(std::ldexp(std::frexp(factor, &exponent), 31));
  if (bits == std::int64_t{1} << 31) {
    bits /= 2;
    ++exponent;
  }
  if (exponent < -31) return {};
  const int spare =
      std::min({static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - 1, 32, 31 + exponent});
  bits = (bits << spare) / count;
  exponent -= spare;
  return {static_cast<float>(unit), std::ldexp(static_cast<double>(bits), exponent - 31),
          exponent < 0 ? std::ldexp(0.5, exponent) : 0};
}

/// For sums of 64 bits, they keep 15 bits of the factor and round once.
Scaling rounded_once(double unit, double factor) {
  Scaling scaling = rounded_twice(unit, factor);
  int exponent = 0;
  const double bits = std::floor(std::ldexp(std::frexp(scaling.multiplier, &exponent), 15) + 0.5);
  return {scaling.unit, std::ldexp(std::min(bits, 32767.0), exponent - 15), 0};
}

/// For a result that is often just half a step off, where float32 would tip it either way.
Scaling with_sure_ties(float scale) {
  constexpr double parts = 4096;
  return rounded_twice(scale / parts, 1 / parts);
}

FixedPoint fixed_point_of(const std::vector<Scaling>& channels, std::int32_t pivot = 0) {
  const Shape shape = channels.size() == 1 ? Shape() : Shape{std::ssize(channels)};
  return {tensor(transformed(channels, &Scaling::unit), shape),
          tensor(transformed(channels, &Scaling::multiplier), shape),
          tensor(transformed(channels, &Scaling::nudge), shape), pivot};
}

/// One for each filter, or one for all. None unless the sums are of integers.
std::vector<Scaling> product_scalings(const OpNode& node, float scale) {
  const NodeTensors& tensors = tensors_of(node);
  const std::size_t data = node.type == "TRANSPOSE_CONV" ? 2 : 0;
  const StoredTensor* const x = tensors.quantized_input(data);
  const StoredTensor* const filter = tensors.quantized_input(1);
  if (x == nullptr || filter == nullptr) return {};
  const int filters_axis = node.type == "DEPTHWISE_CONV_2D" ? 3 : node.type == "BATCH_MATMUL" ? -1 : 0;
  if (filter->scales.size() > 1 && filter->axis != filters_axis) return {};
  const StoredTensor* const bias = tensors.quantized_input(data == 0 ? 2 : 3);
  const bool wide = x->type == ElementType::int16 && (bias == nullptr || bias->type == ElementType::int64);
  const bool per_channel =
      filter->scales.size() > 1 || (x->type != ElementType::uint8 && node.type.find("CONV") != std::string::npos);
  return transformed(filter->scales, [&](float each) {
    const double unit = per_channel ? double{x->scales[0]} * each : x->scales[0] * each;
    return wide ? rounded_once(unit, unit / scale) : rounded_twice(unit, unit / scale);
  });
}

/// Whether a sum's steps are so many times an operand's that halves are common.
bool halves_are_common(const NodeTensors& tensors, float scale) {
  const auto divides = [&](std::size_t input) {
    const StoredTensor* const x = tensors.quantized_input(input);
    return x != nullptr && std::abs(std::remainder(scale / x->scales[0], 2.0F)) < 1e-5F;
  };
  return divides(0) || divides(1);
}

/// None if the kernel rounds a real number.
std::vector<Scaling> scalings_of(Call call, Arithmetic arithmetic, const Value& y, float scale) {
  const NodeTensors& tensors = tensors_of(call.node);
  if (arithmetic == Arithmetic::product) return product_scalings(call.node, scale);
  if (tensors.quantized_input(0) == nullptr) return {};
  const float step = tensors.quantized_input(0)->scales[0];
  if (arithmetic == Arithmetic::multiply && tensors.quantized_input(1) != nullptr) {
    const float unit = step * tensors.quantized_input(1)->scales[0];
    return {rounded_twice(unit, unit / scale)};
  }
  if (arithmetic == Arithmetic::mean && call.value().stored().size() != 0) {
    const std::int64_t count = size_ratio(call.value().shape(), y.shape());
    pin_size(count);
    return {rounded_twice(step / static_cast<double>(count), double{step} / scale, count)};
  }
  if (arithmetic == Arithmetic::rescale || arithmetic == Arithmetic::leaky)
    return {rounded_twice(step, double{step} / scale)};
  if (arithmetic == Arithmetic::average || (arithmetic == Arithmetic::add && halves_are_common(tensors, scale)))
    return {with_sure_ties(scale)};
  return {};
}

/// The factor of LEAKY_RELU, or the step of PRELU's.
float slope_step(Call call) {
  const StoredTensor* const slopes = tensors_of(call.node).quantized_input(1);
  return slopes != nullptr ? slopes->scales[0] : static_cast<float>(std::abs(call.real("alpha", 0)));
}

}  // namespace

Value rounded_result(Call call, Arithmetic arithmetic, const Value& y, const StoredTensor& declared) {
  const NodeTensors& tensors = tensors_of(call.node);
  const auto has_same_steps = [&](const TensorPointer& input) { return input && input->has_steps_of(declared); };
  if (arithmetic == Arithmetic::moves ||
      (arithmetic == Arithmetic::joins && std::ranges::all_of(tensors.inputs, has_same_steps)))
    return y;
  const Quantization& to = declared.quantization;
  const float scale = declared.scales[0];
  const std::vector<Scaling> scalings = scalings_of(call, arithmetic, y, scale);
  // A node without the file's operands stands at an input of the model, where NumPy's rounding is the custom.
  const Rounding plain = tensors.inputs.empty() ? Rounding::half_to_even : Rounding::half_away_from_zero;
  if (scalings.empty()) return y.like(round_to_steps(y.stored(), to, plain));

  const FixedPoint rounding =
      fixed_point_of(scalings, arithmetic == Arithmetic::average ? -declared.zero_points[0] : 0);
  const Tensor rounded = round_to_steps(y.tensor(), to, rounding);
  if (arithmetic != Arithmetic::leaky) return rounded;
  const float unit = tensors.inputs[0]->scales[0] * slope_step(call);
  return where(call.tensor() < 0, round_to_steps(y.tensor(), to, fixed_point_of({rounded_twice(unit, unit / scale)})),
               rounded);
}

Value as_compared(const Value& x, const StoredTensor& declared) {
  if (declared.type != ElementType::int8 && declared.type != ElementType::uint8) return x;
  constexpr float part = 1.0F / 256;
  const float step = declared.scales[0];
  const Quantization parts{scalar(part), scalar(0), std::numeric_limits<std::int32_t>::min(),
                           std::numeric_limits<std::int32_t>::max()};
  return x.like(round_to_steps(x.stored(), parts, fixed_point_of({rounded_twice(step * part, step)})));
}

bool has_dynamic_range(const NodeTensors& tensors, std::size_t data, std::size_t weights) {
  return tensors.quantized_input(weights) != nullptr && tensors.quantized_input(data) == nullptr;
}

Tensor in_dynamic_range(const Tensor& x, const Axes& axes, bool asymmetric) {
  constexpr float least_scale = std::numeric_limits<float>::min();
  constexpr ReduceOptions kept{.keepdims = true};
  if (x.size() == 0) return x;
  const Tensor seen = stop_gradient(x);
  Quantization to;
  if (asymmetric) {
    const Tensor lowest = minimum(min(seen, axes, kept), 0);
    to.scale = maximum((maximum(max(seen, axes, kept), 0) - lowest) / 255, least_scale);
    to.zero_point = cast(round(-lowest / to.scale), DType::int32);
  } else {
    to = {maximum(max(abs(seen), axes, kept) / 127, least_scale), scalar(128), 1, 255};
  }
  return round_to_steps(x, to, Rounding::half_away_from_zero);
}

}  // namespace tinyml::detail::tflite
