// Reads rows by index, and adds to them.
#pragma once
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// A table [outer, size, inner] and the rows [outer, count, inner] that `indices` pick. Each is in [0, size).
struct IndexedRows {
  std::int64_t outer = 1;
  std::int64_t size = 0;
  std::int64_t inner = 1;
  std::int64_t count = 0;
  const std::int64_t* indices = nullptr;
};

void gather_rows(const IndexedRows& picked, std::int64_t element_bytes, const void* table, void* rows, Workers workers);

/// table = base + rows at their indices; a null base is zeros, and it may be `table`. Each row of the table belongs to
/// one shard, which adds to it in order, so the bits do not depend on the number of threads.
void scatter_add_rows(const IndexedRows& picked, const float* base, const float* rows, float* table, Workers workers);

}  // namespace tinyml::kernels
