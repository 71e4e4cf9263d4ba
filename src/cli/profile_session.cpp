#include "profile_session.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "profile.hpp"

namespace tinyml::cli {
namespace {

constexpr std::string_view session_help =
    "scope    nodes nested by their names\n"
    "graph    nodes with their inputs as children\n"
    "op       nodes grouped by op type\n"
    "code     nodes grouped by the call path that made them\n"
    "advise   what stands out\n"
    "set      keeps the options that follow for later commands\n"
    "help     this text; an empty line prints the options\n"
    "Options follow a command, with commas in a list: op -select micros,float_ops -order_by micros\n";

struct Word {
  std::string text;
  bool quoted = false;

  /// A negative number is a value.
  [[nodiscard]] bool is_option() const {
    return !quoted && text.size() > 1 && text[0] == '-' && (text[1] < '0' || text[1] > '9');
  }
};

std::vector<Word> split_words(std::string_view line) {
  std::vector<Word> words;
  bool in_word = false;
  char quote = 0;
  for (const char character : line) {
    const bool is_quote = character == '"' || character == '\'';
    if (quote == 0 && (character == ' ' || character == '\t' || character == '\r')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.push_back({"", is_quote});
    if (quote == 0 && is_quote) {
      quote = character;
    } else if (quote != 0 && character == quote) {
      quote = 0;
    } else {
      words.back().text += character;
    }
  }
  if (quote != 0) throw ValueError("a {} is never closed", quote);
  return words;
}

/// Applies all but the first word. Each option is "-name value" or "-name=value", with one dash or two.
ProfileOptions with_options(ProfileOptions options, const std::vector<Word>& words) {
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (!words[at].is_option()) throw ValueError("expected an option such as -max_depth, got '{}'", words[at].text);
    const std::string name = words[at].text.substr(words[at].text.starts_with("--") ? 2 : 1);
    if (const std::size_t equals = name.find('='); equals != std::string::npos) {
      options.set(name.substr(0, equals), name.substr(equals + 1));
    } else if (at + 1 < words.size() && !words[at + 1].is_option()) {
      options.set(name, words[++at].text);
    } else if (name == "account_displayed_op_only") {
      options.set(name, "true");
    } else {
      const std::vector<std::string> names = ProfileOptions::names();
      if (std::find(names.begin(), names.end(), name) == names.end()) options.set(name, "");  // Lists the known ones.
      throw ValueError("-{} needs a value", name);
    }
  }
  return options;
}

std::optional<View> view_named(std::string_view name) {
  for (const View view : {View::scope, View::graph, View::op, View::code}) {
    if (to_string(view) == name) return view;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> profile_command_names() { return {"scope", "graph", "op", "code", "advise", "set", "help"}; }
std::vector<std::string> profile_option_names() { return ProfileOptions::names(); }

void require_free_output(CommandFiles files, const ProfileOutput& output, const std::vector<std::int64_t>& steps) {
  files.writes("the output", output.path);
  if (output.format != ProfileOutput::Format::timeline) return;
  for (const std::int64_t step : steps) files.writes("the timeline", fmt::format("{}_{}", output.path, step));
}

ProfileSession::ProfileSession(const Profiler& profiler, ProfileOptions options, CommandFiles files)
    : profiler_(profiler), options_(std::move(options)), files_(std::move(files)) {}

void ProfileSession::run(std::string_view line) {
  const std::vector<Word> words = split_words(line);
  if (words.empty()) return fmt::print("{}", to_string(options_));
  const std::string& command = words.front().text;
  const std::vector<std::string> commands = profile_command_names();
  if (std::find(commands.begin(), commands.end(), command) == commands.end()) {
    throw ValueError("there is no command '{}'; try help", command);
  }
  ProfileOptions options = with_options(options_, words);
  require_free_output(files_, options.output, profiler_.steps());
  if (const std::optional<View> view = view_named(command)) {
    profiler_.profile(*view, options);
  } else if (command == "advise") {
    fmt::print("{}", to_string(profiler_.advise()));
  } else if (command == "help") {
    fmt::print("{}\n{}", session_help, to_string(options));
  } else {
    if (options.step >= 0) static_cast<void>(profiler_.trace(options.step));  // Refuses a step that is not there.
    options_ = std::move(options);
  }
}

std::vector<std::string> profile_completions(std::string_view line) {
  const std::size_t start = line.find_last_of(" ,") + 1;
  const std::string_view typed = line.substr(start);
  const std::string_view before = line.substr(0, line.rfind(' ') + 1);
  std::vector<std::string> choices;
  if (before.find_first_not_of(' ') == std::string_view::npos) {
    choices = profile_command_names();
  } else if (before.ends_with("-select ") || before.ends_with("-order_by ")) {
    const bool selects = before.ends_with("-select ");
    const auto last = static_cast<int>(selects ? ProfileColumn::throughput : ProfileColumn::occurrence);
    for (int column = selects ? 1 : 0; column <= last; ++column) {
      choices.emplace_back(to_string(static_cast<ProfileColumn>(column)));
    }
  } else {
    for (const std::string& name : ProfileOptions::names()) choices.push_back('-' + name);
  }
  std::erase_if(choices, [&](const std::string& choice) { return !choice.starts_with(typed); });
  return choices;
}

}  // namespace tinyml::cli
