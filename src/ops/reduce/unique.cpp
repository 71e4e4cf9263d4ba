// Finds the distinct entries by sorting their indices.
#include "tinyml/ops/unique.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {
namespace {

/// For each entry of the first axis, the first entry that equals it; and all such first entries, by ascending value.
struct EqualEntries {
  std::vector<std::int32_t> first_of;
  std::vector<std::int32_t> ascending;
};

template <typename T>
EqualEntries find_equal_entries(const Tensor& x) {
  const std::vector<T> elements = x.to_vector<T>();
  const std::int64_t width = x.shape().slice(1).elements();
  const auto precedes = [&](std::int32_t a, std::int32_t b) {
    const T* left = elements.data() + a * width;
    const T* right = elements.data() + b * width;
    return std::lexicographical_compare(left, left + width, right, right + width,
                                        [](T p, T q) { return p < q || (std::isnan(q) && !std::isnan(p)); });
  };
  std::vector<std::int32_t> order(static_cast<std::size_t>(x.dim(0)));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, precedes);
  EqualEntries found{std::vector<std::int32_t>(order.size()), {}};
  for (const std::int32_t entry : order) {
    if (found.ascending.empty() || precedes(found.ascending.back(), entry)) found.ascending.push_back(entry);
    found.first_of[static_cast<std::size_t>(entry)] = found.ascending.back();
  }
  return found;
}

}  // namespace

Unique unique(const Tensor& x, const UniqueOptions& options, const CallSite& site) {
  if (!x.has_value())
    throw TraceError("unique: the shapes of its results depend on the elements, which a traced tensor does not have");
  const CallSite step = site.unnamed();
  const Tensor source = options.axis ? x : flatten(x, 0, -1, step);
  const int axis = normalize_axis("unique", options.axis.value_or(0), source.rank());
  if (source.dim(axis) > std::numeric_limits<std::int32_t>::max())
    throw ShapeError("unique: int32 cannot index {} entries", source.dim(axis));
  detail::LoadBudget::spend(source.size(), sizeof(double));
  detail::LoadBudget::spend(source.dim(axis), 6 * sizeof(std::int32_t));

  const Tensor entries = moveaxis(source, axis, 0, step);
  auto [inverse, firsts] =
      is_floating(x.dtype()) ? find_equal_entries<double>(entries) : find_equal_entries<std::int64_t>(entries);
  if (!options.sorted) std::ranges::sort(firsts);

  std::vector<std::int32_t> place_of(inverse.size());
  for (std::int32_t place = 0; const std::int32_t entry : firsts) place_of[static_cast<std::size_t>(entry)] = place++;
  std::vector<std::int32_t> counts(firsts.size());
  for (std::int32_t& entry : inverse) {
    entry = place_of[static_cast<std::size_t>(entry)];
    ++counts[static_cast<std::size_t>(entry)];
  }
  const Tensor indices = tensor(firsts);
  return {take(source, indices, axis, site), indices, tensor(inverse), tensor(counts)};
}

}  // namespace tinyml
