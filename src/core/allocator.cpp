#include "tinyml/core/allocator.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/arena.hpp"
#include "core/recording.hpp"
#include "core/spin_lock.hpp"
#include "tinyml/core/error.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) static_cast<void>(0)
#endif

namespace tinyml {
namespace detail {
namespace {

constexpr std::size_t megabyte = std::size_t{1} << 20U;
constexpr std::size_t largest_request = std::size_t{1} << 47U;
/// The most that freed blocks may hold; idle arenas come on top.
constexpr std::size_t cache_limit = 256 * megabyte;

/// Sizes are rounded up to 64, 128, 192, 256, and from there to one of four steps in each doubling.
struct SizeClass {
  std::size_t index;
  std::size_t bytes;
};
constexpr std::size_t size_class_count = 168;

SizeClass size_class_of(std::size_t bytes) {
  const std::size_t last_unit = (std::max<std::size_t>(bytes, 1) - 1) / memory_alignment;
  const std::size_t shift = last_unit < 8 ? 0 : static_cast<std::size_t>(std::bit_width(last_unit)) - 3;
  return {4 * shift + (last_unit >> shift), (((last_unit >> shift) + 1) << shift) * memory_alignment};
}

/// Stands at the start of a block that is not in use.
struct IdleBlock {
  IdleBlock* next;
  std::size_t bytes;
};

/// Has no destructor, so tensors in static storage may outlive it.
struct BlockCache {
  SpinLock lock;
  std::array<IdleBlock*, size_class_count> blocks{};
  IdleBlock* arenas = nullptr;
  std::size_t block_bytes = 0;
  MemoryStats stats;

