// Counts the processors that the process may use.
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "core/settings.hpp"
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

}  // namespace tinyml::detail
