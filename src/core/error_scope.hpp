// Names the place of an error inside a graph, at no cost until there is one.
#pragma once
#include <string>

#include "tinyml/core/record.hpp"

namespace tinyml::detail {

/// While it lives, this thread's errors name the scope that `node` was traced in, as they would in eager code. Unlike a
/// NameScope, it allocates nothing. `node` may be null.
class ErrorScope {
 public:
  explicit ErrorScope(const NodeInfo* node);
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope();

  /// Of the innermost one, or else that of the name scopes.
  [[nodiscard]] static std::string path();

 private:
  const NodeInfo* outer_;
};

}  // namespace tinyml::detail
