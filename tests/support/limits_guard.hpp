// Other file limits, for one test.
#pragma once
#include "tinyml/core/limits.hpp"

namespace tinyml::testing {

/// Sets the limits, and puts back the old ones when it goes.
class LimitsGuard {
 public:
  explicit LimitsGuard(const FileLimits& limits) { set_file_limits(limits); }
  LimitsGuard(const LimitsGuard&) = delete;
  LimitsGuard& operator=(const LimitsGuard&) = delete;
  ~LimitsGuard() { set_file_limits(before_); }

 private:
  FileLimits before_ = file_limits();
};

}  // namespace tinyml::testing
