// The op behind all Fourier transforms.
#pragma once
#include <cstdint>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// [..., n, 1 or 2] -> [..., count, parts], where entry k is the sum over j of x[j] * exp(-2 pi i j k / length), or of
/// the same with a plus if it is `inverse`. One part stands for the real one. Neither n nor `count` exceeds `length`.
/// The transpose of such a map is another one, so it is its own gradient.
struct Fourier {
  static constexpr std::string_view name = "Fourier";
  static constexpr std::int64_t longest = std::int64_t{1} << 30;

  std::int64_t length = 1;
  std::int64_t count = 1;
  std::int64_t parts = 2;
  bool inverse = false;

  bool operator==(const Fourier&) const = default;
  [[nodiscard]] Config attributes() const {
    return Config::object({{"length", length}, {"count", count}, {"parts", parts}, {"inverse", inverse}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs);
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  /// A product with the matrix of the transform, unless that is huge.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  void reference(const KernelCall& call) const;
};

}  // namespace tinyml::detail
