// Replaces every form of the global `operator new` and `operator delete`, so that none is paired with a sanitizer's.
#include "support/heap_counter.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "tinyml/core/allocator.hpp"

namespace {

constinit std::atomic<std::int64_t> new_calls = 0;
constexpr std::align_val_t usual_alignment{alignof(std::max_align_t)};

void* counted_or_null(std::size_t bytes, std::align_val_t alignment) noexcept {
  new_calls.fetch_add(1, std::memory_order_relaxed);
  void* block = nullptr;
  const auto boundary = static_cast<std::size_t>(std::max(alignment, usual_alignment));
  return posix_memalign(&block, boundary, std::max<std::size_t>(bytes, 1)) == 0 ? block : nullptr;
}

void* counted(std::size_t bytes, std::align_val_t alignment) {
  if (void* block = counted_or_null(bytes, alignment)) return block;
  throw std::bad_alloc();
}

}  // namespace

std::int64_t tinyml::testing::heap_allocations_in(FunctionRef<void()> work) {
  const std::int64_t before = memory_stats().heap_allocations + new_calls;
  work();
  return memory_stats().heap_allocations + new_calls - before;
}

void* operator new(std::size_t bytes) { return counted(bytes, usual_alignment); }
void* operator new(std::size_t bytes, std::align_val_t alignment) { return counted(bytes, alignment); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return counted_or_null(bytes, usual_alignment);
}
void* operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return counted_or_null(bytes, alignment);
}
void* operator new[](std::size_t bytes) { return counted(bytes, usual_alignment); }
void* operator new[](std::size_t bytes, std::align_val_t alignment) { return counted(bytes, alignment); }
void* operator new[](std::size_t bytes, const std::nothrow_t&) noexcept {
  return counted_or_null(bytes, usual_alignment);
}
void* operator new[](std::size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return counted_or_null(bytes, alignment);
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t) noexcept { std::free(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { std::free(block); }
void operator delete(void* block, const std::nothrow_t&) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t, const std::nothrow_t&) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t) noexcept { std::free(block); }
void operator delete[](void* block, std::align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t, std::align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, const std::nothrow_t&) noexcept { std::free(block); }
void operator delete[](void* block, std::align_val_t, const std::nothrow_t&) noexcept { std::free(block); }
