// The op that rounds to a 16-bit float, which ONNX's Cast and Keras's cast share.
#include <algorithm>
#include <bit>
#include <cmath>

#include "io/onnx/half_floats.hpp"
#include "io/onnx/schema.hpp"
#include "ops/axis_rules.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail::onnx {
namespace {

float nearest_float16(float x) {
  constexpr float smallest_normal = 0x1p-14F;
  constexpr float first_to_overflow = 65520;
  constexpr std::uint32_t exponent_bits = 0x7f800000;
  const float magnitude = std::abs(x);
  // Beside a number that is 2^13 times as large, a float32 keeps just the 11 bits that a float16 has.
  const float large =
      std::bit_cast<float>(std::bit_cast<std::uint32_t>(std::max(magnitude, smallest_normal)) & exponent_bits) *
      0x1p13F;
  return std::copysign(magnitude >= first_to_overflow ? HUGE_VALF : magnitude + large - large, x);
}

float nearest_bfloat16(float x) {
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(x);
  return std::isnan(x) ? x : std::bit_cast<float>((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
}

struct RoundToHalf {
  static constexpr std::string_view name = half_rounding_name;
  std::int64_t type = float16_type;

  [[nodiscard]] Config attributes() const { return Config::object({{"to", type}}); }
  [[nodiscard]] static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {inputs[0].size()}; }
  [[nodiscard]] static Tensors vjp(const Backward& backward) { return {backward.gradient()}; }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return in_parts(broadcast_rules(inputs)); }
  void run(const KernelCall& call) const { reference(call); }
  void reference(const KernelCall& call) const {
    const std::span x(call.input().data<float>(), static_cast<std::size_t>(call.input().size()));
    std::ranges::transform(x, call.output().data<float>(), [&](float each) {
      return type == float16_type ? nearest_float16(each) : nearest_bfloat16(each);
    });
  }
};

}  // namespace

Tensor rounded_to_half(const Tensor& x, std::int64_t type) {
  return tinyml::apply(RoundToHalf{type}, cast(x, DType::float32));
}

}  // namespace tinyml::detail::onnx
