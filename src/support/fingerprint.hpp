// A quick 64-bit hash, mixed well enough to stand for what it was made from. No file stores one.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor_view.hpp"

namespace tinyml::detail {

/// xxHash's XXH3, but never 0.
[[nodiscard]] std::uint64_t hash_bytes(const void* data, std::size_t count);

/// Gathers words and hashes them together, which is quicker than mixing in each one.
class Fingerprint {
 public:
  [[nodiscard]] static std::uint64_t word(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

  void add(std::uint64_t next) {
    if (count_ == words_.size()) {
      words_[0] = value();
      count_ = 1;
    }
    words_[count_++] = next;
  }
  void add_bytes(const void* data, std::size_t count) { add(hash_bytes(data, count)); }
  /// By the addresses of its strings, which are literals.
  void add(const SourceLocation& location) {
    add(word(location.file));
    add(word(location.function) + (static_cast<std::uint64_t>(location.line) << 44U));
  }
  void add(const TensorSpec& spec) {
    add(static_cast<std::uint64_t>(spec.dtype) * 16 + static_cast<std::uint64_t>(spec.rank()));
    for (const std::int64_t size : spec.shape) add(static_cast<std::uint64_t>(size));
  }

  [[nodiscard]] std::uint64_t value() const { return hash_bytes(words_.data(), count_ * sizeof(std::uint64_t)); }

 private:
  std::array<std::uint64_t, 30> words_;  // The most that XXH3's path for short input takes.
  std::size_t count_ = 0;
};

}  // namespace tinyml::detail
