// Thompson's construction, and a simulation that follows all paths at once.
#include "profiler/query/name_pattern.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "profiler/utf8.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

using CharacterSet = NamePattern::CharacterSet;
using Instruction = NamePattern::Instruction;
using Program = std::vector<Instruction>;

constexpr char32_t last_character = 0x7fffffff;
constexpr std::size_t largest_program = 100'000;

/// `pairs` lists the first and the last character of each range.
CharacterSet ranges_of(std::string_view pairs) {
  CharacterSet set;
  for (std::size_t i = 0; i < pairs.size(); i += 2) set.emplace_back(pairs[i], pairs[i + 1]);
  return set;
}

CharacterSet complement_of(CharacterSet set) {
  std::sort(set.begin(), set.end());
  CharacterSet rest;
  char32_t next = 0;
  for (const auto& [first, last] : set) {
    if (first > next) rest.emplace_back(next, first - 1);
    next = std::max<char32_t>(next, last + 1);
  }
  if (next <= last_character) rest.emplace_back(next, last_character);
  return rest;
}

int length_of(const Program& program) { return static_cast<int>(program.size()); }

class RegexParser {
 public:
  RegexParser(std::string_view option, std::string_view text, std::vector<CharacterSet>& sets)
      : option_(option), text_(text), sets_(sets) {}

  [[nodiscard]] Program parse() {
    Program program = alternatives(0);
    if (!at_end()) fail("a ')' has no '('");
    return program;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw ValueError("{}: '{:.200}' is no valid regular expression: {}", option_, text_, cause);
  }

  [[nodiscard]] bool at_end() const { return at_ == text_.size(); }
  [[nodiscard]] bool sees(std::string_view expected) const { return text_.substr(at_).starts_with(expected); }
  bool take(std::string_view expected) {
    const bool found = sees(expected);
    if (found) at_ += expected.size();
    return found;
  }

  void append(Program& program, const Program& more) const {
    if (program.size() + more.size() > largest_program) fail("it is too large");
    program.insert(program.end(), more.begin(), more.end());
  }

  Program alternatives(int depth) {
    if (depth > 100) fail("its groups are nested too deeply");
    Program program;
    std::vector<std::size_t> exits;
    Program branch = sequence(depth);
    for (; take("|"); branch = sequence(depth)) {
      program.push_back({.other = length_of(branch) + 2});
      append(program, branch);
      exits.push_back(program.size());
      program.emplace_back();
    }
    append(program, branch);
    for (const std::size_t exit : exits)
      program[exit].next = program[exit].other = static_cast<int>(program.size() - exit);
    return program;
  }

  Program sequence(int depth) {
    Program program;
    while (!at_end() && !sees("|") && !sees(")")) append(program, repeated(atom(depth)));
    return program;
  }

  Program atom(int depth) {
    if (take("(")) {
      if (!take("?:") && sees("?")) fail("lookaround and flags are not supported");
      Program inner = alternatives(depth + 1);
      if (!take(")")) fail("a '(' has no ')'");
      return inner;
    }
    if (take("^")) return {{Instruction::Kind::at_start}};
    if (take("$")) return {{Instruction::Kind::at_end}};
    if (sees("*") || sees("+") || sees("?") || sees("{")) fail(fmt::format("'{}' has nothing to repeat", text_[at_]));
    sets_.push_back(take(".") ? complement_of({}) : take("[") ? bracketed() : character());
    return {{Instruction::Kind::character, 1, static_cast<int>(sets_.size() - 1)}};
  }

  std::optional<int> count() {
    std::optional<int> value;
    for (; !at_end() && text_[at_] >= '0' && text_[at_] <= '9'; ++at_) {
      value = value.value_or(0) * 10 + (text_[at_] - '0');
      if (*value > 1000) fail("a count is above 1000");
    }
    return value;
  }

  Program repeated(Program body) {
    std::optional<int> least = 0;
    std::optional<int> most;
    if (take("+")) {
      least = 1;
    } else if (take("?")) {
      most = 1;
    } else if (take("{")) {
      least = count();
      most = take(",") ? count() : least;
      if (!least || !take("}") || most.value_or(*least) < *least) fail("expected {n}, {n,} or {n,m} with n <= m");
    } else if (!take("*")) {
      return body;
    }
    take("?");  // A lazy repeat matches the same whole names.

    Program program;
    for (int i = 0; i < *least; ++i) append(program, body);
    for (int i = *least; i < most.value_or(*least + 1); ++i) {
      program.push_back({.other = length_of(body) + (most ? 1 : 2)});
      append(program, body);
    }
    if (!most) program.push_back({.next = -length_of(body) - 1, .other = -length_of(body) - 1});
    return program;
  }

