// The lock around BLAS and LAPACK.
#pragma once
#include <mutex>

namespace tinyml::detail {

/// Hold it during every BLAS or LAPACK call: the serial build of OpenBLAS gives wrong results to concurrent callers.
[[nodiscard]] inline std::unique_lock<std::mutex> lock_blas() {
  static std::mutex mutex;
  return std::unique_lock<std::mutex>(mutex);
}

}  // namespace tinyml::detail
