// Names that may repeat, made distinct.
#pragma once
#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <unordered_map>

namespace tinyml::detail {

class UniqueNames {
 public:
  /// Keeps a name from being given out.
  void reserve(const std::string& name) { repeats_.try_emplace(name, 0); }

  /// The first of "stem", "stem_1", "stem_2" and so on that is free.
  [[nodiscard]] std::string take(const std::string& stem) {
    std::string name = stem;
    while (!repeats_.try_emplace(name, 0).second) name = fmt::format("{}_{}", stem, ++repeats_.at(stem));
    return name;
  }

 private:
  std::unordered_map<std::string, std::int64_t> repeats_;  // For each name that is taken, the last number tried.
};

}  // namespace tinyml::detail
