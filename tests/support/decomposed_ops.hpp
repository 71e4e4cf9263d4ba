// An op of a user's that has a decomposition.
#pragma once
#include <cmath>
#include <cstdint>

#include "tinyml/core/apply.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {

/// x / 2^times, for float32. Its decomposition holds the same op with one halving less.
struct Halved {
  enum class Flaw : std::uint8_t { none, circular, wrong_shape, misleading_name };

  int times = 1;
  Flaw flaw = Flaw::none;

  [[nodiscard]] std::string_view name() const { return flaw == Flaw::misleading_name ? "Sqrt" : "Halved"; }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  void reference(const KernelCall& call) const {
    for (std::int64_t i = 0; i < call.output().size(); ++i)
      call.output().data<float>()[i] = std::ldexp(call.input().data<float>()[i], -times);
  }
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const {
    if (flaw == Flaw::circular) return {tinyml::apply(*this, inputs)};
    if (flaw == Flaw::wrong_shape) return {expand_dims(inputs[0], 0)};
    return {times == 0 ? inputs[0] : tinyml::apply(Halved{times - 1}, inputs[0] / 2)};
  }
};

}  // namespace tinyml::testing
