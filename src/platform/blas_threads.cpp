// Ends OpenBLAS's threads.
#include "tinyml/core/host.hpp"

// Weak, since the serial build has no threads to end, and a program need not link OpenBLAS at all.
extern "C" {
[[gnu::weak]] void openblas_set_num_threads(int count);
[[gnu::weak]] int blas_thread_shutdown_();
}

void tinyml::stop_blas_threads() {
  // In this order: setting the count starts the threads again if they have ended.
  if (&openblas_set_num_threads != nullptr) openblas_set_num_threads(1);
  if (&blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
}
