// The ops that write at the positions that a tensor names.
#pragma once
#include <array>
#include <cstdint>
#include <string_view>

#include "tinyml/core/op.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml::detail {

enum class Merge : std::uint8_t { replace, add, multiply, maximum, minimum };
/// Those of ONNX's reductions.
inline constexpr std::array<std::string_view, 5> merge_names{"none", "add", "mul", "max", "min"};

/// Integers wrap around.
template <typename T>
[[nodiscard]] constexpr T merged(Merge merge, T kept, T update) {
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  switch (merge) {
    case Merge::add: return static_cast<T>(static_cast<Wide>(kept) + static_cast<Wide>(update));
    case Merge::multiply: {
      const Wide product = static_cast<Wide>(kept) * static_cast<Wide>(update);
      return static_cast<T>(product);
    }
    case Merge::maximum: return kept < update ? update : kept;
    case Merge::minimum: return update < kept ? update : kept;
    case Merge::replace: break;
  }
  return update;
}

/// x, indices, updates -> x, with each update merged into the entry of `axis` that its index names, in order.
struct ScatterOp {
  static constexpr std::string_view name = "Scatter";
  static constexpr OpTraits traits{.checks_values = true};
  int axis = 0;
  Merge merge = Merge::replace;
  /// x is a variable. A kernel that writes over it keeps the old entries, to put them back if the run fails.
  bool of_variable = false;

  [[nodiscard]] Config attributes() const {
    return Config::object({{"axis", axis}, {"reduction", merge_names[static_cast<std::size_t>(merge)]}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    return {merge == Merge::replace ? 0 : inputs[2].size()};
  }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
};

/// For `rows` [n, width] that are meant for these `indices` [n] of a table of `size` rows: where an index comes for the
/// last time, the sum of all its rows, in order; and zeros elsewhere.
[[nodiscard]] Tensor sum_repeated_rows(const Tensor& rows, const Tensor& indices, std::int64_t size);

/// start, start + 1, ... as int64 [length]. Running it throws IndexError, naming `who`, unless they lie in an axis of
/// this `size`. With `from_end`, a negative start counts from the end.
[[nodiscard]] Tensor positions_from(std::string_view who, const Tensor& start, std::int64_t length, std::int64_t size,
                                    bool from_end, const CallSite& site);

}  // namespace tinyml::detail
