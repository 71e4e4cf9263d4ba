// Kernels treat denormal numbers as zero, since arithmetic on them is tens of times slower.
#pragma once
#include <cstdint>

namespace tinyml::detail {

/// While it lives, this thread flushes denormals, rounds to nearest and traps nothing, whatever the host has chosen.
/// Then it restores the caller's mode.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(read()) { write(kernel_mode(saved_)); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { write(saved_); }

 private:
#if defined(__x86_64__)
  using Mode = std::uint32_t;
  /// In MXCSR: flush-to-zero, denormals-are-zero, and every exception masked. Clearing a raised flag would be slow.
  static Mode kernel_mode(Mode saved) { return (saved & 0x3FU) | 0x9FC0U; }
  static Mode read() { return __builtin_ia32_stmxcsr(); }
  static void write(Mode mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static Mode kernel_mode(Mode /*saved*/) { return 1U << 24U; }  // Only FZ in FPCR.
  static Mode read() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  using Mode = int;
  static Mode kernel_mode(Mode saved) { return saved; }
  static Mode read() { return 0; }
  static void write(Mode /*mode*/) {}
#endif

  Mode saved_;
};

}  // namespace tinyml::detail
