#include "prompt.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "platform/process.hpp"

#ifdef TINYML_HAVE_LIBEDIT
#include <editline/readline.h>
#endif

namespace tinyml::cli {
namespace {

#ifdef TINYML_HAVE_LIBEDIT
Completer active_completer = nullptr;

/// libedit calls this with a rising `index` until it gets null, and frees what it gets.
char* next_completion(const char* /*word*/, int index) {
  const std::vector<std::string> choices = active_completer({rl_line_buffer, static_cast<std::size_t>(rl_point)});
  return index < std::ssize(choices) ? strdup(choices[static_cast<std::size_t>(index)].c_str()) : nullptr;
}

std::optional<std::string> read_edited_line(const char* prompt, Completer completer) {
  static char word_ends[] = " ,";
  active_completer = completer;
  rl_basic_word_break_characters = rl_completer_word_break_characters = word_ends;
  rl_completion_entry_function = next_completion;
  char* const typed = readline(prompt);
  if (typed == nullptr) return std::nullopt;
  std::string line = typed;
  if (!line.empty()) add_history(typed);
  std::free(typed);
  return line;
}
#endif

}  // namespace

std::optional<std::string> read_line(const char* prompt, [[maybe_unused]] Completer completer) {
  const bool on_terminal = detail::is_terminal(stdin) && detail::is_terminal(stdout);
  std::fflush(stdout);
#ifdef TINYML_HAVE_LIBEDIT
  if (on_terminal) return read_edited_line(prompt, completer);
#endif
  if (on_terminal) std::cout << prompt << std::flush;
  std::string line;
  return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
}

}  // namespace tinyml::cli
