#include "ops/products/reference_product.hpp"

#include <xtensor-blas/xblas.hpp>

#include "linalg/blas.hpp"

namespace tinyml::detail {

ReferenceMatrix reference_product(const ReferenceMatrix& a, const ReferenceMatrix& b, Transposed transposed) {
  const bool first = transposed == Transposed::first;
  const bool second = transposed == Transposed::second;
  ReferenceMatrix result({a.shape(first ? 1 : 0), b.shape(second ? 0 : 1)}, 0.0);
  if (result.size() == 0 || a.size() == 0) return result;
  const std::unique_lock<std::mutex> lock = lock_blas();
  xt::blas::gemm(a, b, result, first ? 1 : 0, second ? 1 : 0);
  return result;
}

}  // namespace tinyml::detail
