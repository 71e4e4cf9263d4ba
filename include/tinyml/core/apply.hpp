// The one place that every op call passes through. It runs the op or traces it, records it for gradients, and times it.
#pragma once
#include <utility>

#include "tinyml/core/detail/op_adapter.hpp"
#include "tinyml/core/op.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml {

namespace detail {
using TensorList = PooledVector<Tensor>;
[[nodiscard]] TensorList apply_op(const Op& op, TensorSpan inputs, const CallSite& site);
}  // namespace detail

/// Calls an op struct (see `op.hpp`): `apply(Softplus{}, x, site)` or `apply(Hypot{}, {x, y}, site)`.
/// Returns a Tensor if the op's `infer` returns one spec, and Tensors otherwise.
template <typename Definition, bool Builtin = detail::compiling_library>
  requires requires(const Definition& op, SpecSpan inputs) { op.infer(inputs); }
[[nodiscard]] auto apply(Definition op, TensorSpan inputs, const CallSite& site = {}) {
  constexpr bool single = std::is_same_v<decltype(op.infer(SpecSpan{})), TensorSpec>;
  detail::TensorList outputs = detail::apply_op(detail::OpAdapter<Definition, Builtin>(std::move(op)), inputs, site);
  if constexpr (single) {
    return Tensor(std::move(outputs.front()));
  } else {
    return Tensors(outputs.begin(), outputs.end());
  }
}

}  // namespace tinyml
