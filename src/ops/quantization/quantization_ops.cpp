#include "ops/quantization/quantization_ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/axis_rules.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml::detail {
namespace {

constexpr std::array parameter_dtypes{DType::float32, DType::int32, DType::float32, DType::float64, DType::float64};

/// The number of axes of size 1 at the end of a shape.
int trailing_ones(const Shape& shape) {
  int count = 0;
  while (count < shape.rank() && shape[shape.rank() - 1 - count] == 1) ++count;
  return count;
}

void require_parameters(std::string_view op, SpecSpan inputs, std::size_t count) {
  if (inputs.size() != count + 1) throw ValueError("{}: expected {} inputs, got {}", op, count + 1, inputs.size());
  const Shape& values = inputs[0].shape;
  const Shape* shared = nullptr;
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [dtype, shape] = inputs[i + 1];
    if (dtype != parameter_dtypes[i])
      throw TypeError("{}: input {} must be {}, got {}", op, i + 1, parameter_dtypes[i], dtype);
    const int end = shape.rank() - trailing_ones(shape);
    int first = 0;
    while (first < end && shape[first] == 1) ++first;
    const int offset = values.rank() - shape.rank();
    const bool varies = first != end;
    if (offset < 0 || (varies && (shape.slice(first, end) != values.slice(offset + first, offset + end) ||
                                  (shared != nullptr && *shared != shape)))) {
      throw ShapeError("{}: input {} has the shape {}, which does not fit the values {} and the other parameters", op,
                       i + 1, shape, values);
    }
    if (varies) shared = &shape;
  }
}

/// A parameter's value for each channel, which is an entry of the axes along which the parameters vary.
template <typename T>
class ByChannel {
 public:
  explicit ByChannel(const TensorView& view) : data_(view.data<T>()), step_(view.size() == 1 ? 0 : 1) {}
  T operator[](std::int64_t channel) const { return data_[channel * step_]; }

 private:
  const T* data_;
  std::int64_t step_;
};

/// Sets each element of the output to `formula(element of input 0, its channel)`.
template <typename From, typename To, typename Formula>
void map_by_channel(const KernelCall& call, const Formula& formula) {
  constexpr double nanoseconds_per_element = 1.5;
  const TensorView& x = call.input();
  const TensorView& widest = *std::ranges::max_element(call.inputs.subspan(1), {}, &TensorView::size);
  const std::int64_t channels = widest.size();
  const std::int64_t run =
      channels == 1 ? x.size() : x.shape().slice(x.shape().rank() - trailing_ones(widest.shape())).elements();
  call.workers.for_ranges(x.size(), nanoseconds_per_element, [&](IndexRange range) {
    // Copies, which a store of bytes cannot change.
    const Formula each = formula;
    const From* const from = x.data<From>();
    To* const to = call.output().data<To>();
    std::int64_t channel = range.begin / run % channels;
    for (std::int64_t i = range.begin; i < range.end; channel = run == 1 ? 0 : (channel + 1) % channels) {
      if (run == 1) {
        for (const std::int64_t end = std::min(range.end, i + channels - channel); i < end; ++i)
          to[i] = static_cast<To>(each(from[i], channel++));
      } else {
        for (const std::int64_t end = std::min(range.end, (i / run + 1) * run); i < end; ++i)
          to[i] = static_cast<To>(each(from[i], channel));
      }
    }
  });
}

/// `to_even` and `down` round a double to a whole one.
template <typename ToEven, typename Down>
void quantize_elements(const Quantize& op, const KernelCall& call, ToEven to_even, Down down) {
  const ByChannel<float> scale(call.input(1));
  const ByChannel<std::int32_t> zero_point(call.input(2));
  const auto store = [&](auto steps) {
    const auto formula = [=, low = op.low * 1.0, high = op.high * 1.0](float x, std::int64_t channel) {
      return std::min(high, std::max(low, steps(x, channel) + zero_point[channel]));
    };
    if (op.dtype() == DType::uint8) return map_by_channel<float, std::uint8_t>(call, formula);
    map_by_channel<float, std::int32_t>(call, formula);
  };
  if (op.rounding == Rounding::half_to_even)
    return store([=](float x, std::int64_t channel) { return to_even(x / scale[channel]); });
  if (op.rounding == Rounding::half_away_from_zero) {
    return store([=](float x, std::int64_t channel) {
      const double v = x / scale[channel];
      return std::copysign(down(std::abs(v) + 0.5), v);
    });
  }
  const ByChannel<float> unit(call.input(3));
  const ByChannel<double> multiplier(call.input(4));
  const ByChannel<double> nudge(call.input(5));
  store([=, pivot = op.pivot](float x, std::int64_t channel) {
    // Adding 0 turns -0 into 0.
    const double v = to_even(x / unit[channel]) * multiplier[channel] + 0.0;
    return down(v + 0.5 + std::copysign(nudge[channel], v - pivot));
  });
}

