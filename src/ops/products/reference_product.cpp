#include "ops/products/reference_product.hpp"

#include "linalg/algebra.hpp"

namespace tinyml::detail {

ReferenceMatrix reference_product(const ReferenceMatrix& a, const ReferenceMatrix& b, Transposed transposed) {
  ReferenceMatrix result(
      {a.shape(transposed == Transposed::first ? 1 : 0), b.shape(transposed == Transposed::second ? 0 : 1)}, 0.0);
  if (result.size() != 0 && a.size() != 0) algebra().product(a, b, transposed, result);
  return result;
}

}  // namespace tinyml::detail
