// Regular expressions that match whole names in time linear in the name, with no recursion over it. `std::regex`
// promises neither.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tinyml::detail {

/// Matches if any of its expressions does. It takes the usual syntax, but for back references and lookaround.
/// One thread at a time may use it.
class NamePattern {
 public:
  /// Throws ValueError, naming `option` and the expression, for a bad one.
  NamePattern(std::string_view option, const std::vector<std::string>& regexes);

  [[nodiscard]] bool matches(std::string_view name) const;

  using CharacterSet = std::vector<std::pair<char32_t, char32_t>>;  ///< Inclusive ranges.

  /// A state of the automaton. Its successors are relative to it, so a piece of a program can be copied anywhere.
  struct Instruction {
    enum class Kind : std::uint8_t { character, fork, at_start, at_end };

    Kind kind = Kind::fork;
    int next = 1;
    int other = 1;  ///< A fork's second successor, or the number of a character's set.
  };

 private:
  /// Adds the states that `start` leads to without taking a character.
  void enter(int start, std::size_t position, std::size_t length, std::vector<int>& states) const;

  bool matches_all_ = false;
  std::vector<Instruction> program_;  ///< Running off its end is a match.
  std::vector<CharacterSet> sets_;
  std::vector<int> starts_;

  mutable std::vector<std::uint64_t> entered_;  ///< The round in which each state was last entered.
  mutable std::uint64_t round_ = 0;
  mutable std::vector<int> current_, following_, pending_;
};

}  // namespace tinyml::detail
