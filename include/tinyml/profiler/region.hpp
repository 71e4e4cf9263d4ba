// Guards by which the host puts its own code into profiles.
#pragma once
#include <string_view>

#include "tinyml/core/scope.hpp"

namespace tinyml {

/// A node of the type "Region" that runs for as long as this lives. The ops and regions inside are named under it, so
/// its total time is its wall time; variables keep their names. Its own numbers are the time and the tensors that none
/// of them took. It does nothing unless the thread is recording, nor while a function is traced.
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
  bool recorded_ = false;
};

/// Adds its own source line to the call path of the nodes made while it lives, for the code view. It changes no name.
class ProfileFrame {
 public:
  explicit ProfileFrame(SourceLocation location = {}) : scope_({}, location) {}

 private:
  NameScope scope_;
};

}  // namespace tinyml
