// What the rest of the library can ask of the allocator, beside memory.
#pragma once
#include <cstddef>
#include <string_view>

#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

/// A MemoryError lists no smaller block.
inline constexpr std::size_t least_labelled_bytes = 4096;

/// Says what the block holds, for the message of a MemoryError. The name may be empty.
void label_block(const Block& block, const TensorSpec& spec, std::string_view name) noexcept;

/// The same for the block of a tensor that is not borrowed.
void label_tensor(const Tensor& tensor, std::string_view name);

/// Drops a tensor whose like will not be needed again. If that frees its block, the system gets it, not the cache.
void release_for_good(Tensor tensor);

/// Takes the allocator's lock and keeps it, so that a test can tell that a Runner never waits for it.
void lock_blocks();

/// Prepares the allocator and the pool for a `fork`, and for unloading. Both call it before they first hold anything.
void watch_process();

}  // namespace tinyml::detail
