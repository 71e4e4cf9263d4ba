#include "core/processors.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "core/thread_pool.hpp"

namespace tinyml::detail {
namespace {

/// A quota in processors, rounded up. No quota reads as "max" or -1.
int quota_processors(std::istream& quota_text, std::istream& period_text) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(quota_text >> quota) || !(period_text >> period) || quota <= 0 || period <= 0) return max_threads;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, max_threads));
}

int cgroup_processors() {
  std::ifstream version_1_quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream version_1_period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  int limit = quota_processors(version_1_quota, version_1_period);

  // In version 2, the limit is the least among the process's group and those above it.
  std::string group;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  while (true) {
    std::ifstream file("/sys/fs/cgroup" + group + "/cpu.max");
    limit = std::min(limit, quota_processors(file, file));
    if (group.empty()) return limit;
    group.resize(group.rfind('/'));
  }
}

}  // namespace

int available_processors() {
  int count = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
  return std::clamp(count, 1, cgroup_processors());
}

#ifdef __linux__
int current_processor() { return sched_getcpu(); }

void leave_processor(int processor) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
int current_processor() { return -1; }
void leave_processor(int /*processor*/) {}
#endif

std::int64_t level2_cache_bytes() {
  constexpr std::int64_t kibibyte = 1024;
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const std::int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  // A larger one is shared by several cores.
  if (reported > 0) return std::clamp(reported, 256 * kibibyte, 2048 * kibibyte);
#endif
  return 1024 * kibibyte;
}

}  // namespace tinyml::detail
