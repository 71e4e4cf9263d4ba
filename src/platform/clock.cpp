#include "platform/clock.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <array>
#include <clocale>
#include <ctime>
#include <memory>
#include <type_traits>

namespace tinyml::detail {
namespace {

std::chrono::nanoseconds time_on(clockid_t clock) {
  std::timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

std::chrono::nanoseconds process_cpu_time() { return time_on(CLOCK_PROCESS_CPUTIME_ID); }
std::chrono::nanoseconds thread_cpu_time() { return time_on(CLOCK_THREAD_CPUTIME_ID); }

std::uint64_t read_ticks() {
#ifdef __x86_64__
  static const bool invariant_counter = [] {
    unsigned unused = 0;
    unsigned power_features = 0;
    return __get_cpuid(0x80000007U, &unused, &unused, &unused, &power_features) != 0 && (power_features & 0x100U) != 0;
  }();
  if (invariant_counter) return __builtin_ia32_rdtsc();
#endif
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
}

std::string now_as_text(const char* format, TimeZone zone) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  (zone == TimeZone::utc ? gmtime_r : localtime_r)(&now, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

void with_plain_locale(FunctionRef<void()> work) {
  using HeldLocale = std::unique_ptr<std::remove_pointer_t<locale_t>, void (*)(locale_t)>;
  const HeldLocale plain(newlocale(LC_ALL_MASK, "C", nullptr), freelocale);
  const HeldLocale outer(uselocale(plain.get()), [](locale_t locale) { uselocale(locale); });
  work();
}

}  // namespace tinyml::detail
