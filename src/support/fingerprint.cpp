#include "support/fingerprint.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tinyml::detail {

std::uint64_t hash_bytes(const void* data, std::size_t count) {
  const std::uint64_t hash = XXH3_64bits(data, count);
  return hash == 0 ? 1 : hash;
}

}  // namespace tinyml::detail
