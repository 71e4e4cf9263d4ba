// Writes rows by index, in a way that can be undone.
#pragma once
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/arrays/gather.hpp"
#include "ops/shape/scatter_ops.hpp"

namespace tinyml::kernels {

/// Merges `rows` into the table's, in order.
void merge_rows(const IndexedRows& picked, detail::Merge merge, DType dtype, const void* rows, void* table);

/// The memory that `keep_rows` needs for rows of so many bytes in all.
[[nodiscard]] std::int64_t kept_rows_bytes(std::int64_t bytes);
/// Copies the picked rows of the table to `kept`; with a null table, none. The indices must stay where they are.
void keep_rows(const IndexedRows& picked, std::int64_t element_bytes, const void* table, std::byte* kept,
               Workers workers);
/// Puts back what `keep_rows` has copied.
void restore_rows(const std::byte* kept, void* table) noexcept;

}  // namespace tinyml::kernels
