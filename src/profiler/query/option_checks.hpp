// What makes the options of a query valid. Both checks throw ValueError, naming the option.
#pragma once
#include "tinyml/profiler/options.hpp"

namespace tinyml::detail {

/// All but the regular expressions, which NamePattern checks, and whether the step exists.
void require_valid_options(const ProfileOptions& options);
void require_supported_output(View view, const ProfileOptions& options);

}  // namespace tinyml::detail
