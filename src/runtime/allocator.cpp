#include "tinyml/core/allocator.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "platform/build.hpp"
#include "platform/fork.hpp"
#include "platform/memory.hpp"
#include "platform/per_thread.hpp"
#include "platform/spin_lock.hpp"
#include "recording/recording.hpp"
#include "runtime/arena.hpp"
#include "runtime/blocks.hpp"
#include "runtime/thread_pool.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/host.hpp"

namespace tinyml {
namespace detail {
namespace {

/// The most that freed blocks may hold; idle arenas come on top.
constexpr std::size_t cache_limit = std::size_t{256} << 20U;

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

/// Stands before each block.
struct alignas(memory_alignment) BlockHeader {
  HostAllocator* source = nullptr;  ///< Null for the system.
  std::size_t capacity = 0;
  BlockHeader* next_idle = nullptr;
};

/// Stands before the header of a block of at least `least_labelled_bytes`, and says what it holds.
struct alignas(memory_alignment) BlockLabel {
  BlockLabel* previous = nullptr;
  BlockLabel* next = nullptr;
  std::size_t live_bytes = 0;
  std::optional<TensorSpec> spec{};
  std::array<char, 72> name{};  ///< Ends with a zero.

  void set_name(std::string_view text) {
    text.remove_prefix(text.size() - std::min(text.size(), name.size() - 1));
    *std::copy(text.begin(), text.end(), name.begin()) = '\0';
  }
};

/// From a header to its block. The gap lets AddressSanitizer catch an access before the block.
constexpr std::size_t header_stride = sizeof(BlockHeader) + (under_address_sanitizer ? memory_alignment : 0);

BlockHeader* header_of(void* block) {
  return reinterpret_cast<BlockHeader*>(static_cast<std::byte*>(block) - header_stride);
}

/// Null for a small block.
BlockLabel* label_of(BlockHeader* header) {
  if (header->capacity < least_labelled_bytes) return nullptr;
  return reinterpret_cast<BlockLabel*>(reinterpret_cast<std::byte*>(header) - sizeof(BlockLabel));
}

/// What is taken from the system or the host for a block.
struct Extent {
  explicit Extent(std::size_t capacity)
      : label_bytes(capacity < least_labelled_bytes ? 0 : sizeof(BlockLabel)),
        bytes(label_bytes + header_stride + capacity) {}

  std::size_t label_bytes;
  std::size_t bytes;
};

/// Lets AddressSanitizer catch an access past the bytes that were asked for.
std::byte* hand_out(BlockHeader* header, std::size_t bytes) {
  std::byte* const block = reinterpret_cast<std::byte*>(header) + header_stride;
  if constexpr (under_address_sanitizer) {
    set_poisoned(header + 1, header_stride - sizeof(BlockHeader) + header->capacity, true);
    set_poisoned(block, bytes, false);
  }
  return block;
}

/// Has no destructor, so tensors in static storage may outlive it.
struct BlockCache {
  SpinLock lock;
  std::array<BlockHeader*, size_class_count> blocks{};
  BlockHeader* arenas = nullptr;
  BlockLabel* labels = nullptr;  ///< Of all blocks that have one, idle or not.
  std::size_t block_bytes = 0;
  MemoryStats stats;
  std::atomic<HostAllocator*> source = nullptr;

