#include "backends/cpu/kernels/arrays/scatter.hpp"

#include <cstring>

namespace tinyml::kernels {
namespace {

/// Calls `write(to, from)` with the place of each row in the table and among the rows.
template <typename Write>
void for_picked_rows(const IndexedRows picked, const Write& write) {
  for (std::int64_t outer = 0; outer < picked.outer; ++outer) {
    for (std::int64_t i = 0; i < picked.count; ++i)
      write((outer * picked.size + picked.indices[i]) * picked.inner, (outer * picked.count + i) * picked.inner);
  }
}

/// `picked.inner` counts bytes.
void replace_rows(const IndexedRows& picked, const void* rows, void* table) {
  for_picked_rows(picked, [&](std::int64_t to, std::int64_t from) {
    std::memcpy(static_cast<std::byte*>(table) + to, static_cast<const std::byte*>(rows) + from,
                static_cast<std::size_t>(picked.inner));
  });
}

template <typename T>
void add_rows(const IndexedRows picked, const T* rows, T* table) {
  const auto add = [=](std::int64_t to, std::int64_t from) {
    table[to] = merged(detail::Merge::add, table[to], rows[from]);
  };
  if (picked.inner == 1) return for_picked_rows(picked, add);
  for_picked_rows(picked, [=](std::int64_t to, std::int64_t from) {
#pragma GCC unroll 4
    for (std::int64_t c = 0; c < picked.inner; ++c) add(to + c, from + c);
  });
}

IndexedRows in_bytes(IndexedRows picked, std::int64_t element_bytes) {
  picked.inner *= element_bytes;
  return picked;
}

}  // namespace

void merge_rows(const IndexedRows& picked, detail::Merge merge, DType dtype, const void* rows, void* table) {
  if (merge == detail::Merge::replace) return replace_rows(in_bytes(picked, size_of(dtype)), rows, table);
  visit_dtype(dtype, [&]<typename T>() {
    if (merge == detail::Merge::add && sizeof(T) >= 4)
      return add_rows(picked, static_cast<const T*>(rows), static_cast<T*>(table));
    for_picked_rows(picked, [&](std::int64_t to, std::int64_t from) {
      T* const kept = static_cast<T*>(table) + to;
      const T* const updates = static_cast<const T*>(rows) + from;
      for (std::int64_t c = 0; c < picked.inner; ++c) kept[c] = detail::merged(merge, kept[c], updates[c]);
    });
  });
}

std::int64_t kept_rows_bytes(std::int64_t bytes) { return std::int64_t{sizeof(IndexedRows)} + (bytes + 7) / 8 * 8; }

void keep_rows(const IndexedRows& picked, std::int64_t element_bytes, const void* table, std::byte* kept,
               Workers workers) {
  const IndexedRows header = table == nullptr ? IndexedRows() : in_bytes(picked, element_bytes);
  std::memcpy(kept, &header, sizeof header);
  if (header.count > 0) gather_rows(picked, element_bytes, table, kept + sizeof header, workers);
}

void restore_rows(const std::byte* kept, void* table) noexcept {
  IndexedRows header;
  std::memcpy(&header, kept, sizeof header);
  replace_rows(header, kept + sizeof header, table);
}

}  // namespace tinyml::kernels
