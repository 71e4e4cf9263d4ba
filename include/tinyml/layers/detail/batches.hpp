// The data that a layer's `adapt` takes in several parts.
#pragma once
#include <concepts>
#include <type_traits>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

/// A batched Dataset, or any range of tensors.
template <typename T>
concept BatchRange =
    !std::same_as<std::remove_cvref_t<T>, Tensor> && requires(T& batches) { batches.begin() != batches.end(); };

using BatchVisitor = FunctionRef<void(const Tensor&)>;
/// Hands each batch to the visitor, in one pass.
using BatchSource = FunctionRef<void(BatchVisitor)>;

/// Of a Dataset, it visits the first inputs.
template <BatchRange Batches>
void visit_batches(Batches& batches, BatchVisitor visit) {
  for (const auto& batch : batches) {
    if constexpr (requires { batch.input(); }) {
      visit(batch.input());
    } else {
      visit(batch);
    }
  }
}

}  // namespace tinyml::detail
