// Where an op comes from: its source line, its own name, and the name scopes around it.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "tinyml/core/allocator.hpp"
#include "tinyml/platform/compiler.hpp"

namespace tinyml {

namespace detail {
struct ScopeStack;
}

/// A place in the source. Default-constructed as a default argument, it is the caller's.
struct SourceLocation {
  constexpr SourceLocation(const char* file_name = TINYML_CALLER_FILE, int line_number = TINYML_CALLER_LINE,
                           const char* function_name = TINYML_CALLER_FUNCTION)
      : file(file_name), function(function_name), line(line_number) {}

  const char* file;
  const char* function;
  int line;
};

/// The last parameter of every op. Leave it out, or pass a name for the op's node: `matmul(x, w, "logits")`.
/// It does not own the name.
struct CallSite {
  constexpr CallSite(const char* node_name = "", const char* file = TINYML_CALLER_FILE, int line = TINYML_CALLER_LINE,
                     const char* function = TINYML_CALLER_FUNCTION)
      : name(node_name), location(file, line, function) {}
  CallSite(const std::string& node_name, const char* file = TINYML_CALLER_FILE, int line = TINYML_CALLER_LINE,
           const char* function = TINYML_CALLER_FUNCTION)
      : name(node_name), location(file, line, function) {}
  constexpr CallSite(SourceLocation where, std::string_view node_name = {}) : name(node_name), location(where) {}

  /// The same line without the name, for the inner steps of a function made of several ops.
  [[nodiscard]] constexpr CallSite unnamed() const { return {location}; }

  std::string_view name;
  SourceLocation location;
};

/// While it lives, the ops and variables that this thread makes are named "name/...", and its errors say so.
class NameScope {
 public:
  struct Options {
    /// The name is the whole path: enclosing scopes are left out.
    bool absolute = false;
    /// The layer that the scope stands for. In profiles, variables with the same owner are named under this scope.
    const void* owner = nullptr;
  };

  explicit NameScope(std::string_view name, SourceLocation location = {}) : NameScope(name, Options{}, location) {}
  NameScope(std::string_view name, const Options& options, SourceLocation location = {});
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;
  ~NameScope();

  /// The calling thread's scopes joined by '/', then `leaf` if it is given.
  [[nodiscard]] static std::string path(std::string_view leaf = {});

 private:
  friend struct detail::ScopeStack;

  const NameScope* parent_;
  detail::PooledVector<char> name_;
  Options options_;
  SourceLocation location_;
  mutable std::uint64_t fingerprint_ = 0;  // Of this scope and those around it, once a recording has needed it.
};

}  // namespace tinyml
