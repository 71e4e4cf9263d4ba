// Memory from the system, and what the system knows of its use.
#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>

namespace tinyml::detail {

/// No process can address more.
inline constexpr std::size_t largest_allocation = std::size_t{1} << (sizeof(std::size_t) > 4 ? 47U : 31U);

/// Null if the system refuses. With `may_be_huge`, a large block gets huge pages, which spare it most of its address
/// translations.
[[nodiscard]] void* allocate_aligned(std::size_t bytes, std::size_t alignment, bool may_be_huge);
void free_aligned(void* block);
/// Gives the system the whole pages among these bytes of the heap, whose content is then undefined.
void discard_pages(const void* start, std::size_t bytes);

/// Tells AddressSanitizer whether an access to these bytes is a fault.
void set_poisoned(const void* start, std::size_t bytes, bool poisoned);

/// Asks the processor to bring `address` into its cache.
inline void prefetch_line(const void* address) { __builtin_prefetch(address); }

/// This process's resident memory, now and at most so far. Both are 0 where the system does not say.
struct ResidentMemory {
  double mebibytes = 0;
  double peak_mebibytes = 0;
};
[[nodiscard]] ResidentMemory resident_memory();
void reset_resident_peak();

/// What `malloc` has handed out, where it says.
[[nodiscard]] std::optional<std::int64_t> heap_bytes();
[[nodiscard]] std::int64_t physical_memory_bytes();

}  // namespace tinyml::detail
