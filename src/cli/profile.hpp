// tinyml profile: its arguments, and the commands that it takes once or at a prompt.
#pragma once
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "commands.hpp"

namespace tinyml::cli {

struct ProfileArguments {
  RunArguments run{};  ///< Its model may be a saved profile.
  std::string command{};
  bool fit = false;
  bool unfused = false;
  bool values = false;
  std::int64_t steps = 5;
  InputArguments inputs{};
  std::string run_flag{};  ///< One of the given flags that say how to run a model; empty if there is none.
  std::string save{};
  std::string html{};
  std::string baseline{};
  std::string checkpoint{};
  std::string annotations{};
  std::vector<std::pair<std::string, std::string>> options{};  ///< Of the views, by name.
};

void profile_command(const ProfileArguments& arguments);

/// What a line may begin with.
[[nodiscard]] std::vector<std::string> profile_command_names();
/// The options of the views, each of which is a flag too.
[[nodiscard]] std::vector<std::string> profile_option_names();

}  // namespace tinyml::cli
