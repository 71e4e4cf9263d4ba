// Facts about the processors that the process runs on.
#pragma once
#include <cstdint>
#include <string>
#include <thread>

namespace tinyml::detail {

inline constexpr int max_threads = 1024;

/// Those that the process may use, by its affinity mask and its cgroup's quota.
[[nodiscard]] int available_processors(const std::string& root = {});
/// Those that the quota allows, by the files of `proc` and `sys` under `root`; `max_threads` if there is none.
[[nodiscard]] int cgroup_processors(const std::string& root);

/// The one that the calling thread is on, or -1 if the system does not say.
[[nodiscard]] int current_processor();
/// Moves the calling thread to any other processor that it may use, and leaves its affinity as it was.
void leave_processor(int processor);
/// For debuggers and lists of threads.
void name_thread(std::thread& thread, const char* name);

[[nodiscard]] std::string processor_name();
/// Of one core; a common size where the system does not say.
[[nodiscard]] std::int64_t level2_cache_bytes();

}  // namespace tinyml::detail
