// A set of step numbers in bounded memory.
#pragma once
#include <cstdint>
#include <iterator>
#include <map>

namespace tinyml::detail {

/// If the numbers have very many gaps, the lowest of those count as members too.
struct NumberRanges {
  std::map<std::int64_t, std::int64_t> ranges;  ///< The last number of each, by its first.

  [[nodiscard]] bool contains(std::int64_t number) const {
    const auto after = ranges.upper_bound(number);
    return after != ranges.begin() && std::prev(after)->second >= number;
  }

  void insert(std::int64_t number) {
    if (contains(number)) return;
    const auto after = ranges.upper_bound(number);
    const bool extends = after != ranges.begin() && std::prev(after)->second == number - 1;
    const auto own = extends ? std::prev(after) : ranges.emplace_hint(after, number, number);
    own->second = number;
    if (after != ranges.end() && after->first - 1 == number) join_with_next(own);
    constexpr std::size_t most_ranges = 4096;
    if (ranges.size() > most_ranges) join_with_next(ranges.begin());
  }

 private:
  void join_with_next(std::map<std::int64_t, std::int64_t>::iterator range) {
    range->second = std::next(range)->second;
    ranges.erase(std::next(range));
  }
};

}  // namespace tinyml::detail
