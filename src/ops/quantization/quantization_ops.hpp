// The ops between real numbers and the integers that stand for them: real = (integer - zero_point) * scale.
//
// A quantized graph is float ops with these around them. That is its meaning, whatever kernels a back end has for it.
#pragma once
#include <cstdint>
#include <string_view>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// Each parameter of these ops has one element, or they share a shape that broadcasts to the values and varies along
/// neighbouring axes only, such as [filters, 1, 1, 1].
struct Quantization {
  Tensor scale{};       ///< float32
  Tensor zero_point{};  ///< int32
  /// The range of the integers. They are uint8 if it allows, and otherwise int32.
  std::int32_t low = 0;
  std::int32_t high = 255;
};

/// The way of an integer kernel from its sums to its results. With `v = round(real / unit) * multiplier`, the result is
/// `floor(v + 0.5 + nudge)` steps from the zero point, or with `- nudge` if `v` is below `pivot`. A nudge of 2^-(n + 1)
/// is the same as rounding twice, first to n binary places.
struct FixedPoint {
  Tensor unit{};        ///< float32: what 1 stands for in the sums.
  Tensor multiplier{};  ///< float64: about unit / scale.
  Tensor nudge{};       ///< float64
  std::int32_t pivot = 0;
};

enum class Rounding : std::int32_t { half_to_even, half_away_from_zero, fixed_point };

/// Inputs: float32 values, scale and zero point; for `fixed_point` also unit, multiplier and nudge. NaN gives `low`.
struct Quantize {
  static constexpr std::string_view name = "Quantize";
  static constexpr OpTraits traits{.no_gradient = true};

  std::int32_t low = 0;
  std::int32_t high = 255;
  Rounding rounding = Rounding::half_to_even;
  std::int32_t pivot = 0;

  [[nodiscard]] DType dtype() const { return low >= 0 && high <= 255 ? DType::uint8 : DType::int32; }
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {inputs[0].size()}; }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs);
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  void run(const KernelCall& call) const;
  void reference(const KernelCall& call) const;
};

/// Inputs: integers, scale and zero point. It gives float32.
struct Dequantize {
  static constexpr std::string_view name = "Dequantize";

  [[nodiscard]] static Config attributes() { return Config::object({{"dtype", "float32"}}); }
  [[nodiscard]] static TensorSpec infer(SpecSpan inputs);
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {inputs[0].size()}; }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs);
  [[nodiscard]] static Tensors vjp(const Backward& backward);
  [[nodiscard]] static Tensors decompose(TensorSpan inputs);
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static void run(const KernelCall& call);
  static void reference(const KernelCall& call) { run(call); }
};

[[nodiscard]] Tensor quantize(const Tensor& x, const Quantization& to, Rounding rounding = Rounding::half_to_even);
[[nodiscard]] Tensor quantize(const Tensor& x, const Quantization& to, const FixedPoint& rounding);
[[nodiscard]] Tensor dequantize(const Tensor& integers, const Quantization& from);

/// `dequantize(quantize(x))`. Integers carry no gradient, so this is where it passes straight through, for each element
/// that is within the range.
[[nodiscard]] Tensor round_to_steps(const Tensor& x, const Quantization& to,
                                    Rounding rounding = Rounding::half_to_even);
[[nodiscard]] Tensor round_to_steps(const Tensor& x, const Quantization& to, const FixedPoint& rounding);

}  // namespace tinyml::detail
