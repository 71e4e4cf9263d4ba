// Finds the distinct entries by a radix sort of their indices, or where the values lie close together, by a table.
#include "tinyml/ops/unique.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {
namespace {

/// An unsigned integer that orders as `value` does, with all NaNs as one above all numbers, and both zeros equal.
template <typename Key, typename T>
Key distinct_key(T value) {
  constexpr Key top = Key{1} << (8 * sizeof(Key) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const Key bits = std::bit_cast<Key>(value);
    const Key negative = Key{0} - (bits >> (8 * sizeof(Key) - 1));
    return std::isnan(value) ? ~Key{0} : top + (((bits & ~top) ^ negative) - negative);
  } else {
    return top + static_cast<Key>(value);
  }
}

template <typename Key>
struct KeyedEntry {
  Key key;
  std::int32_t index;
};

/// Sorts by the keys, a digit at a time from the lowest, so that equal ones keep their order. `spare` is as long as
/// `entries`. No key has a bit outside `used_bits`. Returns the one that has the result.
template <typename Key>
std::span<KeyedEntry<Key>> sorted_by_digits(std::span<KeyedEntry<Key>> entries, std::span<KeyedEntry<Key>> spare,
                                            Key used_bits) {
  constexpr int digit_bits = 11;  // The ends of so many runs stay in the cache.
  constexpr Key digit_mask = (Key{1} << digit_bits) - 1;
  while (used_bits != 0) {
    const int shift = std::countr_zero(used_bits);
    used_bits &= ~(digit_mask << shift);
    std::array<std::uint32_t, digit_mask + 1> next{};
    for (const KeyedEntry<Key>& entry : entries) ++next[entry.key >> shift & digit_mask];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const KeyedEntry<Key>& entry : entries) spare[next[entry.key >> shift & digit_mask]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

/// All but the values, from entries in ascending order, where equal ones have equal keys.
template <typename Key>
Unique runs_of_equal_keys(std::span<KeyedEntry<Key>> sorted) {
  std::int64_t distinct = sorted.empty() ? 0 : 1;
  for (std::size_t i = 1; i < sorted.size(); ++i) distinct += sorted[i].key != sorted[i - 1].key ? 1 : 0;
  TensorBuilder indices({distinct}, DType::int32);
  TensorBuilder inverse({std::ssize(sorted)}, DType::int32);
  TensorBuilder counts({distinct}, DType::int32);
  std::int32_t* const first_of = indices.values<std::int32_t>().data();
  std::int32_t* const place_of = inverse.values<std::int32_t>().data();
  std::int32_t* const count_of = counts.values<std::int32_t>().data();
  // Backwards, so that the first entry of a run is written last.
  auto place = static_cast<std::int32_t>(distinct - 1);
  std::int32_t count = 0;
  for (std::size_t i = sorted.size(); i-- > 0;) {
    first_of[place] = sorted[i].index;
    count_of[place] = ++count;
    place_of[sorted[i].index] = place;
    const std::int32_t ends = i > 0 && sorted[i - 1].key != sorted[i].key ? 1 : 0;
    place -= ends;
    count *= 1 - ends;
  }
  return {{}, std::move(indices).build(), std::move(inverse).build(), std::move(counts).build()};
}

/// The same from entries in their own order, whose keys are all below `slots`.
template <typename Key>
Unique counted_in_table(std::span<KeyedEntry<Key>> entries, std::size_t slots) {
  std::vector<std::int32_t> first_of(slots);
  std::vector<std::int32_t> count_of(slots);
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    first_of[entry->key] = entry->index;
    ++count_of[entry->key];
  }
  std::vector<std::int32_t> place_of(slots);
  std::size_t distinct = 0;
  for (std::size_t key = 0; key < slots; ++key) {
    const std::int32_t count = count_of[key];
    place_of[key] = static_cast<std::int32_t>(distinct);
    first_of[distinct] = first_of[key];
    count_of[distinct] = count;
    distinct += count != 0 ? 1 : 0;
  }
  first_of.resize(distinct);
  count_of.resize(distinct);
  TensorBuilder inverse({std::ssize(entries)}, DType::int32);
  std::ranges::transform(entries, inverse.values<std::int32_t>().begin(),
                         [&](const KeyedEntry<Key>& entry) { return place_of[entry.key]; });
  return {{}, tensor(first_of), std::move(inverse).build(), tensor(count_of)};
}

/// Of the elements of `x`, which is contiguous, and whose dtype is as wide as `Key` or fits in it.
template <typename Key>
Unique distinct_elements(const Tensor& x) {
  const auto size = static_cast<std::size_t>(x.size());
  const detail::Block memory(2 * size * sizeof(KeyedEntry<Key>));
  const std::span both(reinterpret_cast<KeyedEntry<Key>*>(memory.data()), 2 * size);
  visit_dtype(x.dtype(), [&]<typename T>() {
    if constexpr (std::max<std::size_t>(sizeof(T), 4) == sizeof(Key)) {
      const T* const values = x.view().data<T>();
      for (std::size_t i = 0; i < size; ++i) both[i] = {distinct_key<Key>(values[i]), static_cast<std::int32_t>(i)};
    }
  });
  const std::span<KeyedEntry<Key>> entries = both.first(size);
  Key least = ~Key{0};
  for (const KeyedEntry<Key>& entry : entries) least = std::min(least, entry.key);
  Key used_bits = 0;
  for (KeyedEntry<Key>& entry : entries) used_bits |= entry.key -= least;
  if (used_bits < size) return counted_in_table(entries, static_cast<std::size_t>(used_bits) + 1);
  return runs_of_equal_keys(sorted_by_digits(entries, both.last(size), used_bits));
}

Unique distinct_elements(const Tensor& x) {
  const Tensor elements = x.contiguous();
  return size_of(x.dtype()) == 8 ? distinct_elements<std::uint64_t>(elements)
                                 : distinct_elements<std::uint32_t>(elements);
}

/// Of the entries of the first axis. Each element's place among the distinct elements stands for it.
Unique distinct_rows(const Tensor& x) {
  const Tensor places = distinct_elements(x).inverse;
  const std::int64_t width = x.shape().slice(1).elements();
  const std::int32_t* const elements = places.view().data<std::int32_t>();
  const auto precedes = [&](std::int32_t a, std::int32_t b) {
    return std::lexicographical_compare(elements + a * width, elements + (a + 1) * width, elements + b * width,
                                        elements + (b + 1) * width);
  };
  std::vector<KeyedEntry<std::uint32_t>> rows(static_cast<std::size_t>(x.dim(0)));
  for (std::int32_t i = 0; KeyedEntry<std::uint32_t> & row : rows) row.index = i++;
  std::ranges::stable_sort(rows, precedes, &KeyedEntry<std::uint32_t>::index);
  for (std::size_t i = 1; i < rows.size(); ++i)
    rows[i].key = rows[i - 1].key + (precedes(rows[i - 1].index, rows[i].index) ? 1 : 0);
  return runs_of_equal_keys(std::span(rows));
}

/// The same entries, numbered as they first appear.
Unique in_order_of_appearance(const Unique& sorted) {
  const std::span<const std::int32_t> sorted_counts = sorted.counts.values<std::int32_t>();
  std::vector<std::int32_t> inverse = sorted.inverse.to_vector<std::int32_t>();
  std::vector<std::int32_t> new_place(sorted_counts.size(), -1);
  std::vector<std::int32_t> indices;
  std::vector<std::int32_t> counts;
  for (std::size_t i = 0; i < inverse.size(); ++i) {
    const auto old_place = static_cast<std::size_t>(inverse[i]);
    if (new_place[old_place] < 0) {
      new_place[old_place] = static_cast<std::int32_t>(indices.size());
      indices.push_back(static_cast<std::int32_t>(i));
      counts.push_back(sorted_counts[old_place]);
    }
    inverse[i] = new_place[old_place];
  }
  return {{}, tensor(indices), tensor(inverse), tensor(counts)};
}

}  // namespace

Unique unique(const Tensor& x, const UniqueOptions& options, const CallSite& site) {
  if (!x.has_value())
    throw TraceError("unique: the shapes of its results depend on the elements, which a traced tensor does not have");
  const CallSite step = site.unnamed();
  const Tensor source = options.axis ? x : flatten(x, 0, -1, step);
  const int axis = normalize_axis("unique", options.axis.value_or(0), source.rank());
  if (std::max(source.dim(axis), source.size()) > std::numeric_limits<std::int32_t>::max())
    throw ShapeError("unique: int32 cannot index the entries of {}", source.shape());
  detail::LoadBudget::spend(source.size(), 2 * sizeof(KeyedEntry<std::uint64_t>));
  detail::LoadBudget::spend(source.dim(axis), 6 * sizeof(std::int32_t));

  Unique found = source.rank() == 1 ? distinct_elements(source) : distinct_rows(moveaxis(source, axis, 0, step));
  if (!options.sorted) found = in_order_of_appearance(found);
  found.values = take(source, found.indices, axis, site);
  return found;
}

}  // namespace tinyml