  /// One character, or an escape that stands for several.
  CharacterSet character() {
    const auto only = [](char32_t one) { return CharacterSet{{one, one}}; };
    if (!take("\\")) return only(next_character(text_, at_));
    if (at_end()) fail("it ends in a backslash");
    const char32_t escaped = next_character(text_, at_);
    switch (escaped) {
      case 'd': return ranges_of("09");
      case 'w': return ranges_of("09AZaz__");
      case 's': return ranges_of("\t\r  ");
      case 'D': return complement_of(ranges_of("09"));
      case 'W': return complement_of(ranges_of("09AZaz__"));
      case 'S': return complement_of(ranges_of("\t\r  "));
      case 'n': return only('\n');
      case 'r': return only('\r');
      case 't': return only('\t');
      default: break;
    }
    const char32_t lower = escaped | 0x20U;
    if ((lower >= 'a' && lower <= 'z') || (escaped >= '0' && escaped <= '9')) {
      fail(fmt::format("\\{} is not supported", static_cast<char>(escaped)));
    }
    return only(escaped);
  }

  CharacterSet named_class() {
    static constexpr std::array<std::array<std::string_view, 2>, 7> classes{{{"alpha:]", "AZaz"},
                                                                             {"alnum:]", "09AZaz"},
                                                                             {"digit:]", "09"},
                                                                             {"lower:]", "az"},
                                                                             {"upper:]", "AZ"},
                                                                             {"space:]", "\t\r  "},
                                                                             {"punct:]", "!/:@[`{~"}}};
    for (const auto& [name, pairs] : classes) {
      if (take(name)) return ranges_of(pairs);
    }
    fail("it has an unknown [:class:]");
  }

  CharacterSet bracketed() {
    const auto is_one = [](const CharacterSet& part) { return part.size() == 1 && part[0].first == part[0].second; };
    const bool negated = take("^");
    CharacterSet set;
    do {
      if (at_end()) fail("a '[' has no ']'");
      CharacterSet part = take("[:") ? named_class() : character();
      if (is_one(part) && !sees("-]") && take("-") && !at_end()) {
        const CharacterSet last = character();
        if (!is_one(last) || last[0].first < part[0].first) fail("a range is out of order");
        part[0].second = last[0].first;
      }
      set.insert(set.end(), part.begin(), part.end());
    } while (!take("]"));
    return negated ? complement_of(set) : set;
  }

  std::string_view option_;
  std::string_view text_;
  std::vector<CharacterSet>& sets_;
  std::size_t at_ = 0;
};

}  // namespace

NamePattern::NamePattern(std::string_view option, const std::vector<std::string>& regexes) {
  std::vector<std::size_t> exits;
  for (const std::string& regex : regexes) {
    matches_all_ = matches_all_ || regex == ".*";
    const Program program = RegexParser(option, regex, sets_).parse();
    starts_.push_back(length_of(program_));
    program_.insert(program_.end(), program.begin(), program.end());
    exits.push_back(program_.size());
    program_.emplace_back();
  }
  for (const std::size_t exit : exits)
    program_[exit].next = program_[exit].other = static_cast<int>(program_.size() - exit);
  entered_.resize(program_.size() + 1);
}

void NamePattern::enter(int start, std::size_t position, std::size_t length, std::vector<int>& states) const {
  pending_.push_back(start);
  while (!pending_.empty()) {
    const int state = pending_.back();
    pending_.pop_back();
    const auto index = static_cast<std::size_t>(state);
    if (std::exchange(entered_[index], round_) == round_ || index == program_.size()) continue;
    const Instruction& instruction = program_[index];
    if (instruction.kind == Instruction::Kind::character) {
      states.push_back(state);
    } else if (instruction.kind == Instruction::Kind::fork) {
      pending_.push_back(state + instruction.next);
      pending_.push_back(state + instruction.other);
    } else if (position == (instruction.kind == Instruction::Kind::at_start ? 0 : length)) {
      pending_.push_back(state + 1);
    }
  }
}

bool NamePattern::matches(std::string_view name) const {
  if (matches_all_ || starts_.empty()) return matches_all_;
  ++round_;
  current_.clear();
  for (const int start : starts_) enter(start, 0, name.size(), current_);
  for (std::size_t position = 0; position < name.size(); current_.swap(following_)) {
    if (current_.empty()) return false;
    const char32_t character = next_character(name, position);
    ++round_;
    following_.clear();
    for (const int state : current_) {
      for (const auto& [first, last] :
           sets_[static_cast<std::size_t>(program_[static_cast<std::size_t>(state)].other)]) {
        if (character >= first && character <= last) enter(state + 1, position, name.size(), following_);
      }
    }
  }
  return entered_.back() == round_;
}

}  // namespace tinyml::detail
