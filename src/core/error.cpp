#include "tinyml/core/error.hpp"

#include <string>
#include <utility>

#include "core/error_scope.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml {
namespace {

constinit thread_local const NodeInfo* running_node = nullptr;

std::string error_prefix(std::string_view kind) {
  const std::string scope = detail::ErrorScope::path();
  return scope.empty() ? fmt::format("{}: ", kind) : fmt::format("{}: {}: ", kind, scope);
}

}  // namespace

detail::ErrorScope::ErrorScope(const NodeInfo* node) : outer_(std::exchange(running_node, node)) {}
detail::ErrorScope::~ErrorScope() { running_node = outer_; }

std::string detail::ErrorScope::path() {
  if (running_node == nullptr) return NameScope::path();
  const std::size_t slash = running_node->name.rfind('/');
  return running_node->name.substr(0, slash == std::string::npos ? 0 : slash);
}

Error::Error(std::string_view kind, fmt::string_view text, fmt::format_args arguments)
    : Error(error_prefix(kind), fmt::vformat(text, arguments)) {}

Error::Error(const std::string& prefix, const std::string& message)
    : std::runtime_error(prefix + message), message_start_(prefix.size()) {}

}  // namespace tinyml
