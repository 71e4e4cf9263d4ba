// Kernels treat denormal numbers as zero, since arithmetic on them is tens of times slower.
#pragma once
#include <cstdint>

namespace tinyml::detail {

/// Flushes denormals on this thread while it lives, then restores the caller's mode.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(read()) { write(saved_ | flush_bits); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { write(saved_); }

 private:
#if defined(__x86_64__)
  using Mode = std::uint32_t;
  static constexpr Mode flush_bits = 0x8040;  // Flush-to-zero and denormals-are-zero in MXCSR.
  static Mode read() { return __builtin_ia32_stmxcsr(); }
  static void write(Mode mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode flush_bits = 1U << 24U;  // FZ in FPCR.
  static Mode read() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  using Mode = int;
  static constexpr Mode flush_bits = 0;
  static Mode read() { return 0; }
  static void write(Mode /*mode*/) {}
#endif

  Mode saved_;
};

}  // namespace tinyml::detail
