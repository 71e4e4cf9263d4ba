// The commands of `tinyml profile`, and the options that last between them.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "command_files.hpp"
#include "tinyml/profiler.hpp"

namespace tinyml::cli {

class ProfileSession {
 public:
  ProfileSession(const Profiler& profiler, ProfileOptions options, CommandFiles files);

  /// "scope -max_depth 2". A bad line throws, and changes nothing.
  void run(std::string_view line);

 private:
  const Profiler& profiler_;
  ProfileOptions options_;
  CommandFiles files_;
};

/// Throws UsageError if a view would write over one of the command's files. A timeline is a file for each of `steps`.
void require_free_output(CommandFiles files, const ProfileOutput& output, const std::vector<std::int64_t>& steps = {});

/// What the last word of `line` may become.
[[nodiscard]] std::vector<std::string> profile_completions(std::string_view line);

}  // namespace tinyml::cli
