#include "ops/quantization/quantization_ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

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

/// The loops take this many elements at a time, which lets the compiler use vectors.
constexpr std::int64_t block_size = 16;

/// Reads an input a block at a time.
template <typename T>
class BlockReader {
 public:
  explicit BlockReader(const TensorView& view) : data_(view.data<T>()), is_single_(view.size() == 1) {}

  /// `count` elements from `first` on, or without `along`, that one over and over. Any others fill the block up.
  const T* block(std::int64_t first, std::int64_t count, bool along) {
    if (along && !is_single_) {
      if (count == block_size) return data_ + first;
      std::copy_n(data_ + first, count, copy_.begin());
    } else if (const T* const wanted = is_single_ ? data_ : data_ + first; wanted != repeated_) {
      copy_.fill(*wanted);
      repeated_ = wanted;
    }
    return copy_.data();
  }

 private:
  const T* data_;
  bool is_single_;
  std::array<T, block_size> copy_{};
  const T* repeated_ = nullptr;
};

/// Sets each element of the output to `formula(value, parameters...)`, whose types are those of the inputs.
template <typename To, typename From, typename... Parameters, typename Formula>
void map_with_parameters(const KernelCall& call, const Formula& formula) {
  constexpr double nanoseconds_per_element = 1;
  const TensorView& x = call.input();
  // A channel is an entry of the axes along which the parameters vary. It spans `run` neighbouring values.
  const TensorView& widest = *std::ranges::max_element(call.inputs.subspan(1), {}, &TensorView::size);
  const std::int64_t channels = widest.size();
  const std::int64_t run =
      channels == 1 ? x.size() : x.shape().slice(x.shape().rank() - trailing_ones(widest.shape())).elements();
  const bool along = run == 1;
  const std::int64_t row = along ? channels : run;
  const auto map_range = [&](IndexRange range, BlockReader<From> values, BlockReader<Parameters>... parameters) {
    To* const results = call.output().data<To>();
    for (std::int64_t i = range.begin; i < range.end;) {
      std::int64_t channel = i / run % channels;
      for (const std::int64_t end = std::min(range.end, (i / row + 1) * row); i < end;) {
        const std::int64_t count = std::min(block_size, end - i);
        std::array<To, block_size> block{};
        [&](const auto*... operands) {
          for (std::size_t k = 0; k < block.size(); ++k) block[k] = static_cast<To>(formula(operands[k]...));
        }(values.block(i, count, true), parameters.block(channel, count, along)...);
        if (count == block_size) {
          std::memcpy(results + i, block.data(), sizeof(block));
        } else {
          std::copy_n(block.begin(), count, results + i);
        }
        i += count;
        channel += along ? count : 0;
      }
    }
  };
  call.workers.for_ranges(x.size(), nanoseconds_per_element, [&](IndexRange range) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      map_range(range, BlockReader<From>(x), BlockReader<Parameters>(call.input(I + 1))...);
    }(std::index_sequence_for<Parameters...>());
  });
}

/// `to_even` and `down` round a double to a whole one.
template <typename To, typename ToEven, typename Down>
void quantize_elements(const Quantize& op, const KernelCall& call, ToEven to_even, Down down) {
  const auto stored = [low = op.low * 1.0, high = op.high * 1.0](double steps, std::int32_t zero_point) {
    const double integer = steps + zero_point;
    const double above = integer > low ? integer : low;
    return static_cast<std::int32_t>(above < high ? above : high);
  };
  if (op.rounding == Rounding::half_to_even) {
    map_with_parameters<To, float, float, std::int32_t>(
        call, [=](float x, float scale, std::int32_t zero_point) { return stored(to_even(x / scale), zero_point); });
  } else if (op.rounding == Rounding::half_away_from_zero) {
    map_with_parameters<To, float, float, std::int32_t>(call, [=](float x, float scale, std::int32_t zero_point) {
      const double v = x / scale;
      return stored(std::copysign(down(std::abs(v) + 0.5), v), zero_point);
    });
  } else {
    const auto formula = [=, pivot = op.pivot * 1.0](float x, float /*scale*/, std::int32_t zero_point, float unit,
                                                     double multiplier, double nudge) {
      const double v = to_even(x / unit) * multiplier + 0.0;  // The sum turns -0 into 0.
      return stored(down(v + 0.5 + std::copysign(nudge, v - pivot)), zero_point);
    };
    map_with_parameters<To, float, float, std::int32_t, float, double, double>(call, formula);
  }
}

template <typename ToEven, typename Down>
void quantize_with(const Quantize& op, const KernelCall& call, ToEven to_even, Down down) {
  if (op.dtype() == DType::uint8) return quantize_elements<std::uint8_t>(op, call, to_even, down);
  quantize_elements<std::int32_t>(op, call, to_even, down);
}

template <typename From>
void dequantize_elements(const KernelCall& call) {
  map_with_parameters<float, From, float, std::int32_t>(call, [](From integer, float scale, std::int32_t zero_point) {
    return (static_cast<float>(integer) - static_cast<float>(zero_point)) * scale;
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
  // The sign of what is left tells which way that went, with no branch.
  quantize_with(*this, call, to_even, [=](double v) { return to_even(v) - 0.5 + std::copysign(0.5, v - to_even(v)); });
}

void Quantize::reference(const KernelCall& call) const {
  quantize_with(*this, call, [](double v) { return std::nearbyint(v); }, [](double v) { return std::floor(v); });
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
  if (call.input().spec.dtype == DType::uint8) return dequantize_elements<std::uint8_t>(call);
  if (call.input().spec.dtype == DType::int32) return dequantize_elements<std::int32_t>(call);
  dequantize_elements<std::int64_t>(call);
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
