// Parts and sums of the matrices that references work on. They are compiled once, since xtensor's views and reductions
// are slow to compile. Any size may be 0.
#pragma once
#include <vector>

#include "ops/products/reference_product.hpp"
#include "ops/reference.hpp"

namespace tinyml::detail {

[[nodiscard]] ReferenceMatrix filled_matrix(std::int64_t rows, std::int64_t columns, double value = 0);
/// All of `view`, with its last axis as the columns.
[[nodiscard]] ReferenceMatrix load_rows(const TensorView& view);

/// That axis stays, with a size of 1.
[[nodiscard]] ReferenceMatrix sums_along(const ReferenceMatrix& matrix, std::size_t axis);

using RowNumbers = std::vector<std::int64_t>;
[[nodiscard]] ReferenceMatrix rows_of(const ReferenceMatrix& matrix, const RowNumbers& rows);
void set_rows(ReferenceMatrix& matrix, const RowNumbers& rows, const ReferenceMatrix& part);
void add_to_rows(ReferenceMatrix& matrix, const RowNumbers& rows, const ReferenceMatrix& part);

}  // namespace tinyml::detail
