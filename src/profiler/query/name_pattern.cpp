#include "profiler/query/name_pattern.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "support/unicode.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {

NamePattern::NamePattern(std::string_view option, const std::vector<std::string>& regexes) {
  // RE2 prints of an expression with a million parts, even when it is told not to log.
  constexpr std::size_t longest = 100'000;
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  for (const std::string& regex : regexes) {
    if (regex == ".*") {
      matches_all_ = true;
      continue;
    }
    if (regex.size() > longest) throw ValueError("{}: a regular expression may have {} bytes at most", option, longest);
    const RE2& made = *expressions_.emplace_back(std::make_shared<const RE2>(valid_utf8(regex), options));
    if (made.ok()) continue;
    const bool lacking = made.error_code() == RE2::ErrorBadPerlOp || made.error_code() == RE2::ErrorBadEscape;
    throw ValueError("{}: '{:.200}' is no valid regular expression: {:.200}{}", option, made.pattern(), made.error(),
                     lacking ? "; the syntax is RE2's, which has no lookaround and no back references" : "");
  }
}

bool NamePattern::matches(std::string_view name, Extent extent) const {
  if (matches_all_ || expressions_.empty()) return matches_all_;
  const std::string text = valid_utf8(name);
  return std::ranges::any_of(expressions_, [&](const std::shared_ptr<const RE2>& expression) {
    return extent == Extent::whole ? RE2::FullMatch(text, *expression) : RE2::PartialMatch(text, *expression);
  });
}

}  // namespace tinyml::detail
