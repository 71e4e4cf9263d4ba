#include "ops/reference_matrix.hpp"

namespace tinyml::detail {

ReferenceMatrix filled_matrix(std::int64_t rows, std::int64_t columns, double value) {
  return ReferenceMatrix({static_cast<std::size_t>(rows), static_cast<std::size_t>(columns)}, value);
}

ReferenceMatrix load_rows(const TensorView& view) {
  return load<double>(view, view.shape().slice(0, -1).elements(), view.shape().back());
}

ReferenceMatrix sums_along(const ReferenceMatrix& matrix, std::size_t axis) {
  ReferenceMatrix::shape_type shape = matrix.shape();
  shape.at(axis) = 1;
  if (matrix.size() == 0) return ReferenceMatrix(shape, 0.0);
  return xt::sum(matrix, std::array{axis}, xt::keep_dims | xt::evaluation_strategy::immediate);
}

ReferenceMatrix rows_of(const ReferenceMatrix& matrix, const RowNumbers& rows) {
  const auto width = static_cast<std::int64_t>(matrix.shape(1));
  ReferenceMatrix part = ReferenceMatrix::from_shape({rows.size(), matrix.shape(1)});
  double* next = part.data();
  for (const std::int64_t row : rows) next = std::copy_n(matrix.data() + row * width, width, next);
  return part;
}

void set_rows(ReferenceMatrix& matrix, const RowNumbers& rows, const ReferenceMatrix& part) {
  const auto width = static_cast<std::int64_t>(matrix.shape(1));
  const double* next = part.data();
  for (const std::int64_t row : rows)
    std::copy_n(std::exchange(next, next + width), width, matrix.data() + row * width);
}

void add_to_rows(ReferenceMatrix& matrix, const RowNumbers& rows, const ReferenceMatrix& part) {
  set_rows(matrix, rows, rows_of(matrix, rows) + part);
}

}  // namespace tinyml::detail
