#include "backends/cpu/kernels/arrays/gather.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/arrays/gather.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

/// Adds the rows whose index is in `owned` to one table.
void add_owned_rows(const IndexedRows& picked, IndexRange owned, const float* rows, float* table) {
  const hn::ScalableTag<float> d;
  const std::int64_t lanes = static_cast<std::int64_t>(hn::Lanes(d));
  const std::int64_t inner = picked.inner;
  for (std::int64_t i = 0; i < picked.count; ++i) {
    const std::int64_t index = picked.indices[i];
    if (index < owned.begin || index >= owned.end) continue;
    const float* from = rows + i * inner;
    float* to = table + index * inner;
    std::int64_t c = 0;
    for (; c + lanes <= inner; c += lanes) hn::StoreU(hn::Add(hn::LoadU(d, to + c), hn::LoadU(d, from + c)), d, to + c);
    for (; c < inner; ++c) to[c] += from[c];
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {
HWY_EXPORT(add_owned_rows);

namespace {

/// `Bytes` is the size of a row where the compiler should know it, or else 0.
template <std::int64_t Bytes>
void gather_part(const IndexedRows& picked, std::int64_t row_bytes, const std::byte* table, std::byte* rows,
                 IndexRange part) {
  const std::int64_t bytes = Bytes == 0 ? row_bytes : Bytes;
  table += part.begin / picked.count * picked.size * bytes;
  for (std::int64_t row = part.begin, i = part.begin % picked.count; row < part.end; ++row) {
    std::memcpy(rows + row * bytes, table + picked.indices[i] * bytes, static_cast<std::size_t>(bytes));
    if (++i == picked.count) {
      i = 0;
      table += picked.size * bytes;
    }
  }
}

}  // namespace

void gather_rows(const IndexedRows& picked, std::int64_t element_bytes, const void* table, void* rows,
                 Workers workers) {
  const std::int64_t bytes = picked.inner * element_bytes;
  const auto gather = bytes == 4 ? gather_part<4> : bytes == 8 ? gather_part<8> : gather_part<0>;
  workers.for_ranges(picked.outer * picked.count, 2 + 0.04 * static_cast<double>(bytes), [&](IndexRange part) {
    gather(picked, bytes, static_cast<const std::byte*>(table), static_cast<std::byte*>(rows), part);
  });
}

void scatter_add_rows(const IndexedRows& picked, const float* base, const float* rows, float* table, Workers workers) {
  const auto add = TINYML_DISPATCH(add_owned_rows);
  const std::int64_t inner = picked.inner;
  const double nanoseconds = 0.15 * static_cast<double>(picked.outer * (picked.size + picked.count) * inner);
  const std::int64_t table_rows = picked.outer * picked.size;
  const int shards = workers.shards_for(nanoseconds, table_rows);
  workers.run(shards, [&](int shard) {
    const IndexRange own = detail::shard_range(table_rows, shard, shards);
    if (base == nullptr) {
      std::fill_n(table + own.begin * inner, own.size() * inner, 0.0f);
    } else if (base != table) {
      std::copy_n(base + own.begin * inner, own.size() * inner, table + own.begin * inner);
    }
    for (std::int64_t outer = own.begin / picked.size; outer * picked.size < own.end; ++outer) {
      const std::int64_t first = outer * picked.size;
      add(picked, {own.begin - first, own.end - first}, rows + outer * picked.count * inner, table + first * inner);
    }
  });
}

}  // namespace tinyml::kernels
#endif