/// `rounded`, with the gradient of `x` clipped to the range.
Tensor with_straight_gradient(const Tensor& rounded, const Tensor& x, const Quantization& to) {
  if (modes().tape == nullptr) return rounded;
  const auto end = [&](std::int32_t integer) { return (integer - cast(to.zero_point, DType::float32)) * to.scale; };
  const Tensor inside = where(x >= end(to.low) && x <= end(to.high), x, 0);
  return stop_gradient(rounded) + (inside - stop_gradient(inside));
}

}  // namespace

Config Quantize::attributes() const {
  constexpr std::array<std::string_view, 3> names{"half_to_even", "half_away_from_zero", "fixed_point"};
  return Config::object(
      {{"low", low}, {"high", high}, {"rounding", names[static_cast<std::size_t>(rounding)]}, {"pivot", pivot}});
}

TensorSpec Quantize::infer(SpecSpan inputs) const {
  require_parameters(name, inputs, rounding == Rounding::fixed_point ? 5 : 2);
  if (inputs[0].dtype != DType::float32) throw TypeError("{}: expected float32, got {}", name, inputs[0].dtype);
  if (low > high) throw ValueError("{}: the range from {} to {} is empty", name, low, high);
  return {dtype(), inputs[0].shape};
}

AxisRules Quantize::axis_rules(SpecSpan inputs) { return in_parts(broadcast_rules(inputs)); }

Tensors Quantize::decompose(TensorSpan inputs) const {
  Tensor steps = inputs[0] / inputs[rounding == Rounding::fixed_point ? 3 : 1];
  if (rounding == Rounding::half_to_even) {
    steps = round(steps);
  } else if (rounding == Rounding::half_away_from_zero) {
    steps = where(abs(steps - round(steps)) == 0.5, steps + sign(steps) * 0.5, round(steps));
  } else {
    const Tensor v = cast(round(steps), DType::float64) * inputs[4];
    steps = cast(floor(v + 0.5 + where(v < pivot, -inputs[5], inputs[5])), DType::float32);
  }
  return {cast(clip(steps + cast(inputs[2], DType::float32), low, high), dtype())};
}

void Quantize::run(const KernelCall& call) const {
  // Beside this number a double has no fraction. Without SSE4, the library's functions would be calls.
  constexpr double large = 0x1.8p52;
  const auto to_even = [](double v) { return v + large - large; };
  quantize_elements(*this, call, to_even, [=](double v) { return to_even(v) - static_cast<int>(to_even(v) > v); });
}

void Quantize::reference(const KernelCall& call) const {
  quantize_elements(*this, call, [](double v) { return std::nearbyint(v); }, [](double v) { return std::floor(v); });
}

TensorSpec Dequantize::infer(SpecSpan inputs) {
  require_parameters(name, inputs, 2);
  if (!is_integer(inputs[0].dtype)) throw TypeError("{}: expected integers, got {}", name, inputs[0].dtype);
  return {DType::float32, inputs[0].shape};
}

AxisRules Dequantize::axis_rules(SpecSpan inputs) { return in_parts(broadcast_rules(inputs)); }

Tensors Dequantize::vjp(const Backward& backward) {
  if (!backward.needs(1)) return {};
  const Tensor steps = cast(backward.input(0), DType::float32) - cast(backward.input(2), DType::float32);
  return {Tensor(), backward.gradient() * steps};
}

Tensors Dequantize::decompose(TensorSpan inputs) {
  return {(cast(inputs[0], DType::float32) - cast(inputs[2], DType::float32)) * inputs[1]};
}

void Dequantize::run(const KernelCall& call) {
  const ByChannel<float> scale(call.input(1));
  const ByChannel<std::int32_t> zero_point(call.input(2));
  const auto formula = [=](auto integer, std::int64_t channel) {
    return (static_cast<float>(integer) - static_cast<float>(zero_point[channel])) * scale[channel];
  };
  if (call.input().spec.dtype == DType::uint8) return map_by_channel<std::uint8_t, float>(call, formula);
  if (call.input().spec.dtype == DType::int32) return map_by_channel<std::int32_t, float>(call, formula);
  map_by_channel<std::int64_t, float>(call, formula);
}

Tensor quantize(const Tensor& x, const Quantization& to, Rounding rounding) {
  return tinyml::apply(Quantize{to.low, to.high, rounding}, Tensors{x, to.scale, to.zero_point});
}

Tensor quantize(const Tensor& x, const Quantization& to, const FixedPoint& rounding) {
  return tinyml::apply(Quantize{to.low, to.high, Rounding::fixed_point, rounding.pivot},
                       Tensors{x, to.scale, to.zero_point, rounding.unit, rounding.multiplier, rounding.nudge});
}

Tensor dequantize(const Tensor& integers, const Quantization& from) {
  return tinyml::apply(Dequantize{}, Tensors{integers, from.scale, from.zero_point});
}

Tensor round_to_steps(const Tensor& x, const Quantization& to, Rounding rounding) {
  return with_straight_gradient(dequantize(quantize(x, to, rounding), to), x, to);
}

Tensor round_to_steps(const Tensor& x, const Quantization& to, const FixedPoint& rounding) {
  return with_straight_gradient(dequantize(quantize(x, to, rounding), to), x, to);
}

}  // namespace tinyml::detail
