// Diagonals, outer products and grids, made of the ops that rearrange elements.
#include "tinyml/ops/grids.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

void require_closed_sizes(std::string_view who, const Shape& sizes, const Tensor& x) {
  if (!sizes.is_concrete()) throw ShapeError("{}: expected sizes that are not open, got {}", who, x.shape());
}

}  // namespace

Tensor diag(const Tensor& x, std::int64_t k, const CallSite& site) {
  if (x.rank() == 2) return diagonal(x, {.offset = k}, site);
  if (x.rank() != 1) throw ShapeError("diag: expected a vector or a matrix, got {}", x.shape());
  require_closed_sizes("diag", x.shape(), x);
  constexpr std::int64_t furthest = std::numeric_limits<std::int32_t>::max();
  if (k < -furthest || k > furthest) throw ShapeError("diag: no matrix is large enough to have diagonal {}", k);
  const CallSite step = site.unnamed();
  const std::int64_t n = x.dim(0);
  // In rows that are one longer than the matrix's, the diagonal is the first column.
  const Tensor rows = pad(expand_dims(x, 1, step), {{0, 0}, {0, n}}, {}, site);
  const Tensor matrix = reshape(slice(flatten(rows, 0, -1, step), 0, {0, n * n}, step), {n, n}, step);
  const std::int64_t above = std::max<std::int64_t>(k, 0);
  const std::int64_t below = std::max<std::int64_t>(-k, 0);
  return k == 0 ? matrix : pad(matrix, {{below, above}, {above, below}}, {}, step);
}

Tensor diagonal(const Tensor& x, const DiagonalOptions& options, const CallSite& site) {
  const Axes axes = detail::normalize_axes("diagonal", {options.axis1, options.axis2}, x.rank());
  const CallSite step = site.unnamed();
  const Tensor matrices = moveaxis(x, axes, {-2, -1}, step);
  require_closed_sizes("diagonal", matrices.shape().slice(-2), x);
  const std::int64_t rows = matrices.dim(-2);
  const std::int64_t columns = matrices.dim(-1);
  const std::int64_t k = std::clamp(options.offset, -rows, columns);
  const std::int64_t row = std::max<std::int64_t>(-k, 0);
  const std::int64_t column = std::max<std::int64_t>(k, 0);
  const std::int64_t first = row * columns + column;
  const std::int64_t count = std::min(rows - row, columns - column);
  return slice(flatten(matrices, -2, -1, step), -1, {first, first + count * (columns + 1), columns + 1}, site);
}

Tensor outer(const Tensor& a, const Tensor& b, const CallSite& site) {
  const CallSite step = site.unnamed();
  return multiply(expand_dims(flatten(a, 0, -1, step), 1, step), flatten(b, 0, -1, step), site);
}

Tensors meshgrid(TensorSpan vectors, const MeshgridOptions& options, const CallSite& site) {
  Shape shape;
  for (const Tensor& vector : vectors) {
    require_closed_sizes("meshgrid", vector.shape(), vector);
    shape.push_back(vector.size());
  }
  const bool exchanges = options.indexing == GridIndexing::xy && shape.rank() > 1;
  if (exchanges) std::swap(shape[0], shape[1]);
  Tensors grids;
  for (int i = 0; const Tensor& vector : vectors) {
    const int axis = exchanges && i < 2 ? 1 - i : i;
    const Shape line = Shape::filled(shape.rank(), 1).with(axis, shape[axis]);
    grids.push_back(broadcast_to(reshape(vector, line, site.unnamed()), shape, site));
    ++i;
  }
  return grids;
}

}  // namespace tinyml
