// This process, its terminal and its system. Nothing here needs the rest of the library, so a module can compile it in.
#pragma once
#include <cstddef>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

namespace tinyml::detail {

/// It differs in the child of a `fork`.
[[nodiscard]] int process_id();
[[nodiscard]] bool process_has_ended(int id);

/// Runs this program again, with its standard output discarded, and waits for it. Returns the signal that ended it, or
/// 0 if none did; nothing if it could not start.
[[nodiscard]] std::optional<int> run_this_program(std::vector<std::string> arguments);

[[nodiscard]] bool is_terminal(std::FILE* stream);
/// Of standard output; 80 where it does not say.
[[nodiscard]] std::size_t terminal_columns();

/// Such as "Linux 6.1.0 x86_64".
[[nodiscard]] std::string system_name();

}  // namespace tinyml::detail
