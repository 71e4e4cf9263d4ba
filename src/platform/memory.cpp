#include "platform/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

#include <cstdlib>
#include <fstream>
#include <string>

namespace tinyml::detail {

void* allocate_aligned(std::size_t bytes, std::size_t alignment, bool may_be_huge) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const bool huge = may_be_huge && bytes >= 2 * huge_page;
  void* start = nullptr;
  if (posix_memalign(&start, huge ? huge_page : alignment, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (huge) madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
}

void free_aligned(void* block) { std::free(block); }

void discard_pages(const void* start, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t skipped = (page - reinterpret_cast<std::uintptr_t>(start) % page) % page;
  if (bytes < skipped + page) return;
  madvise(const_cast<char*>(static_cast<const char*>(start)) + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

void set_poisoned([[maybe_unused]] const void* start, [[maybe_unused]] std::size_t bytes,
                  [[maybe_unused]] bool poisoned) {
#ifdef ASAN_POISON_MEMORY_REGION
  if (poisoned) ASAN_POISON_MEMORY_REGION(start, bytes);
  if (!poisoned) ASAN_UNPOISON_MEMORY_REGION(start, bytes);
#endif
}

ResidentMemory resident_memory() {
  ResidentMemory kibibytes;
  std::ifstream status("/proc/self/status");
  for (std::string key; status >> key;) {
    if (key == "VmRSS:") status >> kibibytes.mebibytes;
    if (key == "VmHWM:") status >> kibibytes.peak_mebibytes;
  }
  return {kibibytes.mebibytes / 1024, kibibytes.peak_mebibytes / 1024};
}

void reset_resident_peak() { std::ofstream("/proc/self/clear_refs") << 5; }

std::optional<std::int64_t> heap_bytes() {
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
  return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
#else
  return std::nullopt;
#endif
}

std::int64_t physical_memory_bytes() { return std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

}  // namespace tinyml::detail
