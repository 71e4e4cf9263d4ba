// The commands of `tinyml profile`, and the options that last between them.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/profiler.hpp"

namespace tinyml::cli {

class ProfileSession {
 public:
  ProfileSession(const Profiler& profiler, ProfileOptions options);

  /// "scope -max_depth 2". A bad line throws, and changes nothing.
  void run(std::string_view line);

 private:
  const Profiler& profiler_;
  ProfileOptions options_;
};

/// What the last word of `line` may become.
[[nodiscard]] std::vector<std::string> profile_completions(std::string_view line);

}  // namespace tinyml::cli
