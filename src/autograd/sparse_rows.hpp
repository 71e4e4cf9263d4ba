// The gradient of a table of which only some rows were read. It is a whole tensor like any other, which also says what
// it is the sum of. If an optimizer uses only that, a graph never makes the whole.
#pragma once
#include <memory>
#include <utility>
#include <vector>

#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

struct SparseRows {
  struct Lookup {
    Tensor indices;    ///< [...]
    Tensor gradients;  ///< [..., width]
  };

  std::vector<Lookup> lookups;
};

[[nodiscard]] inline Tensor as_sparse(const Tensor& whole, std::vector<SparseRows::Lookup> lookups) {
  return annotate(whole, {.rows = std::make_shared<const SparseRows>(SparseRows{std::move(lookups)})});
}

/// `sum`, which is `a + b`, with their rows if both have some.
[[nodiscard]] inline Tensor with_rows_of(const Tensor& sum, const Tensor& a, const Tensor& b) {
  const SparseRows* const first = annotations_of(a).rows.get();
  const SparseRows* const second = annotations_of(b).rows.get();
  // Each sum copies the list, which a long loop over one table must not make slow.
  constexpr std::size_t most_lookups = 256;
  if (first == nullptr || second == nullptr || first->lookups.size() + second->lookups.size() > most_lookups)
    return sum;
  std::vector<SparseRows::Lookup> lookups = first->lookups;
  lookups.insert(lookups.end(), second->lookups.begin(), second->lookups.end());
  return as_sparse(sum, std::move(lookups));
}

}  // namespace tinyml::detail
