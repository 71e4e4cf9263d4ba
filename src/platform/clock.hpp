// The clocks that `std::chrono` lacks, the date as text, and the locale.
#pragma once
#include <chrono>
#include <cstdint>
#include <string>

#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {

/// Summed over all threads of the process.
[[nodiscard]] std::chrono::nanoseconds process_cpu_time();
/// Of the calling thread. It takes a system call.
[[nodiscard]] std::chrono::nanoseconds thread_cpu_time();

/// The quickest clock with a constant rate. Its unit is not known.
[[nodiscard]] std::uint64_t read_ticks();

enum class TimeZone : std::uint8_t { utc, local };
/// `format` is that of `strftime`.
[[nodiscard]] std::string now_as_text(const char* format, TimeZone zone);

/// Runs `work` with the C library's plain locale on this thread, whichever the host has chosen.
void with_plain_locale(FunctionRef<void()> work);

}  // namespace tinyml::detail
