// The library's memory: freed blocks are kept for reuse, so repeated work takes nothing from the heap.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tinyml {

/// Process-wide counters. Tensor data and arenas count as live; the library's own bookkeeping does not.
struct MemoryStats {
  std::int64_t live_bytes = 0;
  std::int64_t peak_bytes = 0;        ///< The most live bytes since `reset_peak_memory`.
  std::int64_t cached_bytes = 0;      ///< Freed, and kept for reuse.
  std::int64_t heap_allocations = 0;  ///< Requests that the cache could not serve.
};

[[nodiscard]] MemoryStats memory_stats();
void reset_peak_memory();

/// Gives every cached block back to the system.
void release_cached_memory();

namespace detail {

inline constexpr std::size_t memory_alignment = 64;

enum class MemoryUse : std::uint8_t { data, bookkeeping };

/// Uninitialized memory, aligned to `memory_alignment`. Throws MemoryError.
[[nodiscard]] void* allocate(std::size_t bytes, MemoryUse use);
void deallocate(void* block, std::size_t bytes, MemoryUse use) noexcept;

/// How many of `MemoryStats::heap_allocations` the calling thread made for data.
[[nodiscard]] std::int64_t thread_heap_allocations();

/// Owns one block of data memory.
class Block {
 public:
  Block() = default;
  explicit Block(std::size_t bytes)
      : data_(bytes == 0 ? nullptr : static_cast<std::byte*>(allocate(bytes, MemoryUse::data))), bytes_(bytes) {}
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block&& other) noexcept {
    swap(other);
    return *this;
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    if (data_ != nullptr) deallocate(data_, bytes_, MemoryUse::data);
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  void swap(Block& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// A standard allocator over the cache, for containers on paths that must not touch the heap when warm.
template <typename T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <typename U>
  PoolAllocator(const PoolAllocator<U>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(detail::allocate(count * sizeof(T), MemoryUse::bookkeeping));
  }
  void deallocate(T* block, std::size_t count) noexcept {
    detail::deallocate(static_cast<void*>(block), count * sizeof(T), MemoryUse::bookkeeping);
  }
  // NOLINTEND(bugprone-sizeof-expression)
  friend bool operator==(const PoolAllocator&, const PoolAllocator&) = default;
};

template <typename T>
using PooledVector = std::vector<T, PoolAllocator<T>>;

}  // namespace detail
}  // namespace tinyml
