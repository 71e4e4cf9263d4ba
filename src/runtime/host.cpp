// The log sink, and OpenBLAS's threads. The executor is in `thread_pool.cpp`, and the allocator in `allocator.cpp`.
#include "tinyml/core/host.hpp"

#include <atomic>
#include <cstdio>
#include <string>

// Weak, since the serial build has no threads to end, and a program that calls no BLAS need not link it.
extern "C" {
[[gnu::weak]] void openblas_set_num_threads(int count);
[[gnu::weak]] int blas_thread_shutdown_();
}

namespace tinyml {
namespace {

constinit std::atomic<LogSink*> chosen_sink = nullptr;

}  // namespace

void set_log_sink(LogSink* sink) { chosen_sink = sink; }
LogSink* log_sink() { return chosen_sink; }

void write_log(std::string_view line) {
  if (LogSink* const sink = log_sink()) return sink->write(line);
  const std::string text = std::string(line) + '\n';
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void stop_blas_threads() {
  // In this order: setting the count starts the threads again if they have ended.
  if (&openblas_set_num_threads != nullptr) openblas_set_num_threads(1);
  if (&blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
}

}  // namespace tinyml
