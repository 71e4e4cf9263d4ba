// Regular expressions on names, for the profiler and the benchmarks. RE2 takes time linear in the name.
#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace tinyml::detail {

/// Matches a name, which may hold any bytes, if any of its expressions does.
class NamePattern {
 public:
  enum class Extent : bool { whole, part };

  /// Throws ValueError, naming `option` and the expression, for a bad one.
  NamePattern(std::string_view option, const std::vector<std::string>& regexes);

  [[nodiscard]] bool matches(std::string_view name, Extent extent = Extent::whole) const;

 private:
  bool matches_all_ = false;
  std::vector<std::shared_ptr<const re2::RE2>> expressions_;
};

}  // namespace tinyml::detail
