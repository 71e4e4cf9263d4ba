// What the library reads from the calling thread's name scopes.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "support/fingerprint.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

struct ScopeStack {
  /// The path of the innermost scope with this owner, if one is open.
  [[nodiscard]] static std::optional<std::string> path_of_owner(const void* owner);
  /// The call path of an op made at `location` now, outermost first. It starts in the user's code if it has any.
  [[nodiscard]] static std::vector<SourceFrame> frames(const SourceLocation& location);
  [[nodiscard]] static std::string path_of(const NameScope* scope);
  [[nodiscard]] static TrainingStage stage();
  /// Empty if no scope is open.
  [[nodiscard]] static std::string_view innermost_name();
  /// Adds all that the functions above depend on.
  static void add_to(Fingerprint& hash);

 private:
  [[nodiscard]] static std::uint64_t fingerprint(const NameScope* scope);
};

/// For what has no place in the source. Call paths leave it out.
inline constexpr SourceLocation nowhere("", 0, "");

/// Whether the file is one of the library's own sources or headers.
[[nodiscard]] bool is_library_file(std::string_view file);

/// While it lives, the ops on this thread belong to this stage.
class StageScope {
 public:
  explicit StageScope(TrainingStage stage);
  StageScope(const StageScope&) = delete;
  StageScope& operator=(const StageScope&) = delete;
  ~StageScope();

 private:
  TrainingStage outer_;
};

/// While it lives, the ops on this thread are the gradient of `forward`: they are named "gradients/NAME_grad/..." and
/// take its call path. `output` is one of its results, by which a recording finds the name of an eager op.
class GradientScope {
 public:
  explicit GradientScope(const NodeInfo& forward, const Tensor& output = {});
  GradientScope(const GradientScope&) = delete;
  GradientScope& operator=(const GradientScope&) = delete;
  ~GradientScope();

 private:
  NameScope scope_;
  const NodeInfo* outer_;
  bool recorded_ = false;
};

}  // namespace tinyml::detail
