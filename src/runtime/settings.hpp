// Lets compiled graphs notice a change of the process-wide settings.
#pragma once
#include <cstdint>

namespace tinyml::detail {

/// Differs after any change of threads, kernels or instruction set.
[[nodiscard]] std::uint64_t settings_epoch();
void advance_settings_epoch();

}  // namespace tinyml::detail
