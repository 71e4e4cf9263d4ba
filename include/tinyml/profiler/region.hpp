// Guards by which the host puts its own code into profiles.
#pragma once
#include <cstdint>
#include <string_view>

#include "tinyml/core/scope.hpp"

namespace tinyml {

/// Adds a node of the type "Region" that covers this object's lifetime. Ops and regions inside are named under it, but
/// variables keep their names. Its total time is its wall time, and its own numbers are what nothing inside accounts
/// for. It does nothing if the thread is not recording, or while a function is traced.
///
///     const ProfileRegion region("decode");
class ProfileRegion {
 public:
  /// Throws ValueError if the name is empty.
  explicit ProfileRegion(std::string_view name, SourceLocation location = {});
  ProfileRegion(const ProfileRegion&) = delete;
  ProfileRegion& operator=(const ProfileRegion&) = delete;
  ~ProfileRegion();

 private:
  std::uint64_t span_ = 0;
};

/// Adds its own source line to the call path of the nodes made while it lives, for the code view. It changes no name.
class ProfileFrame {
 public:
  explicit ProfileFrame(SourceLocation location = {}) : scope_({}, location) {}

 private:
  NameScope scope_;
};

}  // namespace tinyml
