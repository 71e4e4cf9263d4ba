// Guards that change how this thread's ops are traced, taped and named.
#pragma once
#include <cstdint>
#include <memory>

namespace tinyml::detail {

class NodeNamer;
class Recording;
class TapeHook;
class Tracer;

/// What `apply` does on this thread beside running the op. All null in plain eager code.
struct Modes {
  Tracer* tracer = nullptr;
  TapeHook* tape = nullptr;  ///< The innermost; each links to the next.
  Recording* recording = nullptr;
  NodeNamer* namer = nullptr;  ///< Set while tracing.
};

[[nodiscard]] Modes& modes();

/// Replaces this thread's modes while it lives.
class ModesGuard {
 public:
  explicit ModesGuard(const Modes& replacement) : saved_(modes()) { modes() = replacement; }
  ModesGuard(const ModesGuard&) = delete;
  ModesGuard& operator=(const ModesGuard&) = delete;
  ~ModesGuard() { modes() = saved_; }

 private:
  Modes saved_;
};

/// While it lives, ops run at once and no trace, tape or profile sees them: for making weights during a first call.
class EagerScope : public ModesGuard {
 public:
  EagerScope() : ModesGuard({}) {}
};

/// Marks one eager run of a model or a step. While a profile is recorded, node names start afresh inside it, so that a
/// second run counts as another execution of the same nodes. It does nothing inside another run, or under tracing.
class RunScope {
 public:
  RunScope();
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope();

 private:
  std::shared_ptr<void> observed_;
  std::uint64_t dispatch_ = 0;
  bool recorded_ = false;
};

/// Marks an eager loop. While a profile is recorded, each iteration gets the node names of the first, as in a graph.
class LoopScope {
 public:
  LoopScope();
  LoopScope(const LoopScope&) = delete;
  LoopScope& operator=(const LoopScope&) = delete;
  ~LoopScope();

  /// Call it before each iteration, or after each.
  void next_iteration() const;

 private:
  bool recorded_ = false;
};

}  // namespace tinyml::detail
