// The float32 matrix product.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/gemm/pack.hpp"

namespace tinyml::kernels {

struct GemmSizes {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
};

/// c [rows, columns] = epilogue(a [rows, depth] x b [depth, columns]); c is row-major.
struct Gemm {
  GemmSizes sizes{};
  Matrix a{};
  Matrix b{};
  bool b_is_packed = false;  ///< `b.data` comes from `pack_matrix`.
  float* c = nullptr;
  Epilogue epilogue{};
};

[[nodiscard]] double gemm_nanoseconds(const GemmSizes& sizes);
/// A multiple of 16. A packed `b` needs none.
[[nodiscard]] std::int64_t gemm_scratch_floats(const GemmSizes& sizes, Workers workers);
void gemm(const Gemm& product, float* scratch, Workers workers);

}  // namespace tinyml::kernels
