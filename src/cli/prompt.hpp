// Reads lines from standard input. On a terminal it prompts, and with libedit it has a history and completes words.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tinyml::cli {

/// What the last word of a line may become. Words end at spaces and commas.
using Completer = std::vector<std::string> (*)(std::string_view line);

/// None at the end of the input.
[[nodiscard]] std::optional<std::string> read_line(const char* prompt, Completer completer);

}  // namespace tinyml::cli
