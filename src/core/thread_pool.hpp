// The process's one thread pool, which `Workers::run` uses.
#pragma once

namespace tinyml::detail {

inline constexpr int max_threads = 1024;

/// Ends the pool's threads. The next parallel work starts as many as it needs.
void stop_pool_threads();

}  // namespace tinyml::detail