  void add_live(BlockHeader* header, std::size_t bytes, std::string_view name) {
    if (bytes == 0) return;
    stats.live_bytes += static_cast<std::int64_t>(bytes);
    stats.peak_bytes = std::max(stats.peak_bytes, stats.live_bytes);
    if (BlockLabel* const label = label_of(header)) {
      label->live_bytes = bytes;
      label->spec.reset();
      label->set_name(name);
    }
  }
  void remove_live(BlockHeader* header, std::size_t bytes) {
    stats.live_bytes -= static_cast<std::int64_t>(bytes);
    if (BlockLabel* const label = label_of(header)) label->live_bytes = 0;
  }
  void push(BlockHeader*& list, BlockHeader* header) {
    hand_out(header, 0);
    header->next_idle = std::exchange(list, header);
    stats.cached_bytes += static_cast<std::int64_t>(header->capacity);
  }
  BlockHeader* pop(BlockHeader*& list) {
    BlockHeader* const header = list;
    if (header == nullptr) return nullptr;
    list = header->next_idle;
    stats.cached_bytes -= static_cast<std::int64_t>(header->capacity);
    return header;
  }
  void link(BlockLabel* label) {
    label->next = std::exchange(labels, label);
    if (label->next != nullptr) label->next->previous = label;
  }
  void unlink(const BlockLabel* label) {
    (label->previous == nullptr ? labels : label->previous->next) = label->next;
    if (label->next != nullptr) label->next->previous = label->previous;
  }
};

constinit BlockCache block_cache;
constinit thread_local std::int64_t data_heap_allocations = 0;
constinit thread_local bool skips_cache = false;
constexpr std::string_view arena_name = "a graph's arena";

/// Returns a block to where it came from. The cache must not be locked.
void give_back(BlockHeader* header) {
  if (const BlockLabel* const label = label_of(header)) {
    const std::lock_guard guard(block_cache.lock);
    block_cache.unlink(label);
  }
  const Extent extent(header->capacity);
  void* const start = reinterpret_cast<std::byte*>(header) - extent.label_bytes;
  set_poisoned(start, extent.bytes, false);
  if (header->source == nullptr) return free_aligned(start);
  header->source->deallocate(start, extent.bytes, memory_alignment);
}

/// Empties the cache of blocks, and with `arenas_too` that of arenas.
void release_idle(bool arenas_too) {
  std::array<BlockHeader*, size_class_count + 1> lists{};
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
  for (BlockHeader* header : lists) {
    while (header != nullptr) give_back(std::exchange(header, header->next_idle));
  }
}

/// The end of the message of a MemoryError.
std::string largest_live_text() {
  if (std::string recorded = Recording::live_tensors_text(); !recorded.empty()) return recorded;
  std::array<BlockLabel, 5> largest{};
  {
    const std::lock_guard guard(block_cache.lock);
    for (const BlockLabel* label = block_cache.labels; label != nullptr; label = label->next) {
      const auto smaller =
          std::ranges::find_if(largest, [&](const BlockLabel& other) { return other.live_bytes < label->live_bytes; });
      if (smaller == largest.end()) continue;
      std::copy_backward(smaller, largest.end() - 1, largest.end());
      *smaller = *label;
    }
  }
  std::string text;
  for (const BlockLabel& label : largest) {
    if (label.live_bytes == 0) break;
    text += fmt::format("{}{} bytes", text.empty() ? "; the largest live tensors are " : ", ", label.live_bytes);
    if (label.spec) text += fmt::format(" of {}", *label.spec);
    if (label.name.front() != '\0') text += fmt::format(" in {}", label.name.data());
  }
  return text;
}

void* take_extent(HostAllocator* source, const Extent& extent, bool may_be_huge) {
  if (source != nullptr) return source->allocate(extent.bytes, memory_alignment);
  return allocate_aligned(extent.bytes, memory_alignment, may_be_huge);
}

/// Takes a new block of `capacity` bytes, of which `live_bytes` count as data.
BlockHeader* take_block(std::size_t capacity, std::size_t live_bytes, std::string_view name) {
  watch_process();
  HostAllocator* const source = block_cache.source;
  const Extent extent(capacity);
  void* start = take_extent(source, extent, true);
  if (start == nullptr) {
    release_idle(true);
    start = take_extent(source, extent, false);
  }
  if (start == nullptr) {
    throw MemoryError("{} refused {} bytes, with {} in use by tensors{}",
                      source == nullptr ? "the system" : "the host's allocator", capacity, memory_stats().live_bytes,
                      largest_live_text());
  }
  if (live_bytes != 0) {
    ++data_heap_allocations;
    if (Recording::innermost != nullptr) Recording::innermost->add_heap_allocation();
  }
  auto* const header = new (static_cast<std::byte*>(start) + extent.label_bytes) BlockHeader{source, capacity};
  const std::lock_guard guard(block_cache.lock);
  if (extent.label_bytes != 0) block_cache.link(new (start) BlockLabel());
  ++block_cache.stats.heap_allocations;
  block_cache.add_live(header, live_bytes, name);
  return header;
}

[[noreturn]] void throw_impossible(std::size_t bytes) {
  throw MemoryError("{} bytes are more than a process can address{}", bytes, largest_live_text());
}

}  // namespace

void* allocate(std::size_t bytes, MemoryUse use) {
  if (bytes > largest_allocation) throw_impossible(bytes);
  const SizeClass size = size_class_of(bytes);
  const std::size_t live_bytes = use == MemoryUse::data ? bytes : 0;
  BlockHeader* header = nullptr;
  {
    const std::lock_guard guard(block_cache.lock);
    header = block_cache.pop(block_cache.blocks[size.index]);
    if (header != nullptr) {
      block_cache.block_bytes -= size.bytes;
      block_cache.add_live(header, live_bytes, {});
    }
  }
  if (header == nullptr) header = take_block(size.bytes, live_bytes, {});
  void* const block = hand_out(header, bytes);
  if (live_bytes != 0 && Recording::innermost != nullptr) Recording::innermost->add_allocation(block, bytes);
  return block;
}

void deallocate(void* block, std::size_t bytes, MemoryUse use) noexcept {
  if (use == MemoryUse::data && Recording::innermost != nullptr) Recording::innermost->add_release(block, bytes);
  const SizeClass size = size_class_of(bytes);
  BlockHeader* const header = header_of(block);
  std::unique_lock guard(block_cache.lock);
  if (use == MemoryUse::data) block_cache.remove_live(header, bytes);
  const bool for_good = skips_cache && use == MemoryUse::data;
  if (for_good || size.bytes > cache_limit || header->source != block_cache.source) {
    guard.unlock();
    // `free` alone keeps the pages of a block in the middle of the heap.
    if (for_good && header->source == nullptr) discard_pages(block, size.bytes);
    return give_back(header);
  }
  if (block_cache.block_bytes + size.bytes > cache_limit) {
    // Starting over keeps the sizes that are in use now, and drops those of earlier work.
    guard.unlock();
    release_idle(false);
    guard.lock();
  }
  block_cache.push(block_cache.blocks[size.index], header);
  block_cache.block_bytes += size.bytes;
}

void release_for_good(Tensor tensor) {
  skips_cache = true;
  tensor = {};
  skips_cache = false;
}

std::int64_t thread_heap_allocations() { return data_heap_allocations; }

void label_block(const Block& block, const TensorSpec& spec, std::string_view name) noexcept {
  if (block.bytes() < least_labelled_bytes) return;
  BlockLabel* const label = label_of(header_of(block.data()));
  const std::lock_guard guard(block_cache.lock);
  label->spec = spec;
  label->set_name(name);
}

void lock_blocks() { block_cache.lock.lock(); }

void watch_process() {
  [[maybe_unused]] static const bool watching = [] {
    handle_forks(block_cache.lock, forget_pool_threads);
    // A plug-in must leave no cache behind. A host's allocator may be gone by then, so its blocks stay.
    at_unloading([] {
      if (block_cache.source == nullptr) release_idle(true);
    });
    return true;
  }();
}

ArenaLease::ArenaLease(std::size_t bytes, std::size_t table_bytes) : bytes_(bytes) {
  if (bytes > largest_allocation) throw_impossible(bytes);
  const std::size_t needed = bytes + table_bytes;
  std::unique_lock guard(block_cache.lock);
  BlockHeader* header = block_cache.pop(block_cache.arenas);
  if (header != nullptr && header->capacity >= needed) {
    block_cache.add_live(header, bytes, arena_name);
  } else {
    guard.unlock();
    if (header != nullptr) give_back(header);
    header = take_block(needed, bytes, arena_name);
  }
  data_ = hand_out(header, needed);
}

ArenaLease::~ArenaLease() {
  BlockHeader* const header = header_of(data_);
  std::unique_lock guard(block_cache.lock);
  block_cache.remove_live(header, bytes_);
  if (header->source == block_cache.source) {
    block_cache.push(block_cache.arenas, header);
  } else {
    guard.unlock();
    give_back(header);
  }
}

}  // namespace detail

void set_allocator(HostAllocator* allocator) {
  detail::block_cache.source = allocator;
  detail::release_idle(true);
}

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
