#include "tinyml/core/error.hpp"

#include <string>

#include "tinyml/core/scope.hpp"

namespace tinyml {
namespace {

std::string error_prefix(std::string_view kind) {
  const std::string scope = NameScope::path();
  return scope.empty() ? fmt::format("{}: ", kind) : fmt::format("{}: {}: ", kind, scope);
}

}  // namespace

Error::Error(std::string_view kind, fmt::string_view text, fmt::format_args arguments)
    : Error(error_prefix(kind), fmt::vformat(text, arguments)) {}

Error::Error(const std::string& prefix, const std::string& message)
    : std::runtime_error(prefix + message), message_start_(prefix.size()) {}

}  // namespace tinyml
