// A quick 64-bit hash, mixed well enough to stand for what it was made from.
#pragma once
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor_view.hpp"

namespace tinyml::detail {

class Fingerprint {
 public:
  [[nodiscard]] static std::uint64_t word(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

  /// Folds a 128-bit product, which lets every bit of both words reach every bit of the result.
  void add(std::uint64_t a, std::uint64_t b) {
    __extension__ using Wide = unsigned __int128;
    const Wide product = static_cast<Wide>(a ^ 0x9e3779b97f4a7c15U) * (b ^ state_);
    state_ = static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  }

  void add_bytes(const void* data, std::size_t count) {
    const auto* bytes = static_cast<const unsigned char*>(data);
    std::size_t at = 0;
    for (; at + 16 <= count; at += 16) add(load(bytes + at), load(bytes + at + 8));
    const std::uint64_t whole = at + 8 <= count ? load(bytes + at) : 0;
    std::uint64_t rest = count;
    for (at = count / 8 * 8; at < count; ++at) rest = rest << 8U | bytes[at];
    add(whole, rest);
  }

  /// By the addresses of its strings, which are literals.
  void add(const SourceLocation& location) {
    add(word(location.file), word(location.function) + (static_cast<std::uint64_t>(location.line) << 44U));
  }

  void add(const TensorSpec& spec) {
    const int rank = spec.rank();
    const auto size = [&](int axis) { return axis < rank ? static_cast<std::uint64_t>(spec.shape[axis]) : 0; };
    add(static_cast<std::uint64_t>(spec.dtype) * 16 + static_cast<std::uint64_t>(rank), size(0));
    for (int axis = 1; axis < rank; axis += 2) add(size(axis), size(axis + 1));
  }

  /// Never 0. It differs from the state, so that adding it to another fingerprint cannot cancel that one's.
  [[nodiscard]] std::uint64_t value() const {
    const std::uint64_t mixed = (state_ ^ state_ >> 32U) * 0xd6e8feb86659fd93U;
    return mixed == 0 ? 1 : mixed ^ mixed >> 32U;
  }

 private:
  static std::uint64_t load(const unsigned char* bytes) {
    std::uint64_t loaded = 0;
    std::memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
  }

  std::uint64_t state_ = 0xc2b2ae3d27d4eb4fU;
};

}  // namespace tinyml::detail
