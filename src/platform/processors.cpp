#include "platform/processors.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <locale>
#include <string>

#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {
namespace {

/// A quota in processors, rounded up. No quota reads as "max" or -1.
int quota_processors(std::istream& quota_text, std::istream& period_text) {
  quota_text.imbue(std::locale::classic());
  period_text.imbue(std::locale::classic());
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(quota_text >> quota) || !(period_text >> period) || quota <= 0 || period <= 0) return max_threads;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, max_threads));
}

/// The least that `limit_in` gives for the folders of a group and of those above it.
int least_limit(const std::string& hierarchy, std::string group, FunctionRef<int(const std::string&)> limit_in) {
  int limit = limit_in(hierarchy);
  for (; group.starts_with('/'); group.resize(group.rfind('/'))) limit = std::min(limit, limit_in(hierarchy + group));
  return limit;
}

#ifdef __linux__
/// The system refuses a mask that is narrower than its own, and one `cpu_set_t` holds 1,024 processors. Linux can be
/// built for 8,192.
using AffinityMask = std::array<cpu_set_t, 16>;
#endif

}  // namespace

int cgroup_processors(const std::string& root) {
  std::string version_1_group;
  std::string version_2_group;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // "4:cpu,cpuacct:/group" in version 1, and "0::/group" in version 2.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = ',' + line.substr(first + 1, second - first - 1) + ',';
    if (controllers == ",,") version_2_group = line.substr(second + 1);
    if (controllers.find(",cpu,") != std::string::npos) version_1_group = line.substr(second + 1);
  }
  const auto version_1_limit = [](const std::string& folder) {
    std::ifstream quota(folder + "/cpu.cfs_quota_us");
    std::ifstream period(folder + "/cpu.cfs_period_us");
    return quota_processors(quota, period);
  };
  const auto version_2_limit = [](const std::string& folder) {
    std::ifstream both(folder + "/cpu.max");
    return quota_processors(both, both);
  };
  return std::min(least_limit(root + "/sys/fs/cgroup/cpu", version_1_group, version_1_limit),
                  least_limit(root + "/sys/fs/cgroup", version_2_group, version_2_limit));
}

int available_processors(const std::string& root) {
  int count = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  AffinityMask allowed{};
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) == 0) count = CPU_COUNT_S(sizeof allowed, allowed.data());
#endif
  return std::clamp(count, 1, cgroup_processors(root));
}

#ifdef __linux__
int current_processor() { return sched_getcpu(); }

void leave_processor(int processor) {
  AffinityMask allowed{};
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) return;
  AffinityMask others = allowed;
  CPU_CLR_S(processor, sizeof others, others.data());
  if (sched_setaffinity(0, sizeof others, others.data()) == 0) sched_setaffinity(0, sizeof allowed, allowed.data());
}

void name_thread(std::thread& thread, const char* name) { pthread_setname_np(thread.native_handle(), name); }
#else
int current_processor() { return -1; }
void leave_processor(int /*processor*/) {}
void name_thread(std::thread& /*thread*/, const char* /*name*/) {}
#endif

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown processor";
}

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
