// The distinct entries of a tensor.
#pragma once
#include <optional>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

struct UniqueOptions {
  std::optional<int> axis{};  ///< Compares the slices along this axis. Without it, `x` is flattened first.
  bool sorted = true;         ///< Ascending, with NaN last. Otherwise in the order of their first appearance.
};

/// All but `values` are int32 vectors.
struct Unique {
  Tensor values{};
  Tensor indices{};  ///< Where each value first appears in the input, which is where its gradient goes.
  Tensor inverse{};  ///< For each entry of the input, its place among the values.
  Tensor counts{};   ///< How often each value appears.
};

/// All NaNs count as one value. The results' shapes depend on the elements of `x`, so it throws TraceError in a
/// compiled function.
[[nodiscard]] Unique unique(const Tensor& x, const UniqueOptions& options = {}, const CallSite& site = {});

}  // namespace tinyml