  void add_live(std::size_t bytes) {
    stats.live_bytes += static_cast<std::int64_t>(bytes);
    stats.peak_bytes = std::max(stats.peak_bytes, stats.live_bytes);
  }
  void push(IdleBlock*& list, void* block, std::size_t bytes) {
    ASAN_POISON_MEMORY_REGION(block, bytes);
    ASAN_UNPOISON_MEMORY_REGION(block, sizeof(IdleBlock));
    list = new (block) IdleBlock{list, bytes};
    stats.cached_bytes += static_cast<std::int64_t>(bytes);
  }
  IdleBlock* pop(IdleBlock*& list) {
    IdleBlock* const block = list;
    if (block == nullptr) return nullptr;
    list = block->next;
    stats.cached_bytes -= static_cast<std::int64_t>(block->bytes);
    return block;
  }
};

constinit BlockCache block_cache;
constinit thread_local std::int64_t data_heap_allocations = 0;

/// Empties the cache of blocks, and with `arenas_too` that of arenas.
void release_idle(bool arenas_too) {
  std::array<IdleBlock*, size_class_count + 1> lists{};
  {
    const std::lock_guard guard(block_cache.lock);
    std::copy(block_cache.blocks.begin(), block_cache.blocks.end(), lists.begin());
    block_cache.blocks.fill(nullptr);
    block_cache.stats.cached_bytes -= static_cast<std::int64_t>(std::exchange(block_cache.block_bytes, 0));
    if (arenas_too) {
      lists.back() = std::exchange(block_cache.arenas, nullptr);
      block_cache.stats.cached_bytes = 0;
    }
  }
  for (IdleBlock* block : lists) {
    while (block != nullptr) std::free(std::exchange(block, block->next));
  }
}

/// Takes `capacity` bytes from the system, of which `live_bytes` count as data.
void* allocate_from_system(std::size_t capacity, std::size_t live_bytes) {
  // Huge pages spare large tensors most of their address translations.
  constexpr std::size_t huge_page = 2 * megabyte;
  const bool huge = capacity >= 2 * huge_page;
  void* block = nullptr;
  if (posix_memalign(&block, huge ? huge_page : memory_alignment, capacity) != 0) {
    release_idle(true);
    if (posix_memalign(&block, memory_alignment, capacity) != 0) {
      throw MemoryError("the system refused {} bytes, with {} in use by tensors{}", capacity, memory_stats().live_bytes,
                        Recording::live_tensors_text());
    }
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(block, capacity, MADV_HUGEPAGE);
#endif
  if (live_bytes != 0) {
    ++data_heap_allocations;
    if (Recording::innermost != nullptr) Recording::innermost->add_heap_allocation();
  }
  const std::lock_guard guard(block_cache.lock);
  ++block_cache.stats.heap_allocations;
  block_cache.add_live(live_bytes);
  return block;
}

/// Lets AddressSanitizer catch an access past the bytes that were asked for.
void* hand_out(void* block, [[maybe_unused]] std::size_t bytes, [[maybe_unused]] std::size_t capacity) {
  ASAN_POISON_MEMORY_REGION(block, capacity);
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  return block;
}

void require_possible(std::size_t bytes) {
  if (bytes <= largest_request) return;
  throw MemoryError("{} bytes are more than a process can address{}", bytes, Recording::live_tensors_text());
}

}  // namespace

void* allocate(std::size_t bytes, MemoryUse use) {
  require_possible(bytes);
  const SizeClass size = size_class_of(bytes);
  const std::size_t live_bytes = use == MemoryUse::data ? bytes : 0;
  void* block = nullptr;
  {
    const std::lock_guard guard(block_cache.lock);
    block = block_cache.pop(block_cache.blocks[size.index]);
    if (block != nullptr) {
      block_cache.block_bytes -= size.bytes;
      block_cache.add_live(live_bytes);
    }
  }
  if (block == nullptr) block = allocate_from_system(size.bytes, live_bytes);
  if (live_bytes != 0 && Recording::innermost != nullptr) Recording::innermost->add_allocation(block, bytes);
  return hand_out(block, bytes, size.bytes);
}

void deallocate(void* block, std::size_t bytes, MemoryUse use) noexcept {
  if (use == MemoryUse::data && Recording::innermost != nullptr) Recording::innermost->add_release(block, bytes);
  const SizeClass size = size_class_of(bytes);
  std::unique_lock guard(block_cache.lock);
  if (use == MemoryUse::data) block_cache.stats.live_bytes -= static_cast<std::int64_t>(bytes);
  if (size.bytes > cache_limit) {
    guard.unlock();
    std::free(block);
    return;
  }
  if (block_cache.block_bytes + size.bytes > cache_limit) {
    // Starting over keeps the sizes that are in use now, and drops those of earlier work.
    guard.unlock();
    release_idle(false);
    guard.lock();
  }
  block_cache.push(block_cache.blocks[size.index], block, size.bytes);
  block_cache.block_bytes += size.bytes;
}

std::int64_t thread_heap_allocations() { return data_heap_allocations; }

ArenaLease::ArenaLease(std::size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  require_possible(bytes);
  std::unique_lock guard(block_cache.lock);
  IdleBlock* const idle = block_cache.pop(block_cache.arenas);
  void* block = idle;
  if (idle != nullptr && idle->bytes >= bytes) {
    capacity_ = idle->bytes;
    block_cache.add_live(bytes);
  } else {
    guard.unlock();
    std::free(idle);
    capacity_ = std::max(bytes, memory_alignment);
    block = allocate_from_system(capacity_, bytes);
  }
  data_ = static_cast<std::byte*>(hand_out(block, bytes, capacity_));
}

ArenaLease::~ArenaLease() {
  if (data_ == nullptr) return;
  const std::lock_guard guard(block_cache.lock);
  block_cache.stats.live_bytes -= static_cast<std::int64_t>(bytes_);
  block_cache.push(block_cache.arenas, data_, capacity_);
}

}  // namespace detail

MemoryStats memory_stats() {
  const std::lock_guard guard(detail::block_cache.lock);
  return detail::block_cache.stats;
}

void reset_peak_memory() {
  const std::lock_guard guard(detail::block_cache.lock);
  detail::block_cache.stats.peak_bytes = detail::block_cache.stats.live_bytes;
}

void release_cached_memory() { detail::release_idle(true); }

}  // namespace tinyml
