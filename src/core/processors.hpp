// Facts about the processors that the process runs on.
#pragma once
#include <cstdint>

namespace tinyml::detail {

/// Those that the process may use, by its affinity mask and its cgroup's quota.
[[nodiscard]] int available_processors();

/// Of one core; a common size where the system does not say.
[[nodiscard]] std::int64_t level2_cache_bytes();

}  // namespace tinyml::detail
